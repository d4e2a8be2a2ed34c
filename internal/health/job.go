package health

import (
	"slices"
	"time"

	"github.com/croft/croft/internal/schedule"
)

// A JobState is what a job is doing now.
type JobState string

// The states of a job.
const (
	JobScheduled JobState = "scheduled"
	JobRunning   JobState = "running"
	// JobSuspended means that no run starts for now, as during a restore.
	JobSuspended JobState = "suspended"
	// JobStuck means that a run cannot start, or is overdue.
	JobStuck JobState = "stuck"
)

// A Job is the status of one of an app's jobs. It has no bearing on the app's own state.
type Job struct {
	App      string `json:"app"`
	Name     string `json:"name"`
	Schedule string `json:"schedule"`
	// Timezone is the name of the schedule's zone.
	Timezone string   `json:"timezone"`
	State    JobState `json:"state"`
	// Reason says why it is suspended or stuck.
	Reason       string    `json:"reason,omitempty"`
	RunningSince time.Time `json:"runningSince,omitzero"`
	// Last is nil until a run has ended.
	Last *Run `json:"last,omitempty"`
	// Next is when the next run is due. It is in the past while that run has to wait.
	Next time.Time `json:"next,omitzero"`
}

// A Result is how a run ended.
type Result string

// The results.
const (
	RunSucceeded Result = "succeeded"
	RunFailed    Result = "failed"
	// RunInterrupted means that the run was ended from outside, through no fault of its own.
	RunInterrupted Result = "interrupted"
)

// A Run is one run of a job that has ended.
type Run struct {
	Result  Result    `json:"result"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Reason is the cause of a result other than success.
	Reason string `json:"reason,omitempty"`
}

// Failed reports whether there is a run, and it has failed.
func (r *Run) Failed() bool { return r != nil && r.Result == RunFailed }

// NoteOverdue marks the job as stuck if its next run should have started long ago.
func (j *Job) NoteOverdue(now time.Time) {
	if j.Next.IsZero() || now.Sub(j.Next) <= schedule.OverdueAfter {
		return
	}
	switch j.State {
	case JobRunning:
		j.State, j.Reason = JobStuck, "the next run is overdue, because this one goes on; a timeout would end it"
	case JobScheduled:
		j.State, j.Reason = JobStuck, "the next run is overdue"
	default:
	}
}

// Jobs is a platform's jobs.
type Jobs []Job

// Healthy reports whether no job is stuck, or has failed since its last success.
func (js Jobs) Healthy() bool {
	return !slices.ContainsFunc(js, func(j Job) bool { return j.State == JobStuck || j.Last.Failed() })
}
