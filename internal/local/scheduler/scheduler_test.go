package scheduler

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/schedule"
)

// A bench has a scheduler with one job, and a wall clock that starts at midnight and can be set.
type bench struct {
	*Scheduler
	t *testing.T

	mu     sync.Mutex
	offset time.Duration
	saved  map[string]Record
	starts []string
	// length and failure are those of the runs that start from now on.
	length  time.Duration
	failure error
	// retries are the job's from the next set on, and none starts while isUnready is set.
	retries   []time.Duration
	isUnready bool
}

func onBench(t *testing.T, line string, test func(*bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		b.open(line)
		defer func() { b.Close("the test has ended") }()
		test(b)
	})
}

func (b *bench) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func (b *bench) clock() (now time.Time) {
	b.locked(func() { now = time.Now().Add(b.offset).UTC() })
	return now
}

func (b *bench) open(line string) {
	b.Scheduler = New(Options{Records: b.saved, Now: b.clock, Save: func(records map[string]Record) {
		b.locked(func() { b.saved = maps.Clone(records) })
	}})
	b.set(line)
}

func (b *bench) set(line string) {
	times, err := schedule.Parse(line, "")
	if err != nil {
		b.t.Fatal(err)
	}
	mayRetry := func() (isReady bool) {
		b.locked(func() { isReady = !b.isUnready })
		return isReady
	}
	b.Set([]Job{{Name: "job", Schedule: times, Run: b.work, Retries: b.retries, MayRetry: mayRetry}})
}

func (b *bench) work(ctx context.Context) error {
	now := b.clock()
	b.mu.Lock()
	b.starts = append(b.starts, now.Format("15:04"))
	length, failure := b.length, b.failure
	b.mu.Unlock()
	select {
	case <-time.After(length):
		return failure
	case <-ctx.Done():
		return ctx.Err()
	}
}

// after lets time pass, and demands the times of the runs that have started since the last call.
func (b *bench) after(d time.Duration, want ...string) {
	b.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	var got []string
	b.locked(func() { got, b.starts = b.starts, nil })
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Errorf("the runs until %s (-want +got):\n%s", b.clock().Format("15:04"), diff)
	}
}

func (b *bench) expect(state health.JobState, result health.Result, reason string) {
	b.t.Helper()
	synctest.Wait()
	status := b.Status("job")
	var last health.Run
	if status.Last != nil {
		last = *status.Last
	}
	if status.State != state || last.Result != result || last.Reason != reason {
		b.t.Errorf("it is %s after %+v, want %s after %s: %s", status.State, last, state, result, reason)
	}
}

func every(string) bool { return true }

func TestRunsNeverOverlapAndWhatWasMissedIsMadeUpOnce(t *testing.T) {
	onBench(t, "*/10 * * * *", func(b *bench) {
		b.after(25*time.Minute, "00:10", "00:20")
		b.locked(func() { b.length = 33 * time.Minute })
		b.after(30*time.Minute, "00:30")
		if _, err := b.RunNow(b.t.Context(), "job"); !errors.Is(err, ErrRunning) {
			b.t.Errorf("a second run: %v", err)
		}
		b.locked(func() { b.length = 0 })
		b.after(20*time.Minute, "01:03", "01:10")
	})
}

func TestTheScheduleWaitsForARunOnDemand(t *testing.T) {
	onBench(t, "0 * * * *", func(b *bench) {
		b.locked(func() { b.length = 70 * time.Minute })
		wait, err := b.RunNow(b.t.Context(), "job")
		if err != nil {
			b.t.Fatal(err)
		}
		b.after(65*time.Minute, "00:00")
		if run := wait(); run.Result != health.RunSucceeded || run.Ended.Sub(run.Started) != 70*time.Minute {
			b.t.Errorf("its result is %+v", run)
		}
		b.after(0, "01:10")
	})
}

func TestASleepingMachineAndAClockThatIsSet(t *testing.T) {
	onBench(t, "0 * * * *", func(b *bench) {
		b.after(time.Minute)
		b.locked(func() { b.offset += 5 * time.Hour })
		b.after(time.Hour+time.Minute, "05:01", "06:00")
		b.locked(func() { b.offset -= 10 * time.Minute })
		b.after(30 * time.Minute)
		b.locked(func() { b.offset -= 365 * 24 * time.Hour })
		b.after(time.Hour, "07:00")
	})
}

