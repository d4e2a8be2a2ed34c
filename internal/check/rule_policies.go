package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/croft/croft/internal/fluxbuild"
)

var netpolServicePort = &Rule{
	Name:    "netpol-service-port",
	Summary: "A network policy opens the port of a Service, and not that of its pods.",
	Doc: `A Service's port is translated to its targetPort before any policy sees the packet, so a policy must name the
port of the pod. That holds for egress too, and for names: a policy knows the names of container ports only.

It is an error if the port is that of a Service whose target differs, no pod that the rule is about has the port, and no
rule opens the target to the same peers.`,
	Run: runNetpolServicePort,
}

func runNetpolServicePort(p *Pass) {
	n := p.network()
	for _, space := range n.ordered {
		for _, policy := range space.policies {
			for side, rules := range policy.rules {
				for _, rule := range rules {
					if policy.isolates[side] == surely && len(rule.ports) > 0 {
						p.checkPolicyPorts(policy, direction(side), rule)
					}
				}
			}
		}
	}
}

// destinations returns the pods that a rule is sure to be about, unless it is also about something unknown.
func (n *network) destinations(policy *netPolicy, side direction, rule policyRule) []*podSet {
	if side == inbound {
		return policy.selected
	}
	var sets []*podSet
	for _, peer := range rule.peers {
		namespace := peer.namespaces.demands(namespaceNameLabel)
		if peer.local {
			namespace = policy.Namespace
		}
		space := n.spaces[spaceID{policy.Target, namespace}]
		if space == nil || peer.block != "" {
			return nil
		}
		sure, _ := space.pods.find(peer.pods)
		if len(sure) == 0 {
			return nil
		}
		sets = append(sets, sure...)
	}
	return sets
}

func (p *Pass) checkPolicyPorts(policy *netPolicy, side direction, rule policyRule) {
	n := p.network()
	sets := n.destinations(policy, side, rule)
	for _, port := range rule.ports {
		at := port.Get("port")
		isOnePort := at.Exists() && port.Known() && !port.Get("endPort").Exists()
		if !isOnePort || slices.ContainsFunc(sets, func(s *podSet) bool { return s.mayListen(port) }) {
			continue
		}
		s, end := mistakenService(sets, port)
		switch {
		case s == nil || n.opensAnyway(policy, side, rule, end):
		case slices.ContainsFunc(sets, func(s *podSet) bool { return s.opaque && s != end.pods }):
			p.Skip(policy.String(),
				"it opens the port of a Service, "+
					"and only a rendered chart could tell whether another pod has that port")
		case n.foreignTo(n.space(policy.Target, policy.Namespace)) != nil:
			p.skipForeign(n.space(policy.Target, policy.Namespace))
		default:
			p.Report(Error, at, fmt.Sprintf("Write port: %d.", end.port.number),
				"%s opens port %s, which is a port of %s; its pods take that traffic on port %d",
				policy.ID, at.Text(), s.ID, end.port.number)
		}
	}
}

// mayListen reports whether the pods declare a policy's port, or a Service sends traffic to it.
func (s *podSet) mayListen(port fluxbuild.Value) bool {
	if _, numeric := port.Get("port").Int(); !numeric && !s.literal {
		return true
	}
	own := slices.Clone(s.ports)
	for _, offered := range s.services {
		for _, exposed := range offered.ports {
			own = append(own, s.port(exposed.target, exposed.protocol))
		}
	}
	return slices.ContainsFunc(own, func(own podPort) bool { return portOpens(port, podEnd{s, own}) != never })
}

// mistakenService returns a Service that has a policy's port, and where that leads.
func mistakenService(sets []*podSet, port fluxbuild.Value) (*service, podEnd) {
	written := port.Get("port").Text()
	for _, s := range sets {
		for _, offered := range s.services {
			for _, exposed := range offered.ports {
				samePort := written == exposed.name || written == strconv.Itoa(exposed.number)
				if samePort && exposed.protocol == protocolOf(port) && s.hostNetwork == never {
					return offered, podEnd{s, s.port(exposed.target, exposed.protocol)}
				}
			}
		}
	}
	return nil, podEnd{}
}

// opensAnyway reports whether a rule, or another for the same peers, opens the right port as well.
func (n *network) opensAnyway(policy *netPolicy, side direction, rule policyRule, end podEnd) bool {
	others := n.space(policy.Target, policy.Namespace).policies
	return slices.ContainsFunc(others, func(other *netPolicy) bool {
		mayApply := side == outbound || other.selector.matches(end.pods.labels) != never
		return mayApply && slices.ContainsFunc(other.rules[side], func(r policyRule) bool {
			return (len(r.peers) == 0 || r.peerList.Equal(rule.peerList)) && r.opens(end) != never
		})
	})
}

