package spec

import (
	"net/netip"
	"strings"
)

// SharesAddress reports whether both ingresses answer at one address.
//
// A secret may stand for any address, and a plan has to be made without the key. So ingress.private decides wherever
// the file leaves it open, and a render holds that against the secrets' values.
func (s *Spec) SharesAddress() bool {
	node := s.Nodes[s.IngressNode()]
	switch {
	case len(s.Ingress.Private) > 0:
		return true
	case node.Public == "":
		// A proxy in front needs the edge on 443, where the internal ingress would be.
		return len(s.Ingress.TrustedProxies) > 0
	}
	return node.Mesh == "" || node.Mesh == node.EdgeAddress()
}

// PrivateNetworks returns the networks in Private.
func (i Ingress) PrivateNetworks() []netip.Prefix { return parseNetworks(i.Private) }

// ProxyNetworks returns the networks in TrustedProxies.
func (i Ingress) ProxyNetworks() []netip.Prefix { return parseNetworks(i.TrustedProxies) }

// parseNetworks leaves out what is no network, which decoding has reported.
func parseNetworks(texts []string) []netip.Prefix {
	var networks []netip.Prefix
	for _, text := range texts {
		if network, err := netip.ParsePrefix(text); err == nil {
			networks = append(networks, network)
		}
	}
	return networks
}

// ingressAddresses checks ingress.private and ingress.trustedProxies.
func (v *validator) ingressAddresses() {
	privateAt, proxiesAt := Path{"ingress", "private"}, Path{"ingress", "trustedProxies"}
	if v.doubtful(privateAt) || v.doubtful(proxiesAt) {
		return
	}
	private, proxies := v.spec.Ingress.PrivateNetworks(), v.spec.Ingress.ProxyNetworks()
	if len(private) > 0 && v.hasTwoAddresses() {
		v.fail(privateAt, "has no effect, since the internal hosts have the mesh address of %s to themselves, "+
			"and answer whoever is on the mesh; remove it or, behind a port forward, set bind to that address",
			v.spec.IngressNode())
		return
	}
	for i, proxy := range proxies {
		if proxy.Bits() == 0 {
			v.fail(proxiesAt.item(i), "%s is every address, so any client could claim to be any other; "+
				"give the addresses that the proxy connects from", proxy)
		}
		for _, network := range private {
			if network.Overlaps(proxy) {
				v.fail(proxiesAt.item(i), "%s overlaps %s in ingress.private, so everyone who comes through the proxy "+
					"would look private; %s", proxy, network, adviseOnOverlap(network, proxy))
			}
		}
	}
}

// hasTwoAddresses reports whether the file shows that each ingress has an address of its own.
func (v *validator) hasTwoAddresses() bool {
	node := v.spec.Nodes[v.spec.IngressNode()]
	mesh, edge := node.Mesh, node.EdgeAddress()
	areKnown := mesh != "" && len((mesh+edge).References()) == 0 && !v.doubtful(Path{"nodes"})
	return areKnown && mesh != edge
}

// adviseOnOverlap says how to keep a proxy out of a private network that it overlaps.
func adviseOnOverlap(private, proxy netip.Prefix) string {
	// Each bit that the proxy's network has more takes one entry.
	const mostEntries = 16
	if entries := proxy.Bits() - private.Bits(); entries < 1 || entries > mostEntries {
		return "narrow one of them"
	}
	var rest []string
	for bits := private.Bits() + 1; bits <= proxy.Bits(); bits++ {
		// Of the two halves of this size, keep the one that the proxy is not in.
		octets := proxy.Addr().AsSlice()
		octets[(bits-1)/8] ^= 0x80 >> ((bits - 1) % 8)
		address, _ := netip.AddrFromSlice(octets) // it has the length of an address
		rest = append(rest, netip.PrefixFrom(address, bits).Masked().String())
	}
	return "narrow that network, which without the proxy is [" + strings.Join(rest, ", ") + "]"
}
