package cluster

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

func (s *snapshot) node(name string) *corev1.Node {
	for i, node := range s.nodes {
		if node.Labels[corev1.LabelHostname] == name || node.Name == name {
			return &s.nodes[i]
		}
	}
	return nil
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// nodeProblems says how the cluster's nodes differ from what the tree relies on.
func (s *snapshot) nodeProblems(p Platform) []string {
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(p.Nodes)) {
		node, mesh := s.node(name), p.Nodes[name]
		switch {
		case node == nil:
			problems = append(problems, fmt.Sprintf("the node %s is not in the cluster; "+
				"join it, with node-name: %[1]s in k3s's config.yaml", name))
			continue
		case !nodeReady(node):
			problems = append(problems, fmt.Sprintf("the node %s is not ready; "+
				"check that it is up, that k3s runs there, and the mesh; if k3s's log there says that a "+
				"certificate has expired, restart k3s", name))
		}
		if address := internalAddress(node); mesh != "" && address != "" && address != mesh {
			problems = append(problems, fmt.Sprintf("the node %s has the address %s, and croft.yaml says %s; "+
				"set node-ip in k3s's config.yaml to its mesh address", name, address, mesh))
		}
		hasIngress := p.Plan.Performer(plan.InternalIngress).Node == name
		if subnets := kube.PodSubnets(24); hasIngress && !slices.Contains(subnets, node.Spec.PodCIDR) {
			problems = append(problems, fmt.Sprintf(
				"the ingress node %s has the pod subnet %q, and network policies admit only %s to %s; "+
					"use k3s's default cluster-cidr, and join this node among the first",
				name, node.Spec.PodCIDR, subnets[0], subnets[len(subnets)-1]))
		}
	}
	for _, d := range s.deployments {
		if d.Namespace == "kube-system" && d.Name == "traefik" {
			problems = append(problems, "k3s's own Traefik is running, and would take port 443; "+
				"add disable: [traefik, servicelb] to the server's config.yaml")
		}
	}
	return problems
}
