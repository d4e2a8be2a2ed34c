package ops

import (
	"context"
	"errors"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// server returns the target that croft serve runs, which need not exist. If that is installed, this process is its
// account's from now on, and can no longer read the project's folder.
func (p Project) server() (localTarget, error) { return p.selectServer(Selection{}) }

func (p Project) selectServer(selection Selection) (localTarget, error) {
	target, err := p.findServer()
	switch forSecrets := selection.ForSecrets || selection.forSignOut; {
	case err != nil:
		return target, err
	case forSecrets && needsSudo(target.state):
		return target, nil
	case forSecrets:
		_, err := identityOf(target.state)
		return target, errors.Join(err, p.operator().Enter())
	}
	if err := p.checkAccess(target.state); err != nil {
		return target, err
	}
	if target.state.Installed {
		if err := becomeAccount(selection.UsesOwnFiles); err != nil {
			return target, err
		}
	}
	_, err = identityOf(target.state)
	return target, err
}

// findServer is [Project.server] for a caller that is not ready to become the account, and so must not touch the state.
// For an installed server it may start the command afresh, as the installed croft, so nothing may have been done yet.
func (p Project) findServer() (localTarget, error) {
	if _, err := p.Path(); err != nil {
		return localTarget{}, err
	}
	state, err := serverState()
	if state.Installed {
		p = p.withSudo()
		if execErr := service.RunAsInstalled(); execErr != nil {
			return localTarget{}, execErr
		}
	}
	return localTarget{Project: p, state: state}, err
}

func identityOf(state local.State) (identity local.Identity, err error) {
	err = asOwnerOf(state, func() error {
		identity, err = state.Identity()
		return err
	})
	return identity, err
}

// isServed reports whether this machine's server was last served from the project's folder.
func (p Project) isServed() bool {
	state, stateErr := serverState()
	dir, dirErr := p.Path()
	switch {
	case stateErr != nil || dirErr != nil || isUninstalled(state):
		return false
	case needsSudo(state):
		machine, err := service.Open()
		return err == nil && machine.Project() == dir
	}
	identity, _ := identityOf(state) // one that is not this user's has to be asked for
	return identity.Project == dir
}

// onThisMachine chooses between a rehearsal and the server, for an operation that a cluster does not have.
func (p Project) onThisMachine(onServer bool) (localTarget, error) {
	if onServer {
		return p.server()
	}
	state, err := p.state()
	if err == nil && !state.Exists() && p.isServed() {
		return p.server()
	}
	return localTarget{Project: p, state: state}, err
}

// serverSecrets does for [Secrets] what is particular to a server. Its secrets are in the project's encrypted file, as
// a cluster's are, and reach it only through croft serve.
type serverSecrets struct{ localTarget }

func (t serverSecrets) open() (Secrets, error) {
	store, err := t.openServerSecrets()
	if errors.Is(err, sopsfile.ErrGone) {
		return Secrets{project: t.Project, target: t, gone: err}, nil
	}
	return Secrets{project: t.Project, target: t, store: store}, err
}

func (t serverSecrets) inventory() (inventory, error) {
	s, err := t.loadForServer()
	if err != nil {
		return inventory{}, err
	}
	return serverInventory(s)
}

func (t serverSecrets) lostSecrets(needed inventory) (lost []string, err error) {
	inUse, err := secretsInUse(t.state)
	if err != nil {
		return nil, err
	}
	store, err := sopsfile.Open(t.Dir)
	if err != nil {
		return nil, err
	}
	for _, secret := range needed.all {
		if inUse[secret.Name] != "" && !store.Has(secret.Name) {
			lost = append(lost, secret.Name)
		}
	}
	return lost, nil
}

// lastValue returns the value that the server runs with.
func (t serverSecrets) lastValue(name string) (string, error) {
	inUse, err := secretsInUse(t.state)
	if err != nil || inUse[name] == "" {
		return clusterTarget{Project: t.Project}.lastValue(name)
	}
	t.Frontend.Warn(name + " is not in " + SecretsFile + "; this is the value that the server runs with")
	return inUse[name], nil
}

// acceptValue has nothing to record: croft serve asks before it applies a value that it cannot go back on.
func (serverSecrets) acceptValue(string) error { return nil }

// rotate stores the new value, and restarts its readers if the server is running.
func (t serverSecrets) rotate(
	ctx context.Context, secret plan.Secret, needed inventory, events RotateEvents,
) (Rotation, error) {
	if needsSudo(t.state) {
		return Rotation{}, errNeedsSudo
	}
	store, err := repo.OpenSecrets(t.Dir, t.Croft)
	if err != nil {
		return Rotation{}, err
	}
	rotate := func(values secrets.Values) error { return values.Rotate(secret, needed.all) }
	if _, err := store.Update(rotate); err != nil {
		return Rotation{}, err
	}
	var running bool
	if err := asOwnerOf(t.state, func() error { running = t.state.Answers(ctx); return nil }); err != nil {
		return Rotation{}, err
	}
	events.Stored(running)
	if !running {
		return Rotation{}, nil
	}
	return Rotation{}, t.Serve(ctx, ServeOptions{Detach: true}, events.Up)
}
