package rules

import (
	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
)

var chartRefused = &check.Rule{
	Name:    "chart-refused",
	Summary: "Helm would not install a release's chart with its values.",
	Doc: `The rule runs only with --charts. It reports values that the chart's values.schema.json refuses, a template
that fails, as with required or fail, a values file that is missing, and a post-renderer's patch that does not apply.

It is an error, at the value's own line if the chart names one. A refusal is only listed as not checked if it may come
from a value that croft cannot know, or from what the chart would learn from the cluster. A version that the
chart's repository does not list is a warning, since the cluster may be shown others, or may still have the chart.`,
	Run: func(p *check.Pass) {
		for _, r := range p.Releases() {
			for _, refusal := range r.Rendering.Refusals {
				p.ReportUnless(model.Suspended(r.Object), nil, refusal.At, refusal.Fix,
					"%s %s", r.ID, refusal.Message)
			}
			if version := r.Rendering.UnlistedVersion; version.Exists() {
				p.Report(check.Warning, version, "Choose one that it lists.",
					"%s asks for version %q of its chart, which the repository does not list", r.ID, version.Text())
			}
		}
	},
}
