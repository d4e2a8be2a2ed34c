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
	return d.runWithout(slices.Concat(d.held, d.paused))
}

// runWithout has the supervisor run the desired processes of all but some components. The caller holds d.changing.
func (d *daemon) runWithout(stopped []string) supervisor.Changes {
	isLeftOut := func(p supervisor.Process) bool { return isHeld(stopped, p.Name) || d.desired.isJob(p.Name) }
	// A job ends before its app does, and may start again only once that is starting.
	d.interruptJobs(stopped)
	defer d.scheduleJobs(stopped)
	return d.supervisor.Apply(slices.DeleteFunc(slices.Clone(d.desired.Processes), isLeftOut))
}

// isHeld reports whether a workload belongs to one of the held components.
func isHeld(held []string, workload string) bool {
	return slices.Contains(held, componentOf(workload))
}
