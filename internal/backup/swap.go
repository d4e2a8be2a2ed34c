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

// Finish does the journal's swaps, or undoes them if one fails, and starts the components again either way. Then it
// gives the apps their dumps. An interrupt does not stop it.
func (s *Session) Finish(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	// Each step has a time limit of its own, so that one that hangs leaves time for the next.
	step := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
		defer cancel()
		return do(ctx)
	}
	j, parts := s.journal, s.journal.parts()
	record := func(ctx context.Context) error { return s.writeJournal(ctx, *j) }
	var failure, stuck error
	switch {
	case j.Undoing:
		failure, stuck = errors.New("a swap had failed"), step(s.undoAll)
	case !j.Swapped:
		failure = step(s.swapAll)
		j.Swapped, j.Undoing = failure == nil, failure != nil
		// Entries must not move back while the journal says that they move forward.
		if stuck = step(record); j.Undoing && (stuck == nil || !j.swapsEntries()) {
			stuck = step(s.undoAll)
		}
	}
	if j.Swapped && stuck == nil {
		stuck = step(s.restoreRoles)
	}
	// A component must not start on a folder that has half of its entries.
	if stuck == nil || j.Swapped || !j.swapsEntries() {
		s.announce("Starting")
		stuck = errors.Join(stuck, step(s.Target.Release))
	}
	var loadFailures error
	for stuck == nil && j.Swapped && len(j.Loads) > 0 {
		loadFailures = errors.Join(loadFailures, s.loadDump(ctx, j.Loads[0]))
		if j.Loads = j.Loads[1:]; len(j.Loads) > 0 {
			stuck = step(record)
		}
	}
	if stuck == nil {
		stuck = step(s.dropJournal)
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

// swapped lists the components that have to stop, because their data is swapped.
func (s *Session) swapped() (components []*plan.Component) {
	for _, w := range s.journal.Swaps {
		if c := s.component(w.Part); !slices.Contains(components, c) {
			components = append(components, c)
		}
	}
	return components
}

func (s *Session) announce(action string) {
	var names []string
	for _, c := range s.swapped() {
		names = append(names, c.Name)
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
		return fmt.Errorf("swap %s: %w", w.Part, err)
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
