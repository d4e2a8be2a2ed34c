package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// ofService leaves the parts of the container that Service names, if it is set.
func (o RestoreOptions) ofService(g *plan.Graph, parts []backup.Part) ([]backup.Part, error) {
	if o.Service == "" {
		return parts, nil
	}
	c := g.DataOwner(parts[0].Component)
	partsOf := func(workload string) []backup.Part {
		return slices.DeleteFunc(slices.Clone(parts), func(part backup.Part) bool {
			volume, _ := c.Volume(part.Volume)
			isItsDump := part.Dump && part.Workload == workload
			return !isItsDump && !slices.Contains(volume.Writers, workload)
		})
	}
	own := partsOf(o.Service)
	if len(own) == 0 && o.Service == c.Name {
		own = partsOf("")
	}
	if len(own) == 0 {
		return nil, fmt.Errorf("as croft.yaml is now, backups cover nothing of a service %q of %s; they cover %s",
			o.Service, c.Name, backup.ListParts(parts))
	}
	return own, nil
}

// narrow leaves the parts that Database, Dump and Volume name, if any is set.
func (o RestoreOptions) narrow(parts []backup.Part) ([]backup.Part, error) {
	if o.WithoutFolders {
		parts = slices.DeleteFunc(parts, backup.Part.IsFolder)
	}
	if !o.Database && !o.Dump && o.Volume == "" {
		return parts, nil
	}
	isDatabase := func(part backup.Part) bool { return o.Database && part.IsDatabase() }
	isDump := func(part backup.Part) bool { return o.Dump && part.Dump }
	isVolume := func(part backup.Part) bool { return o.Volume != "" && part.Volume == o.Volume && !part.IsFolder() }
	lacksDatabase := o.Database && !slices.ContainsFunc(parts, isDatabase)
	lacksVolume := o.Volume != "" && !slices.ContainsFunc(parts, isVolume)
	lacksDump := o.Dump && !slices.ContainsFunc(parts, isDump)
	if lacksDatabase || lacksDump || lacksVolume {
		return nil, fmt.Errorf("backups hold no such part; there is only %s", backup.ListParts(parts))
	}
	return slices.DeleteFunc(parts, func(part backup.Part) bool {
		return !isDatabase(part) && !isDump(part) && !isVolume(part)
	}), nil
}

func (b *Backups) chooseSnapshots(
	ctx context.Context, parts []backup.Part, options RestoreOptions, wanted backup.Wanted,
) ([]backup.Choice, error) {
	if err := b.checkNoFolder(options.App, options.Volume); err != nil {
		return nil, err
	}
	unclaimed, err := b.engine.UnclaimedDumps(ctx, parts)
	if err != nil {
		return nil, err
	}
	if parts, err = options.ofService(b.engine.Graph, parts); err != nil {
		isNamed := func(dump backup.UnclaimedDumpError) bool { return dump.Top() == options.Service+".dump" }
		if i := slices.IndexFunc(unclaimed, isNamed); i >= 0 {
			return nil, unclaimed[i]
		}
		return nil, err
	}
	if parts, err = options.narrow(parts); err != nil {
		return nil, err
	}
	if options.All && options.Moment == (Moment{}) {
		if err := b.refuseNewClustersSnapshots(ctx); err != nil {
			return nil, err
		}
	}
	for _, part := range parts {
		c := b.engine.Graph.DataOwner(part.Component)
		volume, _ := c.Volume(part.Volume)
		workload, isDumped := c.DumperOf(volume)
		if isDumped && volume.Exclude != nil && !options.Dump && options.Volume != "" {
			b.project.Frontend.Warn(fmt.Sprintf("%s will lack what its backup.exclude matches; "+
				"if the dump of %s stands in for that, give %s too",
				part, c.WorkloadName(workload), holdings.DumpFlags(c, workload)))
		}
		if part.IsFolder() {
			b.warnOfFolder(c, options)
		}
	}
	choices, err := b.engine.Choose(ctx, parts, wanted)
	if err != nil {
		return nil, err
	}
	if leavesDumpsOut := !options.Dump && (options.Database || options.Volume != ""); leavesDumpsOut {
		return choices, nil
	}
	return choices, b.reportUnclaimed(unclaimed, choices, options)
}

