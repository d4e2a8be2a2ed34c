package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/prose"
)

// runningCroft is this very executable, even if its file has been replaced.
const runningCroft = "/proc/self/exe"

// An installation brings the machine in step with a server's input.
type installation struct {
	Project
	machine *service.Machine
	state   local.State
	input   serverInput
	plan    *plan.Plan
	// isAsked is set for --install. Without it, the server is installed already, and keeps its croft.
	isAsked bool
	// hasBegun is set once the machine may have been changed, and hasChanged once it has been.
	hasBegun, hasChanged bool
}

// stateToServe returns the server's state, if this process may serve it, or with install may install it.
func (p Project) stateToServe(install bool) (local.State, error) {
	if _, err := p.Path(); err != nil {
		return local.State{}, err
	}
	if install && !service.HasRoot() {
		return local.State{}, fmt.Errorf("--install changes the machine, and needs root on Linux; "+
			"run: %s serve --install", p.withSudo().Croft)
	}
	if err := service.Root().Enter(); err != nil {
		return local.State{}, err
	}
	state, err := serverState()
	switch {
	case err != nil:
		return state, err
	case install && !isSystemState(state):
		return state, fmt.Errorf("an installed server's state is %s; unset CROFT_STATE, "+
			"and to use another disk, mount it there or make that a link", local.SystemServer)
	case !install && state.Installed && !service.HasRoot():
		return state, errNeedsSudo
	case !install:
		return state, p.checkAccess(state)
	}
	return state, nil
}

func (p Project) newInstallation(state local.State, isAsked bool) (*installation, error) {
	machine, err := service.Open()
	if err != nil {
		return nil, err
	}
	if err := machine.Check(); err != nil {
		return nil, err
	}
	if !isAsked && !machine.HasProgram(runningCroft) {
		return nil, fmt.Errorf("this croft is not the one that is installed, and the next boot would undo its work; "+
			"install it with: %s serve --install\nThe installed one is %s", p.Croft, service.Program)
	}
	if cache := os.Getenv("CROFT_CACHE"); cache != "" && cache != service.Cache {
		p.Frontend.Warn("CROFT_CACHE is not used, since an installed server's programs are in " + service.Cache)
	}
	machine.Warn = p.Frontend.Warn
	return &installation{Project: p, machine: machine, state: state, isAsked: isAsked},
		os.Setenv("CROFT_CACHE", service.Cache)
}

// take gives the installation the input that it is for.
func (i *installation) take(input serverInput) (err error) {
	i.input = input
	i.plan, err = platform.Server(input.spec).Plan(plan.Local)
	return err
}

func (i *installation) warnOfOperatorsServer() {
	theirs := local.State{Dir: filepath.Join(service.Invoker().Home(), ".local", "state", "croft", "server")}
	if theirs.Exists() {
		i.Frontend.Warn(fmt.Sprintf("the server in %s, which you ran without sudo, is not taken over; "+
			"to bring its data along, back it up and stop it first, and restore it afterwards", theirs.Dir))
	}
}

// compare returns what the server needs, and what the machine lacks of that. It changes nothing.
func (i *installation) compare(ctx context.Context) (service.Setup, []service.Change, error) {
	setup, err := i.setup(ctx)
	if err != nil {
		return setup, nil, err
	}
	changes, err := i.machine.Changes(ctx, setup)
	return setup, changes, err
}

// review is [installation.compare] for changes that are about to be made.
func (i *installation) review(ctx context.Context) (service.Setup, []service.Change, error) {
	setup, changes, err := i.compare(ctx)
	if err != nil || len(changes) == 0 {
		return setup, nil, err
	}
	return setup, changes, i.confirm(setup, changes)
}

// confirm lists changes, and has those confirmed that croft.yaml does not ask for.
func (i *installation) confirm(setup service.Setup, changes []service.Change) error {
	i.listChanges(changes)
	unnamed, err := i.machine.UnnamedIDs(setup, local.DemandsOf(i.plan).IDs)
	switch {
	case err != nil:
	case len(unnamed) > 0:
		err = i.Frontend.Confirm("let containers act as " + prose.List(unnamed) + ", as their images ask")
	case i.isAsked:
		err = i.Frontend.Confirm("make those changes")
	}
	return err
}

func (p Project) listChanges(changes []service.Change) {
	p.listUnder("Changes to this machine:", changes)
}

func (p Project) listUnder(heading string, changes []service.Change) {
	fmt.Fprintln(p.Frontend.Progress, heading)
	for _, change := range changes {
		fmt.Fprintln(p.Frontend.Progress, "  -", prose.OneLine(change.Description))
	}
}

