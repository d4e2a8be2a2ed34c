// Package glance defines the home page. It links to everything with a route and shows what the status page and the
// two stores know; it probes nothing itself, stores nothing, and loads nothing from the internet.
package glance

import (
	"slices"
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
		Resources: plan.Resources{Memory: "128Mi"},
	}}
}

func build(s *spec.Spec, b *builder) (plan.Body, error) {
	b.env, b.absent = map[string]plan.Text{}, map[string]bool{}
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
	Branding struct {
		AppName    string `yaml:"app-name"`
		LogoText   string `yaml:"logo-text"`
		Logo       string `yaml:"logo-url,omitempty"`
		Favicon    string `yaml:"favicon-url,omitempty"`
		HideFooter bool   `yaml:"hide-footer"`
	} `yaml:"branding"`
	Pages []include `yaml:"pages"`
}

type page struct {
	Name    string   `yaml:"name"`
	Width   string   `yaml:"width"`
	Columns []column `yaml:"columns"`
}

type column struct {
	Size    string    `yaml:"size"`
	Widgets []include `yaml:"widgets"`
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
	root.Branding.AppName, root.Branding.LogoText, root.Branding.HideFooter = s.Name, s.Name, true

	apps := b.links("apps", "Apps", func(c *plan.Component) bool { return c.App })
	platform := b.links("platform", "Platform", func(c *plan.Component) bool {
		return !c.App && c.Name != name && c.Route.Groups == nil
	})
	tools := b.links("tools", "For administrators", func(c *plan.Component) bool {
		return !c.App && c.Route.Groups != nil
	})
	var others include
	if len(s.Status.Endpoints) > 0 {
		others = b.health(gatus.Others, "Elsewhere")
	}
	failures := b.errors()
	layout := map[place][]include{
		{"home", true}:     {apps, platform, tools},
		{"home", false}:    {b.summary(), b.widget("calendar", calendar{Type: "calendar"})},
		{"apps", true}:     {apps, b.health(gatus.Apps, "Health")},
		{"apps", false}:    {failures, b.backups()},
		{"cluster", true}:  {b.nodes(), b.pods(), b.health(gatus.Platform, "Platform")},
		{"cluster", false}: {b.flux(), failures, b.volumes()},
		{"network", true}:  {b.traffic(), b.health(gatus.Routes, "Routes"), others},
		{"network", false}: {b.egress(), b.certificates()},
	}
	// For the user's widgets.
	for variable, role := range map[string]plan.Role{"metrics-url": plan.MetricsStore, "logs-url": plan.LogStore} {
		if store := b.graph.Running(role); store != nil {
			b.variable(variable, store.URL())
		}
	}
	b.ownVariables(s.Home.Env)
	own := b.ownWidgets(s.Extras.Widgets)
	for _, name := range pageNames {
		column := func(wide bool) []include {
			return present(slices.Concat(layout[place{name, wide}], own[place{name, wide}])...)
		}
		root.Pages = append(root.Pages, present(b.page(name, column(true), column(false)))...)
	}
	root.Server.Assets, root.Branding.Logo = b.assets(s.Extras.Assets)
	root.Branding.Favicon = root.Branding.Logo
	b.add("glance.yml", root)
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

// page leaves out what is empty. Glance wants a full column on every page.
func (b *builder) page(name string, main, side []include) include {
	isEmpty := func(c column) bool { return len(c.Widgets) == 0 }
	columns := slices.DeleteFunc([]column{{"full", main}, {"small", side}}, isEmpty)
	if len(columns) == 0 {
		return include{}
	}
	columns[0].Size = "full"
	return b.add("page-"+name+".yml", []page{{strings.ToUpper(name[:1]) + name[1:], "slim", columns}})
}

func (b *builder) widget(name string, widget any) include {
	return b.add("widget-"+name+".yml", []any{widget})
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
