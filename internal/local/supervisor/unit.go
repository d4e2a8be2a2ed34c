package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/croft/croft/internal/health"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// failedAfter is how many crashes in a row make a process Failed.
	failedAfter = 3
	// stableAfter is how long a process has to stay ready for its earlier crashes to be forgotten.
	stableAfter = 10 * time.Second
	// watcherPatience keeps a slow starter from holding up a watcher for long.
	watcherPatience = 15 * time.Second
)

// A unit is one process's life: a goroutine that starts it again whenever it ends.
type unit struct {
	supervisor *Supervisor
	cancel     context.CancelFunc
	done       chan struct{}
	// reloaded holds a token while process is newer than what the running program has been given.
	reloaded chan struct{}

	// The supervisor's mu guards these.
	process Process
	state   health.State
	reason  string
	pid     int
	// awaited names the process in After that it is waiting for.
	awaited string
	// restarts counts the attempts after the first.
	restarts int
	loop     loopWatch
}

func startUnit(s *Supervisor, p Process) *unit {
	ctx, cancel := context.WithCancel(context.Background())
	u := &unit{
		supervisor: s, cancel: cancel, done: make(chan struct{}), reloaded: make(chan struct{}, 1),
		process: p, state: health.Starting,
	}
	go func() {
		defer close(u.done)
		u.run(ctx, p)
	}()
	return u
}

// reload hands the running program a version of its process that needs no restart. The caller holds mu.
func (u *unit) reload(p Process) {
	u.process, u.state = p, health.Starting
	select {
	case u.reloaded <- struct{}{}:
	default:
	}
}

func (u *unit) run(ctx context.Context, first Process) {
	s := u.supervisor
	if first.Watcher {
		patience, cancel := context.WithTimeout(ctx, watcherPatience)
		s.await(patience, s.othersStarted)
		cancel()
	}
	for crashes := 0; s.await(ctx, func() bool { return s.blocker(u) == nil }); {
		if !u.awaitEarlier(ctx) || !u.admit(ctx) {
			return
		}
		if crashes > 0 {
			u.update(func() { u.restarts++ })
		}
		u.update(func() { u.loop.began = time.Now() })
		readyFor, err := u.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if readyFor >= stableAfter {
			crashes = 0
		}
		crashes++
		if errors.Is(err, errTooSlow) {
			crashes = max(crashes, failedAfter)
		}
		delay := backoff(crashes)
		s.output.Note(first.Name, "error", fmt.Sprintf("%v; starting again in %v", err, delay))
		u.update(func() {
			u.loop.crashed(time.Now())
			u.state, u.reason = health.Starting, err.Error()
			if crashes >= failedAfter {
				u.state = health.Failed
			}
		})
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

func backoff(crashes int) time.Duration {
	return min(firstBackoff<<min(crashes-1, 16), maxBackoff)
}

// othersStarted reports whether everything but the watchers is ready or has failed. The caller holds mu.
func (s *Supervisor) othersStarted() bool {
	for _, u := range s.units {
		if !u.process.Watcher && s.status(u).State == health.Starting {
			return false
		}
	}
	return true
}

func (u *unit) update(change func()) {
	u.supervisor.mu.Lock()
	defer u.supervisor.mu.Unlock()
	change()
	u.supervisor.notify()
}

// current returns the newest version of the process, and takes the token that announced it.
func (u *unit) current() Process {
	u.supervisor.mu.Lock()
	defer u.supervisor.mu.Unlock()
	select {
	case <-u.reloaded:
	default:
	}
	return u.process
}
