package podman

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A handle stands for one process, which need not be a child, and never for another that gets the same id.
type handle struct {
	file *os.File
}

// openHandle opens the process whose id is in a file. The error is ESRCH if it has already gone.
func openHandle(pidFile string) (*handle, error) {
	content, err := os.ReadFile(pidFile)
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", pidFile, err)
	}
	return openProcess(pid)
}

func openProcess(pid int) (*handle, error) {
	descriptor, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("open process %d: %w", pid, err)
	}
	return &handle{os.NewFile(uintptr(descriptor), fmt.Sprint("process ", pid))}, nil
}

// use calls f with the descriptor, unless the handle is closed.
func (h *handle) use(f func(descriptor int) error) (err error) {
	raw, _ := h.file.SyscallConn() // it fails only for a nil file
	closed := raw.Control(func(descriptor uintptr) { err = f(int(descriptor)) })
	return errors.Join(closed, err)
}

func (h *handle) signal(signal syscall.Signal) {
	// This fails only if the process has ended.
	_ = h.use(func(descriptor int) error { return unix.PidfdSendSignal(descriptor, signal, nil, 0) })
}

// ended returns a channel that is closed when the process ends, or the handle is closed.
func (h *handle) ended() <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		raw, _ := h.file.SyscallConn() // it fails only for a nil file
		_ = raw.Read(func(uintptr) bool { return h.hasEnded() })
	}()
	return ended
}

func (h *handle) hasEnded() bool {
	var ready int
	_ = h.use(func(descriptor int) (err error) {
		ready, err = unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, 0)
		return err
	})
	return ready > 0
}

// inNetwork runs f in the process's network namespace.
func (h *handle) inNetwork(f func() error) error {
	return onSpareThread(func() error {
		if err := h.use(func(descriptor int) error { return unix.Setns(descriptor, unix.CLONE_NEWNET) }); err != nil {
			return fmt.Errorf("enter the container's network: %w", err)
		}
		return f()
	})
}

var pidLine = regexp.MustCompile(`(?m)^Pid:\s+(\d+)$`)

// pidIn returns the process's id in the PID namespace that a mount of /proc shows, or 0 if it has ended.
func (h *handle) pidIn(proc *os.Root) (pid int) {
	_ = h.use(func(descriptor int) error {
		description, err := proc.ReadFile(fmt.Sprint("self/fdinfo/", descriptor))
		if match := pidLine.FindSubmatch(description); match != nil {
			pid, _ = strconv.Atoi(string(match[1]))
		}
		return err
	})
	return pid
}

func (h *handle) close() { _ = h.file.Close() }
