package local

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/local/supervisor"
)

const heldReason = "a restore has stopped it; if that was cut short, run croft backup restore again"

// hold stops the named processes, and starts any others that were held.
func (d *daemon) hold(_ context.Context, names []string) (supervisor.Changes, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return supervisor.Changes{}, ErrStopping
	}
	if err := d.state.writeJSON(heldFile, names); err != nil {
		return supervisor.Changes{}, err
	}
	d.mu.Lock()
	d.held = names
	d.mu.Unlock()
	return d.run(), nil
}

// run has the supervisor run all of the order that is not held. The caller holds d.changing.
func (d *daemon) run() supervisor.Changes {
	return d.supervisor.Apply(slices.DeleteFunc(slices.Clone(d.order.Processes), func(p supervisor.Process) bool { return slices.Contains(d.held, p.Name) }))
}
