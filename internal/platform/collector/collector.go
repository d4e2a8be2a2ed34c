// Package collector defines what carries every program's output to the log store, giving each line a level on the
// way.
package collector

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const insertPath = "/insert/jsonline?_msg_field=log&_time_field=date" +
	"&_stream_fields=kubernetes.namespace_name,kubernetes.pod_name,kubernetes.container_name"

// Define returns the log collector.
func Define(*spec.Spec) plan.Definition {
	return plan.Definition{Local: inSupervisor, Component: plan.Component{
		Name: "log-collector", Title: "Log collector",
		Needs: []plan.Role{plan.LogStore},
	}}
}

// inSupervisor leaves the work to the target, which already holds the programs' output.
func inSupervisor(g *plan.Graph) (plan.Body, error) {
	return plan.Body{Collector: &plan.Collector{
		URL:    g.Performer(plan.LogStore).URL() + insertPath,
		Script: levelScript, Function: levelFunction,
	}}, nil
}
