package check

import "slices"

// withDoubts returns the findings of all clusters. An error under a root that is in doubt rests on a guess, so it is a
// warning, unless a surer cluster has it too.
func withDoubts(passes []*Pass) []Finding {
	var sure, doubtful []Finding
	for _, p := range passes {
		if p.Doubt == "" {
			sure = append(sure, p.findings...)
		} else {
			doubtful = append(doubtful, p.findings...)
		}
	}
	all := slices.Clip(sure)
	for _, finding := range doubtful {
		isKnown := slices.ContainsFunc(sure, func(other Finding) bool { return compareFindings(finding, other) == 0 })
		if finding.Severity == Error && !isKnown && len(finding.Clusters) > 0 {
			finding.Severity = Warning
			finding.Fix += " This holds only if a cluster starts at " + finding.Clusters[0] + "; say so with --entry."
		}
		all = append(all, finding)
	}
	return all
}
