package tree

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/hosts"
)

// firewall derives a node's rules from the ports of the plan.
func (c Cluster) firewall(node plan.Node) hosts.Firewall {
	site := c.Plan.Site
	f := hosts.Firewall{SharedAddress: site.Ingress.SharedAddress, Confined: c.confinedUsers(node.Name)}
	for _, unit := range c.Plan.Units {
		for _, port := range unit.Ports {
			if node.Ingress && site.Publication(unit.Component, port) == plan.PublishedByRelay {
				f.Public.Bound = append(f.Public.Bound, port.PublishedSocket())
			}
			if unit.Node == node.Name {
				c.addToFirewall(&f, unit, port)
			}
		}
	}
	return f
}

// addToFirewall adds a port to the rules of its own node.
func (c Cluster) addToFirewall(f *hosts.Firewall, unit plan.Unit, port plan.Port) {
	onHost := isOnHostNetwork(unit, port)
	open := func(openings *hosts.Openings) {
		if onHost {
			openings.Bound = append(openings.Bound, port.PublishedSocket())
		} else {
			openings.Forwarded = append(openings.Forwarded, port.PublishedSocket())
		}
	}
	switch publication := c.Plan.Site.Publication(unit.Component, port); {
	case port.Network == plan.Public:
		f.Public.Bound = append(f.Public.Bound, port.Socket())
	case publication == plan.PublishedDirectly:
		open(&f.Public)
		forwardsEveryAddress := !onHost && !f.SharedAddress
		f.SparesLoopbackDNS = f.SparesLoopbackDNS || forwardsEveryAddress && port.Publish.Number == kube.DNSPort
	case publication != plan.Unpublished && f.SharedAddress:
		open(&f.Private)
	}
	if !onHost {
		return
	}
	f.HostApps = append(f.HostApps, port.Socket())
	if _, isPublished := publishedEntry(unit, port); !isPublished {
		f.Unpublished = append(f.Unpublished, port.Socket())
	}
}

func (c Cluster) confinedUsers(node string) (users []hosts.ConfinedUser) {
	uids := map[int64]bool{}
	for _, unit := range c.Plan.Units {
		for _, w := range unit.Workloads {
			if uid, isConfined := confinedUser(&w); isConfined && unit.Node == node {
				uids[uid] = true
			}
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(uids)) {
		users = append(users, hosts.ConfinedUser{UID: uid, Allowed: c.allowedSockets(node, uid)})
	}
	return users
}

// lowestPort returns the lowest port that a program which is not root binds on a node's own network, or 0 if the
// kernel allows them all as it is.
func (c Cluster) lowestPort(node plan.Node) int {
	var numbers []int
	for _, unit := range c.Plan.Units {
		for _, port := range unit.Ports {
			if node.Ingress && c.Plan.Site.Publication(unit.Component, port) == plan.PublishedByRelay {
				numbers = append(numbers, port.Publish.Number)
			}
			isUsersPort := isOnHostNetwork(unit, port) && !mayBeRoot(unit.Workload(port.Workload).User)
			if unit.Node == node.Name && (port.Network != "" || isUsersPort) {
				numbers = append(numbers, port.Number)
			}
		}
	}
	const firstUnprivileged = 1024
	if lowest := slices.Min(append(numbers, firstUnprivileged)); lowest < firstUnprivileged {
		return lowest
	}
	return 0
}

// servesDNS reports whether an app on a node publishes a name server.
func (c Cluster) servesDNS(node string) bool {
	return slices.ContainsFunc(c.Plan.Units, func(unit plan.Unit) bool {
		isNameServer := func(port plan.Port) bool { return port.Publish.Number == kube.DNSPort }
		return unit.Node == node && slices.ContainsFunc(unit.Ports, isNameServer)
	})
}

// PublicPorts lists the ports at which the internet has to reach the ingress node.
func (c Cluster) PublicPorts() []plan.Socket {
	return c.firewall(c.Plan.Site.IngressNode()).Public.All()
}
