package plan

import (
	"net/netip"
	"slices"
)

// Ingress says how clients reach a site's two ingresses.
type Ingress struct {
	// SharedAddress is set if the ingress node has one address for both. The edge then listens there, on the [Public]
	// network, and passes private clients on to the internal ingress, which listens on [Loopback]. Strangers reach
	// that address, so nobody may be trusted for being on its subnet.
	SharedAddress bool
	// Private lists the clients that may reach the internal hosts at a shared address.
	Private []netip.Prefix
	// TrustedProxies lists the servers in front of the edge whose word is taken for a client's address. None of them is
	// in Private.
	TrustedProxies []netip.Prefix
}

// Entrance returns the role of the ingress that clients connect to for the routes with an exposure.
func (s Site) Entrance(exposure Exposure) Role {
	if s.Ingress.SharedAddress {
		return EdgeIngress
	}
	return exposure.Ingress()
}

// localNetworks are not routed on the internet. The one for carriers' NAT is where most meshes are.
var localNetworks = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("::1/128"),
	netip.MustParsePrefix("fc00::/7"),
	netip.MustParsePrefix("fe80::/10"),
}

// IsLocalNetwork reports whether no address of a network is one of the internet's.
func IsLocalNetwork(network netip.Prefix) bool {
	return slices.ContainsFunc(localNetworks, func(local netip.Prefix) bool {
		return local.Bits() <= network.Bits() && local.Contains(network.Addr())
	})
}
