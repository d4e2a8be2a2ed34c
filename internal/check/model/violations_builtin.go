package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/builtin"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var mayBeAChange = fluxbuild.Doubt{
	Unless: "the object only changes one that exists",
	Fix:    "If it is meant as a change, give it the annotation kustomize.toolkit.fluxcd.io/ssa: merge.",
}

// withBuiltIn adds what the API server's own code refuses to what an object's schema does, so that each mistake is one
// violation. It also reports whether it let a missing field pass, because the object is taken for a change.
func (c *Cluster) withBuiltIn(o *fluxbuild.Object, ofSchema []schema.Violation) (all []Violation, excused bool) {
	for _, f := range ofSchema {
		v, intent := Violation{Violation: f, Object: o}, Defines
		if f.Kind == schema.MissingField {
			if !schema.BuiltIn(o) {
				intent = c.IntentWithout(o, f.At)
			}
			v.Doubt, excused = c.MayNotNeed(o, f.At, intent), excused || intent == Changes
		}
		// In Kubernetes' own kinds an empty choice is the same as none.
		isEmptyChoice := strings.HasPrefix(f.Message, `cannot be ""`) && schema.BuiltIn(o)
		if !isEmptyChoice && intent != Changes {
			all = append(all, v)
		}
	}
	found := builtin.Validate(o)
	if len(found) == 0 {
		return all, excused
	}
	extent := extentOf(o)
	// A field that is only in the wrong place is part of the body.
	if extent == builtin.Fragment && slices.ContainsFunc(found, func(f builtin.Violation) bool {
		return indexOfStray(all, f) >= 0
	}) {
		extent = builtin.Most
	}
	fromSchema, intent := len(all), c.intentOf(o, extent)
	for _, f := range found {
		absent := f.Cause == builtin.Absent
		excused = excused || absent && intent == Changes
		// Helm need not apply on the server's side.
		if absent && intent == Changes || f.Cause == builtin.RepeatedKey && o.Release != nil {
			continue
		}
		if slices.ContainsFunc(all, func(earlier Violation) bool { return earlier.covers(f) }) {
			continue
		}
		v := Violation{Object: o, Fix: f.Fix, OfKey: f.OfKey}
		v.Violation = schema.Violation{Kind: schema.WrongValue, At: f.At, Message: f.Message}
		if absent {
			v.Doubt = c.MayNotNeed(o, f.At, intent)
		}
		switch i := indexOfStray(all[:fromSchema], f); {
		case i < 0:
			all = append(all, v)
		case !all[i].Consequential:
			all[i].Consequential, all[i].Doubt = true, v.Doubt
			all[i].Message += fmt.Sprintf(", so Flux drops it, and without it %s %s", f.At.Path(), f.Message)
		}
	}
	return all, excused
}

// indexOfStray finds the unknown field that was meant for one that is absent, or returns -1.
func indexOfStray(violations []Violation, f builtin.Violation) int {
	return slices.IndexFunc(violations, func(stray Violation) bool {
		return f.Cause == builtin.Absent && stray.Kind == schema.UnknownField && wasMeantFor(stray.At, f.Lacks)
	})
}

// MayNotNeed says why an object with some intent may do without a field that it lacks.
func (c *Cluster) MayNotNeed(o *fluxbuild.Object, field fluxbuild.Value, intent Intent) fluxbuild.Doubt {
	if intent == MayChange {
		return mayBeAChange
	}
	return c.mayBeFilledIn(o, field)
}

// Needs reports whether an object is sure to be refused without a field. It validates the object anew.
func (c *Cluster) Needs(o *fluxbuild.Object, field fluxbuild.Value) bool {
	lacking := o.Without(field)
	ofSchema, _ := c.Schemas().Validate(lacking)
	var intent Intent
	switch {
	case slices.ContainsFunc(builtin.Validate(lacking), func(f builtin.Violation) bool {
		return f.Cause == builtin.Absent && f.At.Path() == field.Path()
	}):
		intent = c.intentOf(o, extentOf(lacking))
	case slices.ContainsFunc(ofSchema, func(f schema.Violation) bool {
		isMissing := f.Kind == schema.MissingField && f.At.Path() == field.Path()
		return isMissing && !c.inDoubt(Violation{Violation: f, Object: o})
	}):
		intent = c.IntentWithout(o, field)
	default:
		return false
	}
	return intent == Defines && !NeverApplied(o) && !c.mayBeFilledIn(o, field).Exists()
}

// covers reports whether a later violation says no more than this one.
func (v Violation) covers(later builtin.Violation) bool {
	if v.Kind == schema.UnknownField {
		return false
	}
	samePlace := v.At.Path() == later.At.Path()
	spoilsItsParts := v.Kind == schema.WrongType &&
		(builtin.Within(later.At, v.At) || later.Cause == builtin.Absent && builtin.Within(later.Lacks, v.At))
	return samePlace || spoilsItsParts
}

// wasMeantFor reports whether an unknown field is a misspelling of one on the way to a missing value, or is that value
// in the wrong place.
func wasMeantFor(stray, missing fluxbuild.Value) bool {
	parent := strings.TrimSuffix(stray.Path(), stray.Key())
	if rest, below := strings.CutPrefix(missing.Path(), parent); below {
		meant, _, _ := strings.Cut(rest, ".")
		if _, near := suggest.Closest(stray.Key(), []string{meant}); near {
			return true
		}
	}
	// A field strays no farther than the item of a list that it belongs to.
	item := missing.Path()[:strings.LastIndex(missing.Path(), "]")+1]
	holdsIt := stray.Key() == missing.Key() || stray.Get(missing.Key()).Exists()
	return holdsIt && strings.HasPrefix(stray.Path(), item)
}
