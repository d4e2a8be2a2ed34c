package supervisor

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/podman"
)

// startContainer runs a step in a container like the process's, or with no command the process's own.
func (s *spawner) startContainer(p Process, step Step, out *os.File) (*child, error) {
	container := *p.Container
	if step.Command != nil {
		container = container.Step(step.Command)
	}
	if err := s.engine.Revive(); err != nil {
		return nil, err
	}
	program, err := s.engine.Run(container, out)
	if err != nil {
		return nil, err
	}
	c := &child{
		pid: program.PID, signal: program.Signal, stopSignal: p.Stop, abortSignal: p.Abort, exited: make(chan struct{}),
	}
	go func() {
		code, err := program.Wait()
		c.err = &exitError{code: code, cause: err}
		if signal := syscall.Signal(code - 128); signal > 0 && unix.SignalName(signal) != "" {
			c.err.signal = signal
		}
		close(c.exited)
	}()
	return c, nil
}

// reclaim gives the children's user each folder that is someone else's, with all that it holds.
func (s *spawner) reclaim(folders []string) error {
	account := podman.User{UID: os.Geteuid(), GID: os.Getegid()}
	if s.user != nil {
		account = podman.User{UID: int(s.user.Uid), GID: int(s.user.Gid)}
	}
	for _, folder := range folders {
		info, err := os.Stat(folder)
		if err != nil {
			return err
		}
		if int(info.Sys().(*syscall.Stat_t).Uid) == account.UID {
			continue
		}
		// chown does the top last, so an interrupted run is done again.
		if err := podman.RunOverAllFiles(account, "chown", "-R", "-h", "0:0", folder); err != nil {
			return fmt.Errorf("take back %s from its container: %w", folder, err)
		}
	}
	return nil
}
