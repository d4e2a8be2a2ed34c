package postgres

import (
	"cmp"
	_ "embed"
	"fmt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	// unassignedConnections are for those who are no tenant: the operator, metrics, dumps, a restore and people.
	unassignedConnections = 25
	// manyConnections is the most for which the default memory is ample. Each takes some even while unused.
	manyConnections = 4000
)

// metricsQueries is in the format of CloudNativePG's exporter.
//
//go:embed metrics.yaml
var metricsQueries string

func connectionLimit(c *plan.Component) int {
	return cmp.Or(c.Database.Connections, spec.DefaultConnections)
}

// maxConnections has room for every tenant at its limit at once. A change restarts the server, so it grows in large
// steps, and counts the tenants that do not run too.
func maxConnections(g *plan.Graph) int {
	const least, step = 500, 1000
	needed := unassignedConnections
	for _, c := range g.Declared() {
		if c.Database != nil {
			needed += connectionLimit(c)
		}
	}
	if needed <= least {
		return least
	}
	return (needed + step - 1) / step * step
}

func warnOfConnections(s *spec.Spec, g *plan.Graph, report plan.Report) {
	if total := maxConnections(g); total > manyConnections && s.Components[name].Resources.Memory == "" {
		report(spec.Path{"apps"}, fmt.Sprintf("the apps' limits make PostgreSQL keep room for %d connections; "+
			"lower their database.connections, or set components.postgres.resources.memory", total))
	}
}
