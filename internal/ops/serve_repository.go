package ops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

// A serverRepository is where a server's backups go. If croft.yaml names no place, that is the state's own folder, and
// only its record is of use.
type serverRepository struct {
	localTarget
	graph        *plan.Graph
	config       local.Config
	values       secrets.Values
	installation string
	access       local.Repository
}

// A survey is what a look at the repository has found.
type survey struct {
	local.BackupRecord
	// unreadable says why no snapshot can be listed.
	unreadable error
	// isReplaced is set if the repository is missing, and another is in its place.
	isReplaced bool
	foreign    []*backup.Snapshot
}

// repositoryOf returns the repository of a config, which the server need not run with yet.
func (t localTarget) repositoryOf(ctx context.Context, g *plan.Graph, config local.Config) (*serverRepository, error) {
	identity, err := t.state.Identity()
	if err != nil {
		return nil, err
	}
	r := &serverRepository{localTarget: t, graph: g, config: config, installation: identity.Installation}
	if r.values, err = config.Secrets(); err != nil || !r.isNamed() {
		return r, err
	}
	restic, err := t.obtain(ctx, "restic")
	if err != nil {
		return nil, err
	}
	r.access, err = t.state.Repository(g.Site, r.values, restic)
	return r, err
}

// repository returns the one that the server runs with.
func (t localTarget) repository(ctx context.Context) (*serverRepository, error) {
	s, config, err := servedSpec(t.state)
	if err != nil {
		return nil, err
	}
	planned, err := platform.Server(s).Plan(plan.Local)
	if err != nil {
		return nil, err
	}
	return t.repositoryOf(ctx, planned.Graph, config)
}

// namedRepository is repository for an operation that means nothing for the state's own folder.
func (t localTarget) namedRepository(ctx context.Context) (*serverRepository, error) {
	r, err := t.repository(ctx)
	if err == nil && !r.isNamed() {
		return nil, errors.New("the server's " + spec.FileName + " has no backup")
	}
	return r, err
}

func (r *serverRepository) isNamed() bool { return r.graph.Site.Backup != nil }

func (r *serverRepository) storage() backup.Storage { return r.access.Run }

func (r *serverRepository) update(ctx context.Context, change func(*local.BackupRecord)) (local.BackupRecord, error) {
	return r.state.UpdateBackupRecord(ctx, r.graph.Site, r.values, change)
}

func (r *serverRepository) ownership(record local.BackupRecord) backup.Ownership {
	return backup.Ownership{Installation: r.installation, Predecessors: record.Predecessors, Accepted: record.Accepted}
}

// survey finds out whether the repository is there and whose it is, and records that. It makes one that has never
// existed. What is wrong with the repository is in the result, and the error is for a survey that could not be held.
func (r *serverRepository) survey(ctx context.Context) (found survey, err error) {
	before, err := r.state.BackupRecordOf(r.graph.Site, r.values)
	if err != nil {
		return found, err
	}
	began, location := time.Now(), r.graph.Site.Backup.Location
	identity, err := r.identify(ctx)
	isAbsent := errors.Is(err, backup.ErrNoRepository)
	exists := err == nil || errors.Is(err, backup.ErrUnreadable)
	found.isReplaced = err == nil && !identity.Continues(before.Identity)
	if err == nil && !found.isReplaced {
		found.foreign, err = r.storage().Foreign(ctx, r.graph, r.ownership(before))
	}
	switch {
	case isAbsent && before.Existed:
		found.unreadable = fmt.Errorf("the backups' repository is gone from %s, and croft does not make it again; "+
			"put it back, as by mounting its disk, or accept the loss with: %s backup start-over --server",
			location, r.Croft)
	case found.isReplaced:
		found.unreadable = fmt.Errorf("the backups' repository is gone from %s, and another is in its place; "+
			"put it back, as by mounting its disk, or go on with the other one: %s backup start-over --server",
			location, r.Croft)
	case isAbsent:
		err = r.access.Create(ctx)
		if exists = err == nil; exists {
			identity, err = r.identify(ctx)
		}
		if err != nil {
			found.unreadable = fmt.Errorf("the backups' repository cannot be made at %s: %w", location, err)
		}
	case err != nil:
		found.unreadable = fmt.Errorf("the backups' repository at %s cannot be read: %w", location, err)
	}
	problem := found.unreadable
	if problem == nil && len(found.foreign) == 0 {
		if err := r.access.CheckWritable(); err != nil {
			problem = fmt.Errorf("the backups' repository cannot be written to: %w", err)
		}
	}
	if ctx.Err() != nil {
		return found, ctx.Err()
	}
	found.BackupRecord, err = r.update(ctx, func(record *local.BackupRecord) {
		record.Checked, record.Existed = began, record.Existed || exists
		record.Missing, record.Problem = isAbsent && before.Existed || found.isReplaced, ""
		if problem != nil {
			record.Problem = problem.Error()
		}
		// A repository that cannot be read is still whose it was.
		if found.unreadable == nil {
			record.NotTakenOver, record.OtherWriter = len(found.foreign) > 0, describeWriter(found.foreign)
			record.Identity = identity
		}
	})
	return found, err
}

// identify says which repository is at the location now.
func (r *serverRepository) identify(ctx context.Context) (identity local.RepositoryIdentity, err error) {
	if identity.ID, err = r.storage().ID(ctx); err == nil {
		identity.Disk, err = local.RepositoryDisk(ctx, r.graph.Site)
	}
	return identity, err
}

