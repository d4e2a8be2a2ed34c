package local

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A container with the host's network has the machine's loopback, on which the firewall keeps it from the platform's
// ports. So what another container finds on its own loopback, this one finds at the first address of its app's subnet,
// and its app's other workloads at the addresses after that. To them it is like a process on the machine.

// hasHostNetwork reports whether a workload really has the machine's network, as only a server's can.
func (m *machine) hasHostNetwork(w *plan.Workload) bool {
	return m.wanted.Site.Served && w != nil && w.HostNetwork
}

// hasOwnNetwork reports whether a workload is a container with a network of its own.
func (m *machine) hasOwnNetwork(w *plan.Workload) bool {
	return w != nil && isContainer(w) && !m.hasHostNetwork(w)
}

func (e *expander) hostNetworkApp() HostNetworkApp {
	apps := hostNetworkApps(e.wanted)
	return apps[slices.IndexFunc(apps, func(app HostNetworkApp) bool { return app.Name == e.unit.Name })]
}

// callingHost returns the address at which a container finds the ports that it may call.
func (e *expander) callingHost() netip.Addr {
	if e.hasHostNetwork(e.workload) {
		return e.hostNetworkApp().Subnet.Addr().Next()
	}
	return netip.MustParseAddr(loopback)
}

// hostNetworkPorts says whose each port is that a container with the host's network finds taken at every address.
func (e *expander) hostNetworkPorts() map[socket]string {
	owners := map[socket]string{}
	for _, unit := range e.wanted.Units {
		for _, port := range unit.Ports {
			if e.hasHostNetwork(e.workload) && e.hasHostNetwork(unit.Workload(port.Workload)) {
				owners[socket{port.Protocol, port.Number}] = unit.Name
			}
		}
	}
	return owners
}

// checkHostNetwork says why the workload may not have the host's network.
func (e *expander) checkHostNetwork() error {
	app := e.hostNetworkApp()
	app.Users = e.ids.UsersOf(e.blocks[e.unit.Name])
	isConfined := e.firewall.confines(app)
	for _, port := range e.unit.PortsOf(e.workload.Name) {
		if ServerPorts.Contains(port.Number) {
			return fmt.Errorf("with the host's network it cannot have port %d, since %d to %d are the platform's",
				port.Number, ServerPorts.First, ServerPorts.Last)
		}
		if port.IsPublished() && e.lacksGuard(publishedPortOf(e.plan.Site, e.unit.Name, port)) {
			isConfined = false
		}
	}
	if !isConfined {
		return errors.New("with the host's network it could reach the platform's own ports, " +
			"and pass for anyone there; sudo croft serve --install gives the machine a firewall that keeps it out")
	}
	return nil
}

// moveToHostNetwork turns what a container would have on a network of its own into passages and names.
func (e *expander) moveToHostNetwork(c *podman.Container) {
	e.fail(e.checkHostNetwork())
	stillWorks := func(capability string) bool { return !strings.HasPrefix(capability, "NET_") }
	if powerless := slices.DeleteFunc(slices.Clone(c.Capabilities), stillWorks); len(powerless) > 0 {
		e.warn("rootless Podman cannot grant %s on the host's network; the program starts, "+
			"and the kernel refuses what needs that", prose.List(powerless))
	}
	offer := func(address netip.Addr, names []string, forwards []podman.Forward) {
		for _, name := range names {
			c.Hosts = append(c.Hosts, podman.Host{Address: address, Name: name})
		}
		for _, forward := range forwards {
			at := netip.AddrPortFrom(address, uint16(forward.Inside))
			e.passages = append(e.passages, passage{Workload: e.name(), At: at, To: forward})
		}
	}
	address := e.callingHost()
	offer(address, c.LoopbackNames, c.Forwards)
	for _, edge := range e.edgePeer() {
		offer(address, edge.Hostnames, edge.Forwards)
	}
	for _, w := range e.unit.Workloads {
		address = address.Next()
		if len(e.unit.PortsOf(w.Name)) > 0 {
			offer(address, hostnames(e.unit.Component, w.Name), e.forwardsToSibling(&w))
		}
	}
	c.HostNetwork, c.Network = true, podman.Network{}
	c.Ports, c.Forwards, c.LoopbackNames = nil, nil, nil
}

// forwardsToSibling leads to the ports of one of the app's workloads, unless that listens at every address itself.
func (e *expander) forwardsToSibling(w *plan.Workload) (forwards []podman.Forward) {
	if e.hasHostNetwork(w) {
		return nil
	}
	for _, port := range e.unit.PortsOf(w.Name) {
		if owner := e.hostNetworkPorts()[socket{port.Protocol, port.Number}]; owner != "" {
			e.fail(fmt.Errorf("it calls %s on port %d, which %s has on the host's network; give one of them another",
				w.Name, port.Number, owner))
		}
		outside := e.portForCallers(e.unit.Component, port)
		forwards = append(forwards, podman.Forward{Protocol: port.Protocol, Inside: port.Number, Outside: outside})
	}
	return forwards
}
