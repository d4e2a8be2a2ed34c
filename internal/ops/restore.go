package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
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
	// Kept names the database, the folder or the dump with what a load has replaced, if there is one.
	Kept string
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
	parts, err := backup.Parts(b.engine.Graph, options.App)
	if err != nil {
		return err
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
	return errors.Join(err, b.reportRestored(ctx, replaced, outcomesOf(outcomes), events.Restored))
}

func (b *Backups) reportRestored(
	ctx context.Context, parts []backup.Part, outcomes []Outcome, report func(Restored),
) error {
	report(Restored{Outcomes: outcomes, Provider: b.providerAmong(parts)})
	if b.noteRestored == nil {
		return nil
	}
	return b.noteRestored(ctx, slices.DeleteFunc(parts, func(part backup.Part) bool { return part.Dump }))
}

// resume finishes the restore in the journal, and fails afterwards if the user asked for a different one.
func (b *Backups) resume(
	ctx context.Context, session *backup.Session, options RestoreOptions, events RestoreEvents,
) error {
	request, _ := session.Pending()
	if err := b.finishPending(ctx, session, events.Resuming, events.Restored); err != nil {
		return err
	}
	if options.namesParts() && request != options.request() {
		return errors.New("that was another restore; run this one again")
	}
	return nil
}

// finishPending finishes the restore or the load in the journal.
func (b *Backups) finishPending(
	ctx context.Context, session *backup.Session, resuming func(), report func(Restored),
) error {
	request, parts := session.Pending()
	if strings.HasPrefix(request, rollbackRequest) {
		return b.cutShortError(request)
	}
	resuming()
	if err := session.Finish(ctx); err != nil {
		return err
	}
	return b.reportRestored(ctx, parts, nil, report)
}

// providerAmong returns the identity provider's title if the parts include the database with its users and clients.
func (b *Backups) providerAmong(parts []backup.Part) string {
	provider := providerWithDirectory(b.engine.Graph)
	if provider == nil || !slices.Contains(parts, backup.Part{Component: provider.Name}) {
		return ""
	}
	return provider.Title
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
			Part: o.String(), Took: o.Took, Kept: o.Kept, Err: o.Err,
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
