package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/croft/croft/internal/plan"
)

// TestMain lets the test binary stand in for another croft, which a test can kill.
func TestMain(m *testing.M) {
	var err error
	switch ctx, args := context.Background(), os.Args[1:]; os.Getenv("PROGRAMS_TEST_ROLE") {
	case "obtain":
		var pins catalog
		if pins, err = loadCatalog(os.DirFS(args[0])); err == nil {
			program := plan.Program{Pin: args[2], Go: args[3]}
			err = Cache{Dir: args[1]}.obtain(ctx, pins, []plan.Program{program}, nil)[program].Err
		}
	case "tool":
		err = runToolWithChild(ctx, args[0])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func startCroft(t *testing.T, role string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), "PROGRAMS_TEST_ROLE="+role)
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	return cmd
}

func kill(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	must(t, cmd.Process.Kill())
	if cmd.Wait() == nil {
		t.Fatal("croft finished before it was killed")
	}
}

func TestTwoCroftsInstallOnce(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		gate := r.holdDownloads()
		other := startCroft(t, "obtain", r.root, r.cache.Dir, program.Pin, program.Go)
		await(t, "the other croft's download", gate.reached)

		var phases []Phase
		results := r.cache.obtain(t.Context(), r.pins(), []plan.Program{program}, func(e Event) {
			phases = append(phases, e.Phase)
			if e.Phase == Waiting || e.Phase == Downloading {
				close(gate.open)
			}
		})
		must(t, other.Wait())
		wantOutput(t, results[program], "hello")
		if want := []Phase{Queued, Waiting, Done}; !slices.Equal(phases, want) || r.downloads.Load() != 1 {
			t.Errorf("phases %q and %d downloads, want %q and 1", phases, r.downloads.Load(), want)
		}
	})
}

func TestKilledMidInstall(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		gate := r.holdDownloads()
		other := startCroft(t, "obtain", r.root, r.cache.Dir, program.Pin, program.Go)
		await(t, "the other croft's download", gate.reached)
		kill(t, other)
		if runtime.GOOS == "linux" {
			await(t, "the installer to die with its croft", gate.abandoned)
		}
		leftover := filepath.Join(r.entry(program).dir, "half-written")
		must(t, os.MkdirAll(leftover, 0o755))
		close(gate.open)

		result, _ := r.obtain(program)
		wantOutput(t, result, "hello")
		if _, err := os.Stat(leftover); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s survived", leftover)
		}
	})
}

func TestCancelStopsTheInstall(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		gate := r.holdDownloads()
		pins := r.pins()
		start := func(ctx context.Context, progress func(Event)) <-chan error {
			done := make(chan error, 1)
			go func() { done <- r.cache.obtain(ctx, pins, []plan.Program{program}, progress)[program].Err }()
			return done
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		installing := start(ctx, nil)
		await(t, "the download", gate.reached)
		waiting := start(ctx, func(e Event) {
			if e.Phase == Waiting {
				cancel()
			}
		})
		for _, done := range []<-chan error{installing, waiting} {
			if err := await(t, "Obtain to return", done); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want a cancellation", err)
			}
		}
		await(t, "the download to be dropped", gate.abandoned)
	})
}

// runToolWithChild locks dir and runs a tool whose own child lives until the pipe in dir has no more writers.
func runToolWithChild(ctx context.Context, dir string) error {
	lock, err := acquire(ctx, filepath.Join(dir, "entry"), func() {})
	if err != nil {
		return err
	}
	defer lock.release()
	_, _, err = invocation{args: []string{"sh", "-c", "cat pipe & wait"}, lock: lock, dir: dir}.run(ctx)
	return err
}

// openPipe makes the pipe for runToolWithChild, and returns it once the tool's child is reading.
func openPipe(t *testing.T, dir string, start func()) io.WriteCloser {
	t.Helper()
	name := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(name, 0o600))
	start()
	pipe, err := os.OpenFile(name, os.O_WRONLY, 0)
	must(t, err)
	t.Cleanup(func() { pipe.Close() })
	return pipe
}

func TestLockOutlivesCroftWhileAnInstallersChildDoes(t *testing.T) {
	dir := t.TempDir()
	var other *exec.Cmd
	pipe := openPipe(t, dir, func() { other = startCroft(t, "tool", dir) })
	kill(t, other)

	waited := false
	lock, err := acquire(t.Context(), filepath.Join(dir, "entry"), func() {
		waited = true
		pipe.Close()
	})
	must(t, err)
	lock.release()
	if !waited {
		t.Error("the lock was free while the installer's child was running")
	}
}

func TestCancelEndsAnInstallersChildren(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	pipe := openPipe(t, dir, func() { go func() { done <- runToolWithChild(ctx, dir) }() })
	cancel()
	if err := await(t, "the tool to end", done); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}

	broken := make(chan error, 1)
	go func() {
		for {
			if _, err := pipe.Write([]byte{0}); err != nil {
				broken <- err
				return
			}
		}
	}()
	if err := await(t, "the child to stop reading", broken); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v, want a broken pipe", err)
	}
}
