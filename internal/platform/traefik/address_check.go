package traefik

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// checkAddressInCluster finds what keeps a cluster from telling private clients from others.
func checkAddressInCluster(s *spec.Spec, report plan.Report) {
	if s.SharesAddress() && len(s.Ingress.Private) == 0 {
		at, cause := whyShared(s)
		report(at, cause+", so traefik-internal and traefik-edge share port 443 of one address, and "+
			"ingress.private is missing; say who may reach the internal hosts there, "+
			`as in "ingress: {private: [192.168.1.0/24]}"`)
	}
	for i, proxy := range s.Ingress.ProxyNetworks() {
		if pods := kube.PodNetwork(); proxy.Overlaps(pods) {
			report(spec.Path{"ingress", "trustedProxies", strconv.Itoa(i)}, fmt.Sprintf(
				"%s overlaps %s, which k3s uses for pods, so any app could claim to be any client; narrow it, or "+
					`give a tunnel that runs as an app "network: host" and list its node's address`, proxy, pods))
		}
	}
}

// checkAddressOnServer finds a server with one address that does not say who is private there, and one that says so
// although its secrets have turned out to be two addresses.
func checkAddressOnServer(s *spec.Spec, report plan.Report) {
	node := s.Nodes[s.IngressNode()]
	mesh, edge := node.Mesh, node.EdgeAddress()
	hasTwoAddresses := mesh != "" && mesh != edge && len((mesh+edge).References()) == 0
	// A container has the mesh address as its own. It could call any other, and would come from there.
	if hasTwoAddresses && len(s.Ingress.Private) > 0 {
		report(spec.Path{"ingress", "private"}, fmt.Sprintf("it is for one shared address, and the secrets give %s "+
			"a mesh address apart from the edge's; remove it or, behind a port forward, set bind to the mesh address",
			s.IngressNode()))
	}
	hasOneAddress := s.SharesAddress() || node.Public == ""
	if hasOneAddress && len(s.Ingress.Private) == 0 {
		report(spec.Path{"nodes", s.IngressNode()}, "it has one address, so both ingresses share port 443 there, and "+
			"ingress.private is missing; say who may reach the internal hosts, "+
			`as in "ingress: {private: [192.168.1.0/24]}"`)
	}
}

// whyShared returns the place in croft.yaml that leaves both ingresses one address, and what it says.
func whyShared(s *spec.Spec) (at spec.Path, cause string) {
	at = spec.Path{"nodes", s.IngressNode()}
	switch node := s.Nodes[s.IngressNode()]; {
	case node.Public == "":
		return spec.Path{"ingress", "trustedProxies"}, "no node has a public address"
	case node.Mesh == "":
		return at, "it has no mesh address"
	case node.Bind != "":
		return at, "its mesh and bind are the same"
	}
	return at, "its mesh and public are the same"
}

// warnOfAddresses finds the entries of ingress.private and ingress.trustedProxies that may not mean what they seem to.
func warnOfAddresses(s *spec.Spec, report plan.Report) {
	// This is not valid if the address is a secret.
	own, _ := netip.ParseAddr(string(s.Nodes[s.IngressNode()].EdgeAddress()))
	for _, network := range s.Ingress.PrivateNetworks() {
		if doubt := doubtPrivate(network, own); doubt != "" {
			report(spec.Path{"ingress", "private"}, fmt.Sprintf("ingress.private has %s, %s", network, doubt))
		}
	}
	for _, proxy := range s.Ingress.ProxyNetworks() {
		if proxy.Addr().IsLoopback() {
			report(spec.Path{"ingress", "trustedProxies"}, fmt.Sprintf("ingress.trustedProxies has %s, but a tunnel "+
				"on the node connects to the edge from the node's own address; list that instead", proxy))
		}
	}
}

// doubtPrivate says why a network may admit others than were meant, or returns "". own is the shared address.
func doubtPrivate(network netip.Prefix, own netip.Addr) string {
	switch {
	case own.IsValid() && own.Is4() != network.Addr().Is4():
		return "which has no effect, since the ingresses' address is of the other IP version"
	case network.Bits() == 0:
		return "which is every address, so the internal hosts answer the whole internet, even those with no login"
	case !plan.IsLocalNetwork(network) && !isOneSubscriber(network):
		return "which holds public addresses; whoever has one of them reaches the internal hosts"
	case mayHoldRouter(network, own):
		return "where the router probably is; some routers put their own address on what they forward, which makes " +
			"outsiders look private, so check from outside that no internal host answers (croft's docs/reaching.md)"
	}
	return ""
}

// isOneSubscriber reports whether a public network is no more than a home or an office is given.
func isOneSubscriber(network netip.Prefix) bool {
	return network.IsSingleIP() || network.Addr().Is6() && network.Bits() >= 48
}

// mayHoldRouter reports whether a network has one of the two addresses that the router of own's LAN usually has.
func mayHoldRouter(network netip.Prefix, own netip.Addr) bool {
	if !own.IsValid() {
		return network.Addr().IsPrivate() && !network.IsSingleIP()
	}
	if !own.Is4() || !own.IsPrivate() {
		return false
	}
	return slices.ContainsFunc([]byte{1, 254}, func(last byte) bool {
		router := own.As4()
		router[3] = last
		return network.Contains(netip.AddrFrom4(router))
	})
}
