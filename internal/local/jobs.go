package local

import (
	"slices"
	"time"
)

// A job says when the process with the same name runs.
type job struct {
	Name string
	// Schedule is a line of cron in Zone, which is empty for UTC.
	Schedule, Zone string
	Timeout        time.Duration
}

func (e *expander) job() job {
	w := e.workload
	return job{Name: e.name(), Schedule: w.Schedule, Zone: e.plan.Site.Timezone, Timeout: w.Timeout}
}

func (s desiredState) isJob(name string) bool {
	return slices.ContainsFunc(s.Jobs, func(j job) bool { return j.Name == name })
}
