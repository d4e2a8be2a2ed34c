package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// httpsPort is the one that a URL leaves out.
const httpsPort = 443

// ErrLowPort says that the machine keeps a port of the ingresses for root.
var ErrLowPort = errors.New("this user may not listen")

// An entrance is a real address at which an ingress of a server listens. A rehearsal has none.
type entrance struct {
	Address netip.AddrPort
	Ingress string
}

// A servedHost is a name that a server answers to.
type servedHost struct {
	Name string
	// Address is where clients connect for it, and Ingress names the one that has its certificate.
	Address netip.AddrPort
	Ingress string
	// FromACME is set if the ingress obtains that certificate itself.
	FromACME bool `json:",omitempty"`
}

// entranceAddress returns the real address of a port, if it has one.
func entranceAddress(site plan.Site, port plan.Port) (netip.AddrPort, bool) {
	if !site.Served || !port.ForClients || port.Network == plan.Loopback {
		return netip.AddrPort{}, false
	}
	host := site.IngressNode().Mesh
	if port.Network == plan.Public {
		host = site.IngressNode().EdgeAddress()
	}
	address, err := netip.ParseAddr(string(host))
	return netip.AddrPortFrom(address, uint16(port.Number)), err == nil
}

func entrancesOf(p *plan.Plan) (all []entrance) {
	for _, c := range p.Components() {
		for _, port := range c.Ports {
			if address, isReal := entranceAddress(p.Site, port); isReal {
				all = append(all, entrance{address, c.Name})
			}
		}
	}
	return all
}

// entranceFor returns the address at which clients reach the hosts with an exposure. Only a server has one.
func entranceFor(p *plan.Plan, exposure plan.Exposure) (netip.AddrPort, bool) {
	ingress := p.Performer(p.Site.Entrance(exposure))
	if ingress == nil {
		return netip.AddrPort{}, false
	}
	return entranceAddress(p.Site, ingress.Ports[0])
}

func servedHosts(p *plan.Plan) (hosts []servedHost) {
	for _, exposure := range []plan.Exposure{plan.Edge, plan.Internal} {
		address, isReal := entranceFor(p, exposure)
		if !isReal {
			continue
		}
		for _, host := range p.Hostnames(exposure) {
			hosts = append(hosts, servedHost{
				Name: host.Spell(p.Site.Domain, p.Site.Internal), Address: address,
				Ingress: p.Performer(exposure.Ingress()).Name, FromACME: p.Site.ServesFromACME(exposure),
			})
		}
	}
	return hosts
}

// entrance returns the real address of the port that a call leads to, if it has one.
func (e *expander) entrance(call plan.Call) (netip.AddrPort, bool) {
	return entranceAddress(e.plan.Site, e.declaredPort(call))
}

// hostOnMachine returns the host at which a process listens on a port, or calls it, as it is written before a number.
func (e *expander) hostOnMachine(call plan.Call) string {
	address, isReal := e.entrance(call)
	if !isReal {
		return loopback
	}
	return strings.TrimSuffix(address.String(), fmt.Sprint(":", address.Port()))
}

// hasEntrance reports whether the unit listens on a real address, whose port is one of the privileged.
func (e *expander) hasEntrance() bool {
	return slices.ContainsFunc(entrancesOf(e.plan), func(at entrance) bool { return at.Ingress == e.unit.Name })
}

// dialEntrance connects from loopback, by which an ingress knows the platform's own programs. Such a connection cannot
// leave the machine, even while the address is not yet the machine's.
func dialEntrance(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	source := net.ParseIP(loopback)
	if address.Addr().Is6() {
		source = net.IPv6loopback
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: source}}
	return dialer.DialContext(ctx, "tcp", address.String())
}

// heldEntrances lists the addresses of the ingresses that run.
func (d *daemon) heldEntrances(context.Context, struct{}) (held []netip.AddrPort, _ error) {
	processes := d.supervisor.Status()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, at := range d.desired.Entrances {
		if processes[at.Ingress].PID != 0 {
			held = append(held, at.Address)
		}
	}
	return held, nil
}

// CheckEntrances says why the ingresses of a server's plan could not listen where they have to. It changes nothing. A
// server that starts by itself does not ask, since its network may be yet to come, and its ingresses keep trying.
func (s State) CheckEntrances(ctx context.Context, p *plan.Plan) error {
	own, err := ownAddresses()
	if err != nil {
		return err
	}
	held, _ := call[[]netip.AddrPort](ctx, s, "entrances", struct{}{}) // a server that does not run holds none
	for _, at := range entrancesOf(p) {
		if !slices.Contains(own, at.Address.Addr()) {
			return errForeignAddress(p.Site.IngressNode(), at.Address.Addr(), own)
		}
		if slices.Contains(held, at.Address) {
			continue
		}
		if err := tryListening(at.Address); err != nil {
			return err
		}
	}
	return nil
}

// ownAddresses lists the machine's. Binding cannot tell, since the machine may allow any address to be bound.
func ownAddresses() (own []netip.Addr, err error) {
	networks, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own, nil
}

func errForeignAddress(node plan.Node, address netip.Addr, own []netip.Addr) error {
	key, remedy := "mesh", "correct it, or bring that network up"
	switch text := plan.Text(address.String()); {
	case node.Bind == text:
		key = "bind"
	case node.Public == text:
		key, remedy = "public", "behind a router or NAT, add the machine's own address as bind"
	}
	var usable []string
	for _, address := range own {
		if address.IsGlobalUnicast() {
			usable = append(usable, address.String())
		}
	}
	return fmt.Errorf("nodes.%s.%s is %s, which is not an address of this machine (it has %s); %s",
		node.Name, key, address, cmp.Or(prose.List(usable), "none but loopback"), remedy)
}

func tryListening(address netip.AddrPort) error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("another program listens on %s; stop it, or move it to another address or port. "+
			"This names it: sudo ss -ltnp 'sport = :%d'", address, address.Port())
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w on port %d; install the server with sudo croft serve --install, "+
			"or allow it with: sudo sysctl net.ipv4.ip_unprivileged_port_start=%[2]d", ErrLowPort, address.Port())
	case err != nil:
		return err
	}
	return listener.Close()
}
