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
// violation.
func (c *Cluster) withBuiltIn(o *fluxbuild.Object, ofSchema []schema.Violation) []Violation {
	var all []Violation
	for _, f := range ofSchema {
		v, intent := Violation{Violation: f, Object: o}, Defines
		if f.Kind == schema.MissingField {
			if !schema.BuiltIn(o) {
				intent = c.IntentWithout(o, f.At)
			}
			v.Doubt = c.MayNotNeed(o, intent)
		}
		// In Kubernetes' own kinds an empty choice is the same as none.
		isEmptyChoice := strings.HasPrefix(f.Message, `cannot be ""`) && schema.BuiltIn(o)
		if !isEmptyChoice && intent != Changes {
			all = append(all, v)
		}
	}
	found := builtin.Validate(o)
	if len(found) == 0 {
		return all
	}
	fromSchema, intent := len(all), c.IntentOf(o)
	for _, f := range found {
		absent := f.Cause == builtin.Absent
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
			v.Doubt = c.MayNotNeed(o, intent)
		}
		i := slices.IndexFunc(all[:fromSchema], func(stray Violation) bool {
			return absent && stray.Kind == schema.UnknownField && wasMeantFor(stray.At, f.Lacks)
		})
		switch {
		case i < 0:
			all = append(all, v)
		case !all[i].Consequential:
			all[i].Consequential, all[i].Doubt = true, v.Doubt
			all[i].Message += fmt.Sprintf(", so Flux drops it, and without it %s %s", f.At.Path(), f.Message)
		}
	}
	return all
}

// MayNotNeed says why an object with some intent may do without a field that it lacks.
func (c *Cluster) MayNotNeed(o *fluxbuild.Object, intent Intent) fluxbuild.Doubt {
	if intent == MayChange {
		return mayBeAChange
	}
	return c.mayBeFilledIn(o)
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
