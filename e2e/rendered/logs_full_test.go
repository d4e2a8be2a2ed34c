//go:build full

package rendered

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/fluentbit"
)

// Fluent Bit runs the script under LuaJIT, and its stand-in under gopher-lua.
func TestFullLuaJITMakesTheSameRecords(t *testing.T) {
	values := collectorValues(t)
	filter, err := fluentbit.New(values)
	check(t, err)
	defer filter.Close()
	script := filepath.Join(t.TempDir(), "record.lua")
	check(t, os.WriteFile(script, []byte(values.LuaScripts["record.lua"]), 0o600))

	for i, c := range logCases() {
		pod := fmt.Sprint("pod", i)
		var want fields
		check(t, json.Unmarshal([]byte(filtered(t, filter, pod, c.line)), &want))
		delete(want, "_time")
		equal(t, fmt.Sprintf("%.80q", c.line), underLuaJIT(t, script, "containers", wiki(pod).File(), c.line), want)
	}
	const ban = "2026-12-25 10:19:04,123 fail2ban.actions        [812]: WARNING [sshd] 192.0.2.1 already banned"
	equal(t, "a line of fail2ban's", underLuaJIT(t, script, "host.fail2ban", "", ban),
		fields{"log": ban, "level": "warn", "app": "fail2ban", "hostname": "core"})
}

func underLuaJIT(t *testing.T, script, tag, file, line string) fields {
	t.Helper()
	luajit := exec.CommandContext(t.Context(), "luajit", "testdata/print-record.lua", script, tag, file)
	luajit.Stdin, luajit.Stderr = strings.NewReader(line), os.Stderr
	output, err := luajit.Output()
	check(t, err)
	record, words := fields{}, strings.Split(string(output), "\xff")
	for ; len(words) > 1; words = words[2:] {
		record[words[0]] = words[1]
	}
	return record
}
