package local

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/relay"
	"github.com/croft/croft/internal/plan"
)

// A server's containers have their published ports at the node's real addresses, under the numbers in croft.yaml.

// engineRelayPorts is the end of the [ServerPorts], which the engine hands out itself.
var engineRelayPorts = podman.Range{First: ServerPorts.Last - 199, Last: ServerPorts.Last}

// containerAddress returns the address that a server's container has for itself. Having the node's, it cannot call the
// node there, and so cannot pass for one of its private clients.
func containerAddress(site plan.Site) netip.Addr {
	if address, _ := netip.ParseAddr(string(site.IngressNode().Mesh)); address.Is4() {
		return address
	}
	return netip.MustParseAddr("169.254.2.1")
}

// connectOutside joins a server's container, which has been given its calls, to the machine's network.
func (e *expander) connectOutside(c *podman.Container) {
	if e.hasHostNetwork(e.workload) {
		e.moveToHostNetwork(c)
		return
	}
	c.Address, c.RelayPorts = containerAddress(e.plan.Site), engineRelayPorts
	e.publishOutside(c)
}

// publishOutside gives a server's container its published ports, by pasta where that can do it.
func (e *expander) publishOutside(c *podman.Container) {
	site := e.plan.Site
	for _, port := range e.unit.PortsOf(e.workload.Name) {
		if !port.IsPublished() {
			continue
		}
		published := publishedPortOf(site, e.unit.Name, port)
		for _, address := range published.Addresses {
			at, why := netip.AddrPortFrom(address, uint16(published.Number)), e.whyRelayed(published, address)
			c.Published = append(c.Published,
				podman.Publication{Protocol: port.Protocol, At: at, Inside: port.Number, Relayed: why != ""})
			if why == "" {
				continue
			}
			e.warn("its port %s does not see its clients' addresses, %s", published.Socket, why)
			to := e.portForCallers(e.unit.Component, port)
			e.passages = append(e.passages, passage{
				Workload: e.name(), At: at, To: podman.Forward{Protocol: port.Protocol, Outside: to, AsCaller: true},
				Restricted: e.lacksGuard(published), Clients: site.Ingress.Private,
			})
		}
	}
}

// lacksGuard reports whether a port is only for the private clients, and no firewall keeps the others from it.
func (e *expander) lacksGuard(port PublishedPort) bool {
	site := e.plan.Site
	return port.Exposure == plan.Internal && site.Ingress.SharedAddress && !e.firewall.guards(site, port)
}

// whyRelayed says why the daemon has to listen on a published port in pasta's place. It is "" if it does not.
func (e *expander) whyRelayed(port PublishedPort, address netip.Addr) string {
	switch {
	case port.OnHostNetwork:
	case e.lacksGuard(port):
		return "since croft itself has to keep strangers out until sudo croft serve --install has a firewall do it"
	case address.Is6():
		return "since containers have only IPv4"
	case port.Number < firstUnprivilegedPort():
		return "since only croft itself may bind so low a port until sudo croft serve --install allows it"
	}
	return ""
}

func firstUnprivilegedPort() int {
	setting, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start") // an old kernel has no such setting
	if port, err := strconv.Atoi(strings.TrimSpace(string(setting))); err == nil {
		return port
	}
	return 1024
}

// listedOutside returns what the status says of a server's published port.
func (e *expander) listedOutside(port plan.Port) (listed []health.PublishedPort) {
	published := publishedPortOf(e.plan.Site, e.unit.Name, port)
	for _, address := range published.Addresses {
		listed = append(listed, health.PublishedPort{
			Name: port.ShortName(), Protocol: port.Protocol.String(), Host: address.String(),
			Port: published.Number, Wanted: published.Number, Relayed: e.whyRelayed(published, address) != "",
		})
	}
	return listed
}

// A passage has a server's daemon listen at an address for a workload, and pass on what arrives.
type passage struct {
	Workload string
	At       netip.AddrPort
	To       podman.Forward
	// Restricted admits only Clients.
	Restricted bool           `json:",omitempty"`
	Clients    []netip.Prefix `json:",omitempty"`
}

// passages holds a server's. One that cannot be opened keeps only its own workload from starting.
type passages struct {
	mu     sync.Mutex
	wanted []passage
	open   []openPassage
}

type openPassage struct {
	passage
	*relay.Relay
}

// isSame reports whether two workloads can share a passage.
func (p passage) isSame(other passage) bool {
	p.Workload = other.Workload
	return reflect.DeepEqual(p, other)
}

// want closes the passages that are not wanted, and opens the others if it can.
func (all *passages) want(wanted []passage) {
	all.mu.Lock()
	all.wanted = wanted
	all.open = slices.DeleteFunc(all.open, func(open openPassage) bool {
		stays := slices.ContainsFunc(wanted, open.isSame)
		if !stays {
			open.Close()
		}
		return !stays
	})
	all.mu.Unlock()
	for _, p := range wanted {
		_ = all.openFor(p.Workload) // the gate tries again, and says why
	}
}

func (all *passages) openFor(workload string) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, p := range all.wanted {
		isOpen := slices.ContainsFunc(all.open, func(open openPassage) bool { return open.isSame(p) })
		if p.Workload != workload || isOpen {
			continue
		}
		listener, err := listenOutside(p.To.Protocol, p.At)
		if err != nil {
			return err
		}
		if p.Restricted {
			listener.Restrict(p.Clients)
		}
		all.open = append(all.open, openPassage{p, listener})
		go listener.Serve(p.To.Dial)
	}
	return nil
}

// checkPublishable fails if pasta could not listen on one of the ports of a container that is about to start.
func checkPublishable(c *podman.Container) error {
	for _, p := range c.Published {
		if p.Relayed {
			continue
		}
		listener, err := listenOutside(p.Protocol, p.At)
		if err != nil {
			return err
		}
		listener.Close()
	}
	return nil
}

func listenOutside(protocol plan.Protocol, at netip.AddrPort) (*relay.Relay, error) {
	listener, err := relay.ListenAt(protocol, at)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("another program listens on %s/%s; this names it: sudo ss -ltunp 'sport = :%d'",
			at, protocol, at.Port())
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("this user may not listen on port %d; sudo croft serve --install allows it", at.Port())
	}
	return listener, err
}