func (i *installation) obtainPrograms(ctx context.Context) error {
	cache, err := programCache()
	if err != nil {
		return err
	}
	lacking, err := local.ObtainPrograms(ctx, i.plan, cache, i.Frontend.NewDisplay())
	if err == nil {
		_, err = i.obtain(ctx, "restic")
	}
	if err != nil && strings.Contains(err.Error(), "is not on PATH") {
		return fmt.Errorf("%w\nsudo has a PATH of its own; to keep yours, put this before croft: %s",
			err, `sudo env "PATH=$PATH"`)
	}
	for _, failure := range lacking {
		i.Frontend.Warn(failure.Error())
	}
	return err
}

// supply gives the machine what a setup needs, and takes nothing away that the server's current config does.
func (i *installation) supply(ctx context.Context, setup service.Setup, changes []service.Change) (err error) {
	if former, isKnown := i.machine.Served(); isKnown && len(changes) > 0 {
		setup.Demands = setup.Keeping(former)
		if setup.Guards, err = i.guards(ctx, setup); err != nil {
			return err
		}
		if changes, err = i.machine.Changes(ctx, setup); err != nil {
			return err
		}
	}
	i.hasBegun, i.hasChanged = true, i.hasChanged || len(changes) > 0
	if err := i.machine.Note(setup); err != nil {
		return err
	}
	if err := i.machine.Apply(ctx, changes); err != nil {
		i.hasChanged = false // this error says so itself
		return fmt.Errorf("%w\nSome of the changes are made, and SSH stays open. Run this again to go on, "+
			"or undo the installation with: %s serve --uninstall", err, i.Croft)
	}
	return nil
}

// followImages pulls the images, and gives the account the ids of their users, which nothing else tells.
func (i *installation) followImages(ctx context.Context, config local.Config) error {
	err := asOwnerOf(i.state, func() error {
		cache, err := programCache()
		if err != nil {
			return err
		}
		options := local.Options{Cache: cache, Display: i.Frontend.NewDisplay()}
		return i.state.PullImages(ctx, i.serverPlatform(i.input.spec, config), options)
	})
	if err != nil {
		return err
	}
	setup, err := i.setup(ctx)
	if err != nil {
		return err
	}
	changes, err := i.machine.IDChanges(ctx, setup)
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := i.confirm(setup, changes); err != nil {
		return err
	}
	return i.supply(ctx, setup, changes)
}

// setup gathers what the server needs of the machine.
func (i *installation) setup(ctx context.Context) (setup service.Setup, err error) {
	setup = service.Setup{StateDir: i.state.Dir, Repository: local.RepositoryFolder(i.plan.Site)}
	if i.isAsked {
		setup.Executable = runningCroft
	}
	if setup.Project, err = i.Path(); err != nil {
		return setup, err
	}
	if setup.Account, err = i.machine.Account(); err != nil {
		return setup, err
	}
	var formerRepository string
	err = asOwnerOf(i.state, func() (err error) {
		formerRepository = servedRepository(i.state)
		setup.Demands, err = i.state.Demands(i.plan, i.input.lock)
		return err
	})
	if err != nil {
		return setup, err
	}
	setup.NewRepository = setup.Repository != formerRepository && local.CanMakeRepository(setup.Repository)
	setup.Guards, err = i.guards(ctx, setup)
	return setup, err
}

// servedRepository returns the folder to which the server backs up now, if it has one.
func servedRepository(state local.State) string {
	s, _, err := servedSpec(state)
	if err != nil {
		return ""
	}
	return local.RepositoryFolder(platform.Server(s).Site)
}

// An Uninstallation says what [Project.Uninstall] has done.
type Uninstallation struct {
	WasInstalled bool
	// StateDir is the folder with the server's data, if it has any, and Cache the one with its programs.
	StateDir, Cache string
}

// Uninstall undoes what serving with Install has done to the machine, and keeps the server's data. It needs neither
// the project's folder nor a key.
func (p Project) Uninstall(ctx context.Context) (Uninstallation, error) {
	if _, err := p.Path(); err != nil {
		return Uninstallation{}, err
	}
	if !service.HasRoot() {
		return Uninstallation{}, errors.New("--uninstall changes the machine, and needs root on Linux; " +
			"run: sudo croft serve --uninstall")
	}
	machine, err := service.Open()
	if err != nil {
		return Uninstallation{}, err
	}
	changes := machine.Removals()
	if len(changes) == 0 {
		return Uninstallation{}, nil
	}
	p.listChanges(changes)
	if err := p.Frontend.Confirm("make those changes, and keep the server's data"); err != nil {
		return Uninstallation{}, err
	}
	if err := machine.Apply(ctx, changes); err != nil {
		return Uninstallation{}, fmt.Errorf("%w\nRun this again to go on", err)
	}
	result := Uninstallation{WasInstalled: true, Cache: service.Cache}
	if (local.State{Dir: local.SystemServer}).Exists() {
		result.StateDir = local.SystemServer
	}
	return result, nil
}
