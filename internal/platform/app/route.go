package app

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// route returns nil for an app that no ingress serves.
func route(s *spec.Spec, app spec.App) *plan.Route {
	if app.Port == 0 && app.Upstream == nil || app.Expose == plan.Unexposed {
		return nil
	}
	r := &plan.Route{
		Exposure: app.Expose, Upstream: (*plan.Upstream)(app.Upstream),
		Login: app.Login, Groups: app.Groups, Open: app.Open,
	}
	if app.Upstream == nil {
		r.Port = spec.AppPort
	}
	for _, written := range writtenHosts(app) {
		r.Hosts = append(r.Hosts, plan.ParseHostname(written, app.Expose, s.Domain, s.Internal))
	}
	return r
}

func writtenHosts(app spec.App) []string {
	if len(app.Hosts) > 0 {
		return app.Hosts
	}
	return []string{app.Host}
}

// HostPath returns where croft.yaml has an app's hostname of some index, or would have it.
func HostPath(s *spec.Spec, name string, index int) spec.Path {
	if len(s.Apps[name].Hosts) > 0 {
		return spec.Path{"apps", name, "hosts", strconv.Itoa(index)}
	}
	return spec.Path{"apps", name, "host"}
}

// CheckRoute finds the hostnames and the upstream that cannot work on either target.
func CheckRoute(s *spec.Spec, g *plan.Graph, name string, report func(spec.Path, string)) {
	c := g.Component(name)
	if c.Route == nil || !c.App {
		return
	}
	for i, host := range c.Route.Hosts {
		at, isInternalName := HostPath(s, name, i), host.Zone == plan.InternalZone
		switch {
		case c.Route.Exposure == plan.Edge && isInternalName:
			report(at, "the internal subdomain leads to the internal ingress, so the edge cannot have a name in it; "+
				`give the app another name, or "expose: internal"`)
		case c.Route.Exposure == plan.Internal && !isInternalName && c.Route.Login == plan.ProxyLogin:
			report(at, "the login's cookie reaches only the internal subdomain, so nobody could sign in here; "+
				`use a name there, or say "login: oidc" or "login: none"; a public name needs "expose: edge" too`)
		}
	}
	if upstream := c.Upstream(); upstream != nil {
		if owner := ownerOfServer(s, g, upstream); owner != "" {
			report(spec.Path{"apps", name, "upstream", "url"}, fmt.Sprintf("this name leads back to the platform, "+
				"as a host of %s; give the server's own address, or a name that leads straight to it", owner))
		}
	}
}

// ownerOfServer names what on the platform answers to an upstream's hostname, or is empty.
func ownerOfServer(s *spec.Spec, g *plan.Graph, upstream *plan.Upstream) string {
	_, server, _ := upstream.Server()
	if !strings.Contains(server, ".") {
		return ""
	}
	host := plan.ParseHostname(server, plan.Edge, s.Domain, s.Internal)
	for _, c := range g.Components() {
		if c.Route != nil && slices.Contains(c.Route.Hostnames(), host) {
			return c.Name
		}
	}
	if host.Zone == plan.InternalZone {
		return "the internal ingress"
	}
	return ""
}

// checkRouteInCluster finds what only a cluster cannot route.
func checkRouteInCluster(s *spec.Spec, c plan.Component, report plan.Report) {
	if c.Route == nil {
		return
	}
	for i, host := range c.Route.Hosts {
		if host == (plan.Hostname{Zone: plan.DomainZone, Name: string(s.Internal)}) {
			report(HostPath(s, c.Name, i), "this is the name of the internal subdomain; set host to something else")
		}
	}
	if upstream := c.Upstream(); upstream != nil {
		_, server, _ := upstream.Server()
		address, _ := netip.ParseAddr(server) // a name is neither
		if upstream.IsLoopback() || address.IsLinkLocalUnicast() {
			report(spec.Path{"apps", c.Name, "upstream", "url"}, "a cluster cannot route to a loopback or link-local "+
				"address; give the server's address on the LAN or the mesh, even if it runs on a node")
		}
	}
}

// reportUpstreamGaps says whether a cluster may not find the upstream by its name.
func reportUpstreamGaps(c plan.Component, report plan.Report) {
	upstream := c.Upstream()
	if upstream == nil {
		return
	}
	_, server, _ := upstream.Server()
	if doubt := kube.HostnameDoubt(server); doubt != "" {
		report(spec.Path{"apps", c.Name}, fmt.Sprintf("apps.%s.upstream.url %s", c.Name, doubt))
	}
}

// reportProtocolGaps says what a cluster cannot ask of a port that speaks only h2c.
func reportProtocolGaps(c plan.Component, report plan.Report) {
	if port, _ := c.Port(spec.AppPort); port.Scheme != plan.H2C {
		return
	}
	// The status page asks for the path through the ingress, unless the login is in the way.
	isAskedThroughIngress := c.Route != nil && c.Route.Login != plan.ProxyLogin
	if c.Health != nil && c.Health.Path != "" && !isAskedThroughIngress {
		report(spec.Path{"apps", c.Name}, fmt.Sprintf("apps.%s.health is not asked for in a cluster, where neither "+
			"the kubelet nor the status page speaks h2c; they check only that the port is open", c.Name))
	}
}
