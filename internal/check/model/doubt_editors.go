package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// UnseenEditor doubts that an object will be as it is written. It takes the ID of a store too.
func (c *Cluster) UnseenEditor(id fluxbuild.ID) fluxbuild.Doubt {
	o, store := c.Find(id), c.Store(id)
	if o == nil && store != nil {
		o = store.Maker
	}
	if o == nil {
		return fluxbuild.Doubt{}
	}
	changes := func(by any) fluxbuild.Doubt { return fluxbuild.Unless("%s changes %s", by, id) }
	if c.isShared(o) {
		return changes("something else")
	}
	by := cmp.Or(c.scriptFor(id), c.permittedWriter(id, "update", "patch"), c.policyFor(id))
	if by == nil && store != nil {
		by = cmp.Or(c.resourceNaming(id, false), c.rivalMaker(id, store))
	}
	if by != nil {
		return changes(by.ID)
	}
	if store != nil && o.Release != nil && c.RenderingOf(o).MayCreate(resourceOf(id)) {
		return changes("a program of its chart")
	}
	if key := foreignAnnotation(o); store != nil && o.ID == id && key != "" {
		return changes("whatever reads the annotation " + key)
	}
	return fluxbuild.Doubt{}
}

// UnseenDecryption doubts that a Kustomization is without the decryption that its manifest lacks.
func (c *Cluster) UnseenDecryption(k *fluxbuild.Kustomization) fluxbuild.Doubt {
	if k.MayBePatched {
		return fluxbuild.UnlessRoot("patches decryption in")
	}
	script := c.installers.AddsDecryption(k.Name)
	return fluxbuild.Unless("%s gives it decryption", script).If(script != "")
}

// isShared reports whether Flux leaves some of an object to others, or applies another version of it too.
func (c *Cluster) isShared(o *fluxbuild.Object) bool {
	// The keys of stores are merged, and two copies of a Namespace are compared where that matters.
	hasRival := o.Type != "Namespace" && c.Store(o.ID) == nil &&
		slices.ContainsFunc(c.OfType(o.Type), func(other *fluxbuild.Object) bool {
			return other.ID == o.ID && !other.Spec().Equal(o.Spec())
		})
	policy := applyOption(o, "ssa")
	return hasRival || NeverApplied(o) || policy != "" && policy != "override"
}

// passiveDomains end the prefixes of the annotations that have no controller write to a ConfigMap or a Secret.
var passiveDomains = []string{
	"kubernetes.io", "fluxcd.io", "helm.sh", "stakater.com", "cnpg.io", "emberstack.com", "argoproj.io",
	"replicator.v1.mittwald.de",
}

func foreignAnnotation(o *fluxbuild.Object) string {
	for _, key := range o.Get("metadata", "annotations").Keys() {
		domain, _, hasDomain := strings.Cut(key, "/")
		isPassive := func(passive string) bool { return strings.HasSuffix(domain, passive) }
		if hasDomain && strings.Contains(domain, ".") && !slices.ContainsFunc(passiveDomains, isPassive) {
			return key
		}
	}
	return ""
}

// rivalMaker returns what makes a store whose name or namespace is not known, and which may be the same as another.
func (c *Cluster) rivalMaker(id fluxbuild.ID, store *fluxbuild.Store) *fluxbuild.Object {
	rivals := map[string]*fluxbuild.Object{}
	for _, other := range c.Stores() {
		mayBeSame := other.Target == id.Target && other.Type == id.Type &&
			fluxbuild.MayEqual(other.Name, id.Name) && fluxbuild.MayEqual(other.Namespace, id.Namespace)
		// Where not a letter of a name is known, nothing suggests it.
		isHinted := fluxbuild.Known(other.Name) || !fluxbuild.MayEqual(other.Name, "?")
		if mayBeSame && isHinted && other.ID != store.ID && other.Maker != store.Maker {
			rivals[other.Maker.String()] = other.Maker
		}
	}
	if len(rivals) == 0 {
		return nil
	}
	return rivals[slices.Min(slices.Collect(maps.Keys(rivals)))]
}
