package ops

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// A Preview says what a serve is about to change.
type Preview struct {
	// Running is false if the server has to be started first.
	Running  bool
	Changes  Changes
	Upgrades []Upgrade
}

// An Upgrade is a change of some of an app's images.
type Upgrade = local.Upgrade

func previewOf(preview local.Preview) Preview {
	return Preview{Running: preview.Running, Changes: Changes(preview.Changes), Upgrades: preview.Upgrades}
}

// DryRun says what [Project.Serve] would change. It changes nothing, here or in the server, and pulls nothing.
func (p Project) DryRun(ctx context.Context, options ServeOptions) (preview Preview, err error) {
	state, err := p.stateToServe(options.Install)
	if err != nil {
		return preview, err
	}
	isInstalled := options.Install || state.Installed
	if p.isDryRun = true; isInstalled {
		p = p.withSudo()
	}
	input, err := p.readServerInput(state, options.RenewSecrets)
	if err != nil {
		return preview, err
	}
	if isInstalled {
		if err := p.listMachineChanges(ctx, state, input, options.Install); err != nil {
			return preview, err
		}
	} else if err := checkEntrances(ctx, state, input.spec); err != nil {
		return preview, err
	}
	err = asOwnerOf(state, func() error {
		cache, err := programCache()
		if err != nil {
			return err
		}
		succession, err := p.succession(state, input.spec, options)
		if err != nil {
			return err
		}
		found, err := state.DryRun(ctx, p.serverPlatform(input.spec, local.Config{}), input.secrets, input.lock,
			local.Options{Cache: cache, LeaveData: options.LeaveData, Succession: succession})
		preview = previewOf(found)
		return err
	})
	return preview, err
}

// listMachineChanges says what [Project.serveInstalled] would do to the machine.
func (p Project) listMachineChanges(ctx context.Context, state local.State, input serverInput, isAsked bool) error {
	i, err := p.newInstallation(state, isAsked)
	if err != nil {
		return err
	}
	if err := i.take(input); err != nil {
		return err
	}
	_, changes, err := i.compare(ctx)
	if len(changes) > 0 {
		p.listChanges(changes)
	}
	return err
}

// succession says how the server is to get from its current config to s.
func (p Project) succession(state local.State, s *spec.Spec, options ServeOptions) (*local.Succession, error) {
	succession := new(local.Succession)
	previous, config, err := servedSpec(state)
	switch {
	case errors.Is(err, local.ErrNeverServed), err != nil && options.NoBackup:
		return succession, nil
	case err != nil:
		return nil, fmt.Errorf("nothing was changed, since croft cannot tell which apps this would upgrade: %w\n%s",
			err, p.noBackupHint())
	}
	succession.Previous = new(p.serverPlatform(previous, config))
	if options.NoBackup {
		return succession, nil
	}
	succession.OpenBackups = func(ctx context.Context) (local.UpgradeBackups, error) {
		if !reflect.DeepEqual(platform.Server(previous).Site.Backup, platform.Server(s).Site.Backup) {
			return nil, errors.New("this edit also changes backup, so a rollback would look for the set in another " +
				"repository; serve that change first, and the image afterwards")
		}
		return localTarget{Project: p, state: state}.openUpgradeBackups(ctx)
	}
	return succession, nil
}

func (p Project) noBackupHint() string {
	return "To go on with no way back for the data, run: " + p.Croft + " serve --no-backup"
}

// withUpgradeHint adds the way out to an error that says that an upgrade's backup has failed.
func (p Project) withUpgradeHint(err error) error {
	if _, ok := errors.AsType[local.UpgradeBackupError](err); ok {
		return fmt.Errorf("%w\n%s", err, p.noBackupHint())
	}
	return err
}

// describeFailedUpgrades gives the way back for each app.
func (p Project) describeFailedUpgrades(apps []string) string {
	var lines []string
	for _, app := range apps {
		lines = append(lines, fmt.Sprintf("%[1]s has not become ready since its upgrade; %[2]s logs %[1]s --server "+
			"says why. To put it back as it was, run:\n  %[2]s rollback %[1]s", app, p.Croft))
	}
	return strings.Join(lines, "\n")
}

// sessionPatience is how long an upgrade waits for another backup, such as one that is made up as the server starts.
const sessionPatience = 5 * time.Minute

func (b *Backups) awaitSession(ctx context.Context) (*backup.Session, error) {
	session, err := b.openSession(ctx)
	if errors.Is(err, backup.ErrBusy) {
		b.say("Waiting for another backup, restore or drill")
	}
	// Each attempt waits a while for the lock.
	for began := time.Now(); errors.Is(err, backup.ErrBusy) && time.Since(began) < sessionPatience; {
		session, err = b.openSession(ctx)
	}
	return session, err
}

// keepRollbackSets has a server's backups spare the sets that a rollback would restore.
func (t localTarget) keepRollbackSets(b *Backups) error {
	points, err := t.state.RollbackPoints()
	for _, point := range points {
		b.engine.KeptSets = append(b.engine.KeptSets, point.Set)
	}
	return err
}

// upgradeBackups keeps other backups and restores out for as long as it is open.
type upgradeBackups struct {
	backups *Backups
	unlock  func()
}

func (t localTarget) openUpgradeBackups(ctx context.Context) (local.UpgradeBackups, error) {
	backups, err := t.Backups(ctx)
	if err != nil {
		return nil, err
	}
	session, err := backups.awaitSession(ctx)
	if err != nil {
		return nil, err
	}
	if request, pending := session.Pending(); pending != nil {
		session.Close()
		return nil, backups.cutShortError(request)
	}
	return upgradeBackups{backups, session.Close}, nil
}

// Prepare sees to the repository and expires the sets of earlier upgrades, so that the app is not down for that.
func (u upgradeBackups) Prepare(ctx context.Context, app string) error {
	if err := u.backups.engine.ReadOnly; err != nil {
		return err
	}
	if err := u.backups.makeRepository(ctx); err != nil {
		return err
	}
	if err := u.backups.engine.ExpireSetsOf(ctx, app); err != nil {
		u.backups.project.Frontend.Warn(fmt.Sprintf("old snapshots were not expired: %v", err))
	}
	return nil
}

func (u upgradeBackups) BackUp(ctx context.Context, app string, stop func() error) (string, error) {
	made, err := u.backups.engine.BeforeUpgrade(ctx, app, stop)
	if err != nil {
		return "", err
	}
	// A rollback needs only the data.
	if err := u.backups.server.concludeBackup(ctx, app, made); err != nil {
		u.backups.project.Frontend.Warn(err.Error())
	}
	return made.Snapshots[0].Set(), nil
}

func (u upgradeBackups) Close() { u.unlock() }
