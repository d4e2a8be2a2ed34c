package supervisor

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/cgroup"
	"github.com/croft/croft/internal/local/podman"
)

// Output takes what the processes print.
type Output interface {
	// Capture reads r to its end, and never keeps the writer waiting.
	Capture(name string, r io.Reader)
	// Note adds a line of the supervisor's own.
	Note(name, level, text string)
	// Last returns the newest lines that a process printed.
	Last(name string, since time.Time, n int) []string
}

// Options configures a Supervisor.
type Options struct {
	// Dir is a private folder, with no symbolic link in its path. It marks the processes as this supervisor's: one
	// whose standard error is in it gets killed.
	Dir    string
	Output Output
	// User is who the processes run as. Nil means the supervisor's own user.
	User *syscall.Credential
	// Sweeper is the arguments with which this executable calls [Sweep], passing on any that follow them.
	Sweeper []string
	// Lock stays open until the last process is gone, even if the supervisor is killed.
	Lock *os.File
	// Engine runs the containers, if any process has one.
	Engine *podman.Engine
	// Gate, if set, can keep a process from starting.
	Gate Gate
	// Cgroups, if set, holds the processes to their Limits.
	Cgroups *cgroup.Tree
}

// A Supervisor runs processes.
type Supervisor struct {
	output  Output
	spawner *spawner
	gate    Gate
	cgroups *cgroup.Tree

	// applying lets one Apply or Stop run at a time.
	applying sync.Mutex

	mu    sync.Mutex
	units map[string]*unit
	// changed is closed and replaced whenever a unit's state changes.
	changed chan struct{}
}

// New returns a supervisor with no processes, after ending any that an earlier one left in the same folder.
func New(options Options) (*Supervisor, error) {
	spawner, err := newSpawner(options)
	if err != nil {
		return nil, err
	}
	return &Supervisor{
		output: options.Output, spawner: spawner, gate: options.Gate, cgroups: options.Cgroups,
		units: map[string]*unit{}, changed: make(chan struct{}),
	}, nil
}

// Changes lists what an Apply did, by name.
type Changes struct {
	Started, Restarted, Reloaded, Stopped []string
	// Scheduled is for the caller to fill in, with the new and changed processes that it runs by [Supervisor.RunOnce].
	Scheduled []string `json:",omitempty"`
}

// Apply makes processes the ones that run, touching only those that differ or have failed. It returns once the old
// ones have stopped, without waiting for the new ones to be ready.
func (s *Supervisor) Apply(processes []Process) Changes {
	s.applying.Lock()
	defer s.applying.Unlock()
	changes := s.changesFor(processes)
	leaving := map[string]*unit{}
	s.mu.Lock()
	for _, name := range slices.Concat(changes.Restarted, changes.Stopped) {
		leaving[name] = s.units[name]
	}
	s.mu.Unlock()
	s.stop(leaving)

	// Under one lock, so that nothing starts on the strength of a need that is about to be set up again.
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range processes {
		if slices.Contains(changes.Reloaded, p.Name) {
			s.units[p.Name].reload(p)
		} else if s.units[p.Name] == nil {
			s.units[p.Name] = startUnit(s, p)
		}
	}
	s.notify()
	return changes
}

// Preview returns what Apply would, and touches nothing.
func (s *Supervisor) Preview(processes []Process) Changes {
	s.applying.Lock()
	defer s.applying.Unlock()
	return s.changesFor(processes)
}

