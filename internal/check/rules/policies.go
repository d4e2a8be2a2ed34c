package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var netpolServicePort = &check.Rule{
	Name:    "netpol-service-port",
	Summary: "A network policy opens the port of a Service, and not that of its pods.",
	Doc: `A Service's port is translated to its targetPort before any policy sees the packet, so a policy must name the
port of the pod. That holds for egress too, and for names: a policy knows the names of container ports only.

It is an error if the port is that of a Service whose target differs, no pod that the rule is about has the port, and no
rule opens the target to the same peers.` + check.DoubtDoc,
	Run: runNetpolServicePort,
}

func runNetpolServicePort(p *check.Pass) {
	n := p.Network()
	for _, space := range n.Ordered {
		for _, policy := range space.Policies {
			for side, rules := range policy.Rules {
				for _, rule := range rules {
					if policy.Isolates[side] == model.Surely && len(rule.Ports) > 0 {
						checkPolicyPorts(p, policy, model.Direction(side), rule)
					}
				}
			}
		}
	}
}

// destinations returns the pods that a rule is sure to be about, unless it is also about something unknown.
func destinations(
	n *model.Network, policy *model.NetPolicy, side model.Direction, rule model.PolicyRule,
) []*model.PodSet {
	if side == model.Inbound {
		return policy.Selected
	}
	var sets []*model.PodSet
	for _, peer := range rule.Peers {
		namespace := peer.Namespaces.Demands(model.NamespaceNameLabel)
		if peer.Local {
			namespace = policy.Namespace
		}
		space := n.Spaces[model.SpaceID{Target: policy.Target, Name: namespace}]
		if space == nil || peer.Block != "" {
			return nil
		}
		sure, _ := space.Pods.Find(peer.Pods)
		if len(sure) == 0 {
			return nil
		}
		sets = append(sets, sure...)
	}
	return sets
}

func checkPolicyPorts(p *check.Pass, policy *model.NetPolicy, side model.Direction, rule model.PolicyRule) {
	n := p.Network()
	sets := destinations(n, policy, side, rule)
	for _, port := range rule.Ports {
		at := port.Get("port")
		isOnePort := at.Exists() && port.Known() && !port.Get("endPort").Exists()
		if !isOnePort || slices.ContainsFunc(sets, func(s *model.PodSet) bool { return mayListen(s, port) }) {
			continue
		}
		s, end := mistakenService(sets, port)
		switch {
		case s == nil || opensAnyway(n, policy, side, rule, end):
		case slices.ContainsFunc(sets, func(s *model.PodSet) bool { return s.Opaque && s != end.Pods }):
			p.Skip(policy.String(),
				"it opens the port of a Service, "+
					"and only a rendered chart could tell whether another pod has that port")
		case n.ForeignTo(n.Space(policy.Target, policy.Namespace)) != nil:
			skipForeign(p, n.Space(policy.Target, policy.Namespace))
		default:
			doubt := cmp.Or(model.Dormant(policy.Object), p.UnseenEditor(s.ID))
			if isForAllPods(policy, side, rule) {
				doubt = cmp.Or(doubt, p.UnseenPods(model.SpaceID{Target: s.Target, Name: s.Namespace}))
			}
			p.ReportUnless(doubt, nil, at, fmt.Sprintf("Write port: %d.", end.Port.Number),
				"%s opens port %s, which is a port of %s; its pods take that traffic on port %d",
				policy.ID, at.Text(), s.ID, end.Port.Number)
		}
	}
}

// isForAllPods reports whether a rule opens its ports on every pod of some namespace.
func isForAllPods(policy *model.NetPolicy, side model.Direction, rule model.PolicyRule) bool {
	if side == model.Inbound {
		return len(policy.Selector) == 0
	}
	return slices.ContainsFunc(rule.Peers, func(peer model.PolicyPeer) bool { return len(peer.Pods) == 0 })
}

// mayListen reports whether the pods declare a policy's port, or a Service sends traffic to it.
func mayListen(s *model.PodSet, port fluxbuild.Value) bool {
	if _, numeric := port.Get("port").Int(); !numeric && !s.Literal {
		return true
	}
	own := slices.Clone(s.Ports)
	for _, offered := range s.Services {
		for _, exposed := range offered.Ports {
			own = append(own, s.Port(exposed.Target, exposed.Protocol))
		}
	}
	return slices.ContainsFunc(own, func(own model.PodPort) bool {
		return model.PortOpens(port, model.PodEnd{Pods: s, Port: own}) != model.Never
	})
}

// mistakenService returns a Service that has a policy's port, and where that leads.
func mistakenService(sets []*model.PodSet, port fluxbuild.Value) (*model.Service, model.PodEnd) {
	written := port.Get("port").Text()
	for _, s := range sets {
		for _, offered := range s.Services {
			for _, exposed := range offered.Ports {
				samePort := written == exposed.Name || written == strconv.Itoa(exposed.Number)
				if samePort && exposed.Protocol == model.ProtocolOf(port) && s.HostNetwork == model.Never {
					return offered, model.PodEnd{Pods: s, Port: s.Port(exposed.Target, exposed.Protocol)}
				}
			}
		}
	}
	return nil, model.PodEnd{}
}

