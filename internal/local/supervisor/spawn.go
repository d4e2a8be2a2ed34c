package supervisor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/local/podman"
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
	// engine starts containers, and sees to their end itself.
	engine *podman.Engine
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
	s := &spawner{
		dir: options.Dir, user: options.User, guard: guard, engine: options.Engine, onThread: make(chan func()),
	}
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

// start runs a step as process p, printing to out if there is one.
func (s *spawner) start(p Process, step Step, out *os.File) (*child, error) {
	if p.Container != nil {
		return s.startContainer(p, step, out)
	}
	cmd := &exec.Cmd{
		Path: step.Command[0], Args: step.Command, Dir: p.Dir,
		Env:         slices.Concat([]string{"PATH=" + p.Path}, p.Env, []string{markVariable + "=" + s.mark(p.Name)}),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Credential: s.user},
		WaitDelay:   abortGrace,
	}
	if p.AsSupervisor {
		cmd.SysProcAttr.Credential = nil
	}
	if p.BindsLowPorts && cmd.SysProcAttr.Credential != nil {
		allowLowPorts(cmd.SysProcAttr)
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
	c.signal = func(signal syscall.Signal) {
		_ = syscall.Kill(-c.pid, signal) // fails only when the group is already gone
	}
	s.guard.watch(c.pid, p.Abort)
	go func() {
		_ = cmd.Wait() // the status says all that the error would
		c.signal(syscall.SIGKILL)
		s.guard.forget(c.pid)
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		c.err = &exitError{code: status.ExitStatus()}
		if status.Signaled() {
			c.err.signal = status.Signal()
		}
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
			if !c.err.succeeded() {
				return fmt.Errorf("%s %w", filepath.Base(step.Command[0]), c.err)
			}
		case <-ctx.Done():
			c.stop()
			return fmt.Errorf("%s did not finish", filepath.Base(step.Command[0]))
		}
	}
	return nil
}