// changesFor says what it takes to make processes the ones that run. The caller holds applying.
func (s *Supervisor) changesFor(processes []Process) (changes Changes) {
	statuses := s.Examine(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	unwanted := maps.Clone(s.units)
	for _, p := range processes {
		delete(unwanted, p.Name)
		switch u := s.units[p.Name]; {
		case u == nil:
			changes.Started = append(changes.Started, p.Name)
		case statuses[p.Name].State == health.Failed || compare(u.process, p) == restart:
			changes.Restarted = append(changes.Restarted, p.Name)
		case compare(u.process, p) == refresh:
			changes.Reloaded = append(changes.Reloaded, p.Name)
		}
	}
	changes.Stopped = slices.Sorted(maps.Keys(unwanted))
	return changes
}

// Stop stops every process but those named in keep.
func (s *Supervisor) Stop(keep ...string) {
	s.applying.Lock()
	defer s.applying.Unlock()
	s.mu.Lock()
	leaving := maps.Clone(s.units)
	s.mu.Unlock()
	for _, name := range keep {
		delete(leaving, name)
	}
	s.stop(leaving)
}

// Close stops every process and releases the supervisor.
func (s *Supervisor) Close() error {
	s.Stop()
	return s.spawner.close()
}

// stop stops each unit as soon as those that rely on it have stopped.
func (s *Supervisor) stop(units map[string]*unit) {
	var wg sync.WaitGroup
	for name, u := range units {
		wg.Go(func() {
			for _, other := range units {
				reliesOnIt := slices.Contains(other.process.Needs, name) || slices.Contains(other.process.After, name)
				if reliesOnIt || other.process.Watcher && !u.process.Watcher {
					<-other.done
				}
			}
			u.cancel()
			<-u.done
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.units, name)
			s.notify()
		})
	}
	wg.Wait()
}

// Status returns what is known of each process.
func (s *Supervisor) Status() map[string]Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses := map[string]Status{}
	for name, u := range s.units {
		statuses[name] = s.status(u)
	}
	return statuses
}

// Examine is Status after probing every ready process again, which finds one that lives but does not answer.
func (s *Supervisor) Examine(ctx context.Context) map[string]Status {
	return s.ExamineOnly(ctx, func(Process) bool { return true })
}

// ExamineOnly is Examine with a probe of only some processes.
func (s *Supervisor) ExamineOnly(ctx context.Context, wanted func(Process) bool) map[string]Status {
	s.mu.Lock()
	var ready []Process
	for _, u := range s.units {
		if u.state == health.Ready && wanted(u.process) {
			ready = append(ready, u.process)
		}
	}
	s.mu.Unlock()

	results := make([]error, len(ready))
	var wg sync.WaitGroup
	for i, p := range ready {
		wg.Go(func() { results[i] = s.probe(ctx, p) })
	}
	wg.Wait()

	statuses := s.Status()
	for i, p := range ready {
		if status := statuses[p.Name]; results[i] != nil && status.State == health.Ready {
			status.State, status.Reason = health.Failed, "runs, but "+results[i].Error()
			statuses[p.Name] = status
		}
	}
	return statuses
}

// status gives a unit that waits the cause of its wait. The caller holds mu.
func (s *Supervisor) status(u *unit) Status {
	status := Status{State: u.state, PID: u.pid, Reason: u.reason, Restarts: u.restarts}
	status.Looping = u.loop.looping(time.Now())
	if u.pid != 0 {
		return status
	}
	if u.awaited != "" && u.state == health.Starting {
		status.Reason = "waiting for " + u.awaited
	}
	if cause := s.blocker(u); cause != nil {
		status.State, status.Reason = health.Starting, "waiting for "+cause.process.Name
		if cause.state == health.Failed {
			status.State, status.Reason = health.Failed, status.Reason+", which has failed"
		}
	}
	return status
}

// blocker returns the unit at the root of what u is waiting for, or nil. The caller holds mu.
func (s *Supervisor) blocker(u *unit) *unit {
	var found *unit
	for _, name := range u.process.Needs {
		need := s.units[name]
		if need == nil || need.state == health.Ready {
			continue
		}
		if root := s.blocker(need); root != nil {
			need = root
		}
		if found == nil || need.state == health.Failed {
			found = need
		}
	}
	return found
}

// await waits until condition, which is called with mu held, is true. It reports false if ctx ends first.
func (s *Supervisor) await(ctx context.Context, condition func() bool) bool {
	for {
		s.mu.Lock()
		met, changed := condition(), s.changed
		s.mu.Unlock()
		if met {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// notify wakes every await. The caller holds mu.
func (s *Supervisor) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}
