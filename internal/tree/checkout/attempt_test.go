package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A faultyDisk asks before each step that changes something, counting from 1, whether it fails.
type faultyDisk struct {
	*os.Root
	steps int
	fault func(step int) error
}

func (d *faultyDisk) step(do func() error) error {
	d.steps++
	if err := d.fault(d.steps); err != nil {
		return err
	}
	return do()
}

// WriteFile fails half-way, as a full disk does.
func (d *faultyDisk) WriteFile(name string, data []byte, perm fs.FileMode) error {
	if err := d.Root.WriteFile(name, data[:len(data)/2], perm); err != nil {
		return err
	}
	return d.step(func() error { return d.Root.WriteFile(name, data, perm) })
}

func (d *faultyDisk) Mkdir(name string, perm fs.FileMode) error {
	return d.step(func() error { return d.Root.Mkdir(name, perm) })
}

func (d *faultyDisk) Rename(from, to string) error {
	return d.step(func() error { return d.Root.Rename(from, to) })
}

func (d *faultyDisk) Remove(name string) error {
	return d.step(func() error { return d.Root.Remove(name) })
}

func (d *faultyDisk) RemoveAll(name string) error {
	return d.step(func() error { return d.Root.RemoveAll(name) })
}

func writeWithFault(c *Comparison, options Options, fault func(step int) error) error {
	return c.write(options, func(root *os.Root) disk { return &faultyDisk{Root: root, fault: fault} })
}

// version returns renders between which files and folders come, go, change and stay.
func version(v string) []File {
	return []File{
		plain("flux/changed", v),
		plain("flux/same", "same"),
		plain("infra/only-"+v+"/deep/file", v),
		sealed("nodes/secret", v),
	}
}

func startingPoint(t *testing.T) string {
	t.Helper()
	dir := rendered(t, version("a"))
	put(t, dir, "flux/mine", "mine\n")
	return dir
}

// wantRecovery checks that a render needs no force, and leaves what it would have had nothing gone wrong.
func wantRecovery(t *testing.T, dir, v string) {
	t.Helper()
	render(t, dir, Options{}, version(v))
	got := snapshot(t, dir)
	want := map[string]string{"flux/mine": "mine\n", RecordName: got[RecordName]}
	for _, file := range version(v) {
		want[file.Path] = string(file.Content)
		if file.sealed() {
			want[file.Path] = got[file.Path]
		}
		for dir := filepath.Dir(file.Path); dir != "."; dir = filepath.Dir(dir) {
			want[dir] = aFolder
		}
	}
	wantSnapshot(t, dir, want)
}

// eachStep runs a test for steps 1, 2 and so on, until it reports that the write had fewer.
func eachStep(t *testing.T, test func(t *testing.T, step int) (reached bool)) {
	t.Helper()
	step := 0
	for reached := true; reached && !t.Failed(); {
		step++
		t.Run(strconv.Itoa(step), func(t *testing.T) { reached = test(t, step) })
	}
	if step < 15 {
		t.Errorf("stopped after only %d steps", step)
	}
}

func TestFailureAtEveryStep(t *testing.T) {
	eachStep(t, func(t *testing.T, failing int) bool {
		t.Helper()
		dir := startingPoint(t)
		put(t, dir, "flux/changed", "an edit, which a failed --force must keep\n")
		before := snapshot(t, dir)
		err := writeWithFault(compared(t, dir, version("b")), force, func(step int) error {
			if step == failing {
				return syscall.ENOSPC
			}
			return nil
		})
		switch {
		case err == nil:
			return false
		case !errors.Is(err, syscall.ENOSPC):
			t.Fatal(err)
		case strings.HasPrefix(err.Error(), "nothing was written"):
			wantSnapshot(t, dir, before)
		case !errors.Is(err, ErrUnfinished):
			t.Fatal(err)
		default:
			wantError(t, err, "the files are written")
			if c := compared(t, dir, version("b")); len(c.Changes) > 0 || !c.Stale() {
				t.Errorf("stale: %v, changes: %+v", c.Stale(), c.Changes)
			}
			wantRecovery(t, dir, "b")
		}
		return true
	})
}

// failFrom is a disk that turns read-only, so that rolling back fails too.
func failFrom(first int) func(int) error {
	return func(step int) error {
		if step >= first {
			return syscall.EROFS
		}
		return nil
	}
}

func TestInterruptedTwice(t *testing.T) {
	eachStep(t, func(t *testing.T, step int) bool {
		t.Helper()
		for _, second := range []int{4, 10, 13, 16, 19} {
			dir := startingPoint(t)
			if writeWithFault(compared(t, dir, version("b")), Options{}, failFrom(step)) == nil {
				return false
			}
			err := writeWithFault(compared(t, dir, version("c")), Options{}, failFrom(second))
			if !errors.Is(err, syscall.EROFS) {
				t.Fatalf("second render, failing from step %d: %v", second, err)
			}
			wantRecovery(t, dir, "a")
		}
		return true
	})
}

const killEnv = "CHECKOUT_TEST_KILL_AT"

// TestMain turns the test binary, when asked, into a render that is killed at one step.
func TestMain(m *testing.M) {
	fatal, err := strconv.Atoi(os.Getenv(killEnv))
	if err != nil {
		os.Exit(m.Run())
	}
	c, err := Compare(".", version("b"), nil)
	if err == nil {
		err = writeWithFault(c, Options{}, func(step int) error {
			if step == fatal {
				return syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
			return nil
		})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// killedAt renders version b in another process, and reports whether that got as far as the step.
func killedAt(t *testing.T, dir string, step int) bool {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), killEnv+"="+strconv.Itoa(step))
	out, err := cmd.CombinedOutput()
	if err != nil && err.Error() != "signal: killed" {
		t.Fatalf("%v: %s", err, out)
	}
	return err != nil
}

func TestKilledAtEveryStep(t *testing.T) {
	eachStep(t, func(t *testing.T, step int) bool {
		t.Helper()
		killed := startingPoint(t)
		if !killedAt(t, killed, step) {
			return false
		}
		if !compared(t, killed, version("b")).Stale() {
			t.Error("not stale")
		}
		// The user goes back, carries on, or has changed croft.yaml again.
		for _, next := range []string{"a", "b", "c"} {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(killed)))
			wantRecovery(t, dir, next)
		}

		put(t, killed, "flux/changed", "mine\n")
		wantRefusal(t, compared(t, killed, version("b")), Options{}, "flux/changed: was edited")
		render(t, killed, force, version("b"))
		return true
	})
}
