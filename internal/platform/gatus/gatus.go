// Package gatus defines the status page. It probes every route from outside, asks how every component is, and keeps
// its history in the shared database.
package gatus

import (
	_ "embed"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// The groups that the probes are sorted into.
const (
	Apps     = "apps"
	Platform = "platform"
	Routes   = "routes"
	Ports    = "ports"
	Others   = "others"
	// Kubernetes holds a cluster's own view of the components that are also probed directly.
	Kubernetes = "kubernetes"
)

// Name is the component's name.
const Name = "gatus"

//go:embed page.css
var pageCSS string

//go:embed page.js
var pageScript string

// Define returns Gatus.
func Define(s *spec.Spec) plan.Definition {
	build := func(g *plan.Graph, inCluster bool) (plan.Body, error) {
		file, err := plan.YAMLFile("config.yaml", configure(s, g, inCluster), plan.DoubledDollars)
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
	onOneMachine := func(g *plan.Graph) (plan.Body, error) { return build(g, false) }
	inCluster := func(g *plan.Graph) (plan.Body, error) { return build(g, true) }
	gaps := func(_ *plan.Graph, report plan.Report) { reportGaps(s, report) }
	return plan.Definition{Local: onOneMachine, Cluster: inCluster, Gaps: gaps, Component: plan.Component{
		Name: Name, Title: "Status", Summary: "What is up, and what was down",
		Watcher: true,
		Alone:   true, // it forgets removed probes as it starts, and an older one would bring them back
		Ports:   []plan.Port{{Name: "http", Number: 8080}},
		Route: &plan.Route{
			Host: "status", Exposure: plan.Internal, Port: "http", Login: plan.ProxyLogin, Script: pageScript,
		},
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
		CSS        string `yaml:"custom-css"`
	} `yaml:"ui"`
	Metrics     bool       `yaml:"metrics"`
	Concurrency int        `yaml:"concurrency"`
	Endpoints   []endpoint `yaml:"endpoints"`
}

type endpoint struct {
	Name       string               `yaml:"name"`
	Group      string               `yaml:"group"`
	URL        plan.Text            `yaml:"url"`
	Method     string               `yaml:"method,omitempty"`
	Body       string               `yaml:"body,omitempty"`
	Headers    map[string]plan.Text `yaml:"headers,omitempty"`
	Interval   time.Duration        `yaml:"interval"`
	Client     client               `yaml:"client,omitempty"`
	Conditions []string             `yaml:"conditions"`
	UI         endpointUI           `yaml:"ui,omitempty"`
}

type client struct {
	IgnoreRedirect bool          `yaml:"ignore-redirect"`
	Unverified     bool          `yaml:"insecure,omitempty"`
	Timeout        time.Duration `yaml:"timeout"`
}

type endpointUI struct {
	HideURL      bool `yaml:"hide-url"`
	HideHostname bool `yaml:"hide-hostname,omitempty"`
	HideErrors   bool `yaml:"hide-errors,omitempty"`
	HideValues   bool `yaml:"dont-resolve-failed-conditions,omitempty"`
}

func configure(s *spec.Spec, g *plan.Graph, inCluster bool) config {
	// With the default of three at a time, a few backends that hang delay every other probe.
	c := config{Metrics: true, Concurrency: 16}
	c.Web.Address, c.Web.Port = "((bind))", "((port))"
	c.Storage.Type, c.Storage.Path = "postgres", "DATABASE_URL"
	// What fails comes first, and so is on a phone's first screen.
	c.UI.Title, c.UI.Header, c.UI.SortBy = "Status | "+s.Name, s.Name, "health"
	c.UI.Heading, c.UI.Subheading = "Status", "Apps, platform and routes"

	c.UI.CSS = pageCSS
	c.Endpoints = probes(s, g, inCluster)
	return c
}
