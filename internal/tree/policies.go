package tree

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// addPolicies closes each namespace, and then opens it to the calls and the published ports that the plan has.
func (r *renderer) addPolicies() {
	r.ownStage(kube.PoliciesStage)
	nodePorts := r.nodePorts()
	for _, unit := range r.Plan.Units {
		if !kube.BorrowedNamespace(unit.Namespace) {
			r.addPolicy(unit.Namespace, "default-deny", nil)
			r.addPolicy(unit.Namespace, "allow-same-namespace", nil, networkingv1.NetworkPolicyIngressRule{
				From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}},
			})
		}
		// The API server is no pod, and where it seems to call from depends on how k3s is set up.
		webhooks := slices.DeleteFunc(slices.Clone(unit.Ports), func(p plan.Port) bool { return !p.Webhook })
		r.admit(unit, "allow-webhook", nil, webhooks)
		r.admitCalls(unit)
		r.admitClients(unit)
		r.limitEgress(unit, nodePorts)
	}
	for _, namespace := range r.folderNamespaces() {
		r.addPolicy(namespace, "default-deny", nil)
	}
}

// admitCalls opens the ports that a unit calls.
func (r *renderer) admitCalls(caller plan.Unit) {
	called := map[string][]plan.Port{}
	for _, call := range caller.Reaches {
		port, _ := r.Plan.Component(call.Component).Port(call.Port)
		called[call.Component] = append(called[call.Component], port)
	}
	for _, name := range slices.Sorted(maps.Keys(called)) {
		switch callee, runs := r.units[name]; {
		case !runs:
			r.fail(fmt.Errorf("%s calls %s, which does not run in a cluster; give that app an image",
				caller.Name, name))
		case name != caller.Name && !callee.OnHost(): // no policy covers a node's own ports
			r.admit(callee, "allow-from-"+caller.Name, peers(caller, name), called[name])
		}
	}
}

// admit opens some of a unit's ports, each on the workload that has it. With no peers, it opens them to everyone.
func (r *renderer) admit(unit plan.Unit, name string, from []networkingv1.NetworkPolicyPeer, ports []plan.Port) {
	byWorkload := map[string][]networkingv1.NetworkPolicyPort{}
	for i, port := range ports {
		// No policy covers a pod on its node's network.
		if isOnHostNetwork(unit, port) || slices.ContainsFunc(ports[:i], port.IsSameAs) {
			continue
		}
		byWorkload[port.Workload] = append(byWorkload[port.Workload], networkingv1.NetworkPolicyPort{
			Protocol: new(kubernetesProtocol(port)), Port: new(intstr.FromInt(port.Number)),
		})
	}
	for _, workload := range slices.Sorted(maps.Keys(byWorkload)) {
		// With one workload or none the policy covers the namespace, whose pods a chart or a patch may label.
		var pods map[string]string
		if len(unit.Workloads) > 1 {
			pods = kube.PodLabels(unit.Component, workload)
		}
		policy := name
		if workload != "" {
			policy += "." + workload
		}
		rule := networkingv1.NetworkPolicyIngressRule{From: from, Ports: byWorkload[workload]}
		r.addPolicy(unit.Namespace, policy, pods, rule)
	}
}

// addPolicy adds a policy for the pods that have some labels, which may be none.
func (r *renderer) addPolicy(
	namespace, name string, pods map[string]string, rules ...networkingv1.NetworkPolicyIngressRule,
) {
	r.add(r.ownStage(kube.PoliciesStage), namespace+"/netpol-"+name+".yaml", plan.Object{
		APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Namespace: namespace, Name: name,
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: pods},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress:     rules,
		},
	})
}

// peers admits the pods of a caller that call a component. No selector matches a pod on its node's network: under
// flannel, other nodes' pods see it as the first address of its node's pod subnet. Its own node's pods, such as its
// app's services, always admit it.
func peers(caller plan.Unit, callee string) (peers []networkingv1.NetworkPolicyPeer) {
	fromHost, fromPod := caller.OnHost(), false
	isCallee := func(call plan.Call) bool { return call.Component == callee }
	for _, w := range caller.Workloads {
		if slices.ContainsFunc(caller.Wiring[w.Name].Reaches, isCallee) && !caller.OnHost() {
			fromHost, fromPod = fromHost || w.HostNetwork, fromPod || !w.HostNetwork
		}
	}
	if fromPod || !fromHost {
		namespace := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: caller.Namespace}}
		peers = append(peers, networkingv1.NetworkPolicyPeer{NamespaceSelector: namespace})
	}
	if fromHost {
		for _, block := range kube.PodSubnets(32) {
			peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: block}})
		}
	}
	return peers
}
