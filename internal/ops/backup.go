package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/croft/croft/internal/backup"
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
}

// helperPods are those in which a cluster runs restic.
type helperPods interface {
	// EndOtherHelpers ends those that a killed croft left, which may still be writing a copy.
	EndOtherHelpers(context.Context) error
	// Close ends this croft's own.
	Close(context.Context) error
}

// A Snapshot is one backup of a volume, or of the databases.
type Snapshot struct {
	ID    string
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

// Now backs up one app or, with no name, everything. It returns the new snapshots even if one of them is truncated,
// which is an [UnhealthyError].
func (b *Backups) Now(ctx context.Context, app string) ([]Snapshot, error) {
	parts, err := backup.Parts(b.engine.Graph, app)
	if err != nil {
		return nil, err
	}
	if b.snapshotsNeedSession {
		session, err := b.openSession(ctx)
		if err != nil {
			return nil, err
		}
		defer session.Close()
		if _, pending := session.Pending(); pending != nil {
			return nil, fmt.Errorf("a restore was cut short; finish it first, with: %s backup restore %s",
				b.project.Croft, b.Target.Flag())
		}
	}
	made, err := b.engine.Now(ctx, parts)
	if err != nil {
		return nil, err
	}
	for _, s := range made {
		if s.Flaw == backup.Truncated {
			return b.describeAll(made), UnhealthyError("the snapshot " + s.ID + " is truncated, and cannot be restored")
		}
	}
	return b.describeAll(made), nil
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

func (b *Backups) describe(s backup.Snapshot) Snapshot {
	return Snapshot{
		ID:    s.ID,
		Time:  s.Time,
		Bytes: s.Summary.Bytes,
		Empty: s.Summary.Files == 0,
		Holds: b.engine.Describe(s),
		Flaw:  string(s.Flaw),
	}
}

func (b *Backups) describeAll(snapshots []backup.Snapshot) (described []Snapshot) {
	for _, s := range snapshots {
		described = append(described, b.describe(s))
	}
	return described
}
