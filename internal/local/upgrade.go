package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// An upgrade on a server goes through these steps, all under the lock for changes:
//
//  1. The new images are pulled and unpacked, while the old version runs.
//  2. A server that is stopped is started from its current config, without the apps that the backups do not need.
//  3. The app is paused and backed up. A pause ends with this process, so a kill leaves the old version running.
//  4. The old images and the backup are recorded as its [RollbackPoint].
//  5. The new config becomes the current one. After a kill from here on, the next start finishes the upgrade.
//  6. The new plan is applied, and only then does the pause end. So nothing is written that the backup lacks.

// A Succession says how a server passes from its current config to a new one.
type Succession struct {
	// Previous is made from the current config. It is nil if the server has none.
	Previous *Platform
	// Announce is called before anything is changed.
	Announce func(Preview)
	// OpenBackups opens those of the previous platform, which runs by then. If it is nil, no backup is made.
	OpenBackups func(context.Context) (UpgradeBackups, error)
}

// UpgradeBackups backs up apps that are about to be upgraded.
type UpgradeBackups interface {
	// Prepare does what can be done while the app still runs.
	Prepare(ctx context.Context, app string) error
	// BackUp makes a whole set of an app's snapshots, and returns its name. The containers that have a dump command
	// run until it calls stop.
	BackUp(ctx context.Context, app string, stop func() error) (set string, err error)
	Close()
}

// An Upgrade is a change of some of an app's images.
type Upgrade struct {
	App    string
	Images []ImageChange
	// HasData is set if backups cover something of the app, and BacksUp if one is then made.
	HasData, BacksUp bool
	// Uncovered names the volumes that it writes to, and that its backups leave out.
	Uncovered []string
	// Kept is the app's rollback point if that stays, because the version that is being replaced was never ready.
	Kept *RollbackPoint

	// unit is the app as it was, and point what would bring that back.
	unit  plan.Unit
	point RollbackPoint
}

// An ImageChange names the images of one workload, each with the digest that it is locked to.
type ImageChange struct {
	Workload, From, To string
}

// An UpgradeBackupError says that an upgrade was not made, since its backup failed.
type UpgradeBackupError struct {
	App string
	Err error
}

func (e UpgradeBackupError) Error() string {
	return fmt.Sprintf("nothing was changed, since %s could not be backed up before its upgrade: %v", e.App, e.Err)
}

func (e UpgradeBackupError) Unwrap() error { return e.Err }

// findUpgrades compares the wanted images with those of the previous platform. It needs m.data.
func (m *machine) findUpgrades(succession *Succession, running health.Components) (upgrades []Upgrade, err error) {
	if succession.Previous == nil {
		return nil, nil
	}
	previous, err := succession.Previous.Plan()
	if err != nil {
		return nil, err
	}
	locked, err := lockedImages(previous, succession.Previous.Dir)
	if err != nil {
		return nil, err
	}
	record, err := m.state.rollbackRecord()
	if err != nil {
		return nil, err
	}
	for _, unit := range previous.Units {
		upgrade := m.compareImages(unit, locked)
		hasRun := slices.Contains(m.data.Running, unit.Name) ||
			slices.ContainsFunc(holdings.Of(m.data.made().Held, unit.Name), holdings.Location.HasData)
		if len(upgrade.Images) == 0 || !hasRun {
			continue
		}
		if err := m.checkUpgrade(upgrade, record.Abandoned[unit.Name]); err != nil {
			return nil, err
		}
		upgrade.HasData = unit.Database != nil || len(unit.BackedUpVolumes()) > 0 || unit.Dumps()
		upgrade.BacksUp, upgrade.Uncovered = upgrade.HasData && succession.OpenBackups != nil, uncovered(unit)
		upgrade.point.HasData = upgrade.HasData
		if point, found := record.Points[unit.Name]; found && !point.WasReady && !isReady(running, unit.Name) {
			upgrade.Kept = &point
		}
		if backup := previous.Site.Backup; upgrade.BacksUp && backup != nil {
			location, hold := withSecrets(backup.Location, m.secrets), plan.Hold{Component: unit.Component}
			err := machinesResolver().checkMayStop(previous.Site, location, hold)
			if err != nil && upgrade.Kept == nil {
				return nil, UpgradeBackupError{unit.Name, err}
			}
			upgrade.BacksUp = err == nil
		}
		upgrades = append(upgrades, upgrade)
	}
	return upgrades, nil
}

