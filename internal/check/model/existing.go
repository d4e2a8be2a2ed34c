package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/builtin"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// An Intent says whether an object defines something or only changes what exists. A server-side apply does either.
type Intent int

// The intents.
const (
	Defines   Intent = iota
	MayChange        // it has the shape of a change, but nothing is known to make what it would change
	Changes
)

// applyOption returns one of kustomize-controller's options, which are annotations or labels.
func applyOption(o *fluxbuild.Object, name string) string {
	key := "kustomize.toolkit.fluxcd.io/" + name
	return strings.ToLower(cmp.Or(o.Annotation(key).Text(), o.Label(key).Text()))
}

// NeverApplied reports whether Flux passes over an object.
func NeverApplied(o *fluxbuild.Object) bool { return o.Release == nil && o.Excluded() }

// extentOf says how much of its kind an object holds. A custom resource is sparse if it has nothing but metadata.
func extentOf(o *fluxbuild.Object) builtin.Extent {
	isContent := func(key string) bool {
		return !slices.Contains([]string{"apiVersion", "kind", "metadata", "sops"}, key)
	}
	if !schema.BuiltIn(o) && !slices.ContainsFunc(o.Get().Keys(), isContent) {
		return builtin.Sparse
	}
	return builtin.ExtentOf(o)
}

// IntentOf judges an object that lacks a field. It searches the cluster, so ask only before a finding.
func (c *Cluster) IntentOf(o *fluxbuild.Object) Intent {
	extent, policy := extentOf(o), applyOption(o, "ssa")
	switch {
	case o.Release != nil:
		return Defines
	case policy == "merge" || !fluxbuild.Known(policy):
		return Changes
	case extent == builtin.Whole:
		return Defines
	case c.hasOtherMaker(o):
		return Changes
	case c.Seeded(o.ID):
		return MayChange
	case extent == builtin.Fragment:
		return Defines
	case c.Schemas().ClusterScoped(o) || applyOption(o, "prune") == "disabled" || policy == "ifnotpresent":
		return Changes
	}
	installsHere := func(r *charts.Release) bool { return fluxbuild.MayEqual(r.InstallNamespace, o.Namespace) }
	namespace := fluxbuild.ID{Target: o.Target, Type: "Namespace", Name: o.Namespace}
	isOwnNamespace := c.Find(namespace) != nil || o.Namespace == "default"
	if !isOwnNamespace || slices.ContainsFunc(c.Releases(), installsHere) || c.MayBeUnseen(o.Kind, o.Namespace) {
		return MayChange
	}
	return Defines
}

// IntentWithout judges a custom resource that lacks a field. Its spec may be laid over that of another, though as a
// rule not inside a list, which replaces the other's.
func (c *Cluster) IntentWithout(o *fluxbuild.Object, field fluxbuild.Value) Intent {
	intent := c.IntentOf(o)
	if intent != Defines || o.Release != nil || strings.Contains(field.Path(), "[") {
		return intent
	}
	var mayExist bool
	if _, isFlux := schema.FluxKinds[o.Type]; isFlux {
		// These share their names with releases by habit, and no chart makes them.
		ofInstance := (o.ID == c.Source || o.ID == c.Root().ID) && len(c.RootInstances()) > 0
		isCopy := func(other *fluxbuild.Object) bool { return other != o && other.ID == o.ID }
		mayExist = ofInstance || c.Outside(o.ID) || slices.ContainsFunc(c.OfType(o.Type), isCopy)
	} else {
		mayExist = c.hasOtherMaker(o) || c.Seeded(o.ID)
	}
	if mayExist {
		return MayChange
	}
	return Defines
}

// hasOtherMaker reports whether the cluster itself, a chart, an operator or another Kustomization is likely to make an
// object of the same name.
func (c *Cluster) hasOtherMaker(o *fluxbuild.Object) bool {
	ofTheSystem := strings.HasPrefix(o.Namespace, "kube-") || strings.HasPrefix(o.Namespace, "openshift-") ||
		strings.HasPrefix(o.Name, "system:")
	ofFlux := o.Namespace == "flux-system" && strings.HasSuffix(o.Name, "-controller")
	if ofTheSystem || ofFlux || c.Outside(o.ID) || !fluxbuild.Known(o.Name+o.Namespace) {
		return true
	}
	isNamedAfter := func(maker string) bool { return maker != "" && strings.Contains(o.Name, maker) }
	isHere := func(namespace string) bool { return o.Namespace == "" || fluxbuild.MayEqual(namespace, o.Namespace) }
	return slices.ContainsFunc(c.Releases(), func(r *charts.Release) bool {
		names := []string{r.Name, r.HelmName, r.Chart, r.Value("fullnameOverride").Text()}
		return r.InstallTarget == o.Target && isHere(r.InstallNamespace) && slices.ContainsFunc(names, isNamedAfter)
	}) || slices.ContainsFunc(c.Objects, func(other *fluxbuild.Object) bool {
		if other == o || other.Target != o.Target || other.Namespace != o.Namespace || !isNamedAfter(other.Name) {
			return false
		}
		makesClaim := other.Type == "StatefulSet.apps" && o.Type == "PersistentVolumeClaim" && other.Name != o.Name
		// A route or a monitor shares its name with a workload, and makes none.
		mayBeOperated := strings.Contains(other.Group, ".") && !strings.HasSuffix(other.Group, "k8s.io") &&
			!strings.HasSuffix(other.Group, "fluxcd.io") && extentOf(o) == builtin.Sparse
		return other.ID == o.ID || makesClaim || mayBeOperated
	})
}
