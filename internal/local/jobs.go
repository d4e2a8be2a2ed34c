package local

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/scheduler"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/schedule"
)

// backupPatience is how long a backup that has to stop an app waits for the app's jobs, before it ends them.
const backupPatience = 10 * time.Minute

// A job says when the process with the same name runs.
type job struct {
	Name string
	// Schedule is a line of cron in Zone, which is empty for UTC.
	Schedule, Zone string
	Timeout        time.Duration
	// After names the components that a run waits for while they start: its own, and those that it calls.
	After []string
	// Retries is as in a [Duty]. An app's job has none.
	Retries []time.Duration `json:",omitempty"`
}

func (e *expander) job() job {
	w := e.workload
	after := []string{e.unit.Name}
	for _, call := range e.unit.Wiring[w.Name].Reaches {
		after = append(after, call.Component)
	}
	return job{Name: e.name(), Schedule: w.Schedule, Zone: e.plan.Site.Timezone, Timeout: w.Timeout, After: after}
}

// job returns the job with a name, and its process.
func (s desiredState) job(name string) (j job, p supervisor.Process, found bool) {
	i := slices.IndexFunc(s.Jobs, func(j job) bool { return j.Name == name })
	k := slices.IndexFunc(s.Processes, func(p supervisor.Process) bool { return p.Name == name })
	if i < 0 || k < 0 {
		return job{}, supervisor.Process{}, false
	}
	return s.Jobs[i], s.Processes[k], true
}

func (s desiredState) isJob(name string) bool {
	return slices.ContainsFunc(s.Jobs, func(j job) bool { return j.Name == name })
}

// hasOnlyJobs reports whether a row of the roster stands for an app with jobs and no program that keeps running.
func (s desiredState) hasOnlyJobs(row string) bool {
	keepsRunning := func(p supervisor.Process) bool { return componentOf(p.Name) == row && !s.isJob(p.Name) }
	return s.hasOnlyParts(row) && !slices.ContainsFunc(s.Processes, keepsRunning)
}

// leavesOut reports whether a component is in croft.yaml, and does not run here for now.
func (s desiredState) leavesOut(component string) (reason string, leftOut bool) {
	i := slices.IndexFunc(s.Roster, func(c health.Component) bool { return c.Name == component && c.State != "" })
	if i < 0 {
		return "", false
	}
	return s.Roster[i].Reason, true
}

// jobChanges names the jobs that are new or edited since an earlier state, and those that are gone.
func (s desiredState) jobChanges(earlier desiredState) (scheduled, unscheduled []string) {
	for _, j := range s.Jobs {
		old, oldProcess, existed := earlier.job(j.Name)
		_, process, _ := s.job(j.Name)
		sameTimes := old.Schedule == j.Schedule && old.Zone == j.Zone && old.Timeout == j.Timeout
		if !existed || !sameTimes || !process.Equal(oldProcess) {
			scheduled = append(scheduled, j.Name)
		}
	}
	for _, j := range earlier.Jobs {
		if !s.isJob(j.Name) {
			unscheduled = append(unscheduled, j.Name)
		}
	}
	return scheduled, unscheduled
}

func (d *daemon) newScheduler() *scheduler.Scheduler {
	var records map[string]scheduler.Record
	_ = d.state.readJSON(jobsFile, &records) // without it, no job has run yet
	return scheduler.New(scheduler.Options{
		Records: records, Now: time.Now,
		// A full disk, which the status reports, is no reason not to run the job that would make room.
		Save: func(records map[string]scheduler.Record) { _ = d.state.writeJSON(jobsFile, records) },
	})
}

// whyHeld says why a job may not run while some components are stopped, or returns "". The caller holds d.changing.
func (d *daemon) whyHeld(name string, stopped []string) string {
	switch {
	case isPartlyHeld(d.held, name):
		return "a restore has stopped its app"
	case isPartlyHeld(d.paused, name), isHeld(d.pausing, name):
		return "a backup has stopped its app"
	case isPartlyHeld(stopped, name):
		return "its app is being started again"
	}
	return ""
}

// interruptJobs ends the runs of the jobs that are gone, and of stopped components. The caller holds d.changing.
func (d *daemon) interruptJobs(stopped []string) {
	isGone := func(name string) bool { return !d.desired.isJob(name) }
	d.jobs.Interrupt(isGone, "croft "+d.state.Command()+" has removed it")
	for _, held := range stopped {
		component := componentOf(held)
		isItsJob := func(name string) bool { return componentOf(name) == component }
		d.jobs.Interrupt(isItsJob, d.whyHeld(component, stopped))
	}
}

