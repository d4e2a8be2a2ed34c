package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/croft/croft/internal/health"
)

// RunOnce runs a process to its end, after its Init, and returns nil if it succeeded. It first waits until nothing that
// the process needs, or that after chooses, is still starting. A timeout of zero means none.
//
// The name must not be that of another process that runs meanwhile.
func (s *Supervisor) RunOnce(
	ctx context.Context, p Process, after func(name string) bool, timeout time.Duration,
) error {
	if err := s.awaitOthers(ctx, p, after); err != nil {
		return err
	}
	if s.gate != nil {
		if err := s.gate.Admit(ctx, p); err != nil {
			return err
		}
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it was ended at its timeout of %v", timeout))
		defer cancel()
	}
	began := time.Now()
	out, err := s.spawner.openOutput(p.Name, s.output)
	if err != nil {
		return err
	}
	err = s.complete(ctx, p, out)
	out.close()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return s.withLikelyCause(err, p.Name, began)
}

func (s *Supervisor) awaitOthers(ctx context.Context, p Process, after func(name string) bool) error {
	var failedNeed *unit
	othersStarted := func() bool {
		if failedNeed = s.blocker(&unit{process: p}); failedNeed != nil {
			return failedNeed.state == health.Failed
		}
		for name, u := range s.units {
			if after(name) && s.status(u).State == health.Starting {
				return false
			}
		}
		return true
	}
	if !s.await(ctx, othersStarted) {
		return context.Cause(ctx)
	}
	if failedNeed != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return errors.New("it needs " + failedNeed.process.Name + ", which has failed")
	}
	return nil
}

// complete returns when nothing of the process is left but what has escaped its group.
func (s *Supervisor) complete(ctx context.Context, p Process, out *output) error {
	if err := s.prepareFolders(p); err != nil {
		return err
	}
	if err := s.spawner.runSteps(ctx, p, p.Init, out.writer); err != nil {
		return err
	}
	c, err := s.startProgram(p, out.writer)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		c.stop()
		return context.Cause(ctx)
	case <-c.exited:
	}
	if c.err.succeeded() {
		return nil
	}
	return c.err
}
