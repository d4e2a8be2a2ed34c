// Package victoriametrics defines the metrics store.
package victoriametrics

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Define returns VictoriaMetrics.
func Define(s *spec.Spec) plan.Definition {
	build := func(g *plan.Graph) (plan.Body, error) {
		args := []plan.Text{
			"-httpListenAddr=((listen))",
			"-storageDataPath=((volumes.data))",
			"-retentionPeriod=" + plan.Literal(s.Monitoring.Metrics.Retention),
			// By default queries do not see the last 30 seconds.
			"-search.latencyOffset=5s",
		}
		if evaluator := g.Running(plan.AlertEvaluator); evaluator != nil {
			// This gives its page a tab with the rules and the alerts.
			args = append(args, "-vmalert.proxyURL="+evaluator.URL())
		}
		return plan.Body{Workloads: []plan.Workload{{
			Program: plan.Program{Pin: "victoria-metrics"},
			Mounts:  []plan.Mount{{Volume: "data", Path: "/storage"}},
			Args:    args,
		}}}, nil
	}
	return plan.Definition{Local: build, Cluster: build, Component: plan.Component{
		Name: "victoria-metrics", Title: "Metrics", Summary: "Query and graph VictoriaMetrics",
		Role:  plan.MetricsStore,
		Ports: []plan.Port{{Name: "http", Number: 8428}},
		// The same port writes and deletes series.
		Route: &plan.Route{
			Host: "metrics", Exposure: plan.Internal, Port: "http", Landing: "/vmui/",
			Login: plan.ProxyLogin, Groups: []string{spec.Administrators},
		},
		Volumes:   []plan.Volume{{Name: "data", Size: string(s.Monitoring.Metrics.Size)}},
		Health:    &plan.Endpoint{Port: "http", Path: "/health"},
		Metrics:   &plan.Endpoint{Port: "http", Path: "/metrics"},
		Resources: plan.Resources{Memory: "1Gi"},
	}}
}
