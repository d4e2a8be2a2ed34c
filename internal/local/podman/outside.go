package podman

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/croft/croft/internal/local/relay"
	"github.com/croft/croft/internal/plan"
)

// A Publication makes a port of the container answer at a real address of the machine.
type Publication struct {
	Protocol plan.Protocol
	At       netip.AddrPort
	Inside   int
	// Relayed is set if the daemon listens there. Otherwise pasta does, and the container sees the client's address.
	Relayed bool `json:",omitempty"`
}

// A Host is a line of a container's /etc/hosts.
type Host struct {
	Address netip.Addr
	Name    string
}

// outsideOptions returns those of pasta's options that only a server's containers have.
func (c Container) outsideOptions() (options []string) {
	if c.Address.IsValid() {
		// Left alone, pasta copies the routes that the machine has at that moment, which may be none. It answers for
		// any neighbour, so the other address of the smallest network serves as the gateway.
		gateway := c.Address.As4()
		gateway[3] ^= 1
		options = []string{
			"--ipv4-only", "--interface", "lo", "--ns-ifname", "eth0", "--address", c.Address.String(),
			"--netmask", "31", "--gateway", netip.AddrFrom4(gateway).String(),
			// The machine may be yet to get the addresses of the published ports.
			"--freebind",
		}
	}
	for _, p := range c.Published {
		if !p.Relayed {
			options = append(options, inward[p.Protocol], fmt.Sprintf("%s/%d:%d", p.At.Addr(), p.At.Port(), p.Inside))
		}
	}
	return options
}

// Dial connects to where the forward leads.
func (f Forward) Dial() (net.Conn, error) {
	switch {
	case !f.AsCaller:
		return relay.Dial(f.Protocol, loopback, loopback, f.Outside)
	case f.Host.Is4():
		return relay.Dial(f.Protocol, LocalCallerAddress, f.Host.String(), f.Outside)
	case f.Host.Is6(): // its loopback has no second address to connect from
		return net.Dial(f.Protocol.String(), netip.AddrPortFrom(f.Host, uint16(f.Outside)).String())
	}
	return relay.Dial(f.Protocol, LocalCallerAddress, loopback, f.Outside)
}
