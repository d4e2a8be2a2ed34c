// Package glance defines the home page. It links to everything with a route and shows what the status page and the
// two stores know; it probes nothing itself, stores nothing, and loads nothing from the internet.
package glance

import (
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/gatus"
	"github.com/croft/croft/internal/spec"
)

const name = "glance"

// Define returns Glance.
func Define(s *spec.Spec) plan.Definition {
	onOneMachine := func(g *plan.Graph) (plan.Body, error) { return build(s, &builder{graph: g}) }
	inCluster := func(g *plan.Graph) (plan.Body, error) { return build(s, &builder{graph: g, hasNodes: true}) }
	return plan.Definition{Local: onOneMachine, Cluster: inCluster, Component: plan.Component{
		Name: name, Title: "Home", Summary: "Links to everything, and its health",
		Ports: []plan.Port{{Name: "http", Number: 8080}},
		Route: &plan.Route{
			Host: "home", Exposure: plan.Internal, Port: "http", Login: plan.ProxyLogin, Groups: homeGroups(s),
		},
		Health:    &plan.Endpoint{Port: "http", Path: "/api/healthz"},
		Resources: plan.Resources{Memory: memoryFor(1)},
	}}
}

func build(s *spec.Spec, b *builder) (plan.Body, error) {
	b.env, b.absent = map[string]plan.Text{}, map[string]bool{}
	b.coverage = gatus.Covers(s, b.graph, b.hasNodes)
	b.site(s)
	if len(b.problems) > 0 {
		b.err = b.problems
	}
	return plan.Body{Workloads: []plan.Workload{{
		Program:      plan.Program{Pin: "glance"},
		Args:         []plan.Text{"--config", "((files.glance.yml))"},
		Env:          b.env,
		Files:        b.files,
		OwnVariables: true,
	}}}, b.err
}

type site struct {
	Server struct {
		Host    plan.Text   `yaml:"host"`
		Port    plan.Number `yaml:"port"`
		Proxied bool        `yaml:"proxied"`
		Assets  plan.Text   `yaml:"assets-path,omitempty"`
	} `yaml:"server"`
	Document struct {
		Head string `yaml:"head"`
	} `yaml:"document"`
	Branding struct {
		AppName    string `yaml:"app-name"`
		LogoText   string `yaml:"logo-text"`
		Logo       string `yaml:"logo-url,omitempty"`
		Favicon    string `yaml:"favicon-url,omitempty"`
		HideFooter bool   `yaml:"hide-footer"`
		Footer     string `yaml:"custom-footer,omitempty"`
	} `yaml:"branding"`
	Pages []include `yaml:"pages"`
}

// An include stands for a file, which Glance pastes in place of the whole list item. The zero include is a widget
// that has no source on this platform.
type include struct {
	File string `yaml:"$include"`
}

// A builder collects Glance's files and environment. Including a file is what adds it, so none can be left out.
type builder struct {
	graph *plan.Graph
	// hasNodes is set where the metrics include what the kubelets and the nodes' own timers report.
	hasNodes bool
	coverage gatus.Coverage
	// audience is the people whose widgets are being made.
	audience *audience
	files    []plan.File
	env      map[string]plan.Text
	// absent holds the variables that have a value only on the other target.
	absent map[string]bool
	// problems holds the mistakes in the user's files.
	problems spec.Problems
	err      error
}

func (b *builder) site(s *spec.Spec) {
	var root site
	root.Server.Host, root.Server.Port, root.Server.Proxied = "((bind))", "((port))", true
	root.Branding.AppName, root.Branding.LogoText = s.Name, s.Name
	root.Branding.Footer = b.account()
	root.Branding.HideFooter = root.Branding.Footer == ""
	root.Document.Head = "<script type=\"module\">\n" + refreshScript + "</script>\n"
	root.Pages = b.pages(s)
	root.Server.Assets, root.Branding.Logo = b.assets(s.Extras.Assets)
	root.Branding.Favicon = root.Branding.Logo
	b.add("glance.yml", root)
}

// layout returns the widgets of the four pages.
func (b *builder) layout(s *spec.Spec) layout {
	apps := b.appLinks()
	var others include
	if len(s.Status.Endpoints) > 0 {
		others = b.health(gatus.Others, "Elsewhere")
	}
	failures := b.errors()
	return layout{
		{"home", true}:     {apps, b.platformLinks(), b.toolLinks()},
		{"home", false}:    {b.widget("calendar", calendar{Type: "calendar"}), b.serverBackups()},
		{"apps", true}:     {apps, b.health(gatus.Apps, "Health")},
		{"apps", false}:    {failures, b.backups()},
		{"cluster", true}:  {b.nodes(), b.pods(), b.health(gatus.Platform, "Platform")},
		{"cluster", false}: {b.flux(), failures, b.volumes()},
		{"network", true}:  {b.traffic(), b.health(gatus.Routes, "Routes"), others},
		{"network", false}: {b.egress(), b.certificates()},
	}
}

func present(includes ...include) []include {
	var present []include
	for _, i := range includes {
		if i.File != "" {
			present = append(present, i)
		}
	}
	return present
}

func (b *builder) add(name string, content any) include {
	file, err := plan.YAMLFile(name, content)
	if err != nil {
		b.err = err
	}
	b.files = append(b.files, file)
	return include{name}
}

// variable passes a value through the environment, so that the files hold no domain. Naming one is what sets it.
func (b *builder) variable(name string, value plan.Text) plan.Variable {
	b.env[variableName(name)] = value
	return plan.Variable(variableName(name))
}

func variableName(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
