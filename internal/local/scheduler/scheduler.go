// Package scheduler calls functions on their schedules and on demand, and remembers how each last ended. It knows
// nothing of what they do.
//
// No two runs of a job overlap. A run that is due while it cannot start, because the last one goes on, the job is held,
// the machine sleeps or there is no scheduler, starts as soon as it can, once for all that were missed. A run that has
// started is never repeated, unless its job has retries.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/schedule"
)

const (
	// longestSleep bounds how late a run is after the machine has slept, since timers stand still meanwhile.
	longestSleep = 15 * time.Second
	// largestSetback is how far the clock may be set back without the runs of that time being due again.
	largestSetback = time.Hour
)

// A Job is a function and its schedule.
type Job struct {
	Name     string
	Schedule schedule.Schedule
	// Held, if set, says why no run may start.
	Held string
	// Retries holds the pause before each further attempt at a scheduled run that has not succeeded. After its pause,
	// an attempt waits until MayRetry, which must be set with them, reports true.
	Retries  []time.Duration
	MayRetry func() bool
	// Run has to return soon after its context ends.
	Run func(context.Context) error
}

// A Record is what one scheduler leaves to the next about a job.
type Record struct {
	// Schedule is the one that DoneUntil counts for.
	Schedule string `json:"schedule"`
	// DoneUntil is the time up to which no run is owed.
	DoneUntil    time.Time   `json:"doneUntil"`
	RunningSince time.Time   `json:"runningSince,omitzero"`
	Last         *health.Run `json:"last,omitempty"`
	// Attempts counts those at the last scheduled run of a job with retries, until any run succeeds. Attempted is when
	// the last of them ended or, if that is not known, began.
	Attempts  int       `json:"attempts,omitempty"`
	Attempted time.Time `json:"attempted,omitzero"`
}

// owesRetry reports whether it is time for another attempt.
func (r *Record) owesRetry(job Job, now time.Time) bool {
	hasRetryLeft := r.Attempts > 0 && r.Attempts <= len(job.Retries)
	return hasRetryLeft && now.Sub(r.Attempted) >= job.Retries[r.Attempts-1] && job.MayRetry()
}

// end notes how the current run ended. Only a success clears a failure.
func (r *Record) end(run health.Run) {
	r.RunningSince = time.Time{}
	if run.Result != health.RunInterrupted || !r.Last.Failed() {
		r.Last = &run
	}
	if run.Result == health.RunSucceeded {
		r.Attempts, r.Attempted = 0, time.Time{}
	} else if r.Attempts > 0 && !run.Ended.IsZero() {
		r.Attempted = run.Ended
	}
}

// Options configures a Scheduler.
type Options struct {
	// Records is what an earlier scheduler has saved, by the jobs' names.
	Records map[string]Record
	// Save is called with all records whenever one has changed, and must not keep the map.
	Save func(map[string]Record)
	// Now reads the wall clock.
	Now func() time.Time
}

// A Scheduler runs jobs. It is safe for concurrent use.
type Scheduler struct {
	options Options
	// changed holds a token when a job may have become free to start.
	changed chan struct{}
	closed  chan struct{}

	mu      sync.Mutex
	jobs    map[string]Job
	records map[string]Record
	runs    map[string]*run
}

// A run is one that has started.
type run struct {
	interrupt context.CancelCauseFunc
	// done is closed once result is set and recorded.
	done   chan struct{}
	result health.Run
}

// New returns a scheduler with no jobs. The caller has to close it.
func New(options Options) *Scheduler {
	s := &Scheduler{
		options: options, changed: make(chan struct{}, 1), closed: make(chan struct{}),
		records: map[string]Record{}, runs: map[string]*run{},
	}
	for name, record := range options.Records {
		if !record.RunningSince.IsZero() {
			record.end(health.Run{
				Result: health.RunInterrupted, Started: record.RunningSince, Reason: "croft was killed meanwhile",
			})
		}
		s.records[name] = record
	}
	go s.loop()
	return s
}

// now has no monotonic reading, which would leave the machine's sleep out of every comparison.
func (s *Scheduler) now() time.Time { return s.options.Now().Round(0) }

func (s *Scheduler) loop() {
	for {
		select {
		case <-time.After(s.startDue()):
		case <-s.changed:
		case <-s.closed:
			return
		}
	}
}

func (s *Scheduler) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// startDue starts every run that is due and can start, and returns how long to wait before looking again.
func (s *Scheduler) startDue() (wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, wait := s.now(), longestSleep
	for name, job := range s.jobs {
		record := s.records[name]
		if record.DoneUntil.Sub(now) > largestSetback {
			record.DoneUntil = now
			s.records[name] = record
		}
		due := job.Schedule.Next(record.DoneUntil)
		if due.After(now) {
			wait = min(wait, due.Sub(now))
		}
		switch isDue := !due.IsZero() && !due.After(now); {
		case job.Held != "" || s.runs[name] != nil:
			continue
		case isDue:
			record.DoneUntil, record.Attempts = now, 0
		case !record.owesRetry(job, now):
			continue
		}
		if len(job.Retries) > 0 {
			record.Attempts, record.Attempted = record.Attempts+1, now
		}
		s.records[name] = record
		s.start(context.Background(), job)
	}
	return wait
}

