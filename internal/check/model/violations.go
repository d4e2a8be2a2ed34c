package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Violation is a value that the API server refuses. Three rules share them, by cause.
type Violation struct {
	schema.Violation
	Object *fluxbuild.Object
	// Retyped is set if substitution changed the value's type, and leftover if it still holds a placeholder.
	Retyped  *fluxbuild.SubstitutionIssue
	Leftover bool
}

// validate also returns the objects whose kinds have no schema.
func (c *Cluster) validate() (all []Violation, undescribed []*fluxbuild.Object) {
	for _, o := range c.Objects {
		found, described := c.Schemas().Validate(o)
		if !described && fluxbuild.Known(o.Type) {
			undescribed = append(undescribed, o)
		}
		for _, f := range found {
			// From Flux 2.10 a chart with a kind has other fields than the types that croft is built with.
			chartHasKind := o.Type == fluxbuild.HelmReleaseType && o.Get("spec", "chart", "kind").Exists()
			if chartHasKind && strings.HasPrefix(f.At.Path(), "spec.chart.") {
				continue
			}
			v := Violation{Violation: f, Object: o}
			if f.Kind == schema.MaybeNewer {
				all = append(all, v)
				continue
			}
			v.Leftover = !o.Substituted && f.Kind != schema.UnknownField && strings.Contains(f.At.Text(), "${")
			if i := IndexOfIssue(o, fluxbuild.Retyped, f.At); i >= 0 {
				v.Retyped = &o.SubstitutionIssues[i]
			}
			all = append(all, v)
		}
	}
	return all, undescribed
}

// Violations lists the values that the API server refuses.
func (c *Cluster) Violations() []Violation {
	all, _ := c.Validation()
	return all
}

// IndexOfIssue finds an object's first issue of some kind in a field, or returns -1.
func IndexOfIssue(o *fluxbuild.Object, kind fluxbuild.SubstitutionIssueKind, field fluxbuild.Value) int {
	return slices.IndexFunc(o.SubstitutionIssues, func(m fluxbuild.SubstitutionIssue) bool {
		return m.Kind == kind && m.At.Path() == field.Path()
	})
}
