package local

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/local/supervisor"
)

const heldReason = "a restore has stopped it; if that was cut short, run croft backup restore again"

// hold stops the named components, and starts any others that were held.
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

// run has the supervisor run every desired process that is neither held nor paused. The caller holds d.changing.
func (d *daemon) run() supervisor.Changes {
	held := func(p supervisor.Process) bool { return isHeld(slices.Concat(d.held, d.paused), p.Name) }
	return d.supervisor.Apply(slices.DeleteFunc(slices.Clone(d.desired.Processes), held))
}

// isHeld reports whether a workload belongs to one of the held components.
func isHeld(held []string, workload string) bool {
	return slices.Contains(held, componentOf(workload))
}
