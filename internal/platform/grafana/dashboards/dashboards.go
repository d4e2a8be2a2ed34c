// Package dashboards writes Grafana's dashboards: the platform's six, and the user's own.
//
// Each of the six opens with what is wrong now, goes on to since when, and ends with what explains it.
package dashboards

import (
	"encoding/json"
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/alertrule"
)

const (
	// Folder holds the platform's dashboards.
	Folder = "Platform"
	// Home is the one that people see first.
	Home = "cluster"

	prefix = "croft-"
)

// What the data sources are called.
const (
	MetricsName = "VictoriaMetrics"
	LogsName    = "VictoriaLogs"
)

// A File is one dashboard.
type File struct {
	// Name is a DNS name that no other dashboard has.
	Name, Folder, JSON string
}

type board struct {
	name, title string
	variables   []cog.Builder[dashboard.VariableModel]
	panels      []panel
}

// Platform returns the platform's own dashboards.
func Platform(g *plan.Graph, rules []alertrule.Rule) (files []File, err error) {
	boards := []board{cluster(rules), namespaces(), pods(), nodes(rules), ingress()}
	if g.Running(plan.LogStore) != nil {
		boards = append(boards, podLogs())
	}
	for _, b := range boards {
		text, err := b.encode()
		if err != nil {
			return nil, fmt.Errorf("build the dashboard %s: %w", b.name, err)
		}
		files = append(files, File{b.name, Folder, string(text) + "\n"})
	}
	return files, nil
}

func (b board) encode() ([]byte, error) {
	siblings := dashboard.NewDashboardLinkBuilder("").Type(dashboard.DashboardLinkTypeDashboards).
		Tags([]string{"croft"}).KeepTime(true).IncludeVars(true)
	//nolint:staticcheck // this is the schema that every Grafana loads from a file
	builder := dashboard.NewDashboardBuilder(b.title)
	builder.Uid(prefix+b.name).Tags([]string{"croft"}).Readonly().Time("now-6h", "now").Refresh("1m").
		Tooltip(dashboard.DashboardCursorSyncCrosshair).Link(siblings).Variables(b.variables)
	for _, p := range b.panels {
		builder.WithPanel(p)
	}
	built, err := builder.Build()
	if err != nil {
		return nil, err
	}
	for i, p := range built.Panels {
		p.Panel.Id = new(uint32(i + 1))
	}
	if err := built.Validate(); err != nil {
		return nil, err
	}
	return json.MarshalIndent(built, "", "  ")
}
