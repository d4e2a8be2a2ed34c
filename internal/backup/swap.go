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

// Finish does the journal's swaps, or undoes them if one fails, and starts the components again either way. An
// interrupt does not stop it.
func (s *Session) Finish(ctx context.Context) error {
	// Each step has a time limit of its own, so that one that hangs leaves time for the next.
	step := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Minute)
		defer cancel()
		return do(ctx)
	}
	_, parts := s.Pending()
	var failure, stuck error
	if !s.journal.Swapped {
		if failure = step(s.swapAll); failure != nil {
			stuck = step(s.undoAll)
		} else {
			s.journal.Swapped = true
			stuck = step(func(ctx context.Context) error { return s.writeJournal(ctx, *s.journal) })
		}
	}
	s.say("Starting %s", strings.Join(s.concerned(), ", "))
	if stuck = errors.Join(stuck, step(s.Target.Release)); stuck == nil {
		stuck = step(s.dropJournal)
	}
	if stuck != nil {
		return fmt.Errorf("the restore is not finished, and nothing is lost; run it again: %w",
			errors.Join(failure, stuck))
	}
	if s.journal = nil; failure != nil {
		failure = fmt.Errorf("nothing was replaced: %w", failure)
	}
	return errors.Join(failure, s.sweep(ctx, parts))
}

// concerned names the journal's components.
func (s *Session) concerned() (names []string) {
	for _, w := range s.journal.Swaps {
		if !slices.Contains(names, w.Component) {
			names = append(names, w.Component)
		}
	}
	return names
}

func (s *Session) swapAll(ctx context.Context) error {
	var components []*plan.Component
	for _, name := range s.concerned() {
		components = append(components, s.Graph.Component(name))
	}
	s.say("Stopping %s", strings.Join(s.concerned(), ", "))
	if err := s.Target.Hold(ctx, components); err != nil {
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
	for _, w := range slices.Backward(s.journal.Swaps) {
		aside := w.Copy
		if !s.began {
			// A component may have run on the copy since, so it is kept too.
			if aside = scratchFolder(w.Live, replaced, s.stamp); w.Volume == "" {
				aside = s.scratchDatabase(replaced, s.stamp, w.Part)
			}
		}
		err = errors.Join(err, s.exchange(ctx, w.Part, w.Replaced, w.Live, aside))
	}
	return err
}

// forward checks that the swap has happened, now or earlier: with no copy, an exchange does nothing.
func (s *Session) forward(ctx context.Context, w swap) error {
	if err := s.exchange(ctx, w.Part, w.Copy, w.Live, w.Replaced); err != nil {
		return fmt.Errorf("swap %s: %w", w.Part, err)
	}
	var existing []string
	var err error
	if w.Volume == "" {
		existing, err = s.databases(ctx, replaced)
	} else {
		existing, err = s.eachVolume(ctx, []Part{w.Part}, "copies", replaced)
	}
	if err == nil && !slices.Contains(existing, w.Replaced) {
		err = fmt.Errorf("the copy of %s has gone", w.Part)
	}
	return err
}

func (s *Session) exchange(ctx context.Context, p Part, from, to, aside string) error {
	if p.Volume == "" {
		return s.exchangeDatabases(ctx, from, to, aside)
	}
	_, err := s.shell(ctx, p, "exchange", from, to, aside)
	return err
}
