// Package kubestatemetrics defines the source of metrics about Kubernetes objects, Flux's among them.
package kubestatemetrics

import (
	_ "embed"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Flux's controllers publish no readiness of their own, and K8up forgets its backups' times when it restarts.
//
//go:embed resources.yaml
var custom string

var read = []string{"list", "watch"}

// builtIn leaves out Secrets, which it could not count without being able to read.
var builtIn = []plan.Rule{
	{Resources: []string{"namespaces", "nodes", "persistentvolumeclaims", "persistentvolumes", "pods"}, Verbs: read},
	{Group: "apps", Resources: []string{"daemonsets", "deployments", "replicasets", "statefulsets"}, Verbs: read},
	{Group: "batch", Resources: []string{"cronjobs", "jobs"}, Verbs: read},
}

// Define returns kube-state-metrics.
func Define(*spec.Spec) plan.Definition {
	return plan.Definition{Cluster: build, Component: plan.Component{
		Name: "kube-state-metrics", Title: "kube-state-metrics",
		Ports:     []plan.Port{{Name: "metrics", Number: 8080}},
		Health:    &plan.Endpoint{Port: "metrics", Path: "/healthz"},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "256Mi"},
	}}
}

func build(*plan.Graph) (plan.Body, error) {
	var resources []string
	for _, rule := range builtIn {
		resources = append(resources, rule.Resources...)
	}
	return plan.Body{Workloads: []plan.Workload{{
		Program: plan.Program{Pin: "kube-state-metrics"},
		Args: []plan.Text{
			"--port=((port))",
			"--resources=" + plan.Text(strings.Join(resources, ",")),
			"--custom-resource-state-config-file=((files.resources.yaml))",
		},
		Files: []plan.File{{Name: "resources.yaml", Content: plan.Literal(custom)}},
		Rules: append([]plan.Rule{
			{Group: "apiextensions.k8s.io", Resources: []string{"customresourcedefinitions"}, Verbs: read},
			{Group: "kustomize.toolkit.fluxcd.io", Resources: []string{"kustomizations"}, Verbs: read},
			{Group: "helm.toolkit.fluxcd.io", Resources: []string{"helmreleases"}, Verbs: read},
			{Group: "source.toolkit.fluxcd.io", Resources: []string{"gitrepositories"}, Verbs: read},
			{Group: "k8up.io", Resources: []string{"snapshots"}, Verbs: read},
		}, builtIn...),
	}}}, nil
}
