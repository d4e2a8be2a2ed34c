package rules

import "github.com/croft/croft/internal/check"

var chartRefused = &check.Rule{
	Name:    "chart-refused",
	Summary: "Helm would not install a release's chart with its values.",
	Doc: `The rule runs only with --charts. It reports values that the chart's values.schema.json refuses, a template
that fails, as with required or fail, a values file that is missing, and a post-renderer's patch that does not apply.

It is an error, at the value's own line if the chart names one. A refusal is only listed as not checked if it may come
from a value that croft cannot know, or from what the chart would learn from the cluster.`,
	Run: func(p *check.Pass) {
		for _, r := range p.Releases() {
			for _, refusal := range r.Rendering.Refusals {
				p.Report(check.Error, refusal.At, refusal.Fix, "%s %s", r.ID, refusal.Message)
			}
		}
	},
}