var netpolHostNetworkPeer = &Rule{
	Name:    "netpol-hostnetwork-peer",
	Summary: "A network policy admits a pod by its labels, although the pod is on the host network.",
	Doc: `The traffic of a pod on the host network comes from its node's address, and most network plugins do not match
it with a namespaceSelector or a podSelector. It gets through while both pods share a node, and is dropped from any
other.

It is a warning, since the outcome depends on the plugin. The rule reports a peer that picks such pods by their labels,
or picks the namespace of such an ingress controller. It is quiet if an ipBlock opens the same ports, or if both sides
are pinned to one node. Admit the addresses that the nodes use towards pods, which on an overlay are the tunnel's.`,
	Run: runNetpolHostNetworkPeer,
}

func runNetpolHostNetworkPeer(p *Pass) {
	n := p.network()
	onHost := slices.DeleteFunc(slices.Clone(n.pods), func(s *podSet) bool { return s.hostNetwork != surely })
	if len(onHost) == 0 {
		return
	}
	routed := map[*podSet]map[string]bool{}
	for _, s := range onHost {
		routed[s] = map[string]bool{}
	}
	for _, call := range p.routeCalls() {
		for _, from := range call.from {
			if len(call.ends) > 0 && routed[from] != nil {
				routed[from][call.ends[0].pods.namespace] = true
			}
		}
	}
	for _, space := range n.ordered {
		for _, policy := range space.policies {
			for _, rule := range policy.rules[inbound] {
				for _, peer := range rule.peers {
					i := slices.IndexFunc(onHost, func(s *podSet) bool {
						return n.meantFor(policy, peer, s, routed[s][space.name])
					})
					switch {
					case i < 0 || policy.isolates[inbound] != surely || n.reachedFromHost(policy, rule, onHost[i]):
					case n.foreignTo(space) != nil:
						p.skipForeign(space)
					default:
						p.Report(Warning, peer.at,
							"Admit the nodes' addresses with an ipBlock, or take the caller off the host network.",
							"%s admits %s by a selector, but its pods are on the host network, "+
								"so their traffic comes from a node's address",
							policy.ID, onHost[i].by.ID)
					}
				}
			}
		}
	}
}

// meantFor reports whether a peer is there for some pods on the host network, rather than taking them in by the way.
func (n *network) meantFor(policy *netPolicy, peer policyPeer, s *podSet, routed bool) bool {
	if s.target != policy.Target || len(peer.pods)+len(peer.namespaces) == 0 || n.isPeer(policy, peer, s) != surely {
		return false
	}
	controller := s.role == traefikRole || s.role == nginxRole
	if controller && routed {
		return true
	}
	exact := slices.ContainsFunc(slices.Concat(peer.pods, peer.namespaces), func(t labelTest) bool {
		return t.operator == "In"
	})
	// Without a podSelector, only the namespace of an ingress controller is taken to be picked for these pods.
	picksPods := len(peer.pods) > 0 || controller && s.namespace != "kube-system"
	if !exact || !picksPods {
		return false
	}
	matched, _ := n.spaceOf(s).pods.find(peer.pods)
	return !slices.ContainsFunc(matched, func(other *podSet) bool { return other.hostNetwork != surely })
}

// reachedFromHost reports whether what a rule opens may be reached from the host network without it.
func (n *network) reachedFromHost(policy *netPolicy, rule policyRule, from *podSet) bool {
	node := from.nodes.node()
	if len(policy.selected) > 0 && !slices.ContainsFunc(policy.selected, func(s *podSet) bool {
		return s.hostNetwork != surely && (node == "" || s.nodes.node() != node)
	}) {
		return true
	}
	return slices.ContainsFunc(n.space(policy.Target, policy.Namespace).policies, func(other *netPolicy) bool {
		maySelect := func(s *podSet) bool { return other.selector.matches(s.labels) != never }
		related := other == policy || len(policy.selected) == 0 || slices.ContainsFunc(policy.selected, maySelect)
		return related && slices.ContainsFunc(other.rules[inbound], func(r policyRule) bool {
			hasIPBlock := slices.ContainsFunc(r.peers, func(peer policyPeer) bool { return peer.block != "" })
			return (len(r.peers) == 0 || hasIPBlock) && mayShareAPort(r, rule)
		})
	})
}

func mayShareAPort(a, b policyRule) bool {
	return len(b.ports) == 0 || slices.ContainsFunc(b.ports, func(port fluxbuild.Value) bool {
		opened := podPort{number: numberOr(port.Get("port"), 0), protocol: protocolOf(port)}
		return a.opens(podEnd{&podSet{}, opened}) != never
	})
}
