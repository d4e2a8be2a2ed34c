package traefik

import (
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// loopback is where the edge connects to the internal ingress from, and the programs of one machine to either.
const loopback = "127.0.0.1/32"

// loopbackV6 is where a server's programs connect from if its address is IPv6.
const loopbackV6 = "::1/128"

// internalZone matches the internal subdomain and any name under it, and inInternalZone a connection to one of them.
const (
	internalZone   = `(^|\.)\Q((internal.domain))\E$`
	inInternalZone = "HostSNIRegexp(`" + internalZone + "`)"
)

// The middlewares that come before all others, where an ingress has them.
const (
	privateOnly = "private-only"
	realClient  = "real-client"
)

// mainPort returns the port on which an ingress serves its routes.
func mainPort(s *spec.Spec, exposure plan.Exposure) plan.Port {
	port := plan.Port{Name: websecure, Number: 443, Network: plan.Mesh, ForClients: true}
	switch shared := s.SharesAddress(); {
	case exposure == plan.Internal && shared:
		port.Number, port.Network = 8083, plan.Loopback
	case exposure == plan.Internal:
	case shared || s.Nodes[s.IngressNode()].Public != "":
		port.Network = plan.Public
	default:
		port.Number = 8443
	}
	return port
}

// isBehindEdge reports whether this is the internal ingress at a shared address.
func (i ingress) isBehindEdge() bool {
	return i.exposure == plan.Internal && i.graph.Site.Ingress.SharedAddress
}

// proxies lists the networks whose forwarded headers this ingress believes, with commas between them. The internal one
// believes nobody's.
func (i ingress) proxies() string {
	if i.exposure == plan.Internal {
		return ""
	}
	var networks []string
	for _, network := range i.graph.Site.Ingress.TrustedProxies {
		networks = append(networks, network.String())
	}
	return strings.Join(networks, ",")
}

// addressArgs says whose word the ingress takes for a client's address.
func (i ingress) addressArgs() []plan.Text {
	if i.isBehindEdge() {
		return []plan.Text{"--entryPoints.websecure.proxyProtocol.trustedIPs=" + loopback}
	}
	proxies := plan.Text(i.proxies())
	if proxies == "" {
		return nil
	}
	args := []plan.Text{"--entryPoints.websecure.forwardedHeaders.trustedIPs=" + proxies}
	if i.servesHTTP() {
		args = append(args, "--entryPoints.web.forwardedHeaders.trustedIPs="+proxies)
	}
	return args
}

// firstMiddlewares names those that every request passes, in order.
func (i ingress) firstMiddlewares() plan.Text {
	const always = "rate-limit@file,no-forged-identity@file,entry@file"
	switch {
	case i.isBehindEdge():
		return privateOnly + "@file," + always
	case i.proxies() != "":
		return realClient + "@file," + always
	}
	return always
}

// trustProxies has the edge see the client behind a trusted proxy.
func (i ingress) trustProxies(config *dynamic) {
	if proxies := i.proxies(); proxies != "" {
		config.HTTP.Middlewares[realClient] = step{Step: "client", Proxies: proxies}.middleware()
	}
}

// shareAddress keeps the internal hosts at a shared address for the private clients, and for the platform's own
// programs, which call from ownSources.
//
// The edge decides by the connection's address and the name in its TLS greeting, before any certificate is shown. It
// has no route to an internal host, so whoever is not passed on gets what any unknown name gets, whatever the request
// says. The internal ingress judges the address again, for whoever else finds its port on loopback.
func (i ingress) shareAddress(config *dynamic, ownSources []plan.Text) {
	if !i.graph.Site.Ingress.SharedAddress {
		return
	}
	var admitted []plan.Text
	for _, network := range i.graph.Site.Ingress.Private {
		admitted = append(admitted, plan.Text(network.String()))
	}
	admitted = append(admitted, ownSources...)
	if i.exposure == plan.Internal {
		config.HTTP.Middlewares[privateOnly] = middleware{AllowList: &allowList{admitted}}
		return
	}
	var sources []string
	for _, source := range admitted {
		sources = append(sources, "ClientIP(`"+string(source)+"`)")
	}
	fromAdmitted := plan.Text(" && (" + strings.Join(sources, " || ") + ")")
	hosts := internalHosts(i.graph)
	config.TCP = passToInternal(i.graph, "HostSNIRegexp(`"+hosts+"`)"+fromAdmitted)
	// A browser reuses its connection to the edge for an internal name that the edge's wildcard covers, until it is
	// told not to. A rule with Host would also take that name's own connections away from the TCP router.
	config.HTTP.Routers["misdirected"] = router{
		EntryPoints: []string{websecure}, Rule: "HostRegexp(`" + hosts + "`)" + fromAdmitted, Priority: 2,
		Service: "noop@internal", Middlewares: []string{config.addStep("misdirected")},
	}
}

// internalHosts returns a regular expression for every name of the internal ingress.
func internalHosts(g *plan.Graph) plan.Text {
	pattern := plan.Text(internalZone)
	for _, host := range g.Hostnames(plan.Internal) {
		if host.Zone != plan.InternalZone {
			pattern += `|^\Q` + host.Text() + `\E$`
		}
	}
	return pattern
}

// passToInternal passes the connections that match a rule on to the internal ingress, with their clients' addresses.
func passToInternal(g *plan.Graph, rule plan.Text) *tcp {
	const name = "internal"
	route := tcpRouter{EntryPoints: []string{websecure}, Rule: rule, Service: name}
	route.TLS.Passthrough = true
	var backend tcpService
	backend.LoadBalancer.Servers[0].Address = g.Performer(plan.InternalIngress).Address(websecure)
	backend.LoadBalancer.Transport = name
	var transport tcpTransport
	transport.ProxyProtocol.Version = 2
	return &tcp{
		Routers:    map[string]tcpRouter{name: route},
		Services:   map[string]tcpService{name: backend},
		Transports: map[string]tcpTransport{name: transport},
	}
}
