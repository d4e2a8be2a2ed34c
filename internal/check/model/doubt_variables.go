package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

const (
	strictGate = "StrictPostBuildSubstitutions"
	// strictFlux fails on an undefined variable, and the operator's manifests have it from strictOperator.
	strictFlux, strictOperator = "2.9", "0.53"
)

// MayBeLenient says why a Flux that is not known to blank an undefined variable still may. There is no reason if the
// repository asks for a strict one, or if it has no word of how Flux is installed, since a fresh cluster then gets the
// current release. It reads many files, so ask only before a finding.
func (c *Cluster) MayBeLenient() fluxbuild.Doubt {
	if file := c.installers.TurnsOff(strictGate); file != "" {
		return fluxbuild.Unless("%s turns %s off", file, strictGate)
	}
	const isOlder = "Flux is older than " + strictFlux + " and only blanks it (%s)"
	switch flux := c.FluxIn(""); {
	case c.setsGate("false"):
		return fluxbuild.Unless("a manifest turns %s off", strictGate)
	case c.setsGate("true") || flux.releases.from(strictFlux):
		return fluxbuild.Doubt{}
	case slices.ContainsFunc(c.Objects, needsLenientFlux):
		return fluxbuild.Unless(isOlder, "the repository uses API versions that only older releases serve")
	case flux.stated && !flux.releases.before(strictFlux) && c.hasStrictOperator():
		return fluxbuild.Doubt{}
	case flux.stated:
		return fluxbuild.Unless(isOlder, flux.StatedAt.Position().String()+" allows an older release")
	case len(c.RootInstances()) > 0 || c.installers.InstallsFlux():
		return fluxbuild.Unless(isOlder, "croft cannot tell which release is installed")
	}
	return fluxbuild.Doubt{}
}

func (c *Cluster) setsGate(to string) bool {
	sets := func(v fluxbuild.Value) bool { return len(v.Strings(strictGate+"="+to)) > 0 }
	return slices.ContainsFunc(c.RootInstances(), sets) ||
		slices.ContainsFunc(c.Objects, func(o *fluxbuild.Object) bool { return sets(o.Get()) })
}

// needsLenientFlux reports whether an object has an API version that no strict Flux serves.
func needsLenientFlux(o *fluxbuild.Object) bool {
	return o.Target == "" && slices.ContainsFunc(schema.FluxKinds[o.Type].Versions, func(v schema.FluxVersion) bool {
		return v.Name == o.Version && v.Removed != "" && !spanOf(strictFlux+".0").before(v.Removed)
	})
}

// hasStrictOperator reports whether the Flux operator is pinned to a release that answers a range with a strict Flux.
func (c *Cluster) hasStrictOperator() bool {
	hasOwnManifests := func(instance fluxbuild.Value) bool {
		artifact := instance.Get("distribution", "artifact").Text()
		return artifact != "" && !strings.HasSuffix(artifact, ":latest")
	}
	isRecent := func(r *charts.Release) bool {
		return r.Chart == operatorChart && r.InstallTarget == "" && c.chartPin(r).from(strictOperator)
	}
	instances := c.appliedInstances("")
	return len(instances) > 0 && !slices.ContainsFunc(instances, hasOwnManifests) &&
		slices.ContainsFunc(c.Releases(), isRecent)
}

// MayGetVariable says why a Kustomization may have a variable that its files do not give it, webhooks aside. It is as
// dear as [Cluster.Seeded].
func (c *Cluster) MayGetVariable(k *fluxbuild.Kustomization, name string) fluxbuild.Doubt {
	for _, reference := range k.Select("spec.postBuild.substituteFrom.*") {
		source := charts.Beside(k.Object, reference.Get("kind").Text(), reference.Get("name").Text())
		if c.installers.Fills(source, name) {
			return fluxbuild.Unless("something other than Flux puts the variable into %s", source)
		}
	}
	isKnown := slices.ContainsFunc(c.Kustomizations, func(other *fluxbuild.Kustomization) bool {
		_, defines := other.Variables.Values[name]
		return defines
	})
	if isKnown {
		return fluxbuild.Doubt{}
	}
	// A root that hands out variables by a patch leaves no Kustomization with a reason to name their source, and this
	// one with no reason to have any of its own.
	namesSource := func(other *fluxbuild.Kustomization) bool {
		return other.Get("spec", "postBuild", "substituteFrom").Exists()
	}
	if k.MayBePatched && !k.Variables.Runs && !slices.ContainsFunc(c.Kustomizations, namesSource) {
		return fluxbuild.UnlessRoot("adds variables with a patch")
	}
	if source := k.Get("spec", "sourceRef", "kind").Text(); source == "OCIRepository" || source == "Bucket" {
		if file := c.installers.Substitutes(name); file != "" {
			return fluxbuild.Unless("%s fills the variable in before the artifact is made", file)
		}
	}
	return fluxbuild.Doubt{}
}
