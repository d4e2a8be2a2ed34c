// Package testbed lets tests use the built croft as a user would: write a croft.yaml, run commands, and visit pages.
package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/croft/croft/internal/programs"
)

const module = "github.com/croft/croft"

// A Workspace holds the built programs and the folders of one package's tests.
type Workspace struct {
	// Dir, unlike t.TempDir, lets every user pass through it, which the programs must when the tests run as root.
	Dir string
	// Cache is the user's own cache of programs, so that they are obtained once.
	Cache string
}

// NewWorkspace builds croft and croft-echo into a temporary folder, and puts them on PATH. The caller removes Dir.
func NewWorkspace() (Workspace, error) {
	cache, err := programs.DefaultDir()
	if err != nil {
		return Workspace{}, err
	}
	dir, err := newOpenFolder("", "croft-e2e-")
	if err != nil {
		return Workspace{}, err
	}
	w := Workspace{Dir: dir, Cache: cache}
	for name, pkg := range map[string]string{"croft": "/cmd/croft", "croft-echo": "/e2e/echo"} {
		build := exec.Command("go", "build", "-o", w.Binary(name), module+pkg)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			_ = os.RemoveAll(dir)
			return Workspace{}, fmt.Errorf("build %s: %w\n%s", name, err, out)
		}
	}
	return w, os.Setenv("PATH", filepath.Dir(w.Binary("croft"))+":"+os.Getenv("PATH"))
}

// Binary returns the path of a built program.
func (w Workspace) Binary(name string) string { return filepath.Join(w.Dir, "bin", name) }

// NewFolder makes an empty folder that every user can enter.
func (w Workspace) NewFolder() (string, error) { return newOpenFolder(w.Dir, "") }

func newOpenFolder(parent, prefix string) (string, error) {
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}
