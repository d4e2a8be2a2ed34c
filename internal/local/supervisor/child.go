package supervisor

import (
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// stopGrace is how long a process has between its Stop and Abort signals, and abortGrace before SIGKILL.
	stopGrace  = 15 * time.Second
	abortGrace = time.Second
)

// A child is a started command: the leader of a process group, or a container's program.
type child struct {
	pid                     int
	signal                  func(syscall.Signal)
	stopSignal, abortSignal syscall.Signal
	// exited is closed once err is set and all of the child is dead.
	exited chan struct{}
	err    *exitError
}

// An exitError says how a child ended. For a program that should keep running, any way is an error.
type exitError struct {
	code   int
	signal syscall.Signal
	// cause is set if a container was ended because something that it needs had failed.
	cause error
}

// killed reports whether the program's end came from outside it.
func (e *exitError) killed() bool { return e.signal != 0 || e.cause != nil }

func (e *exitError) succeeded() bool { return e.code == 0 && !e.killed() }

func (e *exitError) Error() string {
	switch {
	case e.cause != nil:
		return e.cause.Error()
	case e.signal != 0:
		return "was ended by " + unix.SignalName(e.signal)
	}
	return fmt.Sprintf("exited with status %d", e.code)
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
