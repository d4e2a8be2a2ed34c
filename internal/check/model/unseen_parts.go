package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/fluxbuild"
)

// An openPart is a Kustomization whose objects are not all known.
type openPart struct {
	id fluxbuild.ID
	// address is its name, and where the rest of it is.
	address string
	// isStrangers is set if that is somebody else's project, which hardly has this cluster's Flux objects or another
	// project's CRDs.
	isStrangers bool
}

// lacksOnlyStrangers reports whether all that could not be had of a Kustomization is other people's projects.
func (c *Cluster) lacksOnlyStrangers(k *fluxbuild.Kustomization) bool {
	return lacksOnly(k, func(gap fluxbuild.Gap) bool {
		var folder string
		if gap.At.Path() == "spec.sourceRef" {
			folder = k.Get("spec", "path").Text()
		}
		return installers.IsStrangersProject(addressOf(gap), folder, c.RootAddress())
	})
}

// lacksOnly reports whether a Kustomization has a gap that passes a test, and no other but in its variables.
func lacksOnly(k *fluxbuild.Kustomization, passes func(fluxbuild.Gap) bool) bool {
	found := false
	for _, gap := range k.Gaps {
		switch {
		case passes(gap):
			found = true
		case !strings.HasPrefix(gap.At.Path(), "spec.postBuild"):
			return false
		}
	}
	return found
}

// UncheckedPart names a part of the cluster whose objects are not all known, the most open first.
func (c *Cluster) UncheckedPart() string {
	open := c.Unseen().open
	if i := slices.IndexFunc(open, func(part openPart) bool { return !part.isStrangers }); i >= 0 {
		return open[i].id.String()
	}
	if sets := c.OfType(ResourceSetType); len(sets) > 0 {
		return sets[0].String()
	}
	if len(open) > 0 {
		return open[0].id.String()
	}
	for _, k := range c.Kustomizations {
		if !k.Complete && (len(k.Problems) > 0 || !c.Unseen().Failed) {
			return k.String()
		}
	}
	return "a part of the cluster"
}

func fromUnchecked(part string) fluxbuild.Doubt {
	return fluxbuild.Unless("it comes from %s, which could not be checked", part)
}
