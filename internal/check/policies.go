package check

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A direction is the side of a connection that a policy is about.
type direction int

const (
	inbound direction = iota
	outbound
)

// A netPolicy is a NetworkPolicy.
type netPolicy struct {
	*fluxbuild.Object
	selector labelSelector
	// selected lists the pods that it is sure to select.
	selected []*podSet
	// isolates and rules are by direction.
	isolates [2]verdict
	rules    [2][]policyRule
}

// An appliedPolicy is a policy that selects some pods, or may.
type appliedPolicy struct {
	*netPolicy
	selects verdict
}

// A policyRule with no peers is for every peer, and one with no ports for every port.
type policyRule struct {
	// peerList is where the peers are written.
	peerList fluxbuild.Value
	peers    []policyPeer
	ports    []fluxbuild.Value
}

type policyPeer struct {
	at               fluxbuild.Value
	pods, namespaces labelSelector
	// local is set if it is about the policy's own namespace.
	local bool
	// block is an ipBlock's range.
	block string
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

const networkPolicyType = "NetworkPolicy.networking.k8s.io"

func (n *network) addPolicies(p *Pass) {
	for _, o := range p.Objects {
		clusterWide, foreign := foreignPolicies[o.Type]
		inUnknownNamespace := (foreign || o.Type == networkPolicyType) && !fluxbuild.Known(o.Namespace)
		isPolicyEngine := strings.HasSuffix(o.Group, "kyverno.io") || o.Group == "capsule.clastix.io"
		// The word is cut short so that it fits NetworkPolicy and networkPolicies alike.
		makesPolicies := isPolicyEngine && len(o.Spec().Strings("etworkPolic")) > 0
		switch {
		case clusterWide, inUnknownNamespace, makesPolicies:
			n.foreign[o.Target] = o
		case foreign:
			n.space(o.Target, o.Namespace).foreign = o
		case o.Type == networkPolicyType:
			n.addPolicy(o)
		}
	}
	for _, r := range p.releases() {
		if r.chart == "flux-instance" || r.turnsOn("networkpolic") || r.embeds("NetworkPolicy") {
			n.space(r.target, r.namespace).foreign = r.Object
		}
	}
}

func (n *network) addPolicy(o *fluxbuild.Object) {
	spec := o.Spec()
	policy := &netPolicy{Object: o, selector: selectorFrom(spec.Get("podSelector"))}
	space := n.space(o.Target, o.Namespace)
	policy.rules = [2][]policyRule{
		policyRulesFrom(spec.Get("ingress"), "from"),
		policyRulesFrom(spec.Get("egress"), "to"),
	}
	hasUnreadPart := slices.ContainsFunc([]fluxbuild.Value{spec, spec.Get("ingress"), spec.Get("egress")}, isText)
	switch types := scalarsOf(spec.Get("policyTypes")); {
	case !spec.Get("policyTypes").Known() || hasUnreadPart:
		space.foreign = o
	case len(types) == 0:
		policy.isolates = [2]verdict{surely, verdictOf(len(policy.rules[outbound]) > 0)}
	default:
		policy.isolates = [2]verdict{
			verdictOf(slices.Contains(types, "Ingress")),
			verdictOf(slices.Contains(types, "Egress")),
		}
	}
	space.policies = append(space.policies, policy)
	sure, unsure := space.pods.find(policy.selector)
	policy.selected = sure
	for _, s := range sure {
		s.policies = append(s.policies, appliedPolicy{policy, surely})
	}
	for _, s := range unsure {
		s.policies = append(s.policies, appliedPolicy{policy, perhaps})
	}
}

func isText(v fluxbuild.Value) bool { return v.Type() == fluxbuild.String }

func policyRulesFrom(list fluxbuild.Value, peerKey string) []policyRule {
	var rules []policyRule
	for _, item := range list.Items() {
		rule := policyRule{peerList: item.Get(peerKey), ports: item.Get("ports").Items()}
		for _, peer := range rule.peerList.Items() {
			namespaces := peer.Get("namespaceSelector")
			rule.peers = append(rule.peers, policyPeer{
				at:         peer,
				pods:       selectorFrom(peer.Get("podSelector")),
				namespaces: selectorFrom(namespaces),
				local:      !namespaces.Exists(),
				block:      peer.Get("ipBlock", "cidr").Text(),
			})
		}
		rules = append(rules, rule)
	}
	return rules
}

// unseenPods stands for pods of a namespace that have some labels, and may have others.
func (n *network) unseenPods(target, namespace string, labels map[string]string) *podSet {
	s := &podSet{target: target, namespace: namespace, labels: labelSet{labels, true}}
	for _, policy := range n.spaceOf(s).policies {
		if selects := policy.selector.matches(s.labels); selects != never {
			s.policies = append(s.policies, appliedPolicy{policy, selects})
		}
	}
	return s
}

// admitsNamespace tells whether the policies of a namespace admit any pod of the namespace from, on a TCP port, to the
// pods that have some labels. Only never is worth a finding, and only a note if [Pass.mayBeUnseen].
func (n *network) admitsNamespace(target, namespace string, labels map[string]string, port int, from string) verdict {
	end := podEnd{n.unseenPods(target, namespace, labels), podPort{number: port, protocol: "TCP"}}
	admits, _ := n.allows(inbound, &podSet{target: target, namespace: from, labels: labelSet{open: true}}, end)
	return admits
}

// foreignTo returns an object that may admit traffic to or from a namespace in a way that croft does not read, or nil.
func (n *network) foreignTo(space *netSpace) *fluxbuild.Object {
	if space.foreign != nil {
		return space.foreign
	}
	return n.foreign[space.target]
}

// allows tells whether the policies on one side of a connection let it through. If the NetworkPolicies alone do not,
// it also returns one that isolates that side.
func (n *network) allows(d direction, from *podSet, to podEnd) (verdict, *netPolicy) {
	own, peer := to.pods, from
	if d == outbound {
		own, peer = from, to.pods
	}
	// Most network plugins apply no policy to a pod on the host network.
	if own.hostNetwork != never || !fluxbuild.Known(own.namespace+peer.namespace) {
		return perhaps, nil
	}
	var isolating *netPolicy
	isolated, allowed := never, never
	for _, policy := range own.policies {
		applies := min(policy.selects, policy.isolates[d])
		isolated = max(isolated, applies)
		// A policy without rules is the one that a reader knows as the default.
		if applies == surely && (isolating == nil || len(policy.rules[d]) == 0) {
			isolating = policy.netPolicy
		}
		for _, rule := range policy.rules[d] {
			allowed = max(allowed, min(applies, rule.opens(to), n.hasPeer(policy.netPolicy, rule, peer)))
		}
	}
	allowed = max(allowed, surely-isolated)
	if allowed != never {
		return allowed, nil
	}
	if n.foreignTo(n.spaceOf(own)) != nil {
		return perhaps, isolating
	}
	return never, isolating
}

func (n *network) hasPeer(policy *netPolicy, rule policyRule, s *podSet) verdict {
	has := verdictOf(len(rule.peers) == 0)
	for _, peer := range rule.peers {
		has = max(has, n.isPeer(policy, peer, s))
	}
	return has
}

func (n *network) isPeer(policy *netPolicy, peer policyPeer, s *podSet) verdict {
	switch {
	case peer.block != "":
		// A pod's address changes, so a block of one address is meant for something else.
		single := strings.HasSuffix(peer.block, "/128") ||
			strings.HasSuffix(peer.block, "/32") && !strings.Contains(peer.block, ":")
		return min(perhaps, verdictOf(!single || s.hostNetwork != never))
	case isText(peer.at):
		return perhaps
	case peer.local:
		return min(verdictOf(s.namespace == policy.Namespace), peer.pods.matches(s.labels))
	}
	return min(peer.namespaces.matches(n.spaceOf(s).labels), peer.pods.matches(s.labels))
}

// meshPorts are where the proxies of Istio's ambient mode and of Linkerd take all of a pod's traffic.
var meshPorts = []int{15008, 4143}

func (r policyRule) opens(end podEnd) verdict {
	opens := verdictOf(len(r.ports) == 0)
	for _, port := range r.ports {
		opens = max(opens, portOpens(port, end))
	}
	return opens
}

func portOpens(port fluxbuild.Value, end podEnd) verdict {
	first, numeric := port.Get("port").Int()
	switch {
	case !port.Known() || !fluxbuild.Known(end.port.protocol) || slices.Contains(meshPorts, first):
		return perhaps
	case end.port.protocol != "" && protocolOf(port) != end.port.protocol:
		return never
	case !port.Get("port").Exists():
		return surely
	case !numeric:
		first = end.pods.port(port.Get("port").Text(), "").number
		if first == 0 {
			vague := slices.ContainsFunc(end.pods.ports, func(p podPort) bool {
				return p.number == 0 || !fluxbuild.Known(p.name)
			})
			return min(perhaps, verdictOf(!end.pods.literal || vague))
		}
	}
	if end.port.number == 0 {
		return perhaps
	}
	return verdictOf(first <= end.port.number && end.port.number <= numberOr(port.Get("endPort"), first))
}
