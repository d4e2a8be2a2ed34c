package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/croft/croft/internal/health"
)

// A Gate is asked each time that a process is about to start, or to be set up.
type Gate interface {
	// Admit keeps a process from starting by returning an error. The process is then Failed, and is not tried again
	// before the next Apply: what it lacks may be half way through being put back. Only a [NotYetError]
	// has the gate asked again.
	Admit(context.Context, Process) error
	// SetupVariables returns those that the Setup steps get besides the process's own, each as NAME=VALUE.
	SetupVariables(Process) ([]string, error)
}

// A NotYetError says that a process lacks something which may come by itself, such as a disk.
type NotYetError struct{ Cause error }

func (e NotYetError) Error() string { return e.Cause.Error() }

// askAgainAfter is the time between two questions to a gate that has said not yet.
const askAgainAfter = 2 * time.Second

// admit reports whether the process may start, and marks it as Failed for as long as it may not.
func (u *unit) admit(ctx context.Context) bool {
	s := u.supervisor
	if s.gate == nil {
		return true
	}
	for reason := ""; ; {
		p := u.current()
		err := s.gate.Admit(ctx, p)
		if ctx.Err() != nil {
			return false
		}
		if err == nil {
			if reason != "" {
				u.update(func() { u.state, u.reason = health.Starting, "" })
			}
			return true
		}
		if err.Error() != reason {
			reason = err.Error()
			s.output.Note(p.Name, "error", "not started: "+reason)
		}
		u.update(func() { u.state, u.reason = health.Failed, reason })
		if _, mayPass := errors.AsType[NotYetError](err); !mayPass {
			return false
		}
		select {
		case <-time.After(askAgainAfter):
		case <-ctx.Done():
			return false
		}
	}
}

// forSetup returns the process as its Setup steps run.
func (s *Supervisor) forSetup(p Process) (Process, error) {
	if s.gate == nil || len(p.Setup) == 0 {
		return p, nil
	}
	variables, err := s.gate.SetupVariables(p)
	p.Env = slices.Concat(p.Env, variables)
	return p, err
}

// RepeatSetup has a running process go through its Setup again. What needs it does not start before that is done.
func (s *Supervisor) RepeatSetup(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := s.units[name]; u != nil && u.pid != 0 {
		u.reload(u.process)
		s.notify()
	}
}
