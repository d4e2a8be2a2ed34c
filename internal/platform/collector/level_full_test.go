//go:build full

package collector

import (
	"os/exec"
	"strings"
	"testing"
)

// Fluent Bit runs the filter under LuaJIT.
func TestFullLevelsUnderLuaJIT(t *testing.T) {
	luajit := exec.CommandContext(t.Context(), "luajit", "-")
	luajit.Stdin = strings.NewReader("report = print\n" + levelProgram())
	output, err := luajit.CombinedOutput()
	if err != nil {
		t.Fatalf("run luajit: %v\n%s", err, output)
	}
	checkLevels(t, strings.Split(strings.TrimSpace(string(output)), "\n"))
}
