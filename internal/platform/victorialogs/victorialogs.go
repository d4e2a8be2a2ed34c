// Package victorialogs defines the log store.
package victorialogs

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns VictoriaLogs.
func Define(s *spec.Spec) plan.Definition {
	build := func(*plan.Graph) (plan.Body, error) {
		return plan.Body{Workloads: []plan.Workload{{
			Program: plan.Program{Pin: "victoria-logs"},
			Mounts:  []plan.Mount{{Volume: "data", Path: "/storage"}},
			Args: []plan.Text{
				"-httpListenAddr=((listen))",
				"-storageDataPath=((volumes.data))",
				// A JSON line arrives twice over, as text and as fields. This is close to the most that it can store.
				"-insert.maxLineSizeBytes=1900KiB",
				"-retentionPeriod=" + plan.Literal(s.Monitoring.Logs.Retention),
			},
		}}}, nil
	}
	return plan.Definition{Local: build, Cluster: build, Component: plan.Component{
		Name: "victoria-logs", Title: "Logs", Summary: "Search every program's output",
		Role:  plan.LogStore,
		Ports: []plan.Port{{Name: "http", Number: 9428}},
		// Logs tell what everyone did.
		Route: &plan.Route{
			Host: "logs", Exposure: plan.Internal, Port: "http", Landing: "/select/vmui/",
			Login: plan.ProxyLogin, Groups: []string{spec.Administrators},
		},
		Volumes:   []plan.Volume{{Name: "data", Size: string(s.Monitoring.Logs.Size)}},
		Health:    &plan.Endpoint{Port: "http", Path: "/health"},
		Metrics:   &plan.Endpoint{Port: "http", Path: "/metrics"},
		Resources: plan.Resources{Memory: "512Mi"},
	}}
}
