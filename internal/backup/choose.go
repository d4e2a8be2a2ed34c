package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/prose"
)

// Wanted says which snapshots to take instead of the newest. At most one field is set.
type Wanted struct {
	// Snapshot is the ID of a snapshot, or the name of a set.
	Snapshot string
	// At is the latest time at which a set may have been begun.
	At time.Time
}

// A Choice is a part, and the snapshot to restore it from.
type Choice struct {
	Part
	// From is nil if no snapshot holds the part, or if Err is set.
	From *Snapshot
	// Err is set if every snapshot of the part is partial.
	Err error
	// PassedOver says why the part's newest backup is not taken, if that one failed.
	PassedOver error
}

// PartsOf lists the parts that choices are for.
func PartsOf(choices []Choice) (parts []Part) {
	for _, choice := range choices {
		parts = append(parts, choice.Part)
	}
	return parts
}

type chooser struct {
	Backups
	all []*Snapshot
	// candidates are those that may be taken without being named.
	candidates []*Snapshot
}

// Choose takes each component's parts from one set: the newest that has them whole, or the one that is wanted. It warns
// of every set that it passes over, and whenever the parts come from different times.
func (b Backups) Choose(ctx context.Context, parts []Part, wanted Wanted) ([]Choice, error) {
	all, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, ErrNone
	}
	c := newChooser(b, all, wanted.At)
	if len(c.candidates) == 0 && !wanted.At.IsZero() {
		return nil, fmt.Errorf("no snapshot is from %s or earlier; the oldest is from %s",
			prose.Time(wanted.At.In(b.Zone())), prose.Time(all[0].Time))
	}
	var named *Snapshot
	if wanted.Snapshot != "" {
		if named, err = c.find(ctx, wanted.Snapshot, parts); err != nil {
			return nil, err
		}
	}

	var choices []Choice
	for _, component := range componentsOf(parts) {
		var own []Choice
		if ownParts := partsOfComponent(parts, component); named != nil {
			own = c.around(ctx, named, ownParts)
		} else {
			own = c.newest(ctx, ownParts)
		}
		c.warnOfMixedTimes(own)
		choices = append(choices, own...)
	}
	if sets := setsOf(choices); len(sets) > 1 && len(componentsOf(parts)) > 1 {
		b.warn("not everything is from the same time: the snapshots are of the sets %s", prose.List(sets))
	}
	return choices, ctx.Err()
}

func newChooser(b Backups, all []*Snapshot, at time.Time) chooser {
	c, starts := chooser{Backups: b, all: all}, map[string]time.Time{}
	for _, s := range all {
		began := s.Time
		if first, seen := starts[s.Set()]; seen && s.inNamedSet() {
			began = first
		}
		starts[s.Set()] = began
		// The times that a list shows have no fractions.
		inTime := at.IsZero() || !began.Truncate(time.Second).After(at)
		if inTime && !s.has(backuplayout.ReplacedTag) {
			c.candidates = append(c.candidates, s)
		}
	}
	return c
}

// find returns the snapshot with an ID, or one of the set with a name.
func (c chooser) find(ctx context.Context, name string, parts []Part) (*Snapshot, error) {
	var found *Snapshot
	for _, s := range slices.Backward(c.all) {
		if s.Set() != name && !strings.HasPrefix(name, s.ID) {
			continue
		}
		if slices.ContainsFunc(parts, func(p Part) bool { return c.conditionOf(ctx, s, p) != notHeld }) {
			return s, nil
		}
		found = s
	}
	switch {
	case found == nil:
		return nil, fmt.Errorf("there is no snapshot %q; croft backup list shows their IDs and their sets", name)
	case found.Set() == name:
		return nil, fmt.Errorf("the set %s holds nothing that is to be restored", name)
	}
	return nil, fmt.Errorf("the snapshot %s holds %s, and nothing that is to be restored", found.ID, c.Describe(found))
}

