package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An Outcome is how one part came back from its snapshot.
type Outcome struct {
	Part
	From        Snapshot
	Tables      int
	Rows, Files int64
	Took        time.Duration
	// Err is why it did not.
	Err error

	began time.Time
}

func (b Backups) begin(p Part, from Snapshot) Outcome {
	b.say("Loading a copy of %s", p)
	return Outcome{Part: p, From: from, began: time.Now()}
}

func (o Outcome) end() Outcome {
	o.Took = time.Since(o.began)
	return o
}

// A Session is the sole right to restore a platform.
type Session struct {
	Backups
	// Close gives that up.
	Close func()
	// stamp tells this session's copies from others'.
	stamp   string
	journal *journal
	// began is set if the journal is this session's.
	began bool
}

// Open waits briefly for any other session to end.
func (b Backups) Open(ctx context.Context) (*Session, error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{Backups: b, Close: unlock, stamp: time.Now().UTC().Format("060102150405")}
	if s.journal, err = b.readJournal(ctx); err != nil {
		unlock()
		return nil, err
	}
	return s, nil
}

// Pending returns the request and the parts of a restore that was cut short, which [Session.Finish] has to complete
// before anything else.
func (s *Session) Pending() (request string, parts []Part) {
	if s.journal == nil {
		return "", nil
	}
	for _, swap := range s.journal.Swaps {
		parts = append(parts, swap.Part)
	}
	return s.journal.Request, parts
}

var errPending = errors.New("a restore was cut short; finish it first, with croft backup restore")

// load makes a copy of each part. It calls done with each outcome and the copy's name, and ends if that returns an
// error.
func (s *Session) load(ctx context.Context, choices []Choice, done func(o Outcome, name string) error) error {
	var databases []Part
	var dump Snapshot
	for _, choice := range choices {
		var err error
		switch {
		case choice.From == nil:
			err = done(Outcome{Part: choice.Part, Err: errAbsent}, "")
		case choice.Volume == "":
			databases, dump = append(databases, choice.Part), *choice.From
		default:
			err = done(s.loadVolume(ctx, choice, s.stamp))
		}
		if err != nil {
			return err
		}
	}
	if databases == nil {
		return nil
	}
	return s.loadDatabases(ctx, dump, databases, s.stamp, func(o Outcome) error {
		return done(o, s.scratchDatabase(loaded, s.stamp, o.Part))
	})
}

// sweep removes the copies that no journal needs, this session's or a dead one's. It goes on after an interrupt.
func (s *Session) sweep(ctx context.Context, parts []Part) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Minute)
	defer cancel()
	_, err := s.eachVolume(ctx, parts, "remove", loaded)
	if err := errors.Join(err, s.dropDatabases(ctx, loaded)); err != nil {
		return fmt.Errorf("remove the copies: %w", err)
	}
	return nil
}

// PartsOf lists the parts that choices are for.
func PartsOf(choices []Choice) (parts []Part) {
	for _, choice := range choices {
		parts = append(parts, choice.Part)
	}
	return parts
}

// Restore replaces all of the parts that have a snapshot, or none. What it replaces is kept.
func (s *Session) Restore(ctx context.Context, request string, choices []Choice) (outcomes []Outcome, err error) {
	if s.journal != nil {
		return nil, errPending
	}
	if err := s.sweep(ctx, PartsOf(choices)); err != nil {
		return nil, err
	}
	var swaps []swap
	err = s.load(ctx, choices, func(o Outcome, name string) (err error) {
		if outcomes = append(outcomes, o); errors.Is(o.Err, errAbsent) {
			return nil
		} else if o.Err != nil {
			return fmt.Errorf("%s: %w", o.Part, o.Err)
		}
		next := swap{Part: o.Part, Copy: name}
		if o.Volume == "" {
			next.Live, next.Replaced = s.database(o.Part), s.scratchDatabase(replaced, s.stamp, o.Part)
		} else {
			next.Live, err = s.folder(ctx, o.Part)
			next.Replaced = scratchFolder(next.Live, replaced, s.stamp)
		}
		swaps = append(swaps, next)
		return err
	})
	if err == nil && swaps == nil {
		err = errors.New("no snapshot holds any of it")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("nothing was replaced: %w", err), s.sweep(ctx, PartsOf(choices)))
	}
	s.journal = &journal{Version: journalVersion, Request: request, Swaps: swaps}
	if err := s.writeJournal(context.WithoutCancel(ctx), *s.journal); err != nil {
		// It may have been written all the same, so the copies stay.
		return nil, fmt.Errorf("nothing was replaced: %w", err)
	}
	s.began = true
	return outcomes, s.Finish(ctx)
}

// Drill loads a copy of each part, and removes it again. Its error is for a drill that could not be held.
func (s *Session) Drill(ctx context.Context, choices []Choice) (outcomes []Outcome, err error) {
	if s.journal != nil {
		return nil, errPending
	}
	if err := s.sweep(ctx, PartsOf(choices)); err != nil {
		return nil, err
	}
	// One copy at a time needs the least room.
	dumpErr := s.load(ctx, choices, func(o Outcome, _ string) error {
		outcomes, err = append(outcomes, o), errors.Join(s.sweep(ctx, []Part{o.Part}), ctx.Err())
		return err
	})
	if err := errors.Join(err, ctx.Err(), s.sweep(ctx, nil)); err != nil || dumpErr == nil {
		return outcomes, err
	}
	// A restore would refuse all of this dump, even a section before the damage.
	outcomes = slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Volume == "" })
	for _, choice := range choices {
		if choice.Volume == "" {
			outcomes = append(outcomes, Outcome{Part: choice.Part, From: *choice.From, Err: dumpErr})
		}
	}
	return outcomes, nil
}

// Replaced lists the databases and folders that restores have kept.
func (s *Session) Replaced(ctx context.Context, parts []Part) ([]string, error) {
	if s.journal != nil {
		return nil, errPending
	}
	databases, err := s.databases(ctx, replaced)
	if err != nil {
		return nil, err
	}
	folders, err := s.eachVolume(ctx, parts, "copies", replaced)
	return append(databases, folders...), err
}

// Discard deletes what [Session.Replaced] lists.
func (s *Session) Discard(ctx context.Context, parts []Part) error {
	_, err := s.eachVolume(ctx, parts, "remove", replaced)
	return errors.Join(err, s.dropDatabases(ctx, replaced))
}
