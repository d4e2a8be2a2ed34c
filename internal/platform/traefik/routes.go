package traefik

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// dynamic is the part of Traefik's dynamic configuration that croft uses.
type dynamic struct {
	HTTP struct {
		Routers     map[string]router     `yaml:"routers"`
		Services    map[string]service    `yaml:"services,omitempty"`
		Middlewares map[string]middleware `yaml:"middlewares"`
		Transports  map[string]transport  `yaml:"serversTransports,omitempty"`
	} `yaml:"http"`
	TCP *tcp       `yaml:"tcp,omitempty"`
	UDP *udp       `yaml:"udp,omitempty"`
	TLS *tlsConfig `yaml:"tls,omitempty"`
}

type tlsConfig struct {
	Stores struct {
		Default struct {
			Certificate certificate `yaml:"defaultCertificate"`
		} `yaml:"default"`
	} `yaml:"stores"`
}

type tcp struct {
	Routers    map[string]tcpRouter    `yaml:"routers"`
	Services   map[string]tcpService   `yaml:"services"`
	Transports map[string]tcpTransport `yaml:"serversTransports,omitempty"`
}

type tcpRouter struct {
	EntryPoints []string  `yaml:"entryPoints"`
	Rule        plan.Text `yaml:"rule"`
	Service     string    `yaml:"service"`
	TLS         struct {
		Passthrough bool `yaml:"passthrough"`
	} `yaml:"tls,omitempty"`
}

type tcpService struct {
	LoadBalancer struct {
		Servers [1]struct {
			Address plan.Text `yaml:"address"`
		} `yaml:"servers"`
		Transport string `yaml:"serversTransport,omitempty"`
	} `yaml:"loadBalancer"`
}

type tcpTransport struct {
	ProxyProtocol struct {
		Version int `yaml:"version"`
	} `yaml:"proxyProtocol"`
}

type router struct {
	EntryPoints []string  `yaml:"entryPoints"`
	Rule        plan.Text `yaml:"rule"`
	Priority    int       `yaml:"priority,omitempty"`
	Middlewares []string  `yaml:"middlewares,omitempty"`
	Service     string    `yaml:"service"`
	TLS         *order    `yaml:"tls,omitempty"`
}

type service struct {
	LoadBalancer struct {
		Servers [1]struct {
			URL plan.Text `yaml:"url"`
		} `yaml:"servers"`
		Transport string `yaml:"serversTransport,omitempty"`
	} `yaml:"loadBalancer"`
}

type certificate struct {
	CertFile plan.Text `yaml:"certFile"`
	KeyFile  plan.Text `yaml:"keyFile"`
}

// served lists the components whose routes have one exposure.
func served(g *plan.Graph, exposure plan.Exposure) []*plan.Component {
	return slices.DeleteFunc(g.Components(), func(c *plan.Component) bool {
		return c.Route == nil || c.Route.Exposure != exposure
	})
}

// routes returns the file with which the ingress serves some components.
func (i ingress) routes(components []*plan.Component, login namedMiddleware) dynamic {
	var config dynamic
	config.HTTP.Routers = map[string]router{}
	config.HTTP.Services = map[string]service{}
	config.HTTP.Middlewares = everyRoute(i.spec.Ingress.RateLimit)
	guard := func(c *plan.Component) (ids []string) {
		for _, m := range guards(c, login) {
			config.HTTP.Middlewares[m.id()] = m.middleware
			ids = append(ids, m.id())
		}
		return ids
	}

	for _, c := range components {
		backend, last := config.addBackend(c)
		chain := guard(c)
		if c.Role == plan.InternalIngress || c.Role == plan.EdgeIngress {
			chain = append(chain, config.addStep("give-cookie"))
		}
		config.HTTP.Routers["route-"+c.Name] = router{
			EntryPoints: []string{websecure}, Rule: hostRule(c), Service: backend, Middlewares: append(chain, last...),
		}
		if len(c.Route.Open) > 0 {
			config.HTTP.Routers["open-"+c.Name] = router{
				EntryPoints: []string{websecure}, Rule: openRule(c), Service: backend, Middlewares: last,
			}
		}
	}
	// The dashboard shows the middlewares' settings, secrets included, so it asks for the login on its own port too.
	config.HTTP.Routers["dashboard"] = router{
		EntryPoints: []string{admin}, Service: "api@internal",
		Rule:        "Path(`/`) || PathPrefix(`/api`) || PathPrefix(`/dashboard`)",
		Middlewares: append([]string{"rate-limit", "entry"}, guard(i.self)...),
	}
	// The plugin answers these itself.
	config.HTTP.Routers["no-route"] = router{
		EntryPoints: []string{websecure}, Rule: "PathPrefix(`/`)", Priority: 1,
		Service: "noop@internal", Middlewares: []string{config.addStep("no-route")},
	}
	if provider := i.graph.Performer(plan.IdentityProvider); provider.Route.Exposure == i.exposure {
		config.HTTP.Routers["provider-sign-out"] = router{
			EntryPoints: []string{websecure}, Rule: hostRule(provider) + " && Path(`/.croft/sign-out`)",
			Service: "noop@internal", Middlewares: []string{config.addStep("provider-sign-out")},
		}
	}
	i.addRedirect(&config)
	i.trustProxies(&config)
	return config
}

// addStep adds a step of the plugin that has no settings, and returns the middleware's name.
func (d *dynamic) addStep(name string) string {
	d.HTTP.Middlewares[name] = step{Step: name}.middleware()
	return name
}

// hostRule matches all of a route but what it refuses. Traefik decodes the letters of a path before it routes, but not
// the slashes, which a backend may.
func hostRule(c *plan.Component) plan.Text {
	var hosts []string
	for _, host := range c.Route.Hostnames() {
		hosts = append(hosts, "Host(`"+string(host.Text())+"`)")
	}
	rule := plan.Text(strings.Join(hosts, " || "))
	if len(hosts) > 1 {
		rule = "(" + rule + ")"
	}
	if c.Route.Refused != "" {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(c.Route.Refused), "/", "(/|%2f)+")
		rule += plan.Literal(" && !PathRegexp(`(?i)^" + pattern + "`)")
	}
	return rule
}

// openRule wins over the route's own rule by being longer. It matches whole path segments, so that opening /api does
// not open /api-admin. Traefik resolves plain dot segments before it routes; a backend may also resolve "..%2f" or
// "..;", so those go through the login.
func openRule(c *plan.Component) plan.Text {
	var rules []string
	for _, prefix := range c.Route.Open {
		prefix = strings.TrimSuffix(prefix, "/")
		rules = append(rules, fmt.Sprintf("Path(`%s`) || PathPrefix(`%s/`)", prefix, prefix))
	}
	return hostRule(c) + plan.Literal(" && ("+strings.Join(rules, " || ")+") && !PathRegexp(`"+dotSegment+"`)")
}
