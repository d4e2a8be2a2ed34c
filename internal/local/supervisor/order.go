package supervisor

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/health"
)

// awaitEarlier waits until none of the processes in After is still starting, or the process's patience has run out. It
// reports false if ctx ends first.
func (u *unit) awaitEarlier(ctx context.Context) bool {
	s, p := u.supervisor, u.current()
	if len(p.After) == 0 {
		return true
	}
	patience, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	var awaited string
	inTime := s.await(patience, func() bool {
		i := slices.IndexFunc(u.process.After, func(name string) bool {
			return s.units[name] != nil && s.status(s.units[name]).State == health.Starting
		})
		if i >= 0 {
			awaited = u.process.After[i]
		}
		u.awaited = awaited
		return i < 0
	})
	u.update(func() { u.awaited = "" })
	if !inTime && ctx.Err() == nil {
		s.output.Note(p.Name, "info", "starting although "+awaited+" is not ready yet")
	}
	return ctx.Err() == nil
}
