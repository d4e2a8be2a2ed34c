package check

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// A ChartScope says how much of what charts make is a rule's business.
type ChartScope int

// The scopes.
const (
	// WhatValuesSet leaves out a chart's own design, which its user did not write.
	WhatValuesSet ChartScope = iota
	// WholeChart is for what goes wrong whoever wrote it.
	WholeChart
	// NoChart is for the rules about git, and about what kustomize-controller does to an object.
	NoChart
)

func (s ChartScope) covers(at fluxbuild.Value) bool {
	return at.ChartObject() == nil || s == WholeChart || s == WhatValuesSet && !at.ChartsOwn()
}

// aboutChart adds to a finding in a chart's object which object that is, since its line is one of the release's.
func aboutChart(at fluxbuild.Value, message, fix string) (string, string) {
	o := at.ChartObject()
	if o == nil {
		return message, fix
	}
	if at.ChartsOwn() {
		fix += " The chart's objects are changed through its values, or by a post-renderer."
	}
	if strings.Contains(message, o.String()) {
		return fmt.Sprintf("%s (from the chart of %s)", message, o.Release.ID), fix
	}
	return fmt.Sprintf("%s (in %s, from the chart of %s)", message, o.ID, o.Release.ID), fix
}

// gapsOfRelease lists what was not checked of a release's chart.
func gapsOfRelease(p *Pass, r *charts.Release) []Skip {
	switch {
	case !p.RendersCharts():
		const reason = "charts are not rendered without --charts, so only well-known values are checked"
		return []Skip{{Subject: r.String(), Reason: reason}}
	case r.Release != nil:
		return []Skip{newSkip(r.String(), r.Get(), "another chart makes this release, and its own is not rendered")}
	}
	var skipped []Skip
	for _, reason := range r.Rendering.Gaps {
		skipped = append(skipped, newSkip(r.String(), r.Get("metadata", "name"), p.readable(reason)))
	}
	for _, o := range r.Rendering.Objects {
		if o.Type == fluxbuild.KustomizationType && p.Kustomization(o.ID) == nil {
			skipped = append(skipped, newSkip(o.String(), o.Get(), "a chart makes it, so what it applies is not built"))
		}
	}
	return skipped
}