// isFor reports whether s has the name of a part's snapshots, and was not made for another component.
func (c chooser) isFor(s *Snapshot, part Part) bool {
	only := s.tagged(backuplayout.OnlyTag)
	return c.isOf(s, part) && (only == "" || only == part.Component)
}

// nearest returns the snapshot that holds a part in a condition and is nearest in time to another, or nil.
func (c chooser) nearest(ctx context.Context, among []*Snapshot, to *Snapshot, part Part, want condition) *Snapshot {
	among = slices.DeleteFunc(slices.Clone(among), func(s *Snapshot) bool { return s != to && !c.isFor(s, part) })
	distance := func(s *Snapshot) time.Duration {
		if s == to {
			return -1
		}
		return s.Time.Sub(to.Time).Abs()
	}
	slices.SortStableFunc(among, func(a, b *Snapshot) int { return cmp.Compare(distance(a), distance(b)) })
	// In this order, no more dumps are examined than need be.
	for _, s := range among {
		if c.conditionOf(ctx, s, part) == want {
			return s
		}
	}
	return nil
}

func inSetOf(member *Snapshot, among []*Snapshot) []*Snapshot {
	return slices.DeleteFunc(slices.Clone(among), func(s *Snapshot) bool { return s.Set() != member.Set() })
}

// anchors returns one snapshot of each set that may hold some of the parts, newest first. The others are paired with it
// by time. It is a volume's where there is one, since a day may have dumps that were made for other apps.
func (c chooser) anchors(parts []Part) (anchors []*Snapshot) {
	for _, s := range slices.Backward(c.candidates) {
		if !slices.ContainsFunc(parts, func(p Part) bool { return c.isFor(s, p) }) {
			continue
		}
		i := slices.IndexFunc(anchors, func(anchor *Snapshot) bool { return anchor.Set() == s.Set() })
		switch {
		case i < 0:
			anchors = append(anchors, s)
		case c.isOfDatabases(anchors[i]) && !c.isOfDatabases(s):
			anchors[i] = s
		}
	}
	return anchors
}

// newest chooses for one component's parts. A set need not hold a part that has no snapshot from that time or before,
// unless a newer one is partial.
func (c chooser) newest(ctx context.Context, parts []Part) []Choice {
	partials, failures := map[Part]*Snapshot{}, map[Part]error{}
	var warnings []string
	anchors := c.anchors(parts)
	for _, anchor := range anchors {
		// A part of a night may be from after the time that is wanted, and so from after a loss.
		members := inSetOf(anchor, c.candidates)
		var choices []Choice
		var faults []string
		for _, part := range parts {
			from := c.nearest(ctx, members, anchor, part, whole)
			choices = append(choices, Choice{Part: part, From: from, PassedOver: failures[part]})
			if from != nil && from.truncated {
				// Loading it fails, and says so. Which one to go back to is for the user to say.
				return choices
			} else if from != nil {
				continue
			}
			var fault error
			if flawed := c.nearest(ctx, members, anchor, part, partial); flawed != nil {
				fault, partials[part] = c.partialError(flawed, part), cmp.Or(partials[part], flawed)
			} else if partials[part] != nil || c.existedBefore(ctx, anchor, part) {
				fault = fmt.Errorf("the set %s lacks %s", anchor.Set(), part)
			} else {
				continue
			}
			faults = append(faults, fault.Error())
			if failures[part] == nil && !anchor.mayBeGrowing() {
				failures[part] = fault
			}
		}
		switch {
		case faults != nil:
			warnings = append(warnings,
				fmt.Sprintf("the newer set %s is passed over, because %s", anchor.Set(), prose.List(faults)))
		case setsOf(choices) != nil:
			if warnings != nil {
				c.warn("%s", warnings[0]+andMore(len(warnings)-1))
			}
			return choices
		}
	}

	// No set will do, so each part comes from where it can.
	var choices []Choice
	for _, part := range parts {
		choice := Choice{Part: part}
		if anchors != nil {
			choice.From = c.nearest(ctx, c.candidates, anchors[0], part, whole)
		}
		if flawed := partials[part]; flawed != nil && choice.From == nil {
			choice.Err = c.onlyPartial(flawed, part)
		} else if flawed != nil && flawed.Time.After(choice.From.Time) {
			choice.PassedOver = c.partialError(flawed, part)
			c.warn("a newer snapshot is passed over, because %v", choice.PassedOver)
		}
		choices = append(choices, choice)
	}
	return choices
}

