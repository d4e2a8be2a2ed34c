package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Direction is the side of a connection that a policy is about.
type Direction int

// The directions.
const (
	Inbound Direction = iota
	Outbound
)

// A NetPolicy is a NetworkPolicy.
type NetPolicy struct {
	*fluxbuild.Object
	Selector LabelSelector
	// Selected lists the pods that it is sure to select.
	Selected []*PodSet
	// Isolates and rules are by direction.
	Isolates [2]Verdict
	Rules    [2][]PolicyRule
}

// An AppliedPolicy is a policy that selects some pods, or may.
type AppliedPolicy struct {
	*NetPolicy
	selects Verdict
}

// A PolicyRule with no peers is for every peer, and one with no ports for every port.
type PolicyRule struct {
	// PeerList is where the peers are written.
	PeerList fluxbuild.Value
	Peers    []PolicyPeer
	Ports    []fluxbuild.Value
}

// A PolicyPeer is one entry of a rule's from or to.
type PolicyPeer struct {
	At               fluxbuild.Value
	Pods, Namespaces LabelSelector
	// Local is set if it is about the policy's own namespace.
	Local bool
	// Block is an ipBlock's range.
	Block string
}

// foreignPolicies lists the types that can admit what NetworkPolicies do not, and says which are cluster-wide.
var foreignPolicies = map[string]bool{
	"CiliumNetworkPolicy.cilium.io": false, "CiliumClusterwideNetworkPolicy.cilium.io": true,
	"NetworkPolicy.projectcalico.org": false, "GlobalNetworkPolicy.projectcalico.org": true,
	"NetworkPolicy.crd.projectcalico.org": false, "GlobalNetworkPolicy.crd.projectcalico.org": true,
	"NetworkPolicy.crd.antrea.io": false, "ClusterNetworkPolicy.crd.antrea.io": true,
	"AdminNetworkPolicy.policy.networking.k8s.io": true, "ClusterNetworkPolicy.policy.networking.k8s.io": true,
	fluxbuild.FluxInstanceType: false,
}

// NetworkPolicyType is the type of Kubernetes' own policies.
const NetworkPolicyType = "NetworkPolicy.networking.k8s.io"

func (n *Network) addPolicies(p *Cluster) {
	for _, o := range p.Objects {
		clusterWide, foreign := foreignPolicies[o.Type]
		inUnknownNamespace := (foreign || o.Type == NetworkPolicyType) && !fluxbuild.Known(o.Namespace)
		isPolicyEngine := strings.HasSuffix(o.Group, "kyverno.io") || o.Group == "capsule.clastix.io"
		// The word is cut short so that it fits NetworkPolicy and networkPolicies alike.
		makesPolicies := isPolicyEngine && len(o.Spec().Strings("etworkPolic")) > 0
		switch {
		case clusterWide, inUnknownNamespace, makesPolicies:
			n.foreign[o.Target] = o
		case foreign:
			n.Space(o.Target, o.Namespace).foreign = o
		case o.Type == NetworkPolicyType:
			n.addPolicy(o)
		}
	}
	for _, r := range p.Releases() {
		mayMakeOne := !r.Rendered() && (r.TurnsOn("networkpolicy", "networkpolicies") || r.Embeds("NetworkPolicy"))
		if r.Chart == "flux-instance" || mayMakeOne {
			n.Space(r.InstallTarget, r.InstallNamespace).foreign = r.Object
		}
	}
}

func (n *Network) addPolicy(o *fluxbuild.Object) {
	spec := o.Spec()
	policy := &NetPolicy{Object: o, Selector: selectorFrom(spec.Get("podSelector"))}
	space := n.Space(o.Target, o.Namespace)
	policy.Rules = [2][]PolicyRule{
		policyRulesFrom(spec.Get("ingress"), "from"),
		policyRulesFrom(spec.Get("egress"), "to"),
	}
	parts := []fluxbuild.Value{spec, spec.Get("ingress"), spec.Get("egress")}
	hasUnreadPart := slices.ContainsFunc(parts, charts.IsText)
	switch types := ScalarsOf(spec.Get("policyTypes")); {
	case !spec.Get("policyTypes").Known() || hasUnreadPart:
		space.foreign = o
	case len(types) == 0:
		policy.Isolates = [2]Verdict{Surely, verdictOf(len(policy.Rules[Outbound]) > 0)}
	default:
		policy.Isolates = [2]Verdict{
			verdictOf(slices.Contains(types, "Ingress")),
			verdictOf(slices.Contains(types, "Egress")),
		}
	}
	space.Policies = append(space.Policies, policy)
	sure, unsure := space.Pods.Find(policy.Selector)
	policy.Selected = sure
	for _, s := range sure {
		s.Policies = append(s.Policies, AppliedPolicy{policy, Surely})
	}
	for _, s := range unsure {
		s.Policies = append(s.Policies, AppliedPolicy{policy, Perhaps})
	}
}

func policyRulesFrom(list fluxbuild.Value, peerKey string) []PolicyRule {
	var rules []PolicyRule
	for _, item := range list.Items() {
		rule := PolicyRule{PeerList: item.Get(peerKey), Ports: item.Get("ports").Items()}
		for _, peer := range rule.PeerList.Items() {
			namespaces := peer.Get("namespaceSelector")
			rule.Peers = append(rule.Peers, PolicyPeer{
				At:         peer,
				Pods:       selectorFrom(peer.Get("podSelector")),
				Namespaces: selectorFrom(namespaces),
				Local:      !namespaces.Exists(),
				Block:      peer.Get("ipBlock", "cidr").Text(),
			})
		}
		rules = append(rules, rule)
	}
	return rules
}