func describeWriter(foreign []*backup.Snapshot) string {
	if len(foreign) == 0 {
		return ""
	}
	last, writer := foreign[len(foreign)-1], "a cluster or a rehearsal"
	if last.Installation() != "" {
		writer = "another server"
	}
	return writer + ", which last wrote to it on " + prose.Time(last.Time)
}

// whyStandingDown says that the repository is another's, and what to do about it.
func (p Project) whyStandingDown(record local.BackupRecord) string {
	return fmt.Sprintf("the backups' repository belongs to %s. This server can restore from it, "+
		"but makes no backups and sends no alerts until you run: %s backup take-over --server",
		record.OtherWriter, p.Croft)
}

// whyReadOnly returns nil if the server may write to the repository.
func (r *serverRepository) whyReadOnly(found survey) error {
	switch {
	case found.unreadable != nil:
		return found.unreadable
	case found.NotTakenOver:
		return errors.New(r.whyStandingDown(found.BackupRecord))
	case found.Problem != "":
		return errors.New(found.Problem)
	}
	return nil
}

// noBackupWarning is for a server whose croft.yaml has no backup.
const noBackupWarning = "no backup leaves this machine, and none is made at night: " +
	"if its disk fails, all is lost. Say where backups go, with backup in " + spec.FileName

// reviewRepository comes before a server starts, so that a spare one knows itself for that before it could send an
// alert. A server that starts by itself does not wait for a storage that it has looked at before.
func (t localTarget) reviewRepository(ctx context.Context, s *spec.Spec, options UpOptions) error {
	if s.Backup == nil {
		if !options.resumes {
			t.Frontend.Warn(noBackupWarning)
		}
		return nil
	}
	values, err := options.config.Secrets()
	if err != nil {
		return err
	}
	server := platform.Server(s)
	if record, err := t.state.BackupRecordOf(server.Site, values); err != nil {
		t.Frontend.Warn(err.Error())
		return nil
	} else if options.resumes && !record.Checked.IsZero() {
		return nil
	}
	planned, err := server.Plan(plan.Local)
	if err != nil {
		return err
	}
	r, err := t.repositoryOf(ctx, planned.Graph, options.config)
	if err != nil {
		return err
	}
	found, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if obstacle := r.whyReadOnly(found); obstacle != nil {
		t.Frontend.Warn(prose.Printable(obstacle.Error()))
	}
	t.warnAll(t.sameDiskWarnings(server.Site))
	return nil
}

func (t localTarget) sameDiskWarnings(site plan.Site) []string {
	if folder := local.RepositoryFolder(site); folder == "" || !t.state.SharesDisk(folder) {
		return nil
	}
	return []string{fmt.Sprintf("the backups in %s are on the same disk as the data, and would be lost with it",
		site.Backup.Location)}
}

// attachRepository tells a server's backups what they may do with the repository as it is now.
func (t localTarget) attachRepository(ctx context.Context, b *Backups) error {
	config, err := t.state.CurrentConfig()
	if err != nil {
		return err
	}
	r, err := t.repositoryOf(ctx, b.engine.Graph, config)
	if err != nil {
		return err
	}
	b.server, b.Place, b.engine.Tags = r, "this machine's server", backup.InstallationTags(r.installation)
	if !r.isNamed() {
		return nil
	}
	found, err := r.survey(ctx)
	if err != nil {
		return err
	}
	b.engine.Unreadable, b.engine.ReadOnly = found.unreadable, r.whyReadOnly(found)
	if b.engine.ReadOnly == nil {
		_ = r.access.RemoveStaleLocks(ctx) // a command that needs a lock says what is wrong
	}
	return nil
}

// concludeBackup stores the configuration with a set, and records the set if it is of everything and all is well.
func (r *serverRepository) concludeBackup(ctx context.Context, app string, made backup.Made) error {
	if len(made.Snapshots) == 0 {
		return nil
	}
	first := made.Snapshots[0]
	if r.isNamed() {
		fmt.Fprintln(r.Frontend.Progress, "Backing up "+spec.FileName+" and the secrets")
		if err := r.storeConfiguration(ctx, first.Set()); err != nil {
			return fmt.Errorf("the data is backed up, but not what would open it on an empty machine: %w", err)
		}
	}
	if app != "" || made.Flawed != nil || made.Missing != nil {
		return nil
	}
	_, err := r.update(ctx, func(record *local.BackupRecord) { record.LastBackup = first.Time })
	return err
}

// storeConfiguration stores the config with which the backup began. A backup of several days may have outlasted that,
// and then stores the current one.
func (r *serverRepository) storeConfiguration(ctx context.Context, set string) error {
	if _, err := os.Stat(r.config.Dir()); errors.Is(err, fs.ErrNotExist) {
		if r.config, err = r.state.CurrentConfig(); err != nil {
			return err
		}
	}
	if err := r.storage().StoreConfiguration(ctx, os.DirFS(r.config.Dir()), r.installation, set); err != nil {
		return err
	}
	return r.storePassword(ctx)
}

// recordDrill notes how a drill of everything has ended, unless it was interrupted.
func (r *serverRepository) recordDrill(ctx context.Context, failure error) error {
	if ctx.Err() != nil || errors.Is(failure, backup.ErrBusy) {
		return nil //nolint:nilerr // the caller reports the drill's own error
	}
	_, err := r.update(ctx, func(record *local.BackupRecord) {
		if record.FailedDrill = time.Now(); failure == nil {
			record.LastDrill, record.FailedDrill = time.Now(), time.Time{}
		}
	})
	return err
}