// compareImages takes two names of one image for no change.
func (m *machine) compareImages(old plan.Unit, locked map[string]string) Upgrade {
	upgrade := Upgrade{App: old.Name, unit: old, point: RollbackPoint{Images: map[string]FormerImage{}}}
	for _, w := range old.Workloads {
		if !isContainer(&w) {
			continue
		}
		from := FormerImage{Name: w.Program.Image, Locked: locked[w.Program.Image]}
		stored, found := m.state.imageStore(m.account).Find(from.Locked)
		from.Digest, from.ID = stored.Digest, stored.ID
		upgrade.point.Images[w.Name] = from
		to := m.imagesOf(old.Name)[w.Name]
		if isSame := to == nil || to.locked == from.Locked || found && to.ID == from.ID; !isSame {
			upgrade.Images = append(upgrade.Images, ImageChange{old.WorkloadName(w.Name), from.Locked, to.locked})
		}
	}
	return upgrade
}

// imagesOf returns the wanted images of an app, by workload.
func (m *machine) imagesOf(app string) map[string]*wantedImage {
	images := map[string]*wantedImage{}
	for _, unit := range m.wanted.Units {
		for _, w := range unit.Workloads {
			if unit.Name == app && isContainer(&w) {
				images[w.Name] = m.images[w.Program.Image]
			}
		}
	}
	return images
}

// checkUpgrade fails if any of the app's new images cannot be had, or if the upgrade is one that was rolled back.
func (m *machine) checkUpgrade(upgrade Upgrade, abandoned []string) error {
	for _, image := range m.imagesOf(upgrade.App) {
		if image.err != nil {
			return fmt.Errorf("nothing was changed, and %s keeps its version: %w", upgrade.App, image.err)
		}
	}
	for _, change := range upgrade.Images {
		if slices.Contains(abandoned, change.To) {
			return fmt.Errorf("nothing was changed: %s was rolled back from %s, which croft.yaml still names; "+
				"give it the image %s, and serve that before you try the upgrade again",
				change.Workload, change.To, change.From)
		}
	}
	return nil
}

func uncovered(unit plan.Unit) (volumes []string) {
	for _, volume := range unit.Volumes {
		_, isDumped := unit.DumperOf(volume)
		holdsData := !volume.Scratch && volume.HostKind == "" && len(volume.Writers) > 0
		if holdsData && !volume.Backup && !isDumped {
			volumes = append(volumes, volume.Name)
		}
	}
	return volumes
}

func isReady(components health.Components, name string) bool {
	return slices.ContainsFunc(components, func(c health.Component) bool {
		return c.Name == name && c.State == health.Ready
	})
}

// succeed is [machine.reviewAndApply] for a server's new config: it says what will change, and has upgrades be safe.
func (m *machine) succeed(ctx context.Context, options *Options, running health.Components, run *Run) (err error) {
	if m.secrets, err = m.storedSecrets(); err != nil {
		return err
	}
	preview, err := m.preview(ctx, *options, running)
	if err != nil {
		return err
	}
	options.Succession.Announce(preview)

	paused := &pauses{state: m.state, requests: map[string]pauseRequest{}}
	defer paused.end(ctx)
	warnings, err := m.backUpForUpgrades(ctx, *options, preview, paused)
	if err != nil {
		return err
	}
	undo, err := m.recordUpgrades(ctx, preview.Upgrades)
	if err != nil {
		return err
	}
	if len(preview.Upgrades) > 0 {
		// An interruption would leave the old version running, and the new one to a start that nobody watches.
		ctx = context.WithoutCancel(ctx)
	}
	if err := m.reviewAndApply(ctx, options, running, run); mayBeApplied(err) {
		return err
	} else if err != nil {
		return errors.Join(err, undo())
	}
	run.Warnings = append(run.Warnings, warnings...)
	run.Changes = withPausedApps(run.Changes, preview.Changes, paused.has)
	return nil
}

// withPausedApps adds what the daemon could not report, since it had those apps stopped.
func withPausedApps(applied, foreseen supervisor.Changes, isPaused func(app string) bool) supervisor.Changes {
	add := func(to, from []string) []string {
		for _, name := range from {
			if isPaused(componentOf(name)) && !slices.Contains(to, name) {
				to = append(to, name)
			}
		}
		return to
	}
	applied.Started = add(applied.Started, foreseen.Started)
	applied.Restarted = add(applied.Restarted, foreseen.Restarted)
	applied.Stopped = add(applied.Stopped, foreseen.Stopped)
	return applied
}