// opensAnyway reports whether a rule, or another for the same peers, opens the right port as well.
func opensAnyway(
	n *model.Network, policy *model.NetPolicy, side model.Direction, rule model.PolicyRule, end model.PodEnd,
) bool {
	others := n.Space(policy.Target, policy.Namespace).Policies
	return slices.ContainsFunc(others, func(other *model.NetPolicy) bool {
		mayApply := side == model.Outbound || other.Selector.Matches(end.Pods.Labels) != model.Never
		return mayApply && slices.ContainsFunc(other.Rules[side], func(r model.PolicyRule) bool {
			return (len(r.Peers) == 0 || r.PeerList.Equal(rule.PeerList)) && r.Opens(end) != model.Never
		})
	})
}

var netpolHostNetworkPeer = &check.Rule{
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

func runNetpolHostNetworkPeer(p *check.Pass) {
	n := p.Network()
	onHost := slices.DeleteFunc(slices.Clone(n.Pods), func(s *model.PodSet) bool {
		return s.HostNetwork != model.Surely
	})
	if len(onHost) == 0 {
		return
	}
	routed := map[*model.PodSet]map[string]bool{}
	for _, s := range onHost {
		routed[s] = map[string]bool{}
	}
	for _, call := range p.RouteCalls() {
		for _, from := range call.From {
			if len(call.Ends) > 0 && routed[from] != nil {
				routed[from][call.Ends[0].Pods.Namespace] = true
			}
		}
	}
	for _, space := range n.Ordered {
		for _, policy := range space.Policies {
			for _, rule := range policy.Rules[model.Inbound] {
				for _, peer := range rule.Peers {
					i := slices.IndexFunc(onHost, func(s *model.PodSet) bool {
						return meantFor(n, policy, peer, s, routed[s][space.Name])
					})
					switch {
					case i < 0 || policy.Isolates[model.Inbound] != model.Surely:
					case reachedFromHost(n, policy, rule, onHost[i]):
					case n.ForeignTo(space) != nil:
						skipForeign(p, space)
					default:
						p.Report(check.Warning, peer.At,
							"Admit the nodes' addresses with an ipBlock, or take the caller off the host network.",
							"%s admits %s by a selector, but its pods are on the host network, "+
								"so their traffic comes from a node's address",
							policy.ID, onHost[i].By.ID)
					}
				}
			}
		}
	}
}

// meantFor reports whether a peer is there for some pods on the host network, rather than taking them in by the way.
func meantFor(n *model.Network, policy *model.NetPolicy, peer model.PolicyPeer, s *model.PodSet, routed bool) bool {
	selectsNothing := len(peer.Pods)+len(peer.Namespaces) == 0
	if s.Target != policy.Target || selectsNothing || n.IsPeer(policy, peer, s) != model.Surely {
		return false
	}
	controller := s.Role == model.TraefikRole || s.Role == model.NginxRole
	if controller && routed {
		return true
	}
	exact := slices.ContainsFunc(slices.Concat(peer.Pods, peer.Namespaces), func(t model.LabelTest) bool {
		return t.Operator == "In"
	})
	// Without a podSelector, only the namespace of an ingress controller is taken to be picked for these pods.
	picksPods := len(peer.Pods) > 0 || controller && s.Namespace != "kube-system"
	if !exact || !picksPods {
		return false
	}
	matched, _ := n.SpaceOf(s).Pods.Find(peer.Pods)
	return !slices.ContainsFunc(matched, func(other *model.PodSet) bool { return other.HostNetwork != model.Surely })
}

// reachedFromHost reports whether what a rule opens may be reached from the host network without it.
func reachedFromHost(n *model.Network, policy *model.NetPolicy, rule model.PolicyRule, from *model.PodSet) bool {
	node := from.Nodes.Node()
	if len(policy.Selected) > 0 && !slices.ContainsFunc(policy.Selected, func(s *model.PodSet) bool {
		return s.HostNetwork != model.Surely && (node == "" || s.Nodes.Node() != node)
	}) {
		return true
	}
	return slices.ContainsFunc(n.Space(policy.Target, policy.Namespace).Policies, func(other *model.NetPolicy) bool {
		maySelect := func(s *model.PodSet) bool { return other.Selector.Matches(s.Labels) != model.Never }
		related := other == policy || len(policy.Selected) == 0 || slices.ContainsFunc(policy.Selected, maySelect)
		return related && slices.ContainsFunc(other.Rules[model.Inbound], func(r model.PolicyRule) bool {
			hasIPBlock := slices.ContainsFunc(r.Peers, func(peer model.PolicyPeer) bool { return peer.Block != "" })
			return (len(r.Peers) == 0 || hasIPBlock) && mayShareAPort(r, rule)
		})
	})
}

func mayShareAPort(a, b model.PolicyRule) bool {
	return len(b.Ports) == 0 || slices.ContainsFunc(b.Ports, func(port fluxbuild.Value) bool {
		opened := model.PodPort{Number: model.NumberOr(port.Get("port"), 0), Protocol: model.ProtocolOf(port)}
		return a.Opens(model.PodEnd{Pods: &model.PodSet{}, Port: opened}) != model.Never
	})
}
