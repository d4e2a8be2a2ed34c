package tree

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree/checkout"
)

// renderNeeds reports whether a supplied secret has to be in the operator's file. With Infisical, the tree holds
// only the domain and the addresses.
func (c Cluster) renderNeeds(secret plan.Secret) bool {
	return c.Spec.Secrets.Store != spec.Infisical || slices.ContainsFunc(c.identifying(), func(t plan.Text) bool { return secretName(t) == secret.Name })
}

// Filings lists where in Infisical the tree expects each secret, by folder and key.
func (c Cluster) Filings() ([]infisical.Filing, error) {
	r, err := c.arrange(noVault{}, nil)
	return slices.SortedFunc(maps.Values(r.filings), func(a, b infisical.Filing) int {
		return cmp.Or(cmp.Compare(a.Folder, b.Folder), cmp.Compare(a.Key, b.Key))
	}), err
}

// ReadsInfisical reports whether a change may have the cluster read something new from Infisical.
func ReadsInfisical(change checkout.Change) bool {
	return change.Kind != checkout.Removed && strings.HasPrefix(path.Base(change.Path), "infisicalstaticsecret-")
}

// tiers returns, by namespace, the unit that delivers its Secrets.
func (c Cluster) tiers() map[string]plan.Unit {
	tiers := map[string]plan.Unit{}
	for _, unit := range c.Plan.Units {
		if unit.Tier != nil {
			for namespace := range unit.Tier.Folders {
				tiers[namespace] = unit
			}
		}
	}
	return tiers
}

func (c Cluster) secretsByName() map[string]plan.Secret {
	byName := map[string]plan.Secret{}
	for _, secret := range c.Plan.Secrets() {
		byName[secret.Name] = secret
	}
	return byName
}

// delivered reports whether an operator makes a Secret. One with no secret in it stays in the tree.
func (r *renderer) delivered(secret sealedSecret) bool {
	_, inTier := r.tierOf[secret.Namespace]
	return inTier && slices.ContainsFunc(secret.entries, func(e entry) bool {
		return slices.ContainsFunc(marksIn(e.value), func(m mark) bool { return m.kind == secretMark })
	})
}

// addSecret gives a stage a Secret, or else the object from which its tier's operator makes it.
func (r *renderer) addSecret(s *stage, secret sealedSecret) {
	s.secrets = append(s.secrets, secret)
	if !r.delivered(secret) {
		s.sealed = append(s.sealed, secret)
		return
	}
	operator := r.tierOf[secret.Namespace]
	d := infisical.Delivery{
		Auth:      infisical.Ref{Namespace: operator.Namespace, Name: operator.Tier.Auth},
		From:      infisical.Source{Project: r.Spec.Secrets.Project, Environment: r.Spec.Secrets.Environment, Folder: operator.Tier.Folders[secret.Namespace]},
		Namespace: secret.Namespace, Name: secret.Name, Type: secret.Type,
		Labels: map[string]string{"app.kubernetes.io/managed-by": operator.Name},
		// A push that follows a new value then has the operator fetch at once, and Flux wait for it.
		Annotations: map[string]string{checksumKey: r.checksum(secret.entries)},
		Templates:   map[string]string{},
	}
	maps.Copy(d.Labels, secret.Labels)
	for _, e := range secret.entries {
		d.Templates[e.key] = r.template(d.From.Folder, e.value)
	}
	r.add(s, "", d.Object())
	s.after = append(s.after, operator.Name)
}

// template returns the operator's template for a text with marks. Flux's variables stay marks.
func (r *renderer) template(folder, text string) string {
	var out strings.Builder
	literals := markPattern.Split(text, -1)
	for i, m := range marksIn(text) {
		out.WriteString(infisical.Verbatim(literals[i]))
		switch m.kind {
		case secretMark:
			action, err := r.file(folder, m.name).Template(m.quoting)
			r.fail(err)
			out.WriteString(action)
		case characterMark:
			out.WriteString(infisical.Character(m.character()))
		default:
			out.WriteString(m.String())
		}
	}
	return out.String() + infisical.Verbatim(literals[len(literals)-1])
}

// file records that a folder has to hold a secret.
func (r *renderer) file(folder, name string) infisical.Filing {
	secret := r.secrets()[name]
	filing := infisical.Filing{Folder: folder, Key: infisical.Key(secret), Secret: secret}
	place := folder + "/" + filing.Key
	if other, taken := r.filings[place]; taken && other != filing {
		r.fail(fmt.Errorf("the secrets %s and %s would both be %s in Infisical; rename one", other.Secret.Name, name, place))
	}
	r.filings[place] = filing
	return filing
}
