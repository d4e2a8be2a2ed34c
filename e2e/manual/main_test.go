// Package manual tests the commands, YAML and links in README.md, CONTRIBUTING.md and docs/. The page on testing says
// what is done with each kind of block.
package manual

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// checkout is the top of the repository.
const checkout = "../.."

// scratch holds the built croft and the tests' folders. Unlike t.TempDir, every user can pass through it, which the
// programs must when the tests run as root.
var scratch string

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	if scratch, err = os.MkdirTemp("", "croft-manual-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	bin := filepath.Join(scratch, "bin")
	if err := errors.Join(
		os.Chmod(scratch, 0o755),
		os.Setenv("GOBIN", bin),
		os.Setenv("PATH", bin+":"+os.Getenv("PATH")),
		os.Setenv("CGO_ENABLED", "0"), // as in the other tests, whose compiled packages are then reused
		os.Setenv("KUBECONFIG", os.DevNull),
	); err != nil {
		return 0, err
	}
	if out, err := exec.Command("go", "install", checkout+"/cmd/croft").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("build croft: %w\n%s", err, out)
	}
	return m.Run(), nil
}

// A reader is someone who follows the manual, with a home folder, a key and a local state of their own.
type reader struct {
	t    *testing.T
	home string
}

// newReader gives them the repository ~/fleet, and the folder ~/platform with the files that the pages assume.
func newReader(t *testing.T) reader {
	t.Helper()
	r := reader{t: t, home: filepath.Join(scratch, strings.ReplaceAll(t.Name(), "/", "-"))}
	must(t, os.CopyFS(r.home, os.DirFS("testdata")))
	t.Cleanup(func() { must(t, os.RemoveAll(r.home)) })
	return r
}

func (r reader) path(name string) string { return filepath.Join(r.home, name) }

func (r reader) write(name, content string) {
	r.t.Helper()
	must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	must(r.t, os.WriteFile(r.path(name), []byte(content), 0o644))
}

// command leaves HOME alone, where Go and micromamba have their caches and settings.
func (r reader) command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CROFT_STATE="+r.path("state"), "SOPS_AGE_KEY_FILE="+r.path("key"))
	return cmd
}

func (r reader) croft(folder string, args ...string) *exec.Cmd {
	return r.command(r.path(folder), "croft", args...)
}

// output returns what cmd prints on standard output. Its error holds all that it printed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, stdout, &stderr)
	}
	return string(stdout), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
