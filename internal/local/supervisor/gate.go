package supervisor

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/health"
)

// A Gate is asked each time that a process is about to start, or to be set up.
type Gate interface {
	// Admit keeps a process from starting by returning an error. The process is then Failed, and is not tried again
	// before the next Apply: what it lacks may be half way through being put back.
	Admit(context.Context, Process) error
	// SetupVariables returns those that the Setup steps get besides the process's own, each as NAME=VALUE.
	SetupVariables(Process) ([]string, error)
}

// admit reports whether the process may start, and marks it as Failed if not.
func (u *unit) admit(ctx context.Context) bool {
	s := u.supervisor
	if s.gate == nil {
		return true
	}
	p := u.current()
	err := s.gate.Admit(ctx, p)
	if err == nil {
		return true
	}
	s.output.Note(p.Name, "error", "not started: "+err.Error())
	u.update(func() { u.state, u.reason = health.Failed, err.Error() })
	return false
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
