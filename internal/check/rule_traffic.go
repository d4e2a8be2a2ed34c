package check

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

var netpolBlocksTraffic = &Rule{
	Name:    "netpol-blocks-traffic",
	Summary: "A route, a scrape or an address leads to pods whose network policies do not admit the caller.",
	Doc: `Once a policy selects a pod, the pod takes only what some policy admits, and everything else times out. The
rule follows Ingresses, Traefik's routes and Gateway API routes from their controller; monitors and static scrapes from
the scraper; and the addresses of Services in a pod's variables, arguments and ConfigMaps, and in Helm values. It tries
the ingress policies of the pods that are called, and the egress policies of the caller.

It is a warning if no policy can let the connection through. An ipBlock is taken to admit any pod, unless it is a single
address. It is a note if the policy may come from a chart or from a part of the cluster that could not be built. Where
there are Cilium, Calico or cluster-wide policies, the connection is listed as not checked.`,
	Run: runNetpolBlocksTraffic,
}

func runNetpolBlocksTraffic(p *Pass) {
	if len(p.OfType(networkPolicyType)) == 0 {
		return
	}
	reported := map[string]bool{}
	for _, call := range slices.Concat(p.routeCalls(), p.scrapeCalls(), p.addressCalls()) {
		b, blocked := p.blockageOf(call)
		if !blocked {
			continue
		}
		port := "any port"
		if b.to.port.number != 0 {
			port = fmt.Sprintf("port %d", b.to.port.number)
		}
		caller := b.from.by.String()
		if b.from.hostNetwork == surely {
			caller += ", which is on the host network, from another node"
		}
		own := b.to.pods
		fix := fmt.Sprintf("Add a NetworkPolicy to %s that admits the namespace %s",
			b.to.pods.namespace, b.from.namespace)
		message := fmt.Sprintf("%s %s, but %s isolates it and no policy admits %s on %s",
			call.why, call.callee, b.policy.ID, caller, port)
		if b.side == outbound {
			own = b.from
			fix = fmt.Sprintf("Add a NetworkPolicy to %s that allows egress to the namespace %s",
				b.from.namespace, b.to.pods.namespace)
			message = fmt.Sprintf("%s %s, but %s limits the egress of %s and no policy lets it out to those pods on %s",
				call.why, call.callee, b.policy.ID, caller, port)
		} else if b.from.hostNetwork == surely {
			fix = fmt.Sprintf("Add a NetworkPolicy to %s that admits the nodes' addresses with an ipBlock",
				own.namespace)
		}
		if reported[own.target+message] {
			continue
		}
		reported[own.target+message] = true
		fix += " on the pods' own port."
		switch {
		case p.unseen().failed:
			p.Skip(call.callee, "a policy that admits its callers may be in a Kustomization that does not build")
		case p.mayBeUnseen("NetworkPolicy", own.namespace) || own.namespace == "flux-system" && p.Root().Assumed:
			p.Report(Note, call.at, fix, "%s, unless one comes from what could not be checked", message)
		case own.opaque:
			p.Report(Note, call.at, fix, "%s, unless a chart or an operator brings one", message)
		default:
			p.Report(Warning, call.at, fix, "%s", message)
		}
	}
}

// A blockage is a policy in the way of a connection.
type blockage struct {
	from   *podSet
	to     podEnd
	side   direction
	policy *netPolicy
}

// blockageOf returns the first blockage of a call, if every way of making it is blocked.
func (p *Pass) blockageOf(call netCall) (blockage, bool) {
	n := p.network()
	if len(call.from) == 0 {
		if slices.ContainsFunc(call.ends, func(end podEnd) bool { return len(end.pods.policies) > 0 }) {
			p.Skip(call.callee,
				"policies select its pods, and the controller or scraper that calls it is not one that croft knows")
		}
		return blockage{}, false
	}
	var first blockage
	for _, from := range call.from {
		for _, to := range call.ends {
			// A node can always reach its own pods.
			if node := from.nodes.node(); from.hostNetwork != never && node != "" && node == to.pods.nodes.node() {
				return blockage{}, false
			}
			b := blockage{from: from, to: to}
			for side, own := range []*podSet{inbound: to.pods, outbound: from} {
				if allowed, policy := n.allows(direction(side), from, to); allowed == never && b.policy == nil {
					b.side, b.policy = direction(side), policy
				} else if allowed == perhaps && policy != nil {
					p.skipForeign(n.spaceOf(own))
				}
			}
			if b.policy == nil {
				return blockage{}, false
			}
			if first.policy == nil {
				first = b
			}
		}
	}
	return first, first.policy != nil
}

func (p *Pass) skipForeign(space *netSpace) {
	p.Skip(fluxbuild.ID{Type: "Namespace", Name: space.name}.String(),
		fmt.Sprintf("%s may allow traffic that its NetworkPolicies do not", p.network().foreignTo(space).ID))
}
