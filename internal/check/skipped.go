package check

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Skip is something that could not be checked.
type Skip struct {
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}

// foldSkipped sorts what was not checked, and leaves the first of the lines in a file that have the same subject and
// reason, such as a list of remote entries.
func foldSkipped(skipped []Skip) []Skip {
	compare := func(a, b Skip) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.File, b.File))
	}
	slices.SortFunc(skipped, func(a, b Skip) int { return cmp.Or(compare(a, b), a.Line-b.Line) })
	return slices.CompactFunc(skipped, func(a, b Skip) bool { return compare(a, b) == 0 })
}

// gapsOf lists what the build of a cluster left unknown.
func gapsOf(p *Pass) []Skip {
	var skipped []Skip
	for _, k := range p.Kustomizations {
		for _, gap := range k.Gaps {
			skipped = append(skipped, newSkip(k.String(), gap.At, gap.Reason))
		}
		if !k.Complete && len(k.Problems) > 0 {
			const reason = "it does not build, so some or all of what it applies was not checked"
			skipped = append(skipped, newSkip(k.String(), k.Get("spec", "path"), reason))
		}
	}
	if p.Objection != "" {
		reason := "it may not be in use, so its errors are only warnings: " + p.Objection +
			"; if it is in use, give --entry for it and for each other cluster"
		skipped = append(skipped, Skip{Subject: p.Entry, Reason: reason})
	}
	if p.Root().Assumed {
		skipped = append(skipped, Skip{
			Subject: p.Entry,
			Reason:  "its root Kustomization is not in git, so that one's variables and decryption are unknown",
		})
	}
	for _, r := range p.Releases() {
		skipped = append(skipped, gapsOfRelease(p, r)...)
	}
	for _, o := range p.Objects {
		switch {
		case o.Type == model.ResourceSetType:
			skipped = append(skipped, Skip{Subject: o.String(), Reason: "a ResourceSet's templates are not rendered"})
		case o.Encrypted():
			skipped = append(skipped, Skip{
				Subject: o.String(),
				Reason:  "its values are encrypted, so only their keys are checked",
			})
		}
	}
	for i := range skipped {
		skipped[i].Subject = p.readable(skipped[i].Subject)
	}
	return skipped
}

func newSkip(subject string, at fluxbuild.Value, reason string) Skip {
	position := at.Position()
	return Skip{fluxbuild.Readable(subject), fluxbuild.Readable(reason), position.File, position.Line}
}
