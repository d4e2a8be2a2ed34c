package rules

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var netpolBlocksTraffic = &check.Rule{
	Name:    "netpol-blocks-traffic",
	Summary: "A route, a scrape or an address leads to pods whose network policies do not admit the caller.",
	Doc: `Once a policy selects a pod, the pod takes only what some policy admits, and everything else times out. The
rule follows Ingresses, Traefik's routes and Gateway API routes from their controller; monitors and static scrapes from
the scraper; and the addresses of Services in a pod's variables, arguments and ConfigMaps, and in Helm values. It tries
the ingress policies of the pods that are called, and the egress policies of the caller.

It is a warning if no policy can let the connection through. An ipBlock is taken to admit any pod, unless it is a single
address. It is a note if the policy may come from a chart or from a part of the cluster that could not be built. Where
there are Cilium, Calico or cluster-wide policies, the connection is listed as not checked.`,
	Run:      runNetpolBlocksTraffic,
	InCharts: check.WholeChart,
}

func runNetpolBlocksTraffic(p *check.Pass) {
	if len(p.OfType(model.NetworkPolicyType)) == 0 {
		return
	}
	reported := map[string]bool{}
	for _, call := range slices.Concat(p.RouteCalls(), p.ScrapeCalls(), p.AddressCalls()) {
		b, blocked := blockageOf(p, call)
		// A chart's own policy is taken to suit what the chart itself asks for.
		if !blocked || call.At.ChartsOwn() && b.policy.Release != nil {
			continue
		}
		port := "any port"
		if b.to.Port.Number != 0 {
			port = fmt.Sprintf("port %d", b.to.Port.Number)
		}
		caller := b.from.By.String()
		if b.from.HostNetwork == model.Surely {
			caller += ", which is on the host network, from another node"
		}
		own := b.to.Pods
		fix := fmt.Sprintf("Add a NetworkPolicy to %s that admits the namespace %s",
			b.to.Pods.Namespace, b.from.Namespace)
		message := fmt.Sprintf("%s %s, but %s isolates it and no policy admits %s on %s",
			call.Why, call.Callee, b.policy.ID, caller, port)
		if b.side == model.Outbound {
			own = b.from
			fix = fmt.Sprintf("Add a NetworkPolicy to %s that allows egress to the namespace %s",
				b.from.Namespace, b.to.Pods.Namespace)
			message = fmt.Sprintf("%s %s, but %s limits the egress of %s and no policy lets it out to those pods on %s",
				call.Why, call.Callee, b.policy.ID, caller, port)
		} else if b.from.HostNetwork == model.Surely {
			fix = fmt.Sprintf("Add a NetworkPolicy to %s that admits the nodes' addresses with an ipBlock",
				own.Namespace)
		}
		if reported[own.Target+message] {
			continue
		}
		reported[own.Target+message] = true
		fix += " on the pods' own port."
		switch {
		case p.Unseen().Failed:
			p.Skip(call.Callee, "a policy that admits its callers may be in a Kustomization that does not build")
		case p.MayBeUnseen("NetworkPolicy", own.Namespace) || own.Namespace == "flux-system" && p.Root().Assumed:
			p.Report(check.Note, call.At, fix, "%s, unless one comes from %s, which could not be checked",
				message, p.UncheckedPart())
		case own.Opaque:
			p.Report(check.Note, call.At, fix, "%s, unless a chart or an operator brings one", message)
		default:
			p.Report(check.Warning, call.At, fix, "%s", message)
		}
	}
}

// A blockage is a policy in the way of a connection.
type blockage struct {
	from   *model.PodSet
	to     model.PodEnd
	side   model.Direction
	policy *model.NetPolicy
}

// blockageOf returns the first blockage of a call, if every way of making it is blocked.
func blockageOf(p *check.Pass, call model.NetCall) (blockage, bool) {
	n := p.Network()
	if len(call.From) == 0 {
		if slices.ContainsFunc(call.Ends, func(end model.PodEnd) bool { return len(end.Pods.Policies) > 0 }) {
			p.Skip(call.Callee,
				"policies select its pods, and the controller or scraper that calls it is not one that croft knows")
		}
		return blockage{}, false
	}
	var first blockage
	for _, from := range call.From {
		for _, to := range call.Ends {
			// A node can always reach its own pods.
			node := from.Nodes.Node()
			if from.HostNetwork != model.Never && node != "" && node == to.Pods.Nodes.Node() {
				return blockage{}, false
			}
			b := blockage{from: from, to: to}
			for side, own := range []*model.PodSet{model.Inbound: to.Pods, model.Outbound: from} {
				allowed, policy := n.Allows(model.Direction(side), from, to)
				if allowed == model.Never && b.policy == nil {
					b.side, b.policy = model.Direction(side), policy
				} else if allowed == model.Perhaps && policy != nil {
					skipForeign(p, n.SpaceOf(own))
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

func skipForeign(p *check.Pass, space *model.NetSpace) {
	p.Skip(fluxbuild.ID{Type: "Namespace", Name: space.Name}.String(),
		fmt.Sprintf("%s may allow traffic that its NetworkPolicies do not", p.Network().ForeignTo(space).ID))
}
