package local

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/secrets"
)

// A preview compiles the plan as an up does, on a machine that is read-only, and has the daemon compare the result with
// what it runs. So it cannot differ from what is then applied, except over a program or an image that it has not seen.

// notPulled stands for the id of an image that a dry run has left in its registry.
const notPulled = "not pulled"

// A Preview says what a serve is about to change.
type Preview struct {
	// Running is false if the server has to be started first.
	Running  bool
	Changes  supervisor.Changes
	Upgrades []Upgrade
}

// DryRun says what [State.Up] would do to a server, given the secrets and the lock that its config would hold. It
// writes nothing, and obtains nothing.
func (s State) DryRun(
	ctx context.Context, platform Platform, values secrets.Values, lock imagelock.Lock, options Options,
) (preview Preview, err error) {
	m := &machine{platform: platform, state: s, cache: options.Cache.Dir, secrets: values}
	if m.wanted, err = platform.Plan(); err != nil {
		return preview, err
	}
	if m.account, err = programsAccount(); err != nil {
		return preview, err
	}
	m.takeStock(ctx, options.Cache, lock)
	before, err := s.outlastStop(ctx)
	if err != nil && !errors.Is(err, ErrNotRunning) {
		return preview, err
	}
	return m.preview(ctx, options, before.Components)
}

// CheckEdit makes those of the refusals of [State.Up] that depend neither on the machine's setup nor on the daemon. It
// writes nothing, and obtains nothing.
func (s State) CheckEdit(ctx context.Context, platform Platform, lock imagelock.Lock, options Options) (err error) {
	m := &machine{platform: platform, state: s, cache: options.Cache.Dir}
	if m.wanted, err = platform.Plan(); err != nil {
		return err
	}
	if m.account, err = programsAccount(); err != nil {
		return err
	}
	m.takeStock(ctx, options.Cache, lock)
	_, err = m.preview(ctx, options, nil)
	return err
}

// takeStock fills in the programs and the images from what this machine has already.
func (m *machine) takeStock(ctx context.Context, cache programs.Cache, lock imagelock.Lock) {
	var wanted []plan.Program
	m.images = map[string]*wantedImage{}
	for _, unit := range m.wanted.Units {
		for _, w := range unit.Workloads {
			if isContainer(&w) {
				m.images[w.Program.Image] = &wantedImage{locked: lock.Apply(w.Program.Image)}
			} else if w.Program != (plan.Program{}) {
				wanted = append(wanted, w.Program)
			}
		}
	}
	for _, image := range m.images {
		var found bool
		if image.Image, found = m.state.imageStore(m.account).Find(image.locked); !found {
			image.ID = notPulled
		}
	}
	// With a context that has ended, the cache gives what it has and installs nothing.
	ended, end := context.WithCancel(ctx)
	end()
	m.programs = cache.Obtain(ended, wanted, nil)
	maps.DeleteFunc(m.programs, func(_ plan.Program, result programs.Result) bool { return result.Err != nil })
}

// lacksProgram reports whether a dry run has come to a workload whose program is still to be obtained.
func (e *expander) lacksProgram() bool {
	_, isKnown := e.programs[e.workload.Program]
	return e.state.readOnly && !e.inContainer() && e.workload.Program != (plan.Program{}) && !isKnown
}

// preview needs the machine's secrets, programs and images. It fails where an up would refuse the plan.
func (m machine) preview(ctx context.Context, options Options, running health.Components) (preview Preview, err error) {
	m.state.readOnly, m.account.readOnly = true, true
	if m.data, err = m.state.dataRecord(); err != nil {
		return preview, err
	}
	if _, err := m.checkEdit(&m.data, options.LeaveData); err != nil {
		return preview, err
	}
	if preview.Upgrades, err = m.findUpgrades(options.Succession, running); err != nil {
		return preview, err
	}
	if preview.Running = len(running) > 0; !preview.Running {
		for _, unit := range m.wanted.Units {
			preview.Changes.Started = append(preview.Changes.Started, keptRunning(unit)...)
		}
		return preview, nil
	}

	if _, err := m.loadAuthority(); err != nil {
		return preview, err
	}
	m.inspectPlaces(ctx)
	desired, err := m.allotAndCompile(ctx)
	if err != nil {
		return preview, err
	}
	if preview.Changes, err = call[supervisor.Changes](ctx, m.state, "preview", desired); err != nil {
		return preview, err
	}
	for _, upgrade := range preview.Upgrades {
		if upgrade.BacksUp {
			preview.Changes = withRestarts(preview.Changes, keptRunning(upgrade.unit))
		}
	}
	return preview, nil
}

// keptRunning names those of a unit's workloads that are not jobs.
func keptRunning(unit plan.Unit) (names []string) {
	for _, w := range unit.Workloads {
		if !w.IsJob() {
			names = append(names, unit.WorkloadName(w.Name))
		}
	}
	return names
}

// withRestarts adds that some workloads which run are stopped for a while, whether or not they change.
func withRestarts(changes supervisor.Changes, names []string) supervisor.Changes {
	for _, name := range names {
		if !slices.Contains(slices.Concat(changes.Started, changes.Restarted, changes.Stopped), name) {
			changes.Restarted = append(changes.Restarted, name)
		}
	}
	isRestarted := func(name string) bool { return slices.Contains(names, name) }
	changes.Reloaded = slices.DeleteFunc(changes.Reloaded, isRestarted)
	return changes
}

// foreseePorts gives each wish the port that it has. Which one a new wish gets makes no difference to what restarts.
func (m *machine) foreseePorts() map[string]int {
	ports := map[string]int{}
	_ = m.state.readJSON(portsFile, &ports) // without it, the daemon chooses afresh too
	unused := lastPort
	for _, wish := range m.portWishes() {
		if wish.Exact {
			ports[wish.Key] = wish.From
		} else if ports[wish.Key] == 0 {
			ports[wish.Key], unused = unused, unused-1
		}
	}
	return ports
}

// preview says what apply would return.
func (d *daemon) preview(_ context.Context, desired desiredState) (supervisor.Changes, error) {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return supervisor.Changes{}, ErrStopping
	}
	changes := d.supervisor.Preview(desired.processesWithout(slices.Concat(d.held, d.paused)))
	scheduled, unscheduled := desired.jobChanges(d.desired)
	changes.Scheduled, changes.Stopped = scheduled, append(changes.Stopped, unscheduled...)
	return changes, nil
}
