// Package collector defines what carries every program's output to the log store, giving each line a level on the
// way.
package collector

import (
	"cmp"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	name       = "log-collector"
	insertPath = "/insert/jsonline?_msg_field=log" +
		"&_stream_fields=kubernetes.namespace_name,kubernetes.pod_name,kubernetes.container_name"
)

// Define returns the log collector.
func Define(s *spec.Spec) plan.Definition {
	inCluster := func(g *plan.Graph) (plan.Body, error) {
		return fluentBit(g, cmp.Or(s.Versions[name], chartVersion)), nil
	}
	return plan.Definition{Local: inSupervisor, Cluster: inCluster, Component: plan.Component{
		Name: name, Title: "Log collector",
		EveryNode: true, Privileged: true,
		Ports:     []plan.Port{{Name: "metrics", Number: 2020, Sidecar: true}},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/api/v2/metrics/prometheus"},
		Resources: plan.Resources{Memory: "128Mi"},
		Needs:     []plan.Role{plan.LogStore},
	}}
}

// inSupervisor leaves the work to the target, which already holds the programs' output.
func inSupervisor(g *plan.Graph) (plan.Body, error) {
	return plan.Body{Collector: &plan.Collector{
		URL:    g.Performer(plan.LogStore).URL() + insertPath + "&_time_field=date",
		Script: levelScript, Function: levelFunction,
	}}, nil
}
