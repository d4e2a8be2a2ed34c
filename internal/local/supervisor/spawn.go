package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// stopGrace is how long a process has between its Stop and Abort signals, and abortGrace before SIGKILL.
	stopGrace  = 15 * time.Second
	abortGrace = time.Second
)

// A spawner starts children that cannot outlive it.
//
// Three things see to that. On Linux the kernel signals each child when its parent dies. That does not reach
// grandchildren, so a guard also signals each child's process group. And a descendant that has left its group still
// carries a mark, by which it is found.
type spawner struct {
	dir   string
	user  *syscall.Credential
	guard *guard
	// onThread runs functions on one thread that lasts: the kernel's signal comes when the starting thread exits,
	// not the process.
	onThread chan func()
}

func newSpawner(options Options) (*spawner, error) {
	killMarked(options.Dir + "/")
	guard, err := startGuard(options)
	if err != nil {
		return nil, fmt.Errorf("start guard: %w", err)
	}
	s := &spawner{dir: options.Dir, user: options.User, guard: guard, onThread: make(chan func())}
	go func() {
		runtime.LockOSThread()
		for f := range s.onThread {
			f()
		}
	}()
	return s, nil
}

func (s *spawner) close() error {
	close(s.onThread)
	return s.guard.dismiss()
}

// group is the children's group for chown, where -1 changes nothing.
func (s *spawner) group() int {
	if s.user == nil {
		return -1
	}
	return int(s.user.Gid)
}

// A child is a started command, and the leader of a process group.
type child struct {
	pid                     int
	stopSignal, abortSignal syscall.Signal
	// exited is closed once err is set and the whole group is dead.
	exited chan struct{}
	err    *exitError
}

// An exitError says how a child ended. For a program that should keep running, any way is an error.
type exitError struct {
	status    syscall.WaitStatus
	signalled bool
}

func (e *exitError) Error() string {
	if e.signalled {
		return "was ended by " + unix.SignalName(e.status.Signal())
	}
	return fmt.Sprintf("exited with status %d", e.status.ExitStatus())
}

// start runs a step as process p, printing to out if there is one.
func (s *spawner) start(p Process, step Step, out *os.File) (*child, error) {
	cmd := &exec.Cmd{
		Path: step.Command[0], Args: step.Command, Dir: p.Dir,
		Env:         slices.Concat([]string{"PATH=" + p.Path}, p.Env, []string{markVariable + "=" + s.mark(p.Name)}),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Credential: s.user},
		WaitDelay:   abortGrace,
	}
	dieWithParent(cmd.SysProcAttr, p.Abort)
	if out != nil {
		cmd.Stdout, cmd.Stderr = out, out
	}
	if step.Stdin != "" {
		cmd.Stdin = strings.NewReader(step.Stdin)
	}
	started := make(chan error)
	s.onThread <- func() { started <- cmd.Start() }
	if err := <-started; err != nil {
		return nil, err
	}
	c := &child{pid: cmd.Process.Pid, stopSignal: p.Stop, abortSignal: p.Abort, exited: make(chan struct{})}
	s.guard.watch(c.pid, p.Abort)
	go func() {
		_ = cmd.Wait() // the status says all that the error would
		c.signal(syscall.SIGKILL)
		s.guard.forget(c.pid)
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		c.err = &exitError{status: status, signalled: status.Signaled()}
		close(c.exited)
	}()
	return c, nil
}

func (s *spawner) runSteps(ctx context.Context, p Process, steps []Step, out *os.File) error {
	for _, step := range steps {
		c, err := s.start(p, step, out)
		if err != nil {
			return err
		}
		select {
		case <-c.exited:
			if c.err.status != 0 {
				return fmt.Errorf("%s %w", filepath.Base(step.Command[0]), c.err)
			}
		case <-ctx.Done():
			c.stop()
			return fmt.Errorf("%s did not finish", filepath.Base(step.Command[0]))
		}
	}
	return nil
}

func (c *child) signal(signal syscall.Signal) {
	_ = syscall.Kill(-c.pid, signal) // fails only when the group is already gone
}

// stop ends the child, as gently as it allows.
func (c *child) stop() {
	for _, stage := range []struct {
		signal syscall.Signal
		grace  time.Duration
	}{{c.stopSignal, stopGrace}, {c.abortSignal, abortGrace}, {syscall.SIGKILL, abortGrace}} {
		select {
		case <-c.exited:
			return
		default:
		}
		c.signal(stage.signal)
		// A suspended process would not act on the signal.
		c.signal(syscall.SIGCONT)
		select {
		case <-c.exited:
		case <-time.After(stage.grace):
		}
	}
	<-c.exited
}

// An output is the named pipe that one attempt's commands print to.
type output struct {
	path     string
	writer   *os.File
	captured chan struct{}
}

func (s *spawner) openOutput(name string, sink Output) (*output, error) {
	path := s.mark(name)
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "make pipe", Path: path, Err: err}
	}
	if s.user != nil {
		// Some programs open /dev/stdout by name.
		if err := os.Chown(path, int(s.user.Uid), int(s.user.Gid)); err != nil {
			return nil, err
		}
	}
	reader, err := openReader(path)
	if err != nil {
		return nil, err
	}
	writer, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	// Go opens pipes in non-blocking mode, which the children would inherit and not expect.
	if err := unix.SetNonblock(int(writer.Fd()), false); err != nil {
		return nil, errors.Join(err, reader.Close(), writer.Close())
	}
	out := &output{path: path, writer: writer, captured: make(chan struct{})}
	go func() {
		defer close(out.captured)
		defer reader.Close()
		sink.Capture(name, reader)
	}()
	return out, nil
}

// close kills whatever still carries the attempt's mark, and waits for the last of the output.
func (o *output) close() {
	killMarked(o.path)
	_ = o.writer.Close() // nothing was written through it
	select {
	case <-o.captured:
	case <-time.After(abortGrace):
	}
}

// markVariable holds a process's mark: the path of its output pipe. Most descendants keep the variable, and one that
// overwrites its environment, as PostgreSQL's do, still has the pipe open.
const markVariable = "CROFT_OUTPUT"

func (s *spawner) mark(name string) string {
	return filepath.Join(s.dir, name+".out")
}
