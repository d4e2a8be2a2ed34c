package model

import (
	"slices"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// NamesBeside returns the names of the objects that have the type and the namespace of one of Flux's.
func (c *Cluster) NamesBeside(id fluxbuild.ID) []string {
	var names []string
	if id.Type == c.Source.Type && id.Namespace == c.Source.Namespace && id != c.Source {
		names = append(names, c.Source.Name)
	}
	for _, o := range c.OfType(id.Type) {
		if o.Namespace == id.Namespace {
			names = append(names, o.Name)
		}
	}
	for _, generator := range c.OfType(fluxbuild.ArtifactGeneratorType) {
		if kindOf(id) == "ExternalArtifact" && generator.Namespace == id.Namespace {
			names = append(names, fluxbuild.ArtifactsOf(generator)...)
		}
	}
	return names
}

// IsMisspelt reports whether the name of a missing Flux object is a typo for that of one beside it. Parts that could
// not be checked are then no excuse, unless what has their templates gives that very name.
func (c *Cluster) IsMisspelt(id fluxbuild.ID) bool {
	if !slices.ContainsFunc(c.NamesBeside(id), func(name string) bool { return suggest.IsTypo(id.Name, name) }) {
		return false
	}
	givesName := func(within fluxbuild.Value) bool {
		return slices.ContainsFunc(within.Strings(id.Name), func(v fluxbuild.Value) bool {
			return hasName(v.Text(), id.Name)
		})
	}
	inSet := slices.ContainsFunc(c.OfType(ResourceSetType), func(o *fluxbuild.Object) bool {
		return givesName(o.Spec())
	})
	return !inSet && !slices.ContainsFunc(c.Releases(), func(r *charts.Release) bool {
		return r.Chart == "flux2-sync" && r.HelmName == id.Name || slices.ContainsFunc(r.Layers, givesName)
	})
}