// scheduleJobs hands the desired jobs to the scheduler. The caller holds d.changing.
func (d *daemon) scheduleJobs(stopped []string) {
	var jobs []scheduler.Job
	for _, j := range d.desired.Jobs {
		times, err := schedule.Parse(j.Schedule, j.Zone)
		if err != nil {
			d.logs.Note(j.Name, "error", "not scheduled: "+err.Error())
			continue
		}
		_, process, _ := d.desired.job(j.Name)
		jobs = append(jobs, scheduler.Job{
			Name: j.Name, Schedule: times, Held: d.whyHeld(j.Name, stopped),
			Retries: j.Retries, MayRetry: func() bool { return d.state.BackupRecord().Problem == "" },
			Run: func(ctx context.Context) error { return d.runJob(ctx, j, process) },
		})
	}
	d.jobs.Set(jobs)
}

// noteJobChanges logs what an up has done to the jobs, and forgets those that have left croft.yaml. The caller holds
// d.changing.
func (d *daemon) noteJobChanges(earlier desiredState) (scheduled, unscheduled []string) {
	d.jobs.Forget(func(name string) bool {
		_, mayReturn := d.desired.leavesOut(componentOf(name))
		return !mayReturn
	})
	scheduled, unscheduled = d.desired.jobChanges(earlier)
	for _, name := range scheduled {
		j, _, _ := d.desired.job(name)
		d.logs.Note(name, "info", fmt.Sprintf("scheduled for %q in %s", j.Schedule, schedule.Zone(j.Zone)))
	}
	return scheduled, unscheduled
}

func (d *daemon) runJob(ctx context.Context, j job, process supervisor.Process) error {
	d.logs.Note(j.Name, "info", "a run starts")
	after := func(name string) bool { return slices.Contains(j.After, componentOf(name)) }
	err := d.supervisor.RunOnce(ctx, process, after, j.Timeout)
	switch {
	case err == nil:
		d.logs.Note(j.Name, "info", "the run has succeeded")
	case ctx.Err() != nil:
		d.logs.Note(j.Name, "warn", "the run was interrupted: "+context.Cause(ctx).Error())
	default:
		d.logs.Note(j.Name, "error", "the run has failed: "+err.Error())
	}
	return err
}

// letJobsFinish keeps a component's jobs from starting until release is called. It returns when their runs have ended,
// when it is time to end them, or when ctx ends.
func (d *daemon) letJobsFinish(ctx context.Context, component string) (release func()) {
	d.changing.Lock()
	d.pausing = append(d.pausing, component)
	isItsJob := func(name string) bool { return componentOf(name) == component }
	ended := d.jobs.Hold(isItsJob, d.whyHeld(component, nil))
	for _, j := range d.desired.Jobs {
		if isItsJob(j.Name) && !d.jobs.Status(j.Name).RunningSince.IsZero() {
			d.logs.Note(j.Name, "info", fmt.Sprintf("a backup waits for this run, for up to %v", backupPatience))
		}
	}
	d.changing.Unlock()
	select {
	case <-ended:
	case <-time.After(backupPatience):
	case <-ctx.Done():
	}
	return func() {
		d.changing.Lock()
		defer d.changing.Unlock()
		i := slices.Index(d.pausing, component)
		d.pausing = slices.Delete(d.pausing, i, i+1)
		if d.life.Err() == nil {
			d.scheduleJobs(nil)
		}
	}
}

// jobStatuses describes the desired jobs.
func (d *daemon) jobStatuses() (statuses health.Jobs) {
	d.mu.Lock()
	jobs := d.desired.Jobs
	d.mu.Unlock()
	for _, j := range jobs {
		status := d.jobs.Status(j.Name)
		status.App, status.Name, _ = strings.Cut(j.Name, ".")
		status.Schedule, status.Timezone = j.Schedule, schedule.Zone(j.Zone).String()
		statuses = append(statuses, status)
	}
	return statuses
}

// What an app that is only jobs may be, if not ready.
const jobFailed, jobStuck = "job failed", "job stuck"

// jobsReadiness is the readiness of an app that is only jobs, in the words that a cluster has for it.
func (d *daemon) jobsReadiness(app string) string {
	jobs := slices.DeleteFunc(d.jobStatuses(), func(j health.Job) bool { return j.App != app })
	switch {
	case slices.ContainsFunc(jobs, func(j health.Job) bool { return j.Last.Failed() }):
		return jobFailed
	case !jobs.Healthy():
		return jobStuck
	}
	return string(health.Ready)
}