// backUpForUpgrades notes each set in its upgrade, and leaves the apps paused.
func (m *machine) backUpForUpgrades(
	ctx context.Context, options Options, preview Preview, paused *pauses,
) (warnings []string, err error) {
	var due []*Upgrade
	for i := range preview.Upgrades {
		if preview.Upgrades[i].BacksUp {
			due = append(due, &preview.Upgrades[i])
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	var backups UpgradeBackups
	var openErr error
	if !preview.Running {
		openErr = m.startPrevious(ctx, options, due, paused)
	}
	if openErr == nil {
		backups, openErr = options.Succession.OpenBackups(ctx)
	}
	if openErr == nil {
		defer backups.Close()
	}
	for _, upgrade := range due {
		err := openErr
		if err == nil {
			err = backups.Prepare(ctx, upgrade.App)
		}
		if err == nil {
			err = paused.add(ctx, upgrade.App, holdForDumps(upgrade.unit))
		}
		if err == nil {
			stop := func() error { return paused.extend(ctx, upgrade.App) }
			upgrade.point.Set, err = backups.BackUp(ctx, upgrade.App, stop)
		}
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil && upgrade.Kept == nil:
			return nil, UpgradeBackupError{upgrade.App, err}
		case err != nil:
			// A version that has never worked may be beyond a backup, and the way back does not depend on one.
			warnings = append(warnings,
				fmt.Sprintf("%s could not be backed up again, and its rollback point stays: %v", upgrade.App, err))
		}
	}
	return warnings, nil
}

// holdForDumps stops all of an app that its dump commands do not need. The app's own container needs its services.
func holdForDumps(unit plan.Unit) []string {
	hold := plan.Hold{Component: unit.Component}
	_, appDumps := unit.Dumper("")
	for _, w := range unit.Workloads {
		if _, dumps := unit.Dumper(w.Name); dumps || appDumps && !w.IsJob() {
			hold.Except = append(hold.Except, w.Name)
		}
	}
	return heldNames(hold)
}

// startPrevious has a daemon that has just started run the previous platform, as far as some backups need it.
func (m *machine) startPrevious(ctx context.Context, options Options, due []*Upgrade, paused *pauses) (err error) {
	old := &machine{platform: *options.Succession.Previous, state: m.state, account: m.account, cache: m.cache}
	if old.wanted, err = old.platform.Plan(); err != nil {
		return err
	}
	var upgraded []string
	for _, upgrade := range due {
		upgraded = append(upgraded, upgrade.App)
		if err := paused.add(ctx, upgrade.App, holdForDumps(upgrade.unit)); err != nil {
			return err
		}
	}
	others, err := appsNotNeeded(old.wanted, upgraded)
	if err != nil {
		return err
	}
	for _, name := range append(others, DutyOwner) {
		if err := paused.add(ctx, name, []string{name}); err != nil {
			return err
		}
	}

	needsEngine, err := old.listImages()
	if err != nil {
		return err
	}
	if old.programs, err = obtain(ctx, old.wanted, needsEngine, options); err != nil {
		return err
	}
	pulls := options.Display.ForImages()
	defer pulls.Close()
	if err := old.downloadImages(ctx, pulls); err != nil {
		return err
	}
	if err := old.unpackImages(ctx, pulls); err != nil {
		return err
	}
	if err := old.reviewAndApply(ctx, new(Options), nil, new(Run)); err != nil {
		return fmt.Errorf("start the server as it was: %w", err)
	}
	_, err = m.state.awaitStarted(ctx, options.Waiting)
	return err
}

// recordUpgrades makes the rollback points, and forgets those of the apps that are gone.
func (m *machine) recordUpgrades(ctx context.Context, upgrades []Upgrade) (undo func() error, err error) {
	before, err := m.state.rollbackRecord()
	if err != nil {
		return nil, err
	}
	undo = func() error {
		return m.state.updateRollbackRecord(context.WithoutCancel(ctx), func(r *rollbackRecord) { *r = before })
	}
	return undo, m.state.updateRollbackRecord(ctx, func(r *rollbackRecord) {
		clear(r.Abandoned)
		for app := range r.Points {
			if !m.wanted.Has(app) {
				delete(r.Points, app)
			}
		}
		for _, upgrade := range upgrades {
			if upgrade.Kept == nil {
				upgrade.point.Time = time.Now()
				r.Points[upgrade.App] = upgrade.point
			}
		}
	})
}
