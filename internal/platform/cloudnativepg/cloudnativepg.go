// Package cloudnativepg defines the operator that runs PostgreSQL in a cluster.
package cloudnativepg

import (
	"cmp"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/spec"
)

const (
	name         = "cloudnative-pg"
	chartVersion = "0.29.0"
)

type values struct {
	NodeSelector map[string]string `json:"nodeSelector"`
	Resources    helm.Resources    `json:"resources"`
}

// Define returns the operator.
func Define(s *spec.Spec) plan.Definition {
	build := func(g *plan.Graph) (plan.Body, error) {
		self := g.Component(name)
		release := helm.Release{
			Namespace: self.Namespace, Name: name,
			Repository: "https://cloudnative-pg.github.io/charts", Chart: name,
			Version: cmp.Or(s.Versions[name], chartVersion),
			Values:  values{NodeSelector: kube.NodeSelector(self), Resources: helm.Sized(self.Resources)},
		}
		body := plan.Body{Stages: []plan.Stage{{Objects: release.Objects(), Defines: []string{"postgresql.cnpg.io"}}}}
		if server := g.Performer(plan.DatabaseServer); g.Has(server.Name) {
			body.Calls = []plan.Call{
				{Component: server.Name, Port: "postgres"},
				{Component: server.Name, Port: "status"},
			}
		}
		return body, nil
	}
	return plan.Definition{Cluster: build, Component: plan.Component{
		Name: name, Title: "CloudNativePG", Namespace: "cnpg-system",
		Role:      plan.DatabaseOperator,
		Ports:     []plan.Port{{Name: "metrics", Number: 8080}, {Name: "webhook", Number: 9443, Webhook: true}},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "256Mi"},
	}}
}
