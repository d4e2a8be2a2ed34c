package ops

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/suggest"
)

// SecretsFile holds the cluster's secrets.
const SecretsFile = sopsfile.FileName

// Secrets lists, reads and changes the secrets of one target.
type Secrets struct {
	project Project
	target  secretsTarget
	store   secretStore
	// gone is set in place of store if the cluster's file is missing. Only Get works then, from git's history.
	gone error
}

// Target names the platform whose secrets these are.
func (s Secrets) Target() TargetKind { return s.target.Kind() }

// A secretsTarget does for [Secrets] what differs between the targets.
type secretsTarget interface {
	Kind() TargetKind
	inventory() (inventory, error)
	// lostSecrets names those that were in use and are gone, and lastValue returns the value that one had.
	lostSecrets(inventory) ([]string, error)
	lastValue(name string) (string, error)
	// acceptValue notes that the user has chosen a secret's present value.
	acceptValue(name string) error
	// rotate replaces a secret, and passes the new value on as far as it can.
	rotate(context.Context, plan.Secret, inventory, RotateEvents) (Rotation, error)
}

type secretStore interface {
	Load() (secrets.Values, error)
	Update(func(secrets.Values) error) (secrets.Values, error)
	// Has needs no key.
	Has(name string) bool
}

// An inventory is a plan and every secret that it needs.
type inventory struct {
	plan *plan.Plan
	all  []plan.Secret
	// If the cluster uses Infisical, inInfisical names the secrets that it reads from there, in any form.
	usesInfisical bool
	inInfisical   map[string]bool
	// loginUsers names, by a registry's host, the components that pull with its login.
	loginUsers map[string][]string
}

// readers names the components that read a secret for which matches is true.
func (i inventory) readers(matches func(plan.Secret) bool) (names []string) {
	for _, unit := range i.plan.Units {
		pullsWithIt := func(registry plan.Registry) bool {
			return slices.Contains(i.loginUsers[registry.Host], unit.Name) &&
				slices.ContainsFunc(registry.Secrets(), matches)
		}
		if slices.ContainsFunc(unit.Reads, matches) || slices.ContainsFunc(i.plan.Site.Registries, pullsWithIt) {
			names = append(names, unit.Name)
		}
	}
	return names
}

// A SecretState says whether a secret has a value, and if not, why.
type SecretState string

// The states of a secret.
const (
	SecretSet             SecretState = "set"
	SecretMissing         SecretState = "missing"
	SecretLost            SecretState = "lost"
	SecretNotYetMade      SecretState = "not yet made"
	SecretLeftToInfisical SecretState = "left to Infisical"
)

// stateWithoutValue says why a store may have no value for a secret.
func (i inventory) stateWithoutValue(secret plan.Secret) SecretState {
	switch {
	case secret.Recipe != plan.Supplied:
		return SecretNotYetMade
	case i.inInfisical[secret.Name]:
		return SecretLeftToInfisical
	}
	return SecretMissing
}

// A SecretList describes every secret that a target needs.
type SecretList struct {
	Secrets []SecretInfo
	// UsesInfisical is set if the cluster reads from there. The states are still those in [SecretsFile].
	UsesInfisical bool
}

// A SecretInfo is all that can be said of a secret without its value.
type SecretInfo struct {
	Name, Kind string
	State      SecretState
	Readers    []string
}

// List needs no key.
func (s Secrets) List() (SecretList, error) {
	if s.gone != nil {
		return SecretList{}, s.gone
	}
	needed, err := s.target.inventory()
	if err != nil {
		return SecretList{}, err
	}
	lost, _ := s.target.lostSecrets(needed) // what is wrong with the tree is for a render to report
	list := SecretList{UsesInfisical: needed.usesInfisical}
	for _, secret := range needed.all {
		state := SecretSet
		if slices.Contains(lost, secret.Name) {
			state = SecretLost
		} else if !s.store.Has(secret.Name) {
			state = needed.stateWithoutValue(secret)
		}
		list.Secrets = append(list.Secrets, SecretInfo{
			Name:    secret.Name,
			Kind:    string(secret.Recipe),
			State:   state,
			Readers: needed.readers(func(read plan.Secret) bool { return read == secret }),
		})
	}
	return list, nil
}

