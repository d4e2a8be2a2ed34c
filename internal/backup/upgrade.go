package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/backuplayout"
)

// BeforeUpgrade backs up one component as a set that is whole, or fails. The caller has stopped all that its dumps do
// not need, and stop stops the rest. So the volumes and the database are read at rest, and nothing is started again.
func (b Backups) BeforeUpgrade(ctx context.Context, component string, stop func() error) (Made, error) {
	parts, err := Parts(b.Graph, component)
	if err != nil {
		return Made{}, err
	}
	setName, tags := newSet(component)
	tags = slices.Concat(tags, b.Tags, []string{fmt.Sprint(backuplayout.CountTag, len(parts))})
	failure := b.snapshotAtRest(ctx, parts, tags, stop)
	made, _, err := b.review(ctx, setName, parts)
	if failure == nil {
		failure = errors.Join(slices.Concat(made.Missing, made.Flawed, []error{err})...)
	}
	if failure == nil {
		return made, nil
	}
	if len(made.Snapshots) > 0 {
		err = b.changeRepository(ctx, "tag", "--add="+backuplayout.IncompleteTag, "--tag="+backuplayout.SetTag+setName)
		failure = errors.Join(failure, err)
	}
	return Made{}, failure
}

// snapshotAtRest gives up at the first failure, since the component is down meanwhile.
func (b Backups) snapshotAtRest(ctx context.Context, parts []Part, tags []string, stop func() error) error {
	c := b.component(parts[0])
	b.say("Backing up %s", c.Name)
	for _, part := range parts {
		if !part.Dump {
			continue
		}
		if err := b.saveDump(ctx, part, tags); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	if err := stop(); err != nil {
		return err
	}
	if c.Database != nil {
		if err := b.Target.Snapshot(ctx, b.server(), tags, []string{c.DatabaseName()}); err != nil {
			return err
		}
	}
	if len(c.BackedUpVolumes()) == 0 {
		return nil
	}
	return b.Target.Snapshot(ctx, c, tags, nil)
}

// ExpireSetsOf deletes the old sets that were made for one component.
func (b Backups) ExpireSetsOf(ctx context.Context, component string) error {
	all, err := b.snapshots(ctx)
	if err != nil {
		return err
	}
	return b.forget(ctx, slices.Concat(expired(setsFor(all, component), b.Graph.Site.Retention)...))
}

// ChooseSet takes every part from one set, which has to be whole, and from no other. A part that is newer than the set
// has no snapshot.
func (b Backups) ChooseSet(ctx context.Context, parts []Part, name string) (choices []Choice, err error) {
	all, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	members := set(slices.DeleteFunc(all, func(s *Snapshot) bool { return s.Set() != name }))
	if len(members) == 0 || !members.isComplete() {
		return nil, fmt.Errorf("the repository no longer has all of the set %s", name)
	}
	for _, part := range parts {
		choice := Choice{Part: part}
		holdsIt := func(s *Snapshot) bool { return b.conditionOf(ctx, s, part) == whole }
		if i := slices.IndexFunc(members, holdsIt); i >= 0 {
			choice.From = members[i]
		}
		choices = append(choices, choice)
	}
	return choices, ctx.Err()
}
