package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts covers the commands that need no running platform.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/scripts",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			root, err := workspace.NewFolder()
			env.Setenv("CROFT_STATE", filepath.Join(root, "state"))
			env.Setenv("CROFT_CACHE", filepath.Join(root, "cache"))
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(root, "config"))
			env.Setenv("BIN", filepath.Dir(workspace.Binary("croft")))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// replace FILE OLD NEW, where \n in either is a line break
			"replace": func(ts *testscript.TestScript, _ bool, args []string) {
				content, lines := ts.ReadFile(args[0]), strings.NewReplacer(`\n`, "\n")
				old := lines.Replace(args[1])
				if !strings.Contains(content, old) {
					ts.Fatalf("%s has no %q", args[0], old)
				}
				content = strings.Replace(content, old, lines.Replace(args[2]), 1)
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(content), 0o644))
			},
			// exits CODE COMMAND...
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, ok := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
		},
	})
}
