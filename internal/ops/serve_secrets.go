package ops

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
)

// serverInventory lists the secrets that a server needs. It needs no key.
func serverInventory(s *spec.Spec) (inventory, error) {
	planned, err := platform.Server(s).Plan(plan.Local)
	if err != nil {
		return inventory{}, err
	}
	all := append(local.SecretsOf(planned), platform.ServerSecrets(s)...)
	slices.SortFunc(all, func(a, b plan.Secret) int { return strings.Compare(a.Name, b.Name) })
	return inventory{plan: planned, all: slices.Compact(all), loginUsers: local.LoginUsers(planned)}, nil
}

// fillServerSecrets makes the generated secrets that the project's file lacks. It returns the values that the server
// needs, and no others, and the names of those that it does not have yet.
func (p Project) fillServerSecrets(
	state local.State, s *spec.Spec, renew []string,
) (values secrets.Values, added []string, err error) {
	needed, err := serverInventory(s)
	if err != nil {
		return nil, nil, err
	}
	store, err := p.openServerSecrets()
	if err != nil {
		return nil, nil, err
	}
	if err := p.checkSupplied(needed, store); err != nil {
		return nil, nil, err
	}
	inUse, err := secretsInUse(state)
	if err != nil {
		return nil, nil, err
	}
	var change secrets.PeopleChange
	update := store.Update
	if p.isDryRun {
		update = store.Rehearse
	}
	all, err := update(func(values secrets.Values) error {
		if err := p.checkContinuity(needed, inUse, values, renew); err != nil {
			return err
		}
		values.KeepOnlyUsers(s.UserOrder)
		if err := values.FillWithProgress(needed.all, p.Frontend.Progress); err != nil {
			return err
		}
		change = values.FollowPeopleSince(inUse, peopleOf(s))
		return cmp.Or(fillServerAuthority(s, values), noteServerIssuer(s, values))
	})
	if err != nil {
		return nil, nil, err
	}
	p.reportLocalPeople(change, Server)
	if former := inUse[plan.AuthorityKey.Name]; former != "" && former != all[plan.AuthorityKey.Name] {
		p.Frontend.Warn("this gives the server a new private CA, as a change of domain does, " +
			"and every device has to be told to trust that")
	}
	values = valuesForServer(needed, all, inUse)
	if len(inUse) > 0 {
		added = slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return inUse[name] != "" })
	}
	endorseBackupPassword(values, inUse)
	return values, added, nil
}

// openServerSecrets says how a folder that has never had a secrets file gets one.
func (p Project) openServerSecrets() (*sopsfile.Store, error) {
	if !p.hasFile(SecretsFile) && repo.CheckSecretsFile(p.Dir, p.Croft) == nil {
		return nil, fmt.Errorf("there is no %s here; go to the server's folder, "+
			"or for a new server run: %s init --server", SecretsFile, p.Croft)
	}
	return repo.OpenSecrets(p.Dir, p.Croft)
}

// valuesForServer picks what a server is given from all of a project's secrets. It also keeps what a later serve has
// to compare with: who may be signed in, and the keys of removed apps, whose data may still be there.
func valuesForServer(needed inventory, all, inUse secrets.Values) secrets.Values {
	values := secrets.Values{}
	for name, value := range inUse {
		if strings.HasPrefix(name, "random/") {
			values[name] = value
		}
	}
	for name, value := range all {
		isThisSecret := func(secret plan.Secret) bool { return secret.Name == name }
		if secrets.IsSessionNote(name) || slices.ContainsFunc(needed.all, isThisSecret) {
			values[name] = value
		}
	}
	return values
}

// secretsInUse returns the values that a server runs with, which are none before its first start. An installed server
// shows them only under sudo, which every serve has.
func secretsInUse(state local.State) (values secrets.Values, err error) {
	if needsSudo(state) {
		return nil, nil
	}
	err = asOwnerOf(state, func() error {
		values, err = currentSecrets(state)
		return err
	})
	return values, err
}

func currentSecrets(state local.State) (secrets.Values, error) {
	if _, err := state.Identity(); err != nil {
		return nil, err
	}
	config, err := state.CurrentConfig()
	if errors.Is(err, local.ErrNeverServed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return config.Secrets()
}

// checkSupplied fails if a secret that only the user can give has no value.
func (p Project) checkSupplied(needed inventory, store secretStore) error {
	var commands []string
	for _, secret := range needed.all {
		if secret.Recipe == plan.Supplied && !store.Has(secret.Name) {
			commands = append(commands, "  "+p.setCommand(secret.Name, Server))
		}
	}
	if len(commands) > 0 {
		return errors.New("croft.yaml uses secrets that are not set; give each its value with:\n" +
			strings.Join(commands, "\n"))
	}
	return nil
}

// checkContinuity refuses a secrets file that lacks a generated secret that the server runs with, or that has another
// value for one that cannot be replaced. Either is what another platform's file, or an older copy, looks like.
func (p Project) checkContinuity(needed inventory, inUse, values secrets.Values, renew []string) error {
	var broken []string
	for _, secret := range needed.all {
		old, value := inUse[secret.Name], values[secret.Name]
		isLost := value == "" && !values.WasRemoved(secret.Name)
		isReplaced := value != old && secret.Fixed != ""
		if old != "" && secrets.IsGenerated(secret) && (isLost || isReplaced) {
			broken = append(broken, secret.Name)
		}
	}
	if p.hasFilledSecrets { // so those that were only lost are so no longer
		renew = slices.DeleteFunc(slices.Clone(renew), func(name string) bool { return !slices.Contains(broken, name) })
	}
	if err := secrets.CheckRenewal(broken, renew); err != nil {
		return err
	}
	if len(broken) == len(renew) {
		return nil
	}
	return fmt.Errorf("nothing was changed: %s does not have the values that this machine's server runs with, for %s\n"+
		"If this is another platform's folder, serve from the server's own. If the file is an older copy, put back "+
		"the newer one, or copy each value from the server:\n"+
		"  %[3]s secrets get NAME --server | %[3]s secrets set NAME --server\n"+
		"With other values, earlier backups and whatever an app has encrypted may no longer open. To accept that:\n"+
		"  %[3]s serve %[4]s", SecretsFile, prose.List(broken), p.Croft, secrets.RenewalFlags(broken))
}

// fillServerAuthority makes the private CA, or widens it to another domain, as a render would.
func fillServerAuthority(s *spec.Spec, values secrets.Values) error {
	disclosed, err := platform.Disclosed(s, values)
	if err != nil || !s.UsesPrivateCA() {
		return err
	}
	planned, err := platform.Server(disclosed).Plan(plan.Local)
	if err != nil {
		return err
	}
	_, err = values.FillAuthority(string(disclosed.Domain), planned.OtherDomainsOfPrivateCA()...)
	return err
}