// start begins a run. The caller holds mu.
func (s *Scheduler) start(ctx context.Context, job Job) *run {
	ctx, interrupt := context.WithCancelCause(ctx)
	r := &run{interrupt: interrupt, done: make(chan struct{}), result: health.Run{Started: s.now()}}
	record := s.records[job.Name]
	record.RunningSince = r.result.Started
	s.runs[job.Name], s.records[job.Name] = r, record
	s.options.Save(s.records)
	go func() {
		defer interrupt(nil)
		switch err := job.Run(ctx); {
		case err == nil:
			r.result.Result = health.RunSucceeded
		case ctx.Err() != nil:
			r.result.Result, r.result.Reason = health.RunInterrupted, context.Cause(ctx).Error()
		default:
			r.result.Result, r.result.Reason = health.RunFailed, err.Error()
		}
		r.result.Ended = s.now()
		s.finish(job.Name, r)
	}()
	return r
}

func (s *Scheduler) finish(name string, r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record, known := s.records[name]; known {
		record.end(r.result)
		s.records[name] = record
		s.options.Save(s.records)
	}
	delete(s.runs, name)
	close(r.done)
	s.wake()
}

// Set replaces the jobs. A run that has started goes on as it began. A new schedule owes nothing for the past.
func (s *Scheduler) Set(jobs []Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = map[string]Job{}
	for _, job := range jobs {
		s.jobs[job.Name] = job
		if record := s.records[job.Name]; record.Schedule != job.Schedule.String() {
			record.Schedule, record.DoneUntil, record.Attempts = job.Schedule.String(), s.now(), 0
			s.records[job.Name] = record
			s.options.Save(s.records)
		}
	}
	s.wake()
}

// Forget deletes the records of those of the chosen jobs that are no longer set.
func (s *Scheduler) Forget(chosen func(name string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.records)
	maps.DeleteFunc(s.records, func(name string, _ Record) bool {
		_, isSet := s.jobs[name]
		return !isSet && chosen(name)
	})
	if len(s.records) < before {
		s.options.Save(s.records)
	}
}

// ErrRunning is why a second run does not start.
var ErrRunning = errors.New("it is running already")

// RunNow starts a run, which is interrupted if ctx ends. The function waits for its end.
func (s *Scheduler) RunNow(ctx context.Context, name string) (wait func() health.Run, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch job, isSet := s.jobs[name]; {
	case !isSet:
		return nil, fmt.Errorf("there is no job named %q", name)
	case s.runs[name] != nil:
		return nil, ErrRunning
	case job.Held != "":
		return nil, errors.New(job.Held)
	default:
		r := s.start(ctx, job)
		return func() health.Run {
			<-r.done
			return r.result
		}, nil
	}
}

// Hold keeps the chosen jobs from starting until the next Set. The channel is closed when their runs have ended.
func (s *Scheduler) Hold(chosen func(name string) bool, reason string) <-chan struct{} {
	runs, ended := s.hold(chosen, reason), make(chan struct{})
	go func() {
		defer close(ended)
		for _, r := range runs {
			<-r.done
		}
	}()
	return ended
}

// Interrupt holds the chosen jobs, ends their runs, and returns when none is left.
func (s *Scheduler) Interrupt(chosen func(name string) bool, reason string) {
	runs := s.hold(chosen, reason)
	for _, r := range runs {
		r.interrupt(errors.New(reason))
	}
	for _, r := range runs {
		<-r.done
	}
}

// hold returns the runs of the chosen jobs, including any that is no longer set.
func (s *Scheduler) hold(chosen func(name string) bool, reason string) (runs []*run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, job := range s.jobs {
		if chosen(name) {
			job.Held = reason
			s.jobs[name] = job
		}
	}
	for name, r := range s.runs {
		if chosen(name) {
			runs = append(runs, r)
		}
	}
	return runs
}

// Close interrupts every run, and starts no other.
func (s *Scheduler) Close(reason string) {
	s.Interrupt(func(string) bool { return true }, reason)
	close(s.closed)
}

// Status returns a job's state and its times. The rest is for the caller to fill in.
func (s *Scheduler) Status(name string) health.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	job, isSet := s.jobs[name]
	record := s.records[name]
	status := health.Job{State: health.JobScheduled, RunningSince: record.RunningSince, Last: record.Last}
	if isSet {
		status.Next = job.Schedule.Next(record.DoneUntil)
	}
	switch {
	case s.runs[name] != nil:
		status.State = health.JobRunning
		status.NoteOverdue(s.now())
	case job.Held != "":
		status.State, status.Reason = health.JobSuspended, job.Held
	}
	return status
}
