package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// Made is the result of a backup.
type Made struct {
	Snapshots []*Snapshot
	// Flawed lists the parts whose snapshots cannot be relied on, and Missing those that have none. Causes has what the
	// programs said about that.
	Flawed, Missing, Causes []error
}

// Now backs up one component or shared folder or, with no name, all, as one set. A part that fails does not stop the
// others. Its error is for a backup that could not be attempted.
func (b Backups) Now(ctx context.Context, component string) (made Made, err error) {
	parts, err := b.ExistingParts(component)
	if err != nil {
		return made, err
	}
	if component != "" {
		component = parts[0].Component // a folder has two names
	}
	if b.ReadOnly != nil {
		return made, b.ReadOnly
	}
	// With the wrong password, each part would fail in its turn.
	if _, err := b.snapshots(ctx); err != nil {
		return made, err
	}
	name, tags := newSet(component)
	count := len(slices.DeleteFunc(slices.Clone(parts), Part.IsDatabase))
	if count < len(parts) {
		count++ // one holds all the databases
	}
	tags = slices.Concat(tags, b.Tags, []string{fmt.Sprint(backuplayout.CountTag, count)})
	causes := b.snapshotAll(ctx, parts, component != "", tags)
	made, all, err := b.review(ctx, name, parts)
	if err != nil {
		return made, errors.Join(append(causes, err)...)
	}
	if made.Flawed != nil || made.Missing != nil {
		// A tag gives each snapshot a new ID.
		err = b.changeRepository(ctx, "tag", "--add="+backuplayout.IncompleteTag, "--tag="+backuplayout.SetTag+name)
		if err == nil {
			made, all, err = b.review(ctx, name, parts)
		}
	}
	if err == nil {
		err = b.expire(ctx, all, component)
	}
	if err != nil && made.Snapshots != nil {
		b.warn("old snapshots were not expired: %v", err)
	}
	made.Causes = causes
	b.nameLiveSQLite(ctx, made.Snapshots, parts)
	return made, ctx.Err()
}

// ExistingParts is [Parts], but with no name it leaves out the apps that have never started, and says so. One new app
// whose image cannot be pulled would otherwise fail every night's backup of all the others.
func (b Backups) ExistingParts(component string) ([]Part, error) {
	parts, err := Parts(b.Graph, component)
	if err != nil || component != "" {
		return parts, err
	}
	for _, name := range componentsOf(parts) {
		if slices.Contains(b.NeverStarted, name) {
			b.warn("%s has never started here, and is left out", name)
		}
	}
	hasNoData := func(part Part) bool { return slices.Contains(b.NeverStarted, part.Component) }
	return slices.DeleteFunc(parts, hasNoData), nil
}

// snapshotAll returns what went wrong.
func (b Backups) snapshotAll(ctx context.Context, parts []Part, onlyTheirs bool, tags []string) (causes []error) {
	attempt := func(name string, err error) {
		if err != nil {
			causes = append(causes, fmt.Errorf("back up %s: %w", name, err))
		}
	}
	resumers := map[string]func() error{}
	pause := func(c *plan.Component) (err error) {
		if hold, stops := c.BackupHold(); stops && resumers[c.Name] == nil {
			b.say("Stopping %s", describeHold(hold))
			resumers[c.Name], err = b.Target.Pause(ctx, hold)
		}
		return err
	}

	// An app that is stopped for its volumes is stopped for its database too, so that they agree.
	var databases, stopped []string
	for _, part := range parts {
		if part.IsDatabase() {
			databases = append(databases, b.database(part))
			if pause(b.component(part)) == nil && resumers[part.Component] != nil {
				stopped = append(stopped, part.Component)
			}
		}
	}
	if databases != nil {
		if !onlyTheirs {
			databases = nil // the server may have some that are no app's
		}
		b.say("Backing up %s", b.server().Name)
		attempt(b.server().Name, b.Target.Snapshot(ctx, b.server(), tags, databases))
	}

	others := slices.DeleteFunc(componentsOf(parts), func(name string) bool { return slices.Contains(stopped, name) })
	for _, name := range slices.Concat(stopped, others) {
		c := b.Graph.DataOwner(name)
		hold, _ := c.BackupHold()
		dump := func() {
			for _, part := range partsOfComponent(parts, name) {
				if part.Dump && !b.HasOperator && ctx.Err() == nil {
					attempt(part.container(), b.saveDump(ctx, part, tags))
				}
			}
		}
		err := pause(c)
		if err == nil {
			err = b.snapshotOwn(ctx, c, tags)
		}
		// With the whole app stopped, its dumps agree with its volumes. Otherwise one may need a stopped service.
		if hold.Only == nil {
			dump()
		}
		if resume := resumers[name]; resume != nil {
			b.say("Starting %s", describeHold(hold))
			err = errors.Join(err, resume())
		}
		if hold.Only != nil {
			dump()
		}
		attempt(name, err)
	}
	return causes
}

func describeHold(hold plan.Hold) string {
	var names []string
	for _, workload := range hold.Only {
		names = append(names, hold.Component.WorkloadName(workload))
	}
	return cmp.Or(strings.Join(names, ", "), hold.Component.Name)
}

// snapshotOwn has the target back up c's volumes and, if it has an operator, its dumps.
func (b Backups) snapshotOwn(ctx context.Context, c *plan.Component, tags []string) error {
	if len(c.BackedUpVolumes()) == 0 && !c.Dumps() || ctx.Err() != nil {
		return ctx.Err()
	}
	b.say("Backing up %s", c.Name)
	return b.Target.Snapshot(ctx, c, tags, nil)
}

// review finds a set's snapshots and what they lack, since K8up reports success even when it found nothing to back up.
func (b Backups) review(ctx context.Context, setName string, parts []Part) (made Made, all []*Snapshot, err error) {
	if all, err = b.snapshots(ctx); err != nil {
		return made, nil, err
	}
	made.Snapshots = slices.DeleteFunc(slices.Clone(all), func(s *Snapshot) bool { return s.Set() != setName })
	if err := b.examineAll(ctx, made.Snapshots); err != nil {
		return made, nil, err
	}
	for _, part := range parts {
		i := slices.IndexFunc(made.Snapshots, func(s *Snapshot) bool { return b.conditionOf(ctx, s, part) != notHeld })
		if i < 0 {
			made.Missing = append(made.Missing, fmt.Errorf("no snapshot of %s was made", part))
			continue
		}
		switch s := made.Snapshots[i]; {
		case s.truncated:
			made.Flawed = append(made.Flawed, fmt.Errorf("%s: the snapshot %s: %w", part, s.ID, pgdump.ErrTruncated))
		case b.conditionOf(ctx, s, part) == partial:
			made.Flawed = append(made.Flawed, b.partialError(s, part))
		}
	}
	return made, all, nil
}

func (b Backups) partialError(s *Snapshot, part Part) error {
	if part.IsVolume() {
		return b.withExportHint(part,
			fmt.Errorf("the snapshot %s of %s is partial: a file could not be read, or vanished", s.ID, part))
	}
	if part.Dump {
		return fmt.Errorf("the snapshot %s is partial: the dump command of %s failed", s.ID, part.container())
	}
	return fmt.Errorf("the snapshot %s is partial: %s could not be dumped", s.ID, part)
}
