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
func (c *Cluster) IntentOf(o *fluxbuild.Object) Intent { return c.intentOf(o, extentOf(o)) }

// intentOf weighs the two signs: the more of a body an object has, the surer its other maker has to be.
func (c *Cluster) intentOf(o *fluxbuild.Object, extent builtin.Extent) Intent {
	policy := applyOption(o, "ssa")
	switch {
	case o.Release != nil:
		return Defines
	case policy == "merge" || !fluxbuild.Known(policy):
		return Changes
	case extent == builtin.Whole:
		return Defines
	}
	switch maker := c.otherMakerOf(o); {
	case maker == knownMaker, maker == systemMaker && extent != builtin.Most:
		return Changes
	case maker != noOtherMaker && extent == builtin.Sparse:
		return Changes
	case maker >= namesakeMaker, maker == relatedMaker && extent == builtin.Fragment, c.Seeded(o.ID):
		return MayChange
	case extent != builtin.Sparse:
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
		mayExist = c.otherMakerOf(o) != noOtherMaker || c.Seeded(o.ID)
	}
	if mayExist {
		return MayChange
	}
	return Defines
}

// An otherMaker says what suggests that something else makes an object of the same name.
type otherMaker int

// The signs of another maker, from the weakest.
const (
	noOtherMaker  otherMaker = iota
	relatedMaker             // its name holds that of a release or a custom resource, as wiki-data does
	namesakeMaker            // it has the very name of a release, or selects its pods
	systemMaker              // it is in a namespace that the cluster fills by itself
	knownMaker               // it is declared, applied twice, or one of Flux's or Kubernetes' own
)

func (c *Cluster) otherMakerOf(o *fluxbuild.Object) otherMaker {
	ofFlux := o.Namespace == "flux-system" && strings.HasSuffix(o.Name, "-controller")
	if ofFlux || strings.HasPrefix(o.Name, "system:") || c.Outside(o.ID) || !fluxbuild.Known(o.Name+o.Namespace) {
		return knownMaker
	}
	if o.Type == ClaimType && c.claimedByTemplate(o.ID) {
		return knownMaker
	}
	maker := noOtherMaker
	isNamedAfter := func(name string) bool { return name != "" && strings.Contains(o.Name, name) }
	for _, other := range c.Objects {
		if other == o || other.Target != o.Target || other.Namespace != o.Namespace || !isNamedAfter(other.Name) {
			continue
		}
		makesClaim := other.Type == "StatefulSet.apps" && o.Type == ClaimType && other.Name != o.Name
		// A route or a monitor shares its name with a workload, and makes none.
		mayBeOperated := strings.Contains(other.Group, ".") && !strings.HasSuffix(other.Group, "k8s.io") &&
			!strings.HasSuffix(other.Group, "fluxcd.io") && extentOf(o) == builtin.Sparse
		if other.ID == o.ID {
			return knownMaker
		} else if makesClaim || mayBeOperated {
			maker = relatedMaker
		}
	}
	// A workload's selector cannot change, so a change that has one repeats its maker's.
	selector := o.Get("spec", "selector", "matchLabels")
	if strings.HasPrefix(o.Namespace, "kube-") || strings.HasPrefix(o.Namespace, "openshift-") {
		if selector.Get("k8s-app").Exists() {
			return knownMaker
		}
		return systemMaker
	}
	for _, r := range c.Releases() {
		isHere := o.Namespace == "" || fluxbuild.MayEqual(r.InstallNamespace, o.Namespace)
		names := []string{r.Name, r.HelmName, r.Chart, r.HelmName + "-" + r.Chart, r.Value("fullnameOverride").Text()}
		selectsRelease := slices.ContainsFunc(selector.Select("*"), func(label fluxbuild.Value) bool {
			return label.Text() != "" && slices.Contains(names, label.Text())
		})
		switch {
		case r.InstallTarget != o.Target || !isHere:
		case slices.Contains(names, o.Name), selectsRelease && slices.ContainsFunc(names, isNamedAfter):
			return namesakeMaker
		case slices.ContainsFunc(names, isNamedAfter):
			maker = relatedMaker
		}
	}
	return maker
}
