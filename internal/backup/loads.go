package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/plan"
)

// A load is a dump that a container's own command has to read.
type load struct {
	Part
	// The dump is in Snapshot, or else is the File that a load has stored.
	Snapshot string
	File     string `json:",omitempty"`
	// Bytes is the size that the dump had when it was verified. An older journal lacks it.
	Bytes int64 `json:",omitempty"`
	// Replaced names the set with the container's dump from before the restore, if there is one. With
	// File, it is the path of that dump.
	Replaced string `json:",omitempty"`
	// KeepsFirst is set while that dump has yet to be taken.
	KeepsFirst bool `json:",omitempty"`
	// Ended is set once the load has run or failed. The app may write from then on, so it is never repeated.
	Ended bool `json:",omitempty"`
	// Failure says why it failed, for whichever run finishes the restore.
	Failure string `json:",omitempty"`
}

// planLoad sees to it that what a dump replaces is kept. A service is dumped only once its clients have stopped, so
// that nothing they wrote is lost, unless a swap is to take its files away before then.
func (s *Session) planLoad(ctx context.Context, o Outcome, swaps []swap) load {
	l := load{Part: o.Part, File: o.file, Bytes: o.Bytes}
	if o.From != nil {
		l.Snapshot = o.From.ID
	}
	takesItsFiles := func(w swap) bool {
		return w.Component == o.Component && slices.Contains(s.volume(w.Part).Writers, o.Workload)
	}
	if l.KeepsFirst = o.Workload != "" && !slices.ContainsFunc(swaps, takesItsFiles); !l.KeepsFirst {
		l.Replaced = s.keepReplaced(ctx, l)
	}
	return l
}

// keepReplaced keeps a container's present data in the same kind of place as its dump comes from.
func (s *Session) keepReplaced(ctx context.Context, l load) string {
	if l.File != "" {
		return s.keepCurrentDumpFile(ctx, l.Part)
	}
	return s.keepCurrentDump(ctx, l.Part)
}

// holdsFor keeps each app that has a load to come stopped, but for what its next one needs.
func (s *Session) holdsFor(loads []load) (holds []plan.Hold) {
	for _, l := range loads {
		if !l.Ended && !slices.ContainsFunc(holds, func(h plan.Hold) bool { return h.Component.Name == l.Component }) {
			holds = append(holds, s.component(l.Part).LoadHold(l.Workload))
		}
	}
	return holds
}

// loadDumps gives the containers their dumps, one at a time, and notes each failure in the journal. It leaves the last
// app stopped. Its error is for a restore that cannot go on.
func (s *Session) loadDumps(ctx context.Context) error {
	loads := s.journal.Loads
	hold := func(holds []plan.Hold) error {
		return step(ctx, func(ctx context.Context) error { return s.Target.Hold(ctx, holds) })
	}
	for i := range loads {
		l := &loads[i]
		if l.Ended {
			continue
		}
		if l.Workload != "" {
			s.say("Running %s without the rest of %s", l.container(), l.Component)
		}
		holds := s.holdsFor(loads)
		if err := hold(holds); err != nil {
			return err
		}
		failure := s.awaitLoader(ctx, *l)
		if failure == nil && l.KeepsFirst {
			l.Replaced, l.KeepsFirst = s.keepReplaced(ctx, *l), false
			if err := step(ctx, s.record); err != nil {
				return err
			}
		}
		if failure == nil {
			failure = s.loadDump(ctx, *l)
		}
		if l.Failure = ""; failure != nil {
			l.Failure = failure.Error()
		}
		// The container may have the old data open, or in memory. The first hold is its app's.
		s.say("Restarting %s", l.container())
		holds[0].Except = nil
		if err := hold(holds); err != nil {
			return err
		}
		l.Ended = true
		if err := step(ctx, s.record); err != nil {
			return err
		}
	}
	return nil
}

// awaitLoader waits until a container can take its dump. A new database server first runs a temporary one, which a
// load must not reach, so a service has to be ready. An app need not be: its damaged data may be the reason.
func (b Backups) awaitLoader(ctx context.Context, l load) error {
	c := b.component(l.Part)
	if _, dumps := c.Dumper(l.Workload); !dumps {
		return fmt.Errorf("%s no longer has a load command, so its dump was not loaded", l.container())
	}
	if l.Workload == "" {
		return nil
	}
	if err := b.Target.AwaitReady(ctx, c, l.Workload); err != nil {
		return fmt.Errorf("%s was not loaded, since the service is not ready: %w. Any other part of %s is restored, "+
			"and may not agree with the service's data. Once croft status shows it ready, run: %s",
			l.Part, err, l.Component, b.loadCommand(l))
	}
	return nil
}

func (b Backups) loadCommand(l load) string {
	if l.File != "" {
		return fmt.Sprintf("croft backup load %s.%s FILE", l.Component, cmp.Or(l.Workload, l.Component))
	}
	flags := holdings.DumpFlags(b.component(l.Part), l.Workload)
	return fmt.Sprintf("croft backup restore %s %s --snapshot %s", l.Component, flags, l.Snapshot)
}

// loadDump runs a container's load command.
func (b Backups) loadDump(ctx context.Context, l load) error {
	c := b.component(l.Part)
	b.say("Loading %s", l.Part)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	source := b.readLoad(ctx, l)
	defer source.Close()
	// The command must not take a failure to read for the dump's end.
	input := stream(func(stdin io.Writer) error {
		err := copyWhole(stdin, source, l.Bytes)
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			cancel(err)
		}
		return err
	})
	defer input.Close()
	dumper, _ := c.Dumper(l.Workload)
	err := b.Target.RunInApp(ctx, c, l.Workload, input, nil, dumper.Load...)
	if err = cmp.Or(context.Cause(ctx), err); err == nil {
		return nil
	}
	back := "no dump from before could be kept"
	if l.Replaced != "" && l.File != "" {
		back = "to go back, load " + l.Replaced + " instead, which is where the platform's PostgreSQL runs"
	} else if l.Replaced != "" {
		back = "to go back, give --snapshot " + l.Replaced + " instead"
	}
	return fmt.Errorf("the load command of %s failed, and may have done part of its work: %w. "+
		"%s is started on what it left, and any other part of it is restored; to try again: %s ; %s",
		l.container(), err, c.Name, b.loadCommand(l), back)
}

func (b Backups) readLoad(ctx context.Context, l load) *io.PipeReader {
	if l.File == "" {
		return b.readDump(ctx, l.Part, l.Snapshot)
	}
	return stream(func(stdout io.Writer) error {
		return b.Target.Postgres(ctx, nil, stdout, dumpsCommand("print_dump", l.File)...)
	})
}

// copyWhole fails if a dump ends before its size. A connection to a pod that is cut can look like a command's end.
func copyWhole(to io.Writer, dump io.Reader, size int64) error {
	copied, err := io.Copy(to, dump)
	if err == nil && copied < size {
		return fmt.Errorf("only %d of the dump's %d bytes could be read", copied, size)
	}
	return err
}
