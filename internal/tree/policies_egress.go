package tree

import (
	"maps"
	"math"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// A nodePort is a port of an app that answers at its node's mesh address, where the app's own policies cannot tell
// which pod calls it.
type nodePort struct {
	owner *plan.Component
	port  plan.Port
	// socket is the node's. With onHost the app binds it, and otherwise it is forwarded to the app's pod.
	socket plan.Socket
	onHost bool
}

func (r *renderer) nodePorts() (all []nodePort) {
	for _, unit := range r.Plan.Units {
		for _, port := range unit.Ports {
			switch {
			case isOnHostNetwork(unit, port):
				all = append(all, nodePort{unit.Component, port, port.Socket(), true})
			case r.Plan.Site.Publication(unit.Component, port) == plan.PublishedOnMesh:
				all = append(all, nodePort{unit.Component, port, port.PublishedSocket(), false})
			}
		}
	}
	return all
}

// isClosedTo reports whether only a policy of the caller's own can keep it from the port.
func (n nodePort) isClosedTo(caller plan.Unit) bool {
	// A pod on another node has taken that node's address by the time it arrives. One on the same node has not.
	ownerDecides := !n.onHost && n.owner.Node == caller.Node
	isCallOfIt := func(call plan.Call) bool {
		if call.Component != n.owner.Name {
			return false
		}
		called, _ := n.owner.Port(call.Port)
		return called.IsSameAs(n.port)
	}
	return n.owner != caller.Component && !ownerDecides && !slices.ContainsFunc(caller.Reaches, isCallOfIt)
}

// limitEgress keeps an app's pods from the ports that other apps have on a node, unless it calls them. They can still
// connect to everything else.
func (r *renderer) limitEgress(caller plan.Unit, ports []nodePort) {
	// Policies add up, so this one would undo any with which the user limits the app's connections.
	addsObjects := slices.ContainsFunc(caller.Patches, func(p plan.Patch) bool { return p.Adds })
	if !caller.App || caller.Package != nil || addsObjects || len(caller.Workloads) == 0 {
		return
	}
	closed := map[string][]plan.Socket{}
	for _, port := range ports {
		if port.isClosedTo(caller) {
			closed[port.owner.Node] = append(closed[port.owner.Node], port.socket)
		}
	}
	if len(closed) == 0 {
		return
	}
	elsewhere := &networkingv1.IPBlock{CIDR: everywhere.String()}
	rules := []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{{IPBlock: elsewhere}}}}
	for _, node := range slices.Sorted(maps.Keys(closed)) {
		address := meshAddress(node) + "/32"
		elsewhere.Except = append(elsewhere.Except, address)
		rules = append(rules, networkingv1.NetworkPolicyEgressRule{
			To:    []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: address}}},
			Ports: append(allPortsBut(closed[node], plan.TCP), allPortsBut(closed[node], plan.UDP)...),
		})
	}
	const name = "deny-undeclared-node-ports"
	r.add(r.ownStage(kube.PoliciesStage), caller.Namespace+"/netpol-"+name+".yaml", plan.Object{
		APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Namespace: caller.Namespace, Name: name,
		Spec: networkingv1.NetworkPolicySpec{
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}, Egress: rules,
		},
	})
}

// allPortsBut returns the ranges of one protocol's ports that lie between some sockets.
func allPortsBut(sockets []plan.Socket, protocol plan.Protocol) (ranges []networkingv1.NetworkPolicyPort) {
	gaps := []int{math.MaxUint16 + 1}
	for _, socket := range sockets {
		if socket.Protocol == protocol {
			gaps = append(gaps, socket.Number)
		}
	}
	slices.Sort(gaps)
	first := 1
	for _, gap := range gaps {
		if first < gap {
			ports := networkingv1.NetworkPolicyPort{
				Protocol: new(kubernetesProtocol(plan.Port{Protocol: protocol})), Port: new(intstr.FromInt(first)),
			}
			if last := gap - 1; last > first {
				ports.EndPort = new(int32(last))
			}
			ranges = append(ranges, ports)
		}
		first = gap + 1
	}
	return ranges
}
