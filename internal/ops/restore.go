package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// RestoreOptions says what to restore. With neither App nor All, only a restore that was cut short is finished.
type RestoreOptions struct {
	App string
	All bool
	// Database, Dump and Volume, if any is set, leave out the other parts.
	Database, Dump bool
	Volume         string
	// Service leaves out what is not one container's: its dump, and the volumes that it writes to. The app's own
	// container goes by the app's name.
	Service string
	// WithoutFolders leaves the shared folders out of All.
	WithoutFolders bool
	Moment
}

// RestoreEvents are called as [Backups.Restore] goes along. Every field must be set.
type RestoreEvents struct {
	// Resuming says that an earlier restore was cut short, and is being finished instead.
	Resuming func()
	// Chosen says what will be restored from which snapshot, before that is confirmed.
	Chosen func([]Source)
	// Restored says that the data has been replaced.
	Restored func(Restored)
}

// A Source is the snapshot that a database or a volume is restored from.
type Source struct {
	Part string
	// From is nil if no snapshot holds the part, or if Err says why none is taken.
	From *Snapshot
	Err  error
	// Renamed is set if Err is that the part's snapshots seem to have another name.
	Renamed bool
}

// Restored describes a finished restore.
type Restored struct {
	// Outcomes is empty if the copies were loaded by an earlier run.
	Outcomes []Outcome
	// Provider is the title of the identity provider, if its users and clients are now those of the snapshot.
	Provider string
}

// An Outcome is how a database or a volume came back from its snapshot.
type Outcome struct {
	Part, SnapshotID string
	Took             time.Duration
	// A volume has Files and SQLiteFiles, an app's own dump has Bytes, and a database has Tables and Rows.
	IsVolume, IsDump    bool
	Tables, SQLiteFiles int
	Rows, Files, Bytes  int64
	// Err is why it did not come back.
	Err error
}

func (o RestoreOptions) namesParts() bool { return o.App != "" || o.All }

// request identifies a restore in the journal. An older croft may have written that, so its form must not change.
func (o RestoreOptions) request() string {
	request := fmt.Sprintf("%q %t %t %q %q", o.App, o.All, o.Database, o.Volume, o.Snapshot)
	if o.Dump || o.At != "" {
		request += fmt.Sprintf(" %t %q", o.Dump, o.At)
	}
	if o.Service != "" || o.WithoutFolders {
		request += fmt.Sprintf(" %q %t", o.Service, o.WithoutFolders)
	}
	return request
}

func (o RestoreOptions) check() error {
	switch {
	case o.All && o.App != "":
		return UsageError("name an app or give --all, not both")
	case o.Service != "" && o.App == "":
		return UsageError("--service needs the name of its app")
	case o.Service != "" && o.Database:
		return UsageError("the database is the whole app's; give --database or --service, not both")
	case o.WithoutFolders && !o.All:
		return UsageError("--without-folders is only for --all; restoring an app never changes a shared folder")
	}
	return nil
}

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

// Restore replaces databases and volumes with a snapshot's. If an earlier restore was cut short, it finishes that one
// and does nothing else.
func (b *Backups) Restore(ctx context.Context, options RestoreOptions, events RestoreEvents) error {
	if err := options.check(); err != nil {
		return err
	}
	wanted, err := options.wanted(b.engine.Zone())
	if err != nil {
		return err
	}
	parts, err := backup.Parts(b.engine.Graph, options.App)
	if err != nil {
		return err
	}
	session, err := b.openSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, pending := session.Pending(); pending != nil {
		return b.resume(ctx, session, options, events)
	}
	if !options.namesParts() {
		return UsageError("name an app, or give --all")
	}

	choices, err := b.chooseSnapshots(ctx, parts, options, wanted)
	if err != nil {
		return err
	}
	events.Chosen(b.sourcesOf(choices))
	b.warnOfExposedCopies(ctx, choices)
	if b.engine.ReadOnly != nil && slices.ContainsFunc(choices, func(c backup.Choice) bool { return c.Dump }) {
		b.project.Frontend.Warn("what the load commands replace will not be kept, " +
			"since this server does not write to the repository")
	}
	if err := b.project.Frontend.Confirm("stop them briefly, and replace their data on " + b.Place); err != nil {
		return err
	}
	request := backup.Request{Name: options.request(), Choices: choices, AllRoles: options.All}
	// Some apps may have come back though others have not.
	outcomes, err := session.Restore(ctx, request)
	if outcomes == nil {
		return err
	}
	var replaced []backup.Part
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			replaced = append(replaced, outcome.Part)
		}
	}
	return errors.Join(err, b.reportRestored(ctx, replaced, outcomesOf(outcomes), events))
}

