package glance

import (
	_ "embed"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/gatus"
)

// refreshScript keeps the widgets of the class liveClass current. Glance itself loads a page only once.
//
//go:embed refresh.js
var refreshScript string

const liveClass = "live"

// freshFor is how long the probe of a component counts. Gatus goes on serving results when it can store no new ones.
const freshFor = 5 * gatus.StateInterval

// summary is at the head of each page, where a phone shows it whichever column is open.
func (b *builder) summary() include {
	if !b.graph.Expects(gatus.Name) {
		return include{}
	}
	widget := b.fromGatus("Health", "summary")
	widget.Options.Probes, widget.Options.Blind = b.coverage.Probes, b.coverage.Blind
	return b.widget("health-summary", widget)
}

func (b *builder) health(group, title string) include {
	if !b.graph.Has(gatus.Name) {
		return include{}
	}
	widget := b.fromGatus(title, "health")
	widget.Options.Group = group
	return b.widget("health-"+group, widget)
}

func (b *builder) fromGatus(title, template string) apiWidget {
	// A page of one result holds each endpoint's newest.
	statuses := plan.Ref("apps", gatus.Name, "url") + "/api/v1/endpoints/statuses?page=1&pageSize=1"
	widget := b.apiWidget(title, template, options{
		URL:    b.variable("gatus-statuses", statuses),
		Source: "Gatus", Origin: "Gatus", Database: "PostgreSQL", Since: (-freshFor).String(),
	})
	// Gatus has a cache of its own.
	widget.Cache = "1s"
	if b.graph.Has(gatus.Name) {
		widget.TitleURL = b.link(b.graph.Component(gatus.Name))
	}
	return widget
}
