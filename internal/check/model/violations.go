package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// A Violation is a value that the API server refuses. Three rules share them, by cause.
type Violation struct {
	schema.Violation
	Object *fluxbuild.Object
	// Retyped is set if substitution changed the value's type, and leftover if it still holds a placeholder.
	Retyped  *fluxbuild.SubstitutionIssue
	Leftover bool
	// Fix is set if there is more to say than the kind does.
	Fix string
	// Consequential is set for an unknown field without which the object is refused.
	Consequential bool
	// Doubtful is set if the object may only change one that exists, and would then be accepted.
	Doubtful bool
}

// validate also returns the objects whose kinds have no schema.
func (c *Cluster) validate() (all []Violation, undescribed []*fluxbuild.Object) {
	for _, o := range c.withTentative() {
		found, described := c.Schemas().Validate(o)
		if !described && fluxbuild.Known(o.Type) {
			undescribed = append(undescribed, o)
		}
		first := len(all)
		for _, v := range c.withBuiltIn(o, found) {
			// From Flux 2.10 a chart with a kind has other fields than the types that croft is built with.
			chartHasKind := o.Type == fluxbuild.HelmReleaseType && o.Get("spec", "chart", "kind").Exists()
			ofNewerChart := chartHasKind && strings.HasPrefix(v.At.Path(), "spec.chart.")
			if ofNewerChart || c.inDoubt(v) {
				continue
			}
			if v.Kind == schema.MaybeNewer {
				all = append(all, v)
				continue
			}
			unsubstituted := !o.Substituted && o.Release == nil
			v.Leftover = unsubstituted && v.Kind != schema.UnknownField && strings.Contains(v.At.Text(), "${")
			// A number that is out of range is no better in quotes.
			aboutType := v.Fix == "" || !v.At.Exists()
			if i := IndexOfIssue(o, fluxbuild.Retyped, v.At); i >= 0 && aboutType {
				v.Retyped = &o.SubstitutionIssues[i]
			}
			all = append(all, v)
		}
		all = append(all[:first], withoutMisspelt(all[first:])...)
	}
	return all, undescribed
}

// withoutMisspelt leaves out of one object's violations each required field that is there under a mistyped name.
func withoutMisspelt(violations []Violation) []Violation {
	parent := func(v Violation) string { return strings.TrimSuffix(v.At.Path(), v.At.Key()) }
	explained := map[string]bool{}
	for _, missing := range violations {
		if missing.Kind != schema.MissingField {
			continue
		}
		for i, stray := range violations {
			if stray.Kind != schema.UnknownField || parent(stray) != parent(missing) {
				continue
			}
			if _, near := suggest.Closest(stray.At.Key(), []string{missing.At.Key()}); near {
				violations[i].Consequential, explained[missing.At.Path()] = true, true
			}
		}
	}
	return slices.DeleteFunc(violations, func(v Violation) bool {
		return v.Kind == schema.MissingField && explained[v.At.Path()]
	})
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
