package check

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

// ReportInDoubt is [Pass.ReportOnce] for a finding that may rest on a guess. doubt is a clause that says on which, or
// is empty. With one, an error becomes a warning, unless the same mistake is also found without a doubt.
func (p *Pass) ReportInDoubt(
	doubt string, cause any, severity Severity, at fluxbuild.Value, fix, format string, args ...any,
) {
	before := len(p.findings)
	p.ReportOnce(cause, severity, at, fix, format, args...)
	if len(p.findings) > before {
		p.findings[before].doubt = cmp.Or(p.findings[before].doubt, doubt)
	}
}

// DoubtDoc ends the documentation of a rule that uses [Pass.ReportUnless].
const DoubtDoc = `

The error is a warning or a note, which says why, if the object is not put to work or if something unseen may make or
change what it needs.`

// ReportUnless is [Pass.ReportOnce] for an error that may be in doubt. It is then a warning, or a note if the doubt is
// strong, and says what it rests on. cause may be nil.
func (p *Pass) ReportUnless(doubt model.Doubt, cause any, at fluxbuild.Value, fix, format string, args ...any) {
	severity := ErrorUnless(doubt.Exists())
	if doubt.Strong {
		severity = Note
	}
	if doubt.Exists() {
		format, args = format+", unless %s", append(args, doubt.Unless)
	}
	p.ReportOnce(cause, severity, at, fix, format, args...)
}

// doubtAbout says why the object that a value is part of may not be applied as it was built.
func doubtAbout(at fluxbuild.Value) string {
	if o := at.Object(); o != nil && o.Owner != nil {
		return o.Owner.Doubt
	}
	return ""
}

// withDoubts returns the findings of all clusters. An error that is in doubt, or whose root is, rests on a guess. So it
// is a warning that says on which, unless it is also found where nothing is in doubt.
func withDoubts(passes []*Pass) []Finding {
	type guess struct {
		Finding
		caveat string
	}
	var sure []Finding
	var guesses []guess
	for _, p := range passes {
		for _, finding := range p.findings {
			switch {
			case finding.Severity == Error && p.Doubt != "" && len(finding.Clusters) > 0:
				caveat := " This holds only if a cluster starts at " + finding.Clusters[0] + "; say so with --entry."
				guesses = append(guesses, guess{finding, caveat})
			case finding.Severity == Error && finding.doubt != "":
				guesses = append(guesses, guess{finding, " It is not sure to fail: " + p.readable(finding.doubt) + "."})
			default:
				sure = append(sure, finding)
			}
		}
	}
	all := slices.Clip(sure)
	for _, g := range guesses {
		if !slices.ContainsFunc(sure, func(other Finding) bool { return compareFindings(g.Finding, other) == 0 }) {
			g.Severity, g.Fix = Warning, g.Fix+g.caveat
		}
		all = append(all, g.Finding)
	}
	return all
}
