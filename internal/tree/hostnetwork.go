package tree

import (
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// isOnHostNetwork reports whether a port belongs to an app's container with its node's network.
func isOnHostNetwork(unit plan.Unit, port plan.Port) bool {
	w := unit.Workload(port.Workload)
	return w != nil && w.HostNetwork
}

// takesNodePorts reports whether one of an app's containers has, or may have, a port of its node.
func takesNodePorts(unit plan.Unit, w *plan.Workload) bool {
	return w.HostNetwork || slices.ContainsFunc(unit.PortsOf(w.Name), plan.Port.IsPublished)
}

// confinedUser returns the uid by which the firewall can tell the connections of a container on the host's network
// from those of the kubelet and the ingresses.
func confinedUser(w *plan.Workload) (uid int64, ok bool) {
	if !w.HostNetwork || mayBeRoot(w.User) || *w.User == kube.PlatformUser {
		return 0, false
	}
	return *w.User, true
}

// allowedSockets lists the ports of pods that the confined containers of one user on a node call. The firewall knows
// no pod's address, so it lets them connect to any pod on those.
func (c Cluster) allowedSockets(node string, uid int64) []plan.Socket {
	sockets := []plan.Socket{{Number: kube.DNSPort}, {Number: kube.DNSPort, Protocol: plan.UDP}}
	for _, unit := range c.Plan.Units {
		for _, w := range unit.Workloads {
			if user, isConfined := confinedUser(&w); !isConfined || user != uid || unit.Node != node {
				continue
			}
			for _, call := range unit.Wiring[w.Name].Reaches {
				port, _ := c.Plan.Component(call.Component).Port(call.Port)
				sockets = append(sockets, port.Socket())
			}
		}
	}
	return sockets
}
