package check

import "github.com/croft/croft/internal/fluxbuild"

// mostCauses is the most errors that are taken for separate mistakes, where one line could explain them all.
const mostCauses = 5

// A burst is the cause that stands for all the errors of a rule that spreads.
type burst struct{}

func (f Finding) isSureError() bool { return f.Severity == Error && !f.doubt.Exists() }

// countCauses says how many errors each rule would be left with, once those of one cause or line are merged.
func (p *Pass) countCauses() map[string]int {
	type key struct {
		rule  string
		cause any
	}
	seen, counts := map[key]bool{}, map[string]int{}
	for _, f := range p.findings {
		k := key{f.Rule, f.cause}
		if f.cause == nil {
			k.cause = fluxbuild.Position{File: f.File, Line: f.Line}
		}
		if f.isSureError() && !seen[k] {
			seen[k] = true
			counts[f.Rule]++
		}
	}
	return counts
}

// foldBursts gives one cause to the errors of a rule that spreads, if there are more than a few.
func (p *Pass) foldBursts(rules []*Rule) {
	counts, isBurst := p.countCauses(), map[string]bool{}
	for _, rule := range rules {
		isBurst[rule.Name] = rule.Spreads && counts[rule.Name] > mostCauses
	}
	for i, f := range p.findings {
		if isBurst[f.Rule] && f.isSureError() {
			p.findings[i].cause = burst{}
			p.findings[i].Fix += " Since there are many, look first for one cause above them, such as a parent's patch."
		}
	}
}
