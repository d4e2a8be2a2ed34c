package tree

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/plan"
)

// addNamespaces keeps every namespace for good. One that seems empty may hold a volume that an earlier render made.
func (r *renderer) addNamespaces() {
	s := r.ownStage(plan.Namespaces)
	for _, unit := range r.Plan.Units {
		if plan.BorrowedNamespace(unit.Namespace) {
			continue
		}
		mode := "enforce"
		if unit.Package != nil || len(r.Spec.Patches[unit.Name]) > 0 {
			// Its pods are the user's to define, and may need a device or the node's network.
			mode = "warn"
		}
		r.add(s, "", plan.Object{
			APIVersion: "v1", Kind: "Namespace", Name: unit.Namespace, Keep: true,
			Labels: map[string]string{"pod-security.kubernetes.io/" + mode: securityLevel(unit)},
		})
	}
}

func securityLevel(unit plan.Unit) string {
	switch {
	case unit.Privileged || unit.OnHost() || slices.ContainsFunc(unit.Volumes, func(v plan.Volume) bool { return v.Host != "" }):
		return "privileged"
	case restricted(unit):
		return "restricted"
	}
	return "baseline"
}

// restricted reports whether a unit's pods can do without root and its capabilities.
func restricted(unit plan.Unit) bool {
	return !unit.App || unit.Main() != nil && unit.Main().User != nil && *unit.Main().User != 0
}

func (r *renderer) addPolicies() {
	s := r.ownStage(plan.Policies)
	policy := func(c *plan.Component, name string, rules ...networkingv1.NetworkPolicyIngressRule) {
		r.add(s, c.Namespace+"/netpol-"+name+".yaml", plan.Object{
			APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Namespace: c.Namespace, Name: name,
			Spec: networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, Ingress: rules},
		})
	}
	for _, unit := range r.Plan.Units {
		if !plan.BorrowedNamespace(unit.Namespace) {
			policy(unit.Component, "default-deny")
			policy(unit.Component, "allow-same-namespace", networkingv1.NetworkPolicyIngressRule{
				From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}},
			})
		}
		if webhooks := slices.DeleteFunc(slices.Clone(unit.Ports), func(p plan.Port) bool { return !p.Webhook }); len(webhooks) > 0 {
			// The API server is no pod, and where it seems to call from depends on how k3s is set up.
			policy(unit.Component, "allow-webhook", networkingv1.NetworkPolicyIngressRule{Ports: policyPorts(webhooks)})
		}

		// Reaches is sorted by component.
		for calls := unit.Reaches; len(calls) > 0; {
			callee := r.Plan.Component(calls[0].Component)
			var ports []plan.Port
			for ; len(calls) > 0 && calls[0].Component == callee.Name; calls = calls[1:] {
				port, _ := callee.Port(calls[0].Port)
				ports = append(ports, port)
			}
			switch {
			case !r.Plan.Has(callee.Name):
				r.fail(fmt.Errorf("%s calls %s, which does not run in a cluster; give that app an image", unit.Name, callee.Name))
			case callee != unit.Component && !callee.OnHost(): // no policy covers a node's own ports
				policy(callee, "allow-from-"+unit.Name, networkingv1.NetworkPolicyIngressRule{From: peers(unit.Component), Ports: policyPorts(ports)})
			}
		}
	}
}

// peers admits a caller. No selector matches a pod on its node's network: under flannel, other nodes' pods see it as
// the first address of its node's pod subnet.
func peers(caller *plan.Component) []networkingv1.NetworkPolicyPeer {
	if !caller.OnHost() {
		return []networkingv1.NetworkPolicyPeer{{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: caller.Namespace}},
		}}
	}
	var peers []networkingv1.NetworkPolicyPeer
	for _, block := range plan.PodSubnets(32) {
		peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: block}})
	}
	return peers
}

func policyPorts(ports []plan.Port) (out []networkingv1.NetworkPolicyPort) {
	for _, port := range ports {
		out = append(out, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt(port.Number))})
	}
	return out
}
