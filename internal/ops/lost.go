package ops

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// withLostSecretsHint adds the remedies to an error that says that secrets on this machine are gone.
func (p Project) withLostSecretsHint(err error) error {
	lost, ok := errors.AsType[local.LostSecretsError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%w\n"+
		"Put back a copy of that file, or give each its old value with: %s\n"+
		"If the platform is still running, move the file away instead, and it writes the values that it runs with.\n"+
		"With new values, earlier backups and whatever an app has encrypted may no longer open. To accept that:\n"+
		"  %s up %s",
		err, p.setCommand("NAME", Local), p.Croft, secrets.RenewalFlags(lost.Renew))
}

// warnOfAltered names the secrets on this machine whose values have changed behind croft's back.
func (p Project) warnOfAltered(state local.State, names []string) {
	for _, name := range names {
		p.Frontend.Warn(fmt.Sprintf("%[1]s is not the value that croft last stored, as when an older copy of %[2]s "+
			"is put back, so what was encrypted since may not open. Put back the newer file, "+
			"or keep this value with: %[3]s secrets get %[1]s --local | %[4]s",
			name, state.Secrets().File, p.Croft, p.setCommand(name, Local)))
	}
}

func (t localTarget) acceptValue(name string) error { return t.state.Secrets().Accept(name) }

// acceptValue has nothing to record, since git's history tells an earlier value from a new one.
func (clusterTarget) acceptValue(string) error { return nil }

func (t localTarget) lostSecrets(needed inventory) ([]string, error) {
	return t.state.Secrets().Lost(needed.plan)
}

// lastValue has none to give, since the state folder keeps no history.
func (t localTarget) lastValue(name string) (string, error) {
	return "", t.withLostSecretsHint(local.LostSecretsError{
		File: string(t.state.Secrets().File), Names: []string{name}, Renew: []string{name},
	})
}

func (t clusterTarget) lostSecrets(inventory) (names []string, err error) {
	r, err := t.loadRepository()
	if err != nil {
		return nil, err
	}
	lost, err := r.tree.Lost()
	for _, secret := range lost {
		names = append(names, secret.Name)
	}
	return names, r.locate(err)
}

// lastValue reads a lost secret from git, and otherwise returns the error with which a render stops.
func (t clusterTarget) lastValue(name string) (string, error) {
	value, place, err := repo.LastValue(t.Dir, name)
	if err != nil {
		return "", err
	}
	if value != "" {
		const warning = "%s is gone from %s, so this is its value in %s; bring it back with: %s secrets merge"
		t.Frontend.Warn(fmt.Sprintf(warning, name, SecretsFile, place, t.Croft))
		return value, nil
	}
	r, err := t.loadRepository()
	if err != nil {
		return "", err
	}
	return "", cmp.Or(r.checkSecrets(), fmt.Errorf("%s is not in %s", name, SecretsFile))
}

// confirmOverLost asks before a generated secret that is gone gets another value than git has for it.
func (s Secrets) confirmOverLost(secret plan.Secret, value string) error {
	mayBeInGit := s.target.Kind() == Cluster && secrets.IsGenerated(secret) && !s.store.Has(secret.Name)
	if !mayBeInGit {
		return nil
	}
	if secret.Recipe == plan.Password && !s.isLost(secret) {
		return nil // what git has was an earlier user's
	}
	last, place, _ := repo.LastValue(s.project.Dir, secret.Name) // one that the user cannot read is no use to them
	if last == "" || last == value {
		return nil
	}
	return s.project.Frontend.Confirm(fmt.Sprintf(
		"replace %s, which is gone from %s, though %s secrets merge brings back the value that it has in %s",
		secret.Name, SecretsFile, s.project.Croft, place))
}

// isLost reports whether a secret is lost, or may be.
func (s Secrets) isLost(secret plan.Secret) bool {
	needed, err := s.target.inventory()
	if err != nil {
		return true
	}
	lost, err := s.target.lostSecrets(needed)
	return err != nil || slices.Contains(lost, secret.Name)
}
