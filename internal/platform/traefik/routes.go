package traefik

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// dynamic is the part of Traefik's dynamic configuration that croft uses.
type dynamic struct {
	HTTP struct {
		Routers     map[string]router     `yaml:"routers"`
		Services    map[string]service    `yaml:"services,omitempty"`
		Middlewares map[string]middleware `yaml:"middlewares"`
	} `yaml:"http"`
	TLS struct {
		Stores struct {
			Default struct {
				Certificate certificate `yaml:"defaultCertificate"`
			} `yaml:"default"`
		} `yaml:"stores"`
	} `yaml:"tls"`
}

type router struct {
	EntryPoints []string  `yaml:"entryPoints"`
	Rule        plan.Text `yaml:"rule"`
	Middlewares []string  `yaml:"middlewares,omitempty"`
	Service     string    `yaml:"service"`
}

type service struct {
	LoadBalancer struct {
		Servers [1]struct {
			URL plan.Text `yaml:"url"`
		} `yaml:"servers"`
	} `yaml:"loadBalancer"`
}

type certificate struct {
	CertFile plan.Text `yaml:"certFile"`
	KeyFile  plan.Text `yaml:"keyFile"`
}

// routes returns the configuration of the ingress self, which serves the routes with one exposure.
func routes(g *plan.Graph, self *plan.Component, exposure plan.Exposure, limit spec.RateLimit) dynamic {
	var config dynamic
	config.TLS.Stores.Default.Certificate = certificate{"((tls.certificate))", "((tls.key))"}
	config.HTTP.Routers = map[string]router{}
	config.HTTP.Services = map[string]service{}
	config.HTTP.Middlewares = map[string]middleware{}
	use := func(chain []namedMiddleware) (names []string) {
		for _, m := range chain {
			config.HTTP.Middlewares[m.name] = m.middleware
			names = append(names, m.name)
		}
		return names
	}

	for _, c := range g.Components() {
		if c.Route == nil || c.Route.Exposure != exposure {
			continue
		}
		var backend service
		backend.LoadBalancer.Servers[0].URL = "http://" + c.Address(c.Route.Port)
		config.HTTP.Services[c.Name] = backend
		host := "Host(`" + plan.As(c.Name, "((host))") + "`)"
		config.HTTP.Routers["route-"+c.Name] = router{
			EntryPoints: []string{websecure}, Rule: host, Service: c.Name,
			Middlewares: use(append(everyRoute(limit), guards(g, c)...)),
		}
		if len(c.Route.Open) > 0 {
			// The longer rule wins.
			config.HTTP.Routers["open-"+c.Name] = router{
				EntryPoints: []string{websecure}, Rule: host + " && " + openRule(c.Route.Open), Service: c.Name,
				Middlewares: use(everyRoute(limit)),
			}
		}
	}
	// The dashboard shows the middlewares' settings, secrets included, so it asks for the login on its own port too.
	config.HTTP.Routers["dashboard"] = router{
		EntryPoints: []string{admin}, Service: "api@internal",
		Rule:        "Path(`/`) || PathPrefix(`/api`) || PathPrefix(`/dashboard`)",
		Middlewares: use(guards(g, self)),
	}
	return config
}

// openRule matches whole path segments, so that opening /api does not open /api-admin. Traefik resolves plain dot
// segments before it routes; a backend may also resolve "..%2f" or "..;", so those go through the login.
func openRule(prefixes []string) plan.Text {
	var rules []string
	for _, prefix := range prefixes {
		prefix = strings.TrimSuffix(prefix, "/")
		rules = append(rules, fmt.Sprintf("Path(`%s`) || PathPrefix(`%s/`)", prefix, prefix))
	}
	return plan.Literal("(" + strings.Join(rules, " || ") + ") && !PathRegexp(`\\.\\.([/%;\\\\]|$)`)")
}
