package traefik

import (
	"maps"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A server has no cert-manager, so its ingresses speak ACME themselves, for the names and by the challenges that a
// cluster would. They have a resolver for each kind of challenge.
const (
	byDNS  = "dns"
	byHTTP = "http"
)

const serverRootsFile = "acme-server-roots.crt"

// publicResolvers find a name's zone. The LAN's own name server may answer for the domain, and would hide it.
const publicResolvers = "1.1.1.1:53,9.9.9.9:53"

// noRequest is the rule of a router that exists only to order a certificate. Traefik repeats a failed order only when
// its routes change. It reads their file as a template, so with the time in it, touching the file is such a change.
const noRequest = "Host(`order-{{ now.Unix }}.invalid`)"

// An order asks a resolver for one certificate.
type order struct {
	Resolver string `yaml:"certResolver"`
	Domains  [1]struct {
		Main   plan.Text   `yaml:"main"`
		Others []plan.Text `yaml:"sans,omitempty"`
	} `yaml:"domains"`
}

func newOrder(resolver string, name plan.Text) *order {
	o := &order{Resolver: resolver}
	o.Domains[0].Main = name
	return o
}

func (i ingress) provesByDNS() bool { return !i.graph.Site.PrivateCA }

func (i ingress) provesByHTTP() bool {
	return i.exposure == plan.Edge && i.graph.Site.Authority.HTTPIssuer != ""
}

// orderCertificates has the ingress obtain its wildcard, if it can prove one, and a certificate for each other name.
func (i ingress) orderCertificates(config *dynamic) {
	apex := plan.Hostname{Zone: i.exposure.Zone()}
	wildcard := newOrder(byDNS, "*."+apex.Text())
	orders := map[string]*order{}
	if i.provesByDNS() {
		orders["wildcard"] = wildcard
	}
	for _, c := range served(i.graph, i.exposure) {
		for _, certificate := range i.graph.Site.HostCertificates(c) {
			switch name := certificate.Host.Text(); {
			case certificate.ByHTTP:
				orders[certificate.Name] = newOrder(byHTTP, name)
			case certificate.Host == apex:
				// One record proves both, and two orders at once would replace each other's value in it.
				wildcard.Domains[0].Others = []plan.Text{name}
			default:
				orders[certificate.Name] = newOrder(byDNS, name)
			}
		}
	}
	for name, o := range orders {
		config.HTTP.Routers["certificate-"+name] = router{
			EntryPoints: []string{websecure}, Rule: noRequest, TLS: o,
			Service: "noop@internal", Middlewares: []string{config.addStep("no-route")},
		}
	}
	if i.provesByHTTP() {
		// A proxy in front may pass a challenge on by HTTPS. An app's rule can be longer than this one, and would win.
		config.HTTP.Routers["challenges"] = router{
			EntryPoints: []string{websecure}, Rule: "PathPrefix(`" + challengePath + "`)", Priority: 1_000_000,
			Service: "acme-http@internal",
		}
	}
}

// addResolvers tells the ingress of the ACME server, and of how to answer its challenges.
func (i ingress) addResolvers(w *plan.Workload) {
	c := i.spec.Certificates
	if c.ServerRoots != "" {
		w.Files = append(w.Files, plan.File{Name: serverRootsFile, Content: plan.Literal(c.ServerRoots)})
	}
	add := func(resolver string, options ...plan.Text) {
		options = append(options,
			"email="+plan.Literal(c.Email),
			"caServer="+plan.Literal(c.Server),
			"keyType=EC256",
			// Traefik keeps a certificate whoever has issued it. With a file for each server, a change of server has
			// them issued again, and a return finds the account and the certificates that it left.
			"storage=((tls.acme))/"+plan.Text(plan.ACMEID(c.Server))+".json")
		if c.ServerRoots != "" {
			options = append(options, "caCertificates="+plan.Ref("files", serverRootsFile))
		}
		for _, option := range options {
			w.Args = append(w.Args, plan.Text("--certificatesResolvers."+resolver+".acme.")+option)
		}
	}
	if i.provesByHTTP() {
		add(byHTTP, "httpChallenge.entryPoint="+web)
	}
	if i.provesByDNS() {
		provider := dnsProviderOf(c, func([]string, string) {}) // checkDNSProvider has reported its mistakes
		maps.Copy(w.Env, provider.env)
		add(byDNS, append(propagationOptions(c.Resolvers), "dnsChallenge.provider="+plan.Text(provider.name))...)
	}
}

// propagationOptions say where to check that a challenge's record can be seen. That is at the zone's own name servers
// unless croft.yaml names others, since a public resolver that is asked too early remembers that there was no record.
func propagationOptions(resolvers []string) []plan.Text {
	if len(resolvers) == 0 {
		return []plan.Text{"dnsChallenge.resolvers=" + publicResolvers}
	}
	return []plan.Text{
		"dnsChallenge.resolvers=" + plan.Literal(strings.Join(resolvers, ",")),
		"dnsChallenge.propagation.requireAllRNS=true",
		"dnsChallenge.propagation.disableANSChecks=true",
	}
}
