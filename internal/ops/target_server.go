package ops

import (
	"context"
	"errors"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// server returns the target that croft serve runs, which need not exist.
func (p Project) server() (localTarget, error) {
	state, err := local.ServerState()
	if err == nil {
		_, err = state.Identity()
	}
	return localTarget{Project: p, state: state}, err
}

// isServed reports whether this machine's server was last served from the project's folder.
func (p Project) isServed() bool {
	state, stateErr := local.ServerState()
	identity, _ := state.Identity() // one that is not this user's has to be asked for
	dir, dirErr := p.Path()
	return stateErr == nil && dirErr == nil && identity.Project == dir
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
	store, err := repo.OpenSecrets(t.Dir, t.Croft)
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
	store, err := repo.OpenSecrets(t.Dir, t.Croft)
	if err != nil {
		return Rotation{}, err
	}
	if _, err := store.Update(func(values secrets.Values) error { return values.Rotate(secret, needed.all) }); err != nil {
		return Rotation{}, err
	}
	running := t.state.Answers(ctx)
	events.Stored(running)
	if !running {
		return Rotation{}, nil
	}
	return Rotation{}, t.Serve(ctx, ServeOptions{Detach: true}, events.Up)
}
