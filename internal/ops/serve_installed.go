package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/programs"
)

// A serve of an installed server goes through these steps:
//
//  1. It makes the refusals that need no change to the machine.
//  2. It obtains the programs, and gives the machine what the new config needs besides what the current one does.
//  3. It starts again as the installed croft, which may only now exist. That second pass leaves out the steps above.
//  4. It applies the config as the account, with root's rights in reserve. Nothing that it starts has those.
//  5. It leaves the machine with what the config needs that is current by then, whether or not that is the new one.

// secondPassVariable is set for the second pass, and says whether the first has changed the machine.
const secondPassVariable = "CROFT_MACHINE_CHANGED"

// serveInstalled is [Project.Serve] for a server that is installed, or is to be.
func (p Project) serveInstalled(ctx context.Context, state local.State, options ServeOptions, events UpEvents) error {
	hasChanged, isSecondPass := os.LookupEnv(secondPassVariable)
	i, err := p.newInstallation(state, options.Install && !isSecondPass)
	if err != nil {
		return err
	}
	i.hasBegun, i.hasChanged = isSecondPass, hasChanged == "true"
	lock, err := i.machine.Lock(ctx, func() { fmt.Fprintln(p.Frontend.Progress, "Waiting for another serve") })
	if err != nil {
		return err
	}
	defer lock.Close()
	i.machine.Follow(i.currentConfig().Dir())

	if isSecondPass {
		err = i.readAgain(options)
	} else {
		err = i.prepare(ctx, options)
	}
	var config local.Config
	if err == nil {
		config, err = i.serve(ctx, options, events)
	}
	if !i.hasBegun {
		return err
	}
	return i.conclude(context.WithoutCancel(ctx), config, err)
}

// currentConfig is zero if the server has none.
func (i *installation) currentConfig() local.Config {
	var config local.Config
	err := asOwnerOf(i.state, func() (err error) {
		config, err = i.state.CurrentConfig()
		return err
	})
	if err != nil {
		return local.Config{}
	}
	return config
}

// prepare leaves the service running, with all that the project needs. It returns only in the installed croft.
func (i *installation) prepare(ctx context.Context, options ServeOptions) error {
	input, err := i.readServerInput(i.state, options.RenewSecrets)
	if err != nil {
		return err
	}
	if err := i.take(input); err != nil {
		return err
	}
	if !i.state.Installed {
		i.warnOfOperatorsServer()
		// Only root may bind the ports so far, and so tell whether they are free.
		if err := checkEntrances(ctx, i.state, input.spec); err != nil {
			return err
		}
	}
	if err := asOwnerOf(i.state, func() error { return i.checkEdit(ctx, options) }); err != nil {
		return err
	}
	setup, changes, err := i.review(ctx)
	if err != nil {
		return err
	}
	if err := i.obtainPrograms(ctx); err != nil {
		return err
	}
	if err := i.supply(ctx, setup, changes); err != nil {
		return err
	}
	i.isAsked = false
	return service.RunAsInstalled(secondPassVariable + "=" + strconv.FormatBool(i.hasChanged))
}

// readAgain reads the project in the second pass, without repeating what the first has said of it.
func (i *installation) readAgain(options ServeOptions) error {
	quiet := i.Project
	quiet.hasFilledSecrets, quiet.Frontend.Warn, quiet.Frontend.Progress = true, func(string) {}, io.Discard
	input, err := quiet.readServerInput(i.state, options.RenewSecrets)
	if err != nil {
		return err
	}
	return i.take(input)
}

// checkEdit makes the refusals that need no change to the machine.
func (i *installation) checkEdit(ctx context.Context, options ServeOptions) error {
	if err := checkEntrances(ctx, i.state, i.input.spec); err != nil && !errors.Is(err, local.ErrLowPort) {
		return err
	}
	succession, err := i.succession(i.state, i.input.spec, options)
	if err != nil || !i.state.Exists() {
		return err
	}
	return i.state.CheckEdit(ctx, i.serverPlatform(i.input.spec, local.Config{}), i.input.lock,
		local.Options{Cache: programs.Cache{Dir: service.Cache}, LeaveData: options.LeaveData, Succession: succession})
}

// serve applies the input, and returns the config that it has stored of it, if it came so far.
func (i *installation) serve(
	ctx context.Context, options ServeOptions, events UpEvents,
) (config local.Config, err error) {
	i.state.Installed, options.Detach = true, true
	dir, err := i.Path()
	if err != nil {
		return config, err
	}
	err = asOwnerOf(i.state, func() (err error) {
		if err := i.state.Assign(ctx, i.input.spec.Name, dir); err != nil {
			return err
		}
		config, err = i.state.StoreConfig(i.input.files, i.input.secrets)
		return err
	})
	if err != nil {
		return config, err
	}
	if demands := local.DemandsOf(i.plan); len(demands.Paths)+len(demands.Exports)+len(demands.Devices) > 0 {
		if err := i.followImages(ctx, config); err != nil {
			return config, err
		}
	}
	setup, err := i.setup(ctx)
	if err != nil {
		return config, err
	}
	if err := i.machine.Expect(config.Dir(), setup); err != nil {
		return config, err
	}
	return config, setup.Account.Do(func() error { return i.serveInput(ctx, i.state, dir, i.input, options, events) })
}

// conclude leaves the machine with what the current config needs. It completes the outcome of serving a config.
func (i *installation) conclude(ctx context.Context, config local.Config, outcome error) error {
	current := i.currentConfig()
	isServed := current == config && config != local.Config{}
	i.machine.Follow(current.Dir())
	changes, err := i.machine.Settle(ctx, i.state.Dir)
	switch {
	case len(changes) == 0:
	case isServed:
		fmt.Fprintln(i.Frontend.Progress, "Taking from this machine what the server no longer needs")
	default:
		i.listUnder("Putting this machine back as the server needs it:", changes)
	}
	if err == nil {
		err = i.machine.Apply(ctx, changes)
	}
	if err != nil {
		return errors.Join(outcome,
			fmt.Errorf("the machine is not in step with the server: %w\nTo go on, run: %s serve", err, i.Croft))
	}
	if outcome == nil || isServed || !i.hasChanged {
		return outcome
	}
	if _, isKnown := i.machine.Served(); isKnown {
		return fmt.Errorf("%w\nOf the changes to the machine, only a package, an id, a folder or a new croft stays",
			outcome)
	}
	return fmt.Errorf("%w\nThe changes to the machine stay; to undo them, run: %s serve --uninstall", outcome, i.Croft)
}