func TestTheNextSchedulerGoesOnWhereTheLastStopped(t *testing.T) {
	onBench(t, "0 * * * *", func(b *bench) {
		b.locked(func() { b.length = 10 * time.Minute })
		b.after(65*time.Minute, "01:00")
		whileRunning := b.saved
		b.Close("it was stopped")
		b.open("0 * * * *")
		b.after(time.Minute)
		b.expect(health.JobScheduled, health.RunInterrupted, "it was stopped")

		b.Close("it was stopped")
		time.Sleep(3 * time.Hour)
		b.saved = whileRunning
		b.open("0 * * * *")
		b.after(time.Minute, "04:06")
		b.expect(health.JobRunning, health.RunInterrupted, "croft was killed meanwhile")
	})
}

func TestAnEditLeavesTheRunAndOwesNothing(t *testing.T) {
	onBench(t, "0 1 * * *", func(b *bench) {
		b.locked(func() { b.length = time.Hour })
		b.after(95*time.Minute, "01:00")
		b.set("30 * * * *")
		b.after(30 * time.Minute)
		b.expect(health.JobScheduled, health.RunSucceeded, "")
		b.after(30*time.Minute, "02:30")

		b.Interrupt(every, "it was removed")
		b.Set(nil)
		b.Forget(every)
		b.after(2 * time.Hour)
		b.set("30 * * * *")
		b.expect(health.JobScheduled, "", "")
	})
}

func TestAHeldJobFinishesItsRunAndStartsNoOther(t *testing.T) {
	onBench(t, "*/10 * * * *", func(b *bench) {
		b.locked(func() { b.length = 15 * time.Minute })
		b.after(11*time.Minute, "00:10")
		<-b.Hold(every, "a backup")
		b.after(22 * time.Minute)
		b.expect(health.JobSuspended, health.RunSucceeded, "")
		if _, err := b.RunNow(b.t.Context(), "job"); err == nil || err.Error() != "a backup" {
			b.t.Errorf("a run on demand: %v", err)
		}
		b.set("*/10 * * * *")
		b.after(0, "00:47")
	})
}

func TestOnlyASuccessClearsAFailure(t *testing.T) {
	onBench(t, "0 * * * *", func(b *bench) {
		b.locked(func() { b.failure = errors.New("no room") })
		b.after(61*time.Minute, "01:00")
		b.expect(health.JobScheduled, health.RunFailed, "no room")

		b.locked(func() { b.failure, b.length = nil, 5*time.Hour })
		b.after(time.Hour, "02:00")
		b.Interrupt(every, "a restore")
		b.set("0 * * * *")
		b.expect(health.JobScheduled, health.RunFailed, "no room")

		b.after(5*time.Hour+30*time.Minute, "03:00")
		b.expect(health.JobStuck, health.RunFailed, "no room")
		b.after(time.Hour, "08:00")
		b.expect(health.JobRunning, health.RunSucceeded, "")
	})
}

const nightly = "0 1 * * *"

// withRetries has a nightly job whose runs take ten minutes.
func withRetries(t *testing.T, test func(*bench)) {
	t.Helper()
	onBench(t, nightly, func(b *bench) {
		b.locked(func() { b.length, b.retries = 10*time.Minute, []time.Duration{5 * time.Minute, time.Hour} })
		b.set(nightly)
		test(b)
	})
}

func TestARunThatIsStoppedOrKilledIsRetriedUntilItSucceeds(t *testing.T) {
	withRetries(t, func(b *bench) {
		b.after(62*time.Minute, "01:00")
		b.Close("it was stopped")
		b.open(nightly)
		b.after(6*time.Minute, "01:07")

		whileRunning := b.saved
		b.Close("it was stopped")
		b.saved = whileRunning
		b.open(nightly)
		b.after(20*time.Hour, "02:07")
		b.expect(health.JobScheduled, health.RunSucceeded, "")
	})
}

func TestRetriesWaitUntilTheyMayStartAndAreFew(t *testing.T) {
	withRetries(t, func(b *bench) {
		b.locked(func() { b.failure, b.isUnready = errors.New("no disk"), true })
		b.after(9*time.Hour, "01:00")
		b.locked(func() { b.isUnready = false })
		b.after(15*time.Hour, "09:00", "10:10")

		b.after(90*time.Minute, "01:00", "01:15")
		b.locked(func() { b.failure = nil })
		if _, err := b.RunNow(b.t.Context(), "job"); err != nil {
			b.t.Fatal(err)
		}
		b.after(10*time.Hour, "01:30")
	})
}

func TestARunOnDemandIsNotRetried(t *testing.T) {
	withRetries(t, func(b *bench) {
		b.locked(func() { b.failure = errors.New("no disk") })
		if _, err := b.RunNow(b.t.Context(), "job"); err != nil {
			b.t.Fatal(err)
		}
		b.after(50*time.Minute, "00:00")
	})
}
