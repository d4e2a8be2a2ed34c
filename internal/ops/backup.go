package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
)

// Backups makes, lists and restores the snapshots of one running target.
type Backups struct {
	Target TargetKind
	// Place names the platform in a sentence.
	Place string

	project Project
	engine  backup.Backups
	// snapshotsNeedSession is set if making a snapshot must not overlap a restore.
	snapshotsNeedSession bool
	// Only a cluster has helpers, and a time at which it was created.
	helpers        helperPods
	clusterCreated time.Time
	// makeRepository is set on this machine, where the repository may be the state's own and not exist yet.
	makeRepository func(context.Context) error
	// state is set on this machine.
	state *local.State
	// server is set for a server.
	server *serverRepository
	// noteRestored, if set, is told of the parts that a restore has replaced.
	noteRestored func(context.Context, []backup.Part) error
}

// helperPods are those in which a cluster runs restic.
type helperPods interface {
	// EndOtherHelpers ends those that a killed croft left, which may still be writing a copy.
	EndOtherHelpers(context.Context) error
	// Close ends this croft's own.
	Close(context.Context) error
}

// A Snapshot is one backup of a volume, of databases, or of what an app dumps.
type Snapshot struct {
	ID string
	// Set names the snapshots that were made together with it.
	Set   string
	Time  time.Time
	Bytes int64
	// Empty is set if it has no files.
	Empty bool
	// Holds says what it is a backup of, in words that may come from the repository.
	Holds string
	// Flaw says what is wrong with it, if anything is.
	Flaw string
}

// Close ends whatever was started to reach the snapshots, even after an interrupt.
func (b *Backups) Close(ctx context.Context) {
	if b.helpers == nil {
		return
	}
	if err := b.helpers.Close(ctx); err != nil {
		b.project.Frontend.Warn(fmt.Sprintf("a helper pod is left, and ends within a day: %v", err))
	}
}

// List returns every snapshot.
func (b *Backups) List(ctx context.Context) ([]Snapshot, error) {
	all, err := b.engine.List(ctx)
	if err != nil {
		return nil, err
	}
	return b.describeAll(all), nil
}

// Now backs up one app or, with no name, everything. It returns the new snapshots even if some part has failed. If
// each has a snapshot all the same, that is an [UnhealthyError].
func (b *Backups) Now(ctx context.Context, app string) ([]Snapshot, error) {
	if _, err := backup.Parts(b.engine.Graph, app); err != nil {
		return nil, err
	}
	if b.snapshotsNeedSession {
		session, err := b.openSession(ctx)
		if err != nil {
			return nil, err
		}
		defer session.Close()
		if request, pending := session.Pending(); pending != nil {
			return nil, b.cutShortError(request)
		}
	}
	made, err := b.engine.Now(ctx, app)
	if err == nil && b.server != nil {
		err = b.server.concludeBackup(ctx, app, made)
	}
	snapshots := b.describeAll(made.Snapshots)
	failures := errors.Join(slices.Concat(made.Causes, made.Flawed, made.Missing)...)
	switch {
	case err != nil:
		return snapshots, errors.Join(failures, err)
	case made.Missing != nil:
		return snapshots, failures
	case made.Flawed != nil:
		return snapshots, UnhealthyError(failures.Error() + "\nNo restore takes that unless it is named.")
	case failures != nil:
		b.project.Frontend.Warn(failures.Error())
	}
	return snapshots, nil
}

// sqliteWarnings names the SQLite files that backups copy while their apps run, given those that are known of each.
func sqliteWarnings(g *plan.Graph, known map[string][]string) (warnings []string) {
	for _, c := range g.Components() {
		if warning := backup.LiveSQLiteWarning(c, known[c.Name]); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// openSession takes the sole right to restore the platform. The caller has to close the session.
func (b *Backups) openSession(ctx context.Context) (*backup.Session, error) {
	session, err := b.engine.Open(ctx)
	if err != nil || b.helpers == nil {
		return session, err
	}
	// Only now can no other helper be a running restore's, and this croft has not started one of its own yet.
	if err := b.helpers.EndOtherHelpers(ctx); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (b *Backups) describe(s *backup.Snapshot) Snapshot {
	return Snapshot{
		ID:    s.ID,
		Set:   s.Set(),
		Time:  s.Time,
		Bytes: s.Summary.Bytes,
		Empty: s.Summary.Files == 0,
		Holds: b.engine.Describe(s),
		Flaw:  s.Flaw(),
	}
}

func (b *Backups) describeAll(snapshots []*backup.Snapshot) (described []Snapshot) {
	for _, s := range snapshots {
		described = append(described, b.describe(s))
	}
	return described
}
