// Package e2e tests the built croft against the real programs. Everything it starts listens on loopback.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/croft/croft/internal/programs"
)

var (
	// scratch holds the binaries and the tests' folders. Unlike t.TempDir, every user can pass through it, which the
	// programs must when the tests run as root.
	scratch string
	// cache is the user's own, so that the programs are obtained once.
	cache string
	// atExit undoes what tests share.
	atExit []func()
)

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	if cache, err = programs.DefaultDir(); err != nil {
		return 0, err
	}
	if scratch, err = os.MkdirTemp("", "croft-e2e-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	if err := os.Chmod(scratch, 0o755); err != nil {
		return 0, err
	}
	for name, pkg := range map[string]string{"croft": "../cmd/croft", "croft-echo": "./echo"} {
		build := exec.Command("go", "build", "-o", binary(name), pkg)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("build %s: %w\n%s", name, err, out)
		}
	}
	if err := os.Setenv("PATH", filepath.Dir(binary("croft"))+":"+os.Getenv("PATH")); err != nil {
		return 0, err
	}
	code = m.Run()
	for _, undo := range atExit {
		undo()
	}
	return code, nil
}

func binary(name string) string { return filepath.Join(scratch, "bin", name) }

func newFolder() (string, error) {
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// patience is how long a test waits for something that should happen. It is long because machines are busy.
const patience = 90 * time.Second

// eventually waits until check returns nil.
func eventually(tb testing.TB, what string, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
