// Package nodeexporter defines the source of a machine's own metrics: processors, memory, disks and network.
package nodeexporter

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns node_exporter.
func Define(*spec.Spec) plan.Definition {
	return plan.Definition{Local: asProcess, Component: plan.Component{
		Name: "node-exporter", Title: "node_exporter",
		Ports:     []plan.Port{{Name: "metrics", Number: 9100}},
		Health:    &plan.Endpoint{Port: "metrics", Path: "/"},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "64Mi"},
	}}
}

func asProcess(*plan.Graph) (plan.Body, error) {
	return plan.Body{Workload: &plan.Workload{
		Program: plan.Program{Pin: "node-exporter"},
		Args:    []plan.Text{"--web.listen-address=((listen))"},
	}}, nil
}