func (b *Backups) reportRestored(
	ctx context.Context, parts []backup.Part, outcomes []Outcome, events RestoreEvents,
) error {
	events.Restored(Restored{Outcomes: outcomes, Provider: b.providerAmong(parts)})
	if b.noteRestored == nil {
		return nil
	}
	return b.noteRestored(ctx, slices.DeleteFunc(parts, func(part backup.Part) bool { return part.Dump }))
}

// resume finishes the restore in the journal, and fails afterwards if the user asked for a different one.
func (b *Backups) resume(
	ctx context.Context, session *backup.Session, options RestoreOptions, events RestoreEvents,
) error {
	request, parts := session.Pending()
	if strings.HasPrefix(request, rollbackRequest) {
		return b.cutShortError(request)
	}
	events.Resuming()
	if err := session.Finish(ctx); err != nil {
		return err
	}
	if err := b.reportRestored(ctx, parts, nil, events); err != nil {
		return err
	}
	if options.namesParts() && request != options.request() {
		return errors.New("that was another restore; run this one again")
	}
	return nil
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

// providerAmong returns the identity provider's title if the parts include the database with its users and clients.
func (b *Backups) providerAmong(parts []backup.Part) string {
	provider := providerWithDirectory(b.engine.Graph)
	if provider == nil || !slices.Contains(parts, backup.Part{Component: provider.Name}) {
		return ""
	}
	return provider.Title
}

// Drill restores the newest snapshots of one app, or of all, into scratch copies. It returns the outcomes even if a
// part would not come back, which is an [UnhealthyError].
func (b *Backups) Drill(ctx context.Context, app string) ([]Outcome, error) {
	outcomes, err := b.drill(ctx, app)
	// A drill that could not be held says nothing of the backups.
	if wasHeld := len(outcomes) > 0; wasHeld && app == "" && b.server != nil {
		err = errors.Join(err, b.server.recordDrill(ctx, err))
	}
	return outcomes, err
}

func (b *Backups) drill(ctx context.Context, app string) ([]Outcome, error) {
	parts, err := b.engine.ExistingParts(app)
	if err != nil {
		return nil, err
	}
	session, err := b.openSession(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	choices, err := b.engine.Choose(ctx, parts, backup.Wanted{})
	if errors.Is(err, backup.ErrUnreadable) || errors.Is(err, backup.ErrNone) {
		return nil, UnhealthyError("nothing would come back: " + err.Error())
	}
	if err != nil {
		return nil, err
	}
	outcomes, err := session.Drill(ctx, choices)
	if err != nil {
		return nil, err
	}
	failures := 0
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			failures++
		}
	}
	if failures > 0 {
		err = UnhealthyError(fmt.Sprintf("%d of %d would not come back", failures, len(outcomes)))
	}
	return outcomesOf(outcomes), err
}

// Discard deletes the databases and folders that restores have replaced. It calls found with their names, if only to
// say that there are none, before it asks for confirmation.
func (b *Backups) Discard(ctx context.Context, found func(replaced []string)) error {
	parts, err := backup.Parts(b.engine.Graph, "")
	if err != nil {
		return err
	}
	session, err := b.openSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	replaced, err := session.Replaced(ctx, parts)
	if err != nil {
		return err
	}
	found(replaced)
	if len(replaced) == 0 {
		return nil
	}
	if err := b.project.Frontend.Confirm("delete them for good"); err != nil {
		return err
	}
	return session.Discard(ctx, parts)
}

func (b *Backups) sourcesOf(choices []backup.Choice) (sources []Source) {
	for _, choice := range choices {
		sources = append(sources, b.sourceOf(choice))
	}
	return sources
}

func (b *Backups) sourceOf(choice backup.Choice) Source {
	source := Source{Part: choice.String(), Err: choice.Err}
	_, source.Renamed = errors.AsType[backup.UnclaimedDumpError](choice.Err)
	if choice.From != nil {
		source.From = new(b.describe(choice.From))
	}
	return source
}

func outcomesOf(outcomes []backup.Outcome) (described []Outcome) {
	for _, o := range outcomes {
		outcome := Outcome{
			Part: o.String(), Took: o.Took, Err: o.Err,
			IsVolume: o.IsVolume(), Files: o.Files, SQLiteFiles: len(o.SQLite),
			IsDump: o.Dump, Bytes: o.Bytes,
			Tables: o.Tables, Rows: o.Rows,
		}
		if o.From != nil {
			outcome.SnapshotID = o.From.ID
		}
		described = append(described, outcome)
	}
	return described
}
