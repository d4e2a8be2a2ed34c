package tree

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

var everywhere = netip.MustParsePrefix("0.0.0.0/0")

// admitClients opens a unit's published ports to their clients, whose own addresses the pod sees.
func (r *renderer) admitClients(unit plan.Unit) {
	var public, internal, nameServers []plan.Port
	for _, port := range unit.Ports {
		switch r.Plan.Site.Publication(unit.Component, port) {
		case plan.Unpublished:
			continue
		case plan.PublishedDirectly:
			public = append(public, port)
		case plan.PublishedOnMesh, plan.PublishedByRelay:
			internal = append(internal, port)
		}
		if port.Publish.Number == kube.DNSPort {
			nameServers = append(nameServers, port)
		}
	}
	r.admit(unit, "allow-public", outsiders(everywhere), public)

	// A mesh's addresses are not known, and only its members reach the node's.
	members := outsiders(everywhere)
	if ingress := r.Plan.Site.Ingress; ingress.SharedAddress {
		members = outsiders(ingress.Private...)
	}
	if len(members) > 0 {
		r.admit(unit, "allow-private", members, internal)
	}

	// Once the LAN has this name server, the node has it too, and the cluster's own asks it for every outside name.
	r.admit(unit, "allow-cluster-dns", []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: &metav1.LabelSelector{
			MatchLabels: map[string]string{corev1.LabelMetadataName: metav1.NamespaceSystem},
		},
		PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": "kube-dns"}},
	}}, nameServers)
}

// outsiders admits the clients in some networks, but no pod. A pod has only IPv4.
func outsiders(networks ...netip.Prefix) (peers []networkingv1.NetworkPolicyPeer) {
	pods := kube.PodNetwork()
	for _, network := range networks {
		block := &networkingv1.IPBlock{CIDR: network.String()}
		holdsPods := network.Overlaps(pods)
		if holdsPods {
			block.Except = []string{pods.String()}
		}
		holdsOnlyPods := holdsPods && network.Bits() >= pods.Bits()
		if network.Addr().Is4() && !holdsOnlyPods {
			peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: block})
		}
	}
	return peers
}
