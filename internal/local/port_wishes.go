package local

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/plan"
)

// ingressPorts are the ports that people see in a rehearsal's URLs.
var ingressPorts = map[plan.Role]int{plan.InternalIngress: 8443, plan.EdgeIngress: 9443}

// sameNumber lists the ports of one workload that have a port's number, the port among them. They are TCP and UDP, or
// one that is repeated in order to publish it. A program listens on them as one, so they get one number here too.
func sameNumber(c *plan.Component, port plan.Port) []plan.Port {
	return slices.DeleteFunc(c.PortsOf(port.Workload), func(other plan.Port) bool {
		return other.Name != port.Name && (!c.App || other.Number != port.Number)
	})
}

func portKey(c *plan.Component, port plan.Port) string {
	return c.Name + "/" + sameNumber(c, port)[0].Name
}

// callersKey names the second way in to a container's port, which is the one that other apps take.
func callersKey(c *plan.Component, port plan.Port) string { return portKey(c, port) + "/callers" }

func publishedKey(c *plan.Component, port plan.Port) string {
	return fmt.Sprint(portKey(c, port), "/published/", port.Publish.Number)
}

// port returns the number that one of a component's ports has on the machine's loopback, or at its [entrance].
func (m *machine) port(component, name string) int {
	c := m.wanted.Component(component)
	port, found := c.Port(name)
	if !found {
		return 0
	}
	if m.hasRealNumber(c, port) {
		return port.Number
	}
	return m.ports[portKey(c, port)]
}

// hasRealNumber reports whether a port of a server is on the machine's network, under the number in the plan.
func (m *machine) hasRealNumber(c *plan.Component, port plan.Port) bool {
	_, isEntrance := entranceAddress(m.wanted.Site, port)
	w, _ := m.listener(c.Name, port)
	return isEntrance || m.hasHostNetwork(w)
}

// wishFor returns a wish for any port of loopback that this state's programs may have.
func (s State) wishFor(key string) portWish {
	if s.Server {
		return portWish{Key: key, From: ServerPorts.First, Last: engineRelayPorts.First - 1}
	}
	return portWish{Key: key, From: firstBackendPort}
}

// portForCallers returns the number on the machine's loopback at which anything but the platform reaches a port.
func (m *machine) portForCallers(c *plan.Component, port plan.Port) int {
	return cmp.Or(m.ports[callersKey(c, port)], m.port(c.Name, port.Name))
}

// listener returns the workload that is to listen on a port, or nil if its component does not run here.
func (m *machine) listener(component string, port plan.Port) (*plan.Workload, plan.Wiring) {
	for _, unit := range m.wanted.Units {
		if unit.Name == component {
			return unit.Workload(port.Workload), unit.Wiring[port.Workload]
		}
	}
	return nil, plan.Wiring{}
}

// portWishes covers the apps that do not run here too: another may still be given their address.
func (m *machine) portWishes() []portWish {
	var wishes []portWish
	for _, c := range m.wanted.Declared() {
		if c.Off || !c.App && !m.wanted.Has(c.Name) {
			continue
		}
		for _, port := range c.Ports {
			for _, wish := range m.wishesFor(c, port) {
				wishes = addWish(wishes, wish)
			}
		}
	}
	return wishes
}

// addWish makes one wish of two with the same key, for the protocols of both.
func addWish(wishes []portWish, wish portWish) []portWish {
	i := slices.IndexFunc(wishes, func(other portWish) bool { return other.Key == wish.Key })
	if i < 0 {
		return append(wishes, wish)
	}
	wishes[i].UDP, wishes[i].NoTCP = wishes[i].UDP || wish.UDP, wishes[i].NoTCP && wish.NoTCP
	return wishes
}

func (m *machine) wishesFor(c *plan.Component, port plan.Port) (wishes []portWish) {
	if m.hasRealNumber(c, port) || port.Sidecar {
		return nil
	}
	isUDP := port.Protocol == plan.UDP
	wish := m.state.wishFor(portKey(c, port))
	wish.Owner, wish.UDP, wish.NoTCP = c.WorkloadName(port.Workload), isUDP, isUDP
	callers, published := wish, wish
	callers.Key = callersKey(c, port)
	published.Key, published.Preferred = publishedKey(c, port), port.Publish.Number

	w, wiring := m.listener(c.Name, port)
	isPassed := func(p plan.Port) bool { return slices.Contains(wiring.PassedPorts, p.Name) }
	switch {
	case w != nil && isContainer(w):
		wishes = append(wishes, callers)
	case w != nil && !slices.ContainsFunc(sameNumber(c, port), isPassed):
		// A program that is not told its port listens where it would in a container.
		wish.From, wish.Exact = port.Number, true
	case port.Name == c.Ports[0].Name && !m.state.Server:
		wish.From = cmp.Or(ingressPorts[c.Role], wish.From)
	}
	wishes = append(wishes, wish)
	listensThereItself := wish.Exact && port.Publish.Number == port.Number
	needsStandIn := c.App && port.IsPublished() && !m.state.Server
	if w != nil && needsStandIn && !listensThereItself {
		wishes = append(wishes, published)
	}
	return wishes
}
