package plan

import "net/netip"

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