// unseenPods stands for pods of a namespace that have some labels, and may have others.
func (n *Network) unseenPods(target, namespace string, labels map[string]string) *PodSet {
	s := &PodSet{Target: target, Namespace: namespace, Labels: LabelSet{labels, true}}
	for _, policy := range n.SpaceOf(s).Policies {
		if selects := policy.Selector.Matches(s.Labels); selects != Never {
			s.Policies = append(s.Policies, AppliedPolicy{policy, selects})
		}
	}
	return s
}

// AdmitsNamespace tells whether the policies of a namespace admit any pod of the namespace from, on a TCP port, to the
// pods that have some labels. Only never is worth a finding, and only a note if [Pass.mayBeUnseen].
func (n *Network) AdmitsNamespace(target, namespace string, labels map[string]string, port int, from string) Verdict {
	end := PodEnd{n.unseenPods(target, namespace, labels), PodPort{Number: port, Protocol: "TCP"}}
	admits, _ := n.Allows(Inbound, &PodSet{Target: target, Namespace: from, Labels: LabelSet{open: true}}, end)
	return admits
}

// ForeignTo returns an object that may admit traffic to or from a namespace in a way that croft does not read, or nil.
func (n *Network) ForeignTo(space *NetSpace) *fluxbuild.Object {
	if space.foreign != nil {
		return space.foreign
	}
	return n.foreign[space.Target]
}

// Allows tells whether the policies on one side of a connection let it through. If the NetworkPolicies alone do not,
// it also returns one that isolates that side.
func (n *Network) Allows(d Direction, from *PodSet, to PodEnd) (Verdict, *NetPolicy) {
	own, peer := to.Pods, from
	if d == Outbound {
		own, peer = from, to.Pods
	}
	// Most network plugins apply no policy to a pod on the host network.
	if own.HostNetwork != Never || !fluxbuild.Known(own.Namespace+peer.Namespace) {
		return Perhaps, nil
	}
	var isolating *NetPolicy
	isolated, allowed := Never, Never
	for _, policy := range own.Policies {
		applies := min(policy.selects, policy.Isolates[d])
		isolated = max(isolated, applies)
		// A policy without rules is the one that a reader knows as the default.
		if applies == Surely && (isolating == nil || len(policy.Rules[d]) == 0) {
			isolating = policy.NetPolicy
		}
		for _, rule := range policy.Rules[d] {
			allowed = max(allowed, min(applies, rule.Opens(to), n.hasPeer(policy.NetPolicy, rule, peer)))
		}
	}
	allowed = max(allowed, Surely-isolated)
	if allowed != Never {
		return allowed, nil
	}
	if n.ForeignTo(n.SpaceOf(own)) != nil {
		return Perhaps, isolating
	}
	return Never, isolating
}

func (n *Network) hasPeer(policy *NetPolicy, rule PolicyRule, s *PodSet) Verdict {
	has := verdictOf(len(rule.Peers) == 0)
	for _, peer := range rule.Peers {
		has = max(has, n.IsPeer(policy, peer, s))
	}
	return has
}

// IsPeer says whether one of a policy's peers stands for some pods.
func (n *Network) IsPeer(policy *NetPolicy, peer PolicyPeer, s *PodSet) Verdict {
	switch {
	case peer.Block != "":
		// A pod's address changes, so a block of one address is meant for something else.
		single := strings.HasSuffix(peer.Block, "/128") ||
			strings.HasSuffix(peer.Block, "/32") && !strings.Contains(peer.Block, ":")
		return min(Perhaps, verdictOf(!single || s.HostNetwork != Never))
	case charts.IsText(peer.At):
		return Perhaps
	case peer.Local:
		return min(verdictOf(s.Namespace == policy.Namespace), peer.Pods.Matches(s.Labels))
	}
	return min(peer.Namespaces.Matches(n.SpaceOf(s).labels), peer.Pods.Matches(s.Labels))
}

// meshPorts are where the proxies of Istio's ambient mode and of Linkerd take all of a pod's traffic.
var meshPorts = []int{15008, 4143}

// Opens says whether a rule covers a port of some pods.
func (r PolicyRule) Opens(end PodEnd) Verdict {
	opens := verdictOf(len(r.Ports) == 0)
	for _, port := range r.Ports {
		opens = max(opens, PortOpens(port, end))
	}
	return opens
}

// PortOpens says whether one entry of a rule's ports covers a port of some pods.
func PortOpens(port fluxbuild.Value, end PodEnd) Verdict {
	first, numeric := port.Get("port").Int()
	switch {
	case !port.Known() || !fluxbuild.Known(end.Port.Protocol) || slices.Contains(meshPorts, first):
		return Perhaps
	case end.Port.Protocol != "" && ProtocolOf(port) != end.Port.Protocol:
		return Never
	case !port.Get("port").Exists():
		return Surely
	case !numeric:
		first = end.Pods.Port(port.Get("port").Text(), "").Number
		if first == 0 {
			vague := slices.ContainsFunc(end.Pods.Ports, func(p PodPort) bool {
				return p.Number == 0 || !fluxbuild.Known(p.name)
			})
			return min(Perhaps, verdictOf(!end.Pods.Literal || vague))
		}
	}
	if end.Port.Number == 0 {
		return Perhaps
	}
	return verdictOf(first <= end.Port.Number && end.Port.Number <= NumberOr(port.Get("endPort"), first))
}
