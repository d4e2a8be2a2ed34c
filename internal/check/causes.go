package check

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

// A group is the first finding of a cause, with the places of the others.
type group struct {
	Finding
	others []fluxbuild.Position
}

// mergeByCause leaves the first of each cause among some sorted findings.
func mergeByCause(findings []Finding) []Finding {
	type key struct {
		rule     string
		severity Severity
		cause    any
	}
	var groups []*group
	byCause := map[key][]*group{}
	for _, f := range findings {
		k := key{f.Rule, f.Severity, f.cause}
		if i := slices.IndexFunc(byCause[k], func(g *group) bool { return g.takes(f) }); i >= 0 {
			byCause[k][i].add(f)
			continue
		}
		g := &group{Finding: f}
		groups = append(groups, g)
		if f.cause != nil {
			byCause[k] = append(byCause[k], g)
		}
	}
	merged := make([]Finding, len(groups))
	for i, g := range groups {
		merged[i] = g.Finding
		merged[i].Message += g.count()
	}
	return merged
}

// takes reports whether a finding of the group's cause is the same mistake. Two clusters that each miss a thing in
// files of their own have a mistake each.
func (g *group) takes(f Finding) bool {
	inCluster := func(cluster string) bool { return slices.Contains(g.Clusters, cluster) }
	return f.File == g.File || len(f.Clusters) == 0 || slices.ContainsFunc(f.Clusters, inCluster)
}

func (g *group) add(f Finding) {
	g.Clusters = append(slices.Clone(g.Clusters), f.Clusters...)
	slices.Sort(g.Clusters)
	g.Clusters = slices.Compact(g.Clusters)
	if f.File != g.File || f.Line != g.Line {
		g.others = append(g.others, fluxbuild.Position{File: f.File, Line: f.Line})
	}
}

// count returns the end of the group's message.
func (g *group) count() string {
	start := "; likewise"
	if g.counted {
		start = ", and"
	}
	switch others := slices.Compact(g.others); len(others) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s in 1 more place, %s", start, others[0])
	default:
		return fmt.Sprintf("%s in %d more places, such as %s", start, len(others), others[0])
	}
}
