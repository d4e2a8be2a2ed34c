package e2e

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts covers the commands that need no running platform.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/scripts",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			root, err := newFolder()
			env.Setenv("CROFT_STATE", filepath.Join(root, "state"))
			env.Setenv("CROFT_CACHE", filepath.Join(root, "cache"))
			env.Setenv("BIN", filepath.Dir(binary("croft")))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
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
