package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Severity says how sure and how bad a finding is.
type Severity string

// The severities, from the worst.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Severities lists them, from the worst.
var Severities = []Severity{Error, Warning, Note}

// A Finding is a mistake at a line.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
	// Clusters lists the entry points that it was found under.
	Clusters []string `json:"clusters"`
	// Source is the line's text, unless that may be secret.
	Source string `json:"-"`

	// gist is the message without the objects that it names.
	gist string
	// cause is what [Pass.ReportOnce] was given.
	cause any
	// doubt says why an error may be none.
	doubt fluxbuild.Doubt
	// counted is set once the message ends in a count of others.
	counted bool
}

// A Report is the result of a check.
type Report struct {
	Version  int       `json:"version"`
	Findings []Finding `json:"findings"`
	Skipped  []Skip    `json:"skipped"`
	// Ignored counts the findings that a comment or the configuration dropped.
	Ignored int `json:"ignored"`
	// Clusters lists the entry points, and the two counts are over all of them.
	Clusters       []string `json:"clusters"`
	Kustomizations int      `json:"kustomizations"`
	Objects        int      `json:"objects"`
	// Rules lists those that were run.
	Rules []*Rule `json:"-"`
}

// Fails reports whether there is a finding as bad as a severity, or worse.
func (r *Report) Fails(limit Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return slices.Index(Severities, f.Severity) <= slices.Index(Severities, limit)
	})
}

func collect(repository *fluxbuild.Repository, passes []*Pass) *Report {
	report := &Report{Version: 1, Findings: []Finding{}, Skipped: []Skip{}}
	for _, gap := range repository.Gaps {
		report.Skipped = append(report.Skipped, newSkip("an entry point", gap.At, gap.Reason))
	}
	for _, folder := range repository.Unnamed {
		const reason = "it looks like a cluster too, but is not among the entries that were given"
		report.Skipped = append(report.Skipped, Skip{Subject: folder, Reason: reason})
	}
	for _, p := range passes {
		report.Clusters = append(report.Clusters, p.Entry)
		report.Kustomizations += len(p.Kustomizations)
		report.Objects += len(p.Objects)
		report.Findings = append(report.Findings, p.findings...)
		report.Skipped = append(append(report.Skipped, gapsOf(p)...), p.skipped...)
	}
	report.Findings = weighDoubts(report.Findings)
	slices.SortStableFunc(report.Findings, compareFindings)
	report.Findings = merge(report.Findings)
	report.Skipped = foldSkipped(report.Skipped)
	return report
}

// merge makes one of each run of sorted findings that are the same mistake.
func merge(findings []Finding) []Finding {
	merged := []Finding{}
	for len(findings) > 0 {
		first, messages := findings[0], map[string]bool{}
		for ; len(findings) > 0 && compareFindings(first, findings[0]) == 0; findings = findings[1:] {
			if clusters := findings[0].Clusters; len(clusters) > 0 && !slices.Contains(first.Clusters, clusters[0]) {
				first.Clusters = append(first.Clusters, clusters...)
			}
			messages[findings[0].Message] = true
		}
		first.stateDoubt()
		if len(messages) > 1 {
			first.Message += fmt.Sprintf("; likewise for %d more from this line", len(messages)-1)
			first.counted = true
		}
		merged = append(merged, first)
	}
	return merged
}

func compareFindings(a, b Finding) int {
	return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Rule, b.Rule),
		strings.Compare(string(a.Severity), string(b.Severity)), strings.Compare(a.gist, b.gist))
}
