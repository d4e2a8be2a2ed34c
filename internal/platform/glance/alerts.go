package glance

import "github.com/croft/croft/internal/plan"

// alerts lists those that fire on one machine. It asks for the rules, which also tell whether they can be evaluated.
func (b *builder) alerts() include {
	evaluator := b.graph.Running(plan.AlertEvaluator)
	if evaluator == nil {
		return include{}
	}
	return b.widget("alerts", b.apiWidget("Alerts", "alerts", options{
		URL:  b.variable("croft-alert-rules", evaluator.URL()+"/api/v1/rules"),
		Rows: "data.groups", Source: evaluator.Title, Origin: evaluator.Title,
	}))
}