func andMore(sets int) string {
	if sets == 0 {
		return ""
	}
	return fmt.Sprintf("; so are %d more, which croft backup list shows", sets)
}

func (c chooser) onlyPartial(s *Snapshot, part Part) error {
	if !part.IsVolume() {
		return fmt.Errorf("%w, and there is no other", c.partialError(s, part))
	}
	return fmt.Errorf("%w, and there is no other; to take it all the same, give --snapshot %s",
		c.partialError(s, part), s.ID)
}

func (c chooser) existedBefore(ctx context.Context, anchor *Snapshot, part Part) bool {
	isLater := func(s *Snapshot) bool { return !s.Time.Before(anchor.Time) }
	return c.nearest(ctx, slices.DeleteFunc(slices.Clone(c.candidates), isLater), anchor, part, whole) != nil
}

// around chooses for one component's parts, given a snapshot that the user has named. A partial volume of that one's
// set is taken too. What the set lacks comes from the nearest time.
func (c chooser) around(ctx context.Context, named *Snapshot, parts []Part) (choices []Choice) {
	inSet := func(anchor *Snapshot, part Part) *Snapshot {
		from := c.nearest(ctx, inSetOf(anchor, c.all), anchor, part, whole)
		if anchor != named || !part.IsVolume() {
			return from
		}
		flawed := c.nearest(ctx, inSetOf(named, c.all), named, part, partial)
		if flawed != nil && (from == nil || flawed == named) {
			c.warn("%v", c.partialError(flawed, part))
			return flawed
		}
		return from
	}
	// A component that is not in the named set comes from one other, as far as it can.
	anchor := named
	isInNamedSet := func(p Part) bool {
		isHeld := func(want condition) bool { return c.nearest(ctx, inSetOf(named, c.all), named, p, want) != nil }
		return isHeld(whole) || isHeld(partial)
	}
	if !slices.ContainsFunc(parts, isInNamedSet) {
		if other := c.nearest(ctx, c.candidates, named, parts[0], whole); other != nil {
			anchor = other
		}
	}
	for _, part := range parts {
		from := inSet(anchor, part)
		if from == nil {
			from = c.nearest(ctx, c.candidates, anchor, part, whole)
		}
		choices = append(choices, Choice{Part: part, From: from})
		if from != nil && from.Set() != named.Set() {
			c.warn("the set %s lacks %s, so that comes from the nearest time, %s",
				named.Set(), part, prose.Time(from.Time))
		}
	}
	return choices
}

func setsOf(choices []Choice) (sets []string) {
	for _, choice := range choices {
		if choice.From != nil && !slices.Contains(sets, choice.From.Set()) {
			sets = append(sets, choice.From.Set())
		}
	}
	return sets
}

// warnOfMixedTimes is given the choices for one component.
func (c chooser) warnOfMixedTimes(choices []Choice) {
	var times []string
	areTogether := len(setsOf(choices)) == 1
	for _, choice := range choices {
		if from := choice.From; from != nil {
			times = append(times, fmt.Sprintf("%s is from %s", choice.Part, prose.Time(from.Time)))
			areTogether = areTogether && (from.inNamedSet() || from.isNightly())
		}
	}
	if len(times) > 1 && !areTogether {
		c.warn("these are from different times and not of one backup, so they may not agree: %s", prose.List(times))
	}
}