// reportUnclaimed warns of each dump that a restore passes by. Where another dump of that app has no snapshot, the rest
// would come back without its database: that fails the restore or, with All, that app's choice.
func (b *Backups) reportUnclaimed(
	dumps []backup.UnclaimedDumpError, choices []backup.Choice, options RestoreOptions,
) error {
	for _, dump := range backup.LeftBehind(dumps, choices) {
		i := slices.IndexFunc(choices, func(choice backup.Choice) bool {
			return choice.Component == dump.Component && choice.Dump && choice.From == nil && choice.Err == nil
		})
		if i >= 0 && !options.All {
			return fmt.Errorf("nothing was replaced: %s has no snapshot, but %w; "+
				"to restore the rest without it, give --volume or --database", choices[i].Part, dump)
		}
		if i >= 0 {
			choices[i].Err = dump
		}
		b.project.Frontend.Warn(dump.Error())
	}
	return nil
}

// checkNoFolder refuses the name of a volume through which an app only mounts a shared folder.
func (b *Backups) checkNoFolder(app, volumeName string) error {
	if c := b.engine.Graph.Component(app); c != nil {
		if volume, _ := c.Volume(volumeName); volume.Folder != "" {
			return fmt.Errorf("the volume %s of %s is a shared folder, which is no part of an app's backups; "+
				"name %s instead of the app", volume.Name, app, plan.FolderOwnerName(volume.Folder))
		}
	}
	return nil
}

// warnOfFolder says who else a restore of a shared folder concerns.
func (b *Backups) warnOfFolder(owner *plan.Component, options RestoreOptions) {
	var apps []string
	for _, c := range b.engine.Graph.DataUsers(owner) {
		apps = append(apps, c.Name)
	}
	folder := owner.Volumes[0]
	warning := fmt.Sprintf("the folder %s is replaced whole, for all who use it, and croft stops %s meanwhile",
		folder.Name, cmp.Or(prose.List(apps), "no app"))
	if folder.Exclude != nil {
		warning += "; what its backup.exclude matches is then only in the old folder, until a discard"
	}
	if options.All {
		warning += "; --without-folders leaves it as it is"
	}
	b.project.Frontend.Warn(warning)
}

// warnOfExposedCopies names the volumes whose present files a restore cannot put out of their apps' reach.
func (b *Backups) warnOfExposedCopies(ctx context.Context, choices []backup.Choice) {
	for _, choice := range choices {
		if choice.From != nil && b.engine.KeepsReplacedInside(ctx, choice.Part) {
			b.project.Frontend.Warn(fmt.Sprintf("what is replaced in %s stays inside it, as .croft-old-TIME, "+
				"where an app that runs as root can delete it; if you may want it back, run %s backup now first, "+
				"and then restore with --snapshot", choice.Part, b.project.Croft))
		}
	}
}

// refuseNewClustersSnapshots fails if a cluster that replaces a lost one has already backed up its own empty data.
func (b *Backups) refuseNewClustersSnapshots(ctx context.Context) error {
	if b.clusterCreated.IsZero() {
		return nil
	}
	if wasServers, err := b.checkServersSetWins(ctx); wasServers || err != nil {
		return err
	}
	older, err := b.engine.LastSuperseded(ctx, b.clusterCreated)
	if older == nil {
		return err
	}
	return fmt.Errorf("the newest snapshots are this cluster's own, and may be empty; say which to restore: "+
		"--at %s takes the last from before it was made, and %s backup list shows all, for --snapshot",
		b.clusterCreated.UTC().Format(time.RFC3339), b.project.Croft)
}
