package local

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

const heldReason = "a restore has stopped it; if that was cut short, run croft backup restore again"

// hold stops the workloads among some [heldNames], and starts any others that were held.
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
	// A job ends before its app does, and may start again only once that is starting.
	d.interruptJobs(stopped)
	defer d.scheduleJobs(stopped)
	return d.supervisor.Apply(d.desired.processesWithout(stopped))
}

// processesWithout lists those that are kept running, but for the workloads among some [heldNames].
func (s desiredState) processesWithout(stopped []string) []supervisor.Process {
	isLeftOut := func(p supervisor.Process) bool { return isHeld(stopped, p.Name) || s.isJob(p.Name) }
	return slices.DeleteFunc(slices.Clone(s.Processes), isLeftOut)
}

// spared, before the name of a workload, exempts it from the hold of its component.
const spared = "!"

// heldNames returns holds in the form that the daemon takes and stores. A component's name stands for all of its
// workloads, and a service's for that alone.
func heldNames(holds ...plan.Hold) []string {
	names := []string{}
	for _, hold := range holds {
		if hold.Only == nil {
			names = append(names, hold.Component.Name)
		}
		for _, workload := range hold.Only {
			names = append(names, hold.Component.WorkloadName(workload))
		}
		for _, workload := range hold.Except {
			names = append(names, spared+hold.Component.WorkloadName(workload))
		}
	}
	return names
}

// isHeld reports whether a workload is among the [heldNames].
func isHeld(held []string, workload string) bool {
	isNamed := slices.Contains(held, componentOf(workload)) || slices.Contains(held, workload)
	return isNamed && !slices.Contains(held, spared+workload)
}

// isPartlyHeld reports whether anything of a workload's component is among the [heldNames]. A job waits then too, since
// it may need what is stopped, or write to its volumes.
func isPartlyHeld(held []string, workload string) bool {
	return slices.ContainsFunc(held, func(name string) bool { return componentOf(name) == componentOf(workload) })
}
