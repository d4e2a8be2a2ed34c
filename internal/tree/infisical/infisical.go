// Package infisical delivers a cluster's Secrets through the Infisical operators. In place of each Secret, the tree
// holds the templates from which the operator of its tier makes it.
package infisical

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	store "github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// A Delivery is the [tree.Delivery] of one plan. It is not safe for concurrent use.
type Delivery struct {
	// operators holds, by namespace, the unit that makes its Secrets.
	operators map[string]plan.Unit
	secrets   map[string]plan.Secret
	// storedSecrets holds what the Secrets so far read, by folder and key.
	storedSecrets map[string]store.StoredSecret
}

// New returns the delivery by the units of a plan that have a tier.
func New(p *plan.Plan) *Delivery {
	d := &Delivery{
		operators:     map[string]plan.Unit{},
		secrets:       map[string]plan.Secret{},
		storedSecrets: map[string]store.StoredSecret{},
	}
	for _, unit := range p.Units {
		if unit.Tier != nil {
			for namespace := range unit.Tier.Folders {
				d.operators[namespace] = unit
			}
		}
	}
	for _, secret := range p.Secrets() {
		d.secrets[secret.Name] = secret
	}
	for _, registry := range p.Site.Registries {
		for _, secret := range registry.Secrets() {
			d.secrets[secret.Name] = secret
		}
	}
	return d
}

// StoredSecrets lists where in Infisical a cluster's tree expects each secret, by folder and key.
func StoredSecrets(c tree.Cluster) ([]store.StoredSecret, error) {
	d := New(c.Plan)
	c.Delivery = d
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(d.storedSecrets), func(a, b store.StoredSecret) int {
		return cmp.Or(cmp.Compare(a.Folder, b.Folder), cmp.Compare(a.Key, b.Key))
	}), nil
}

// NeedsSync reports whether a change to the tree may have the cluster read something new from Infisical.
func NeedsSync(change checkout.Change) bool {
	return change.Kind != checkout.Removed && strings.HasPrefix(path.Base(change.Path), "infisicalstaticsecret-")
}

// External is true.
func (*Delivery) External() bool { return true }

// Deliver has the operator of the Secret's tier make it. A Secret with no secret in it stays in the tree.
func (d *Delivery) Deliver(secret tree.Secret) (tree.Arrival, error) {
	operator, inTier := d.operators[secret.Namespace]
	if !inTier || !holdsSecret(secret) {
		return tree.Arrival{}, nil
	}
	tier := operator.Tier
	folder := tier.Folders[secret.Namespace]
	wanted := store.Delivery{
		Auth:      store.Ref{Namespace: operator.Namespace, Name: tier.Auth},
		From:      store.Source{Project: tier.Project, Environment: tier.Environment, Folder: folder},
		Namespace: secret.Namespace, Name: secret.Name, Type: secret.Type,
		Labels: map[string]string{"app.kubernetes.io/managed-by": operator.Name},
		// A push that follows a new value then has the operator fetch at once, and Flux wait for it.
		Annotations: secret.Revision,
		Templates:   map[string]string{},
	}
	maps.Copy(wanted.Labels, secret.Labels)
	for _, entry := range secret.Entries {
		template, err := d.template(folder, entry.Pieces)
		if err != nil {
			return tree.Arrival{}, err
		}
		wanted.Templates[entry.Key] = template
	}
	return tree.Arrival{Object: new(wanted.Object()), Operator: operator.Name, Reload: store.ReloadKey}, nil
}

func holdsSecret(secret tree.Secret) bool {
	return slices.ContainsFunc(secret.Entries, func(entry tree.SecretEntry) bool {
		return slices.ContainsFunc(entry.Pieces, func(piece tree.Piece) bool { return piece.Secret != "" })
	})
}

// template returns the operator's template for a value whose secrets are in a folder.
func (d *Delivery) template(folder string, pieces []tree.Piece) (string, error) {
	var out strings.Builder
	for _, piece := range pieces {
		switch {
		case piece.Secret != "":
			storedSecret, err := d.file(folder, piece.Secret)
			if err != nil {
				return "", err
			}
			action, err := storedSecret.Template(piece.Quoting)
			if err != nil {
				return "", err
			}
			out.WriteString(action)
		case piece.Character != 0:
			out.WriteString(store.Character(piece.Character))
		case piece.Placeholder != "":
			out.WriteString(piece.Placeholder)
		default:
			out.WriteString(store.Verbatim(piece.Literal))
		}
	}
	return out.String(), nil
}

// file records that a folder has to hold a secret.
func (d *Delivery) file(folder, name string) (store.StoredSecret, error) {
	secret := d.secrets[name]
	storedSecret := store.StoredSecret{Folder: folder, Key: store.Key(secret), Secret: secret}
	place := folder + "/" + storedSecret.Key
	if other, taken := d.storedSecrets[place]; taken && other != storedSecret {
		return storedSecret, fmt.Errorf("the secrets %s and %s would both be %s in Infisical; rename one",
			other.Secret.Name, name, place)
	}
	d.storedSecrets[place] = storedSecret
	return storedSecret, nil
}
