package tree

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// networkWarnings says where an app's ports and network give more or less access than croft.yaml suggests.
func (c Cluster) networkWarnings(unit plan.Unit) (sentences []string) {
	for i := range unit.Workloads {
		w := &unit.Workloads[i]
		for _, port := range unit.PortsOf(w.Name) {
			key := keyOf(unit, w, "ports."+port.ShortName())
			if port.Publish.Exposure == plan.Edge && c.Plan.Site.IngressNode().Public == "" {
				sentences = append(sentences, key+" is for the edge, and no node has a public address, so it answers "+
					"only at the mesh address of "+unit.Node+"; give a node one, or say expose: internal")
			}
			if port.IsPublished() && isBehindLogin(unit, port) {
				sentences = append(sentences, key+" publishes the web port with no login in front, "+
					"so its clients can claim to be anyone")
			}
		}
		for _, socket := range c.unguardedSockets(unit, w) {
			sentences = append(sentences, fmt.Sprintf("%s leaves port %s open to every app on %s, with no login in "+
				"front, since k3s applies no policy to a node's ports from %d to %d; have it listen on another, "+
				"or rely on its own accounts",
				keyOf(unit, w, "network"), socket, unit.Node, kube.FirstNodePort, kube.LastNodePort))
		}
		if reach := c.reachFromHost(unit, w); reach != "" {
			sentences = append(sentences, keyOf(unit, w, "network")+" "+reach)
		}
	}
	return sentences
}

// unguardedSockets lists the ports of a container on the host's network that another app of its node can connect to,
// though that app's policy forbids it and the internet cannot.
func (c Cluster) unguardedSockets(unit plan.Unit, w *plan.Workload) (sockets []plan.Socket) {
	for _, port := range unit.PortsOf(w.Name) {
		isInRange := kube.FirstNodePort <= port.Number && port.Number <= kube.LastNodePort
		if !w.HostNetwork || !isInRange || slices.Contains(sockets, port.Socket()) {
			continue
		}
		entry, _ := publishedEntry(unit, port)
		isPublic := entry.Publish.Exposure == plan.Edge && c.Plan.Site.FacesInternet()
		getsPastPolicy := func(other plan.Unit) bool {
			isNeighbour := other.App && other.Node == unit.Node && other.Upstream() == nil
			return isNeighbour && nodePort{unit.Component, port, port.Socket(), true}.isClosedTo(other)
		}
		if !isPublic && slices.ContainsFunc(c.Plan.Units, getsPastPolicy) {
			sockets = append(sockets, port.Socket())
		}
	}
	return sockets
}

func isBehindLogin(unit plan.Unit, port plan.Port) bool {
	if unit.Route == nil || unit.Route.Login != plan.ProxyLogin {
		return false
	}
	routed, _ := unit.Port(unit.Route.Port)
	return routed.IsSameAs(port)
}

// reachFromHost says which backends a container on the host's network can connect to without calling them, or returns
// "" if there are none.
func (c Cluster) reachFromHost(unit plan.Unit, w *plan.Workload) string {
	const format = "lets it connect to %s as if it were the ingress, and claim there to be anyone; %s"
	uid, isConfined := confinedUser(w)
	switch {
	case !w.HostNetwork:
		return ""
	case len(w.Devices) > 0 || len(w.Capabilities) > 0:
		return fmt.Sprintf(format, "any backend", "with devices or capabilities it may get around any firewall, "+
			"so trust its image as you do the node")
	case !isConfined:
		return fmt.Sprintf(format, "any backend", "trust its image as you do the node, "+
			"or give it a user of its own, whom the firewall confines")
	}
	allowed := c.allowedSockets(unit.Node, uid)
	var exposed []string
	for _, other := range c.Plan.Units {
		isExposed := func(port plan.Port) bool {
			isOpen := isOnHostNetwork(other, port) || slices.Contains(allowed, port.Socket())
			isCalled := slices.Contains(unit.Reaches, plan.Call{Component: other.Name, Port: port.Name})
			return isOpen && !isCalled && isBehindLogin(other, port)
		}
		if other.Name != unit.Name && !other.OnHost() && slices.ContainsFunc(other.Ports, isExposed) {
			exposed = append(exposed, other.Name)
		}
	}
	if len(exposed) == 0 {
		return ""
	}
	return fmt.Sprintf(format, prose.List(exposed),
		"the firewall confines its user only to the numbers of the ports that it calls, and only among pods")
}