// Get returns a secret's value. One that is there can be had whatever is wrong with croft.yaml.
func (s Secrets) Get(name string) (string, error) {
	if s.gone != nil {
		return s.target.lastValue(name)
	}
	values, err := s.store.Load()
	if err != nil {
		return "", err
	}
	if value := values[name]; value != "" {
		return value, nil
	}
	secret, needed, err := s.find(name)
	if err != nil {
		return "", err
	}
	if lost, _ := s.target.lostSecrets(needed); slices.Contains(lost, name) {
		return s.target.lastValue(name)
	}
	set := s.project.setCommand(name, s.target.Kind())
	switch needed.stateWithoutValue(secret) {
	case SecretLeftToInfisical:
		return "", fmt.Errorf("%s is not in %s; look in Infisical's console, or run: %s", name, SecretsFile, set)
	case SecretMissing:
		return "", fmt.Errorf("%s is not set; run: %s", name, set)
	default:
		return "", fmt.Errorf("%s has not been made yet; croft %s makes it", name, s.target.Kind().Command())
	}
}

// ReadSecret reads a value for [Secrets.Set]. One line loses its line ending, and several are left whole.
func ReadSecret(r io.Reader) (string, error) { return secrets.Read(r) }

// Set stores a secret, and returns a sentence on how it takes effect. It calls read only if the name is right.
// It asks before it replaces a secret that cannot be rotated, and if interactive is set, any that croft generates.
func (s Secrets) Set(name string, interactive bool, read func() (string, error)) (nextStep string, err error) {
	secret, needed, err := s.find(name)
	if err != nil {
		return "", err
	}
	value, err := read()
	if err != nil {
		return "", fmt.Errorf("cannot set %s: %w", name, err)
	}
	if secret == kube.AgentToken {
		if err := s.checkAgentToken(value); err != nil {
			return "", err
		}
	}
	if err := s.confirmOverLost(secret, value); err != nil {
		return "", err
	}
	_, err = s.store.Update(func(values secrets.Values) error {
		replacesValue := values[name] != "" && values[name] != value
		var refusal error
		switch {
		case !replacesValue, secret == kube.AgentToken:
		case secret.Fixed != "":
			refusal = s.project.Frontend.Confirm("replace " + name + ", although " + secret.Fixed)
		case interactive && secrets.IsGenerated(secret):
			refusal = s.project.Frontend.Confirm("replace " + name + ", which croft generated, " +
				"and whatever was encrypted with it or signs in with it needs the old value")
		}
		return cmp.Or(refusal, values.Set(secret, value, needed.all))
	})
	if err != nil {
		return "", err
	}
	if err := s.target.acceptValue(name); err != nil {
		return "", err
	}
	if !strings.Contains(value, "\n") && strings.TrimSpace(value) != value {
		s.project.Frontend.Warn("the value starts or ends with a space, which is kept")
	}
	return s.nextStep(name, needed), nil
}

func (s Secrets) nextStep(name string, needed inventory) string {
	derivedIsInInfisical := slices.ContainsFunc(needed.all, func(other plan.Secret) bool {
		return other.From == name && needed.inInfisical[other.Name]
	})
	switch {
	case derivedIsInInfisical:
		return "The next croft render, and then croft secrets sync, pass it on."
	case needed.inInfisical[name]:
		return "The next croft secrets sync passes it on."
	case needed.usesInfisical && (name == syncClientID || name == syncClientSecret):
		return "The next croft secrets sync signs in with it."
	}
	return "The next croft " + s.target.Kind().Command() + " passes it on."
}

// find returns the secret with a name, and the inventory that has it.
func (s Secrets) find(name string) (plan.Secret, inventory, error) {
	if s.gone != nil {
		return plan.Secret{}, inventory{}, s.gone
	}
	needed, err := s.target.inventory()
	if err != nil {
		return plan.Secret{}, inventory{}, err
	}
	var names []string
	for _, secret := range needed.all {
		if secret.Name == name {
			return secret, needed, nil
		}
		names = append(names, secret.Name)
	}
	kind := s.target.Kind()
	hint := fmt.Sprintf("; %s secrets list %s shows the names", s.project.Croft, kind.Flag())
	if best, ok := suggest.Closest(name, names); ok {
		hint = fmt.Sprintf(" (did you mean %q?)", best)
	}
	err = fmt.Errorf("nothing that croft %s runs reads a secret named %q%s", kind.Command(), name, hint)
	return plan.Secret{}, inventory{}, err
}

// setCommand spells the command that sets a secret.
func (p Project) setCommand(name string, target TargetKind) string {
	return fmt.Sprintf("%s secrets set %s %s", p.Croft, name, target.Flag())
}
