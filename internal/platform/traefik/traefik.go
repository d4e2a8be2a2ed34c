// Package traefik defines the two ingresses: an internal one for the private hosts, and an edge for the public ones.
// They are separate processes so that no mistake in a route can put a private host on the public address. Where
// they share one address, the edge passes private clients on to the internal ingress, still encrypted.
package traefik

import (
	"crypto/sha256"
	"fmt"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// The ports, which are also the names of the entry points.
const (
	websecure = kube.HTTPSEntryPoint
	// admin serves health, metrics and the dashboard. It is never on the public address.
	admin = "admin"
)

const routesFile = "routes.yml"

// DefineInternal returns the ingress for the private hosts.
func DefineInternal(s *spec.Spec) plan.Definition {
	return define(s, plan.Internal, "Internal ingress", "Routes to the private hosts", 8082)
}

// DefineEdge returns the ingress for the public hosts.
func DefineEdge(s *spec.Spec) plan.Definition {
	return define(s, plan.Edge, "Edge ingress", "Routes to the public hosts", 8081)
}

func define(s *spec.Spec, exposure plan.Exposure, title, summary string, adminPort int) plan.Definition {
	name := "traefik-" + string(exposure)
	main := mainPort(s, exposure)
	self := plan.Component{
		Name: name, Title: title, Summary: summary,
		Node:  s.IngressNode(),
		Role:  exposure.Ingress(),
		Ports: []plan.Port{main, {Name: admin, Number: adminPort, Network: plan.Mesh}},
		Needs: []plan.Role{plan.CertificateIssuer},
		Route: &plan.Route{
			Host: name, Exposure: plan.Internal, Port: admin, Landing: "/dashboard/",
			Login: plan.ProxyLogin, Groups: []string{spec.Administrators},
		},
		Health:    &plan.Endpoint{Port: admin, Path: "/ping"},
		Metrics:   &plan.Endpoint{Port: admin, Path: "/metrics"},
		Resources: plan.Resources{Memory: "256Mi"},
	}
	// At a shared address, the edge redirects for both.
	if s.Ingress.HTTP && main.Network != plan.Loopback {
		self.Ports = append(self.Ports, httpPort(main))
	}
	on := func(g *plan.Graph) ingress { return ingress{s, g, g.Component(name), exposure} }
	return plan.Definition{
		Component: self,
		Local:     func(g *plan.Graph) (plan.Body, error) { return on(g).fromFile() },
		Cluster:   func(g *plan.Graph) (plan.Body, error) { return on(g).inCluster() },
		Warn: func(g *plan.Graph, report plan.Report) {
			warnOfDashboardReaders(s, g.Component(name), report)
			if exposure == plan.Edge {
				warnOfAddresses(s, report)
			}
		},
		CheckServer: func(report plan.Report) {
			if exposure == plan.Edge {
				checkAddressOnServer(s, report)
				checkDNSProvider(s, report)
			}
		},
		CheckCluster: func(report plan.Report) {
			if exposure == plan.Edge {
				checkAddressInCluster(s, report)
			}
			if node := s.Components[name].Node; node != "" && node != s.IngressNode() {
				report(spec.Path{"components", name, "node"},
					"both ingresses run on the node with the public address, or else on the server")
			}
		},
	}
}

// An ingress builds the body of one of the two.
type ingress struct {
	spec     *spec.Spec
	graph    *plan.Graph
	self     *plan.Component
	exposure plan.Exposure
}

// fromFile runs a Traefik that watches a file for its routes.
func (i ingress) fromFile() (plan.Body, error) {
	login := i.platformLogin()
	if i.exposure == plan.Edge {
		login = i.dashboardLogin([]*plan.Component{i.self})
	}
	config := i.routes(served(i.graph, i.exposure), login)
	i.shareAddress(&config, []plan.Text{loopback, loopbackV6})
	if i.graph.Site.ServesFromACME(i.exposure) {
		// There is no default certificate, since Traefik would ask for none of the names that it covers.
		i.orderCertificates(&config)
	} else {
		config.TLS = &tlsConfig{}
		config.TLS.Stores.Default.Certificate = certificate{"((tls.certificate))", "((tls.key))"}
	}
	// /ping answers before any route is loaded. A path named after the routes answers only once these are.
	file, err := plan.YAMLFile(routesFile, config)
	if err != nil {
		return plan.Body{}, err
	}
	loaded := fmt.Sprintf("/loaded/%.8x", sha256.Sum256([]byte(file.Content)))
	config.HTTP.Routers["loaded"] = router{
		EntryPoints: []string{admin}, Rule: plan.Text("Path(`" + loaded + "`)"), Service: "ping@internal",
	}
	if file, err = plan.YAMLFile(file.Name, config); err != nil {
		return plan.Body{}, err
	}
	file.Live = true
	w := plan.Workload{
		Program: plan.Program{Pin: "traefik"},
		Args:    append(i.commonArgs(), "--providers.providersThrottleDuration=10ms"),
		Files:   []plan.File{file},
		Ready:   &plan.Probe{Endpoint: plan.Endpoint{Port: admin, Path: loaded}},
	}
	if err := i.addPlugin(&w); err != nil {
		return plan.Body{}, err
	}
	if i.graph.Site.ServesFromACME(i.exposure) {
		i.addResolvers(&w)
	}
	return plan.Body{Workloads: []plan.Workload{w}}, nil
}

func (i ingress) commonArgs() []plan.Text {
	return append([]plan.Text{
		"--global.checkNewVersion=false",
		"--global.sendAnonymousUsage=false",
		"--log.level=INFO",
		"--log.noColor=true",
		"--entryPoints.websecure.address=((ports.websecure.listen))",
		"--entryPoints.websecure.asDefault=true",
		"--entryPoints.websecure.http.tls=true",
		// Traefik would otherwise turn each ";" in a query into "&". It has no way to pass one on as it is.
		"--entryPoints.websecure.http.encodeQuerySemicolons=true",
		// Here they cover every route, hand-written ones included.
		"--entryPoints.websecure.http.middlewares=" + i.firstMiddlewares(),
		// The default ends any upload that takes more than a minute.
		"--entryPoints.websecure.transport.respondingTimeouts.readTimeout=0",
		// An idle browser tab would otherwise hold up every stop for ten seconds.
		"--entryPoints.websecure.transport.lifeCycle.graceTimeOut=2s",
		"--entryPoints.admin.address=((ports.admin.listen))",
		"--entryPoints.admin.transport.lifeCycle.graceTimeOut=1s",
		"--ping.entryPoint=admin",
		"--metrics.prometheus.entryPoint=admin",
		"--api.dashboard=true",
		"--api.disableDashboardAd=true",
		"--providers.file.filename=" + plan.Ref("files", routesFile),
	}, append(i.httpArgs(), i.addressArgs()...)...)
}
