// Package coredns defines the zones that let pods find the platform's own hosts with no outside DNS, which may not
// exist yet or may itself be behind the platform.
package coredns

import (
	_ "embed"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const name = "coredns"

//go:embed zone.conf
var zone plan.Text

// names answers for the addresses of exactly some names, and forwards the rest. The bare domain and other domains have
// mail servers and further hosts that are not the platform's.
//
//go:embed names.conf
var names string

// Define returns the stub zones.
func Define(s *spec.Spec) plan.Definition {
	d := plan.Definition{Cluster: build, Component: plan.Component{
		Name: name, Title: "DNS stub", Namespace: "kube-system", Role: plan.NameServer,
	}}
	d.CheckCluster = func(report plan.Report) { check(s, report) }
	return d
}

// build points the edge's hosts at the mesh address too. A node may have no route to the public one, and the internal
// ingress passes those connections on.
func build(g *plan.Graph) (plan.Body, error) {
	zones := plan.Text("((internal.domain))")
	var others, patterns []string
	for _, exposure := range []plan.Exposure{plan.Edge, plan.Internal} {
		for _, host := range g.Hostnames(exposure) {
			switch {
			case host.Zone == plan.InternalZone:
			case host.IsUnderWildcard(exposure):
				zones += " " + host.Text()
			default:
				others = append(others, string(host.Text()))
				patterns = append(patterns, `^\Q`+string(host.Text())+`\E\.$`)
			}
		}
	}
	servers := zones + " " + zone
	if len(others) > 0 {
		block := strings.ReplaceAll(names, "NAMES", strings.Join(patterns, " "))
		servers += plan.Text(strings.Join(others, " ") + " " + block)
	}
	ingress := g.Performer(plan.InternalIngress)
	// k3s's CoreDNS imports this ConfigMap's *.server keys, and reloads by itself.
	return plan.Body{Stages: []plan.Stage{{Objects: []plan.Object{{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: "kube-system", Name: "coredns-custom",
		Fields: struct {
			Data map[string]plan.Text `json:"data"`
		}{map[string]plan.Text{"croft.server": plan.As(ingress.Name, servers)}},
	}}}}}, nil
}
