//go:build full

package collector

import (
	"bufio"
	"errors"
	"fmt"
	"os"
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

// FuzzFullLevelUnderLuaJIT demands that a line gets the same level in a cluster as under croft up.
func FuzzFullLevelUnderLuaJIT(f *testing.F) {
	luajit := exec.CommandContext(f.Context(), "luajit", "-e", levelScript+`
		for source in io.lines() do
			local record = loadstring("return " .. source)()
			local field = {severity = record.log}
			`+levelFunction+`("", 0, record)
			`+levelFunction+`("", 0, field)
			print(record.level, field.level)
			io.flush()
		end`)
	luajit.Stderr = os.Stderr
	in, inErr := luajit.StdinPipe()
	out, outErr := luajit.StdoutPipe()
	if err := errors.Join(inErr, outErr, luajit.Start()); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = luajit.Wait() }) // the context has killed it
	answers := bufio.NewReader(out)
	fuzzLevels(f, func(t *testing.T, line, ofText, ofField string) {
		t.Helper()
		fmt.Fprintln(in, text("", line).record)
		if got, err := answers.ReadString('\n'); got != ofText+"\t"+ofField+"\n" {
			t.Errorf("%q gets %q under LuaJIT (%v), and %s and %s under gopher-lua", line, got, err, ofText, ofField)
		}
	})
}
