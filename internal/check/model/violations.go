package model

import (
	"cmp"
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
	// OfKey is set if the value's key is refused, and not the value.
	OfKey bool
	// Fix is set if there is more to say than the kind does.
	Fix string
	// Consequential is set for an unknown field without which the object is refused.
	Consequential bool
	// Doubt says why the object may be accepted after all.
	Doubt fluxbuild.Doubt
}

// Unvalidated lists the objects that could not be validated in full.
type Unvalidated struct {
	// Undescribed are of kinds that have no schema.
	Undescribed []*fluxbuild.Object
	// Changes lack required fields, but are taken to change objects that exist.
	Changes []*fluxbuild.Object
}

func (c *Cluster) validate() (all []Violation, rest Unvalidated) {
	for _, o := range c.withTentative() {
		if NeverApplied(o) {
			continue
		}
		found, described := c.Schemas().Validate(o)
		if !described && fluxbuild.Known(o.Type) {
			rest.Undescribed = append(rest.Undescribed, o)
		}
		first := len(all)
		violations, excused := c.withBuiltIn(o, found)
		if excused {
			rest.Changes = append(rest.Changes, o)
		}
		for _, v := range violations {
			// From Flux 2.10 a chart with a kind has other fields than the types that croft is built with.
			chartHasKind := o.Type == fluxbuild.HelmReleaseType && o.Get("spec", "chart", "kind").Exists()
			ofNewerChart := chartHasKind && strings.HasPrefix(v.At.Path(), "spec.chart.")
			// An older CRD wants a chart because it does not know a reference to one, which is the mistake.
			hasChartReference := o.Type == fluxbuild.HelmReleaseType && o.Get("spec", "chartRef").Exists()
			followsFromReference := hasChartReference && v.Kind == schema.MissingField && v.At.Path() == "spec.chart"
			mayNotBeBlank := IndexOfIssue(o, fluxbuild.Undefined, v.At) >= 0 && c.VariableInjector() != nil
			if ofNewerChart || followsFromReference || mayNotBeBlank || c.inDoubt(v) {
				continue
			}
			v.Doubt = cmp.Or(v.Doubt, Suspended(o.Release))
			if v.Kind == schema.MaybeNewer {
				all = append(all, v)
				continue
			}
			unsubstituted := !o.Substituted && o.Release == nil
			aboutValue := v.Kind != schema.UnknownField && !v.OfKey
			v.Leftover = unsubstituted && aboutValue && strings.Contains(v.At.Text(), "${")
			// A number that is out of range is no better in quotes.
			aboutType := v.Fix == "" || !v.At.Exists()
			if i := IndexOfIssue(o, fluxbuild.Retyped, v.At); i >= 0 && aboutType {
				v.Retyped = &o.SubstitutionIssues[i]
			}
			all = append(all, v)
		}
		all = append(all[:first], withoutMisspelt(all[first:])...)
	}
	return all, rest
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

// Dropped names the part of an object's metadata that Flux leaves out because of the value, if it does. Flux reads the
// labels to add its own, and the annotations to add common ones, and takes those that it cannot read for none.
func (v Violation) Dropped() string {
	o := v.Object
	switch {
	case v.Kind != schema.WrongType || o.Release != nil:
	case strings.HasPrefix(v.At.Path(), "metadata.labels"):
		return "labels"
	case strings.HasPrefix(v.At.Path(), "metadata.annotations"):
		if len(o.Owner.Get("spec", "commonMetadata", "annotations").Keys()) > 0 {
			return "annotations"
		}
	}
	return ""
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
