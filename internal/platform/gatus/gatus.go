// Package gatus defines the status page. It probes every route from outside and every backend directly, and keeps
// its history in the shared database.
package gatus

import (
	"cmp"
	"slices"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// The groups that the probes are sorted into.
const (
	Apps     = "apps"
	Platform = "platform"
	Routes   = "routes"
	Others   = "others"
)

// Name is the component's name.
const Name = "gatus"

// Define returns Gatus.
func Define(s *spec.Spec) plan.Definition {
	build := func(g *plan.Graph) (plan.Body, error) {
		file, err := plan.YAMLFile("config.yaml", configure(s, g), plan.DoubledDollars)
		return plan.Body{Workloads: []plan.Workload{{
			Program:     plan.Program{Pin: "gatus"},
			CallsRoutes: true,
			Files:       []plan.File{file},
			Env: map[string]plan.Text{
				"GATUS_CONFIG_PATH": "((files.config.yaml))",
				"DATABASE_URL":      "((database.url))",
				// At the default level it logs a line for every probe.
				"GATUS_LOG_LEVEL": "WARN",
			},
		}}}, err
	}
	return plan.Definition{Local: build, Cluster: build, Component: plan.Component{
		Name: Name, Title: "Status", Summary: "What is up, and what was down",
		Watcher:   true,
		Alone:     true, // it forgets removed probes as it starts, and an older one would bring them back
		Ports:     []plan.Port{{Name: "http", Number: 8080}},
		Route:     &plan.Route{Host: "status", Exposure: plan.Internal, Port: "http", Login: plan.ProxyLogin},
		Database:  &plan.Database{Connections: 25},
		Needs:     []plan.Role{plan.NameServer},
		Health:    &plan.Endpoint{Port: "http", Path: "/health"},
		Metrics:   &plan.Endpoint{Port: "http", Path: "/metrics"},
		Resources: plan.Resources{Memory: "128Mi"},
	}}
}

type config struct {
	Web struct {
		Address plan.Text   `yaml:"address"`
		Port    plan.Number `yaml:"port"`
	} `yaml:"web"`
	Storage struct {
		Type string        `yaml:"type"`
		Path plan.Variable `yaml:"path"`
	} `yaml:"storage"`
	UI struct {
		Title      string `yaml:"title"`
		Header     string `yaml:"header"`
		Heading    string `yaml:"dashboard-heading"`
		Subheading string `yaml:"dashboard-subheading"`
		SortBy     string `yaml:"default-sort-by"`
	} `yaml:"ui"`
	Metrics     bool       `yaml:"metrics"`
	Concurrency int        `yaml:"concurrency"`
	Endpoints   []endpoint `yaml:"endpoints"`
}

type endpoint struct {
	Name       string               `yaml:"name"`
	Group      string               `yaml:"group"`
	URL        plan.Text            `yaml:"url"`
	Headers    map[string]plan.Text `yaml:"headers,omitempty"`
	Interval   time.Duration        `yaml:"interval"`
	Client     client               `yaml:"client,omitempty"`
	Conditions []string             `yaml:"conditions"`
	UI         endpointUI           `yaml:"ui,omitempty"`
}

type client struct {
	IgnoreRedirect bool          `yaml:"ignore-redirect"`
	Timeout        time.Duration `yaml:"timeout"`
}

type endpointUI struct {
	HideURL      bool `yaml:"hide-url"`
	HideHostname bool `yaml:"hide-hostname,omitempty"`
	HideErrors   bool `yaml:"hide-errors,omitempty"`
	HideValues   bool `yaml:"dont-resolve-failed-conditions,omitempty"`
}

func configure(s *spec.Spec, g *plan.Graph) config {
	// With the default of three at a time, a few backends that hang delay every other probe.
	c := config{Metrics: true, Concurrency: 16}
	c.Web.Address, c.Web.Port = "((bind))", "((port))"
	c.Storage.Type, c.Storage.Path = "postgres", "DATABASE_URL"
	c.UI.Title, c.UI.Header, c.UI.SortBy = "Status | "+s.Name, s.Name, "group"
	c.UI.Heading, c.UI.Subheading = "Status", "Each program probed directly, and each route through its ingress"

	var backends, routes []endpoint
	for _, other := range g.Components() {
		if other.Health != nil && other.Name != Name {
			backends = append(backends, backendProbe(other))
		}
		if other.Route != nil {
			routes = append(routes, routeProbe(other))
		}
	}
	for _, probe := range append(backends, routes...) {
		probe.Interval = s.Status.Interval
		probe.Client = client{IgnoreRedirect: true, Timeout: 5 * time.Second}
		c.Endpoints = append(c.Endpoints, probe)
	}
	for _, own := range s.Status.Endpoints {
		c.Endpoints = append(c.Endpoints, ownProbe(g, own))
	}
	return c
}

// A failed connection has status 0, which passes any upper bound, so every probe asks for this as well.
const connected = "[CONNECTED] == true"

// backendProbe is needed because the login answers for a route whether its backend lives or not.
func backendProbe(c *plan.Component) endpoint {
	probe := endpoint{
		Name:       c.Name,
		Group:      Platform,
		URL:        "tcp://" + c.Address(c.Health.Port),
		Conditions: []string{connected},
	}
	if c.App {
		probe.Group = Apps
	}
	if c.Health.Path != "" {
		probe.URL = "http://" + c.Address(c.Health.Port) + plan.Literal(c.Health.Path)
		probe.Conditions = append(probe.Conditions, "[STATUS] < 400")
	}
	return probe
}

// routeProbe goes by the real hostname, and so covers DNS, the router and the certificate.
func routeProbe(c *plan.Component) endpoint {
	// An app may have nothing at its root, so only its text tells the 404 of an ingress without the route.
	path, answer := "", []string{"[STATUS] < 500", "[BODY] != 404 page not found"}
	switch {
	case c.Route.Login == plan.ProxyLogin:
		// Any other answer, a 200 above all, means that the login is not enforced.
		answer = []string{"[STATUS] == 302"}
	case c.Health != nil && c.Health.Port == c.Route.Port && c.Health.Path != "":
		path, answer = c.Health.Path, []string{"[STATUS] < 400"}
	}
	return endpoint{
		Name: c.Name, Group: Routes,
		URL:        plan.As(c.Name, "((url))") + plan.Literal(cmp.Or(path, "/")),
		Conditions: slices.Concat([]string{connected}, answer, []string{"[CERTIFICATE_EXPIRATION] > 168h"}),
	}
}
