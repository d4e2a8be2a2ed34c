package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/fluxbuild"
)

// These doubts over a missing object are shared by several rules.
var (
	FromScript  = fluxbuild.Unless("a script makes it without Flux")
	FromOutside = fluxbuild.Unless("it is made outside git")
)

// Unchecked doubts that an object is missing, if not all of the cluster has been seen.
func (c *Cluster) Unchecked() fluxbuild.Doubt {
	return fromUnchecked(c.UncheckedPart()).Strongly().If(!c.Whole())
}

// UnseenMaker doubts that an object which is not among the cluster's is missing.
func (c *Cluster) UnseenMaker(id fluxbuild.ID) fluxbuild.Doubt {
	if named := c.NamedMaker(id); named.Exists() {
		return named
	}
	switch {
	case c.Seeded(id):
		return FromScript.Strongly()
	case c.MayBeUnbuilt(id.Name) || c.MayBeUnseen(kindOf(id), id.Namespace):
		return cmp.Or(c.Unchecked(), fromUnchecked(c.UncheckedPart()))
	case c.makers().deploys:
		return fluxbuild.Unless("a deployer other than Flux makes it")
	}
	for _, r := range c.Releases() {
		_, wellKnown := charts.Known[r.Chart]
		mayMakeIt := !wellKnown && ChartPods[r.Chart] == nil || sharesWord(id.Name, r.HelmName)
		if r.Chart == "app-template" {
			mayMakeIt = oddsOfAppTemplate(r, id.Name, kindOf(id)) != NoMaker
		}
		beside := r.InstallTarget == id.Target && fluxbuild.MayEqual(r.InstallNamespace, id.Namespace)
		if beside && (!r.Rendered() && mayMakeIt || r.Rendering.MayCreate(resourceOf(id))) {
			return fluxbuild.Unless("the chart of %s makes it", r.ID)
		}
	}
	return fluxbuild.Doubt{}
}

// NamedMaker is the part of [Cluster.UnseenMaker] that rests on something in git which points at the object.
func (c *Cluster) NamedMaker(id fluxbuild.ID) fluxbuild.Doubt {
	kind := kindOf(id)
	defines := func(manifest fluxbuild.Value) bool { return mayDefine(manifest, kind, id.Name) }
	// MayBeMade knows more of the charts that make Flux's objects.
	if !isOfFlux(id) && slices.ContainsFunc(c.makers().manifests, defines) {
		return fluxbuild.Unless("a manifest in the values of a release makes it").Strongly()
	}
	if by := cmp.Or(c.scriptFor(id), c.generatorOf(id), c.resourceNaming(id, true)); by != nil {
		return fluxbuild.Unless("%s makes it", by.ID).Strongly()
	}
	if by := cmp.Or(c.permittedWriter(id, "create"), c.copierOf(id)); by != nil {
		return fluxbuild.Unless("%s makes it", by.ID)
	}
	return fluxbuild.Doubt{}
}

// UnseenInstaller doubts that an object is missing, for a file that may make it although it is not [Cluster.Seeded].
func (c *Cluster) UnseenInstaller(id fluxbuild.ID) fluxbuild.Doubt {
	return doubtFrom(c.installers.MayMake(id))
}

func doubtFrom(lead *installers.Lead) fluxbuild.Doubt {
	switch {
	case lead == nil:
		return fluxbuild.Doubt{}
	case lead.Opaque:
		return fluxbuild.Unless("it is among what %s installs from %s, which the checkout does not show",
			lead.File, lead.Source)
	}
	return fluxbuild.Unless("the commands in %s put it there first", lead.File)
}

func kindOf(id fluxbuild.ID) string {
	kind, _, _ := strings.Cut(id.Type, ".")
	return kind
}

func isOfFlux(id fluxbuild.ID) bool { return strings.HasSuffix(id.Type, ".toolkit.fluxcd.io") }
