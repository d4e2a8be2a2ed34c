package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// DoubtDoc ends the documentation of a rule whose errors are in doubt for the usual reasons.
const DoubtDoc = `

The error is a warning or a note, which says why, if the object is not put to work or if something unseen may make or
change what it needs.`

// ReportUnless is [Pass.ReportOnce] for an error that may be in doubt. It is then a warning, or a note if the doubt is
// strong, and its message ends in "unless" and the doubt. cause may be nil.
func (p *Pass) ReportUnless(doubt fluxbuild.Doubt, cause any, at fluxbuild.Value, fix, format string, args ...any) {
	p.record(doubt, cause, Error, at, fix, format, args...)
}

// doubtAt returns the doubt over any error at a value: that its Kustomization is applied as it was built, or that the
// root is a cluster. No rule has to ask for these.
func (p *Pass) doubtAt(at fluxbuild.Value) fluxbuild.Doubt {
	var ofOwner fluxbuild.Doubt
	if o := at.Object(); o != nil && o.Owner != nil {
		ofOwner = o.Owner.Doubt
	}
	return cmp.Or(ofOwner, p.Doubt().If(!p.rule.WholeRepository))
}

// weighDoubts lowers the severity of the errors that are in doubt. One that is also found without a doubt, as in
// another cluster, is left to be merged into that finding, which comes before it.
func weighDoubts(findings []Finding) []Finding {
	var sure, guesses []Finding
	for _, f := range findings {
		if f.doubt.Exists() {
			guesses = append(guesses, f)
		} else {
			sure = append(sure, f)
		}
	}
	for i, f := range guesses {
		switch {
		case slices.ContainsFunc(sure, func(other Finding) bool { return compareFindings(f, other) == 0 }):
		case f.doubt.Strong:
			guesses[i].Severity = Note
		default:
			guesses[i].Severity = Warning
		}
	}
	return append(sure, guesses...)
}

// stateDoubt puts into a finding's text what it rests on.
func (f *Finding) stateDoubt() {
	if f.doubt.Exists() {
		f.Message += ", unless " + f.doubt.Unless
		f.Fix = strings.TrimSpace(f.Fix + " " + f.doubt.Fix)
	}
}
