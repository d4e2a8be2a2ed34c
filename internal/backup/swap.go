package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
)

// Finish does the journal's swaps, or undoes them if one fails. It gives the containers their dumps, and starts the
// components again either way. An interrupt does not stop it.
func (s *Session) Finish(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	j, parts := s.journal, s.journal.parts()
	if !s.began {
		s.claimStamp()
	}
	var failure, stuck error
	switch {
	case j.Undoing:
		failure, stuck = errors.New("a swap had failed"), step(ctx, s.undoAll)
	case !j.Swapped:
		failure = step(ctx, s.swapAll)
		j.Swapped, j.Undoing = failure == nil, failure != nil
		// Entries must not move back while the journal says that they move forward.
		if stuck = step(ctx, s.record); j.Undoing && (stuck == nil || !j.swapsEntries()) {
			stuck = step(ctx, s.undoAll)
		}
	}
	if j.Swapped && stuck == nil {
		s.moveReplacedOut(ctx)
		stuck = step(ctx, s.restoreRoles)
	}
	if j.Swapped && s.BeforeStart != nil {
		if err := errors.Join(stuck, step(ctx, s.BeforeStart)); err != nil {
			return fmt.Errorf("it is not finished, and nothing is lost; run it again: %w", err)
		}
	}
	if j.Swapped && stuck == nil {
		stuck = s.loadDumps(ctx)
	}
	// A component must not start on a folder that has half of its entries.
	if stuck == nil || j.Swapped || !j.swapsEntries() {
		s.announce("Starting")
		stuck = errors.Join(stuck, step(ctx, s.Target.Release))
	}
	if stuck == nil {
		stuck = step(ctx, s.dropJournal)
	}
	var loadFailures error
	for _, l := range j.Loads {
		if l.Failure != "" {
			loadFailures = errors.Join(loadFailures, errors.New(l.Failure))
		}
	}
	if stuck != nil {
		return fmt.Errorf("the restore is not finished, and nothing is lost; run it again: %w",
			errors.Join(failure, loadFailures, stuck))
	}
	if s.journal = nil; failure != nil {
		failure = fmt.Errorf("nothing was replaced: %w", failure)
	}
	s.sweep(ctx, parts)
	s.dropStandIns(ctx)
	return errors.Join(failure, loadFailures)
}

// step gives one step of a restore a time limit of its own, so that one that hangs leaves time for the next.
func step(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	return do(ctx)
}

func (s *Session) record(ctx context.Context) error { return s.writeJournal(ctx, *s.journal) }

// swapped lists the components that have to stop, because data that they use is swapped.
func (s *Session) swapped() (holds []plan.Hold) {
	for _, w := range s.journal.Swaps {
		for _, c := range s.Graph.DataUsers(s.component(w.Part)) {
			if !slices.ContainsFunc(holds, func(h plan.Hold) bool { return h.Component == c }) {
				holds = append(holds, plan.Hold{Component: c})
			}
		}
	}
	return holds
}

func (s *Session) announce(action string) {
	var names []string
	for _, hold := range s.swapped() {
		names = append(names, hold.Component.Name)
	}
	if names != nil {
		s.say("%s %s", action, strings.Join(names, ", "))
	}
}

func (s *Session) swapAll(ctx context.Context) error {
	s.announce("Stopping")
	if err := s.Target.Hold(ctx, s.swapped()); err != nil {
		return err
	}
	for _, w := range s.journal.Swaps {
		s.say("Swapping %s", w.Part)
		if err := s.forward(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) undoAll(ctx context.Context) (err error) {
	s.say("Putting everything back")
	if !s.began {
		// The run that began to undo them may have started the components again.
		if err := s.Target.Hold(ctx, s.swapped()); err != nil {
			return err
		}
	}
	for _, w := range slices.Backward(s.journal.Swaps) {
		err = errors.Join(err, s.back(ctx, w))
	}
	return err
}

// forward checks that the swap has happened, now or earlier: with no copy, an exchange does nothing.
func (s *Session) forward(ctx context.Context, w swap) (err error) {
	switch {
	case w.IsDatabase():
		err = s.exchangeDatabases(ctx, w.Copy, w.Live, w.Replaced)
	case w.Entries:
		_, err = s.shell(ctx, w.Part, "exchange_entries", w.Copy, w.Live, entriesIn(w.Replaced))
	default:
		_, err = s.shell(ctx, w.Part, "exchange", w.Copy, w.Live, w.Replaced)
	}
	if err != nil {
		return fmt.Errorf("swap %s: %w", w.Part, s.withExportHint(w.Part, err))
	}
	var existing []string
	if w.IsDatabase() {
		existing, err = s.databases(ctx, replaced)
	} else {
		existing, err = s.eachVolume(ctx, []Part{w.Part}, "copies", replaced)
	}
	if err == nil && !slices.Contains(existing, w.Replaced) {
		err = fmt.Errorf("the copy of %s has gone", w.Part)
	}
	return err
}

// back undoes as much of a swap as has happened. If an earlier run began it, a component may have run on the copy
// since, so that is kept too.
func (s *Session) back(ctx context.Context, w swap) (err error) {
	aside := func(discarded, kept string) string {
		if s.began {
			return discarded
		}
		return kept
	}
	switch kept := w.scratchFolder(replaced, s.stamp); {
	case w.IsDatabase():
		err = s.exchangeDatabases(ctx, w.Replaced, w.Live, aside(w.Copy, s.scratchDatabase(replaced, s.stamp, w.Part)))
	case w.Entries:
		_, err = s.shell(ctx, w.Part, "restore_entries",
			w.Copy, w.Live, entriesIn(w.Replaced), aside(w.Copy+".undone", entriesIn(kept)))
	default:
		_, err = s.shell(ctx, w.Part, "exchange", w.Replaced, w.Live, aside(w.Copy, kept))
	}
	return err
}
