// Package glance defines the home page. It links to everything with a route and shows what the status page knows;
// it probes nothing itself, stores nothing, and loads nothing from the internet.
package glance

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/gatus"
	"github.com/croft/croft/internal/spec"
)

const name = "glance"

// Define returns Glance.
func Define(s *spec.Spec) plan.Definition {
	build := func(g *plan.Graph) (plan.Body, error) {
		b := &builder{graph: g, env: map[string]plan.Text{}}
		b.site(s)
		if b.err == nil {
			b.err = checkVariables(b.files, b.env)
		}
		return plan.Body{Workload: &plan.Workload{
			Program:      plan.Program{Pin: "glance"},
			Args:         []plan.Text{"--config", "((files.glance.yml))"},
			Env:          b.env,
			Files:        b.files,
			OwnVariables: true,
		}}, b.err
	}
	return plan.Definition{Local: build, Cluster: build, Component: plan.Component{
		Name: name, Title: "Home", Summary: "Links to everything, and its health",
		Ports:     []plan.Port{{Name: "http", Number: 8080}},
		Route:     &plan.Route{Host: "home", Exposure: plan.Internal, Port: "http", Login: plan.ProxyLogin},
		Health:    &plan.Endpoint{Port: "http", Path: "/api/healthz"},
		Resources: plan.Resources{Memory: "128Mi"},
	}}
}

type site struct {
	Server struct {
		Host    plan.Text   `yaml:"host"`
		Port    plan.Number `yaml:"port"`
		Proxied bool        `yaml:"proxied"`
	} `yaml:"server"`
	Branding struct {
		AppName    string `yaml:"app-name"`
		LogoText   string `yaml:"logo-text"`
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
	files []plan.File
	env   map[string]plan.Text
	err   error
}

func (b *builder) site(s *spec.Spec) {
	var root site
	root.Server.Host, root.Server.Port, root.Server.Proxied = "((bind))", "((port))", true
	root.Branding.AppName, root.Branding.LogoText, root.Branding.HideFooter = s.Name, s.Name, true

	apps := b.links("apps", "Apps", func(c *plan.Component) bool { return c.App })
	platform := b.links("platform", "Platform", func(c *plan.Component) bool { return !c.App && c.Name != name && c.Route.Groups == nil })
	tools := b.links("tools", "For administrators", func(c *plan.Component) bool { return !c.App && c.Route.Groups != nil })
	summary := b.summary()
	var others include
	if len(s.Status.Endpoints) > 0 {
		others = b.health(gatus.Others, "Elsewhere")
	}
	root.Pages = present(
		b.page("Home", full(apps, platform, tools), small(summary, b.widget("calendar", calendar{Type: "calendar"}))),
		b.page("Apps", full(apps, b.health(gatus.Apps, "Health"))),
		b.page("Cluster", full(b.health(gatus.Platform, "Platform"))),
		b.page("Network", full(b.health(gatus.Routes, "Routes"), others)),
	)
	b.add("glance.yml", root)

	// For widgets that query the stores.
	for variable, role := range map[string]plan.Role{"metrics-url": plan.MetricsStore, "logs-url": plan.LogStore} {
		if store := b.graph.Performer(role); store != nil && b.graph.Has(store.Name) {
			b.variable(variable, store.URL())
		}
	}
}

func full(widgets ...include) column  { return column{"full", present(widgets...)} }
func small(widgets ...include) column { return column{"small", present(widgets...)} }

func present(includes ...include) []include {
	var kept []include
	for _, i := range includes {
		if i.File != "" {
			kept = append(kept, i)
		}
	}
	return kept
}

// page leaves out a page whose first column is empty.
func (b *builder) page(name string, columns ...column) include {
	if len(columns[0].Widgets) == 0 {
		return include{}
	}
	return b.add("page-"+strings.ToLower(name)+".yml", []page{{name, "slim", columns}})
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

// variable passes a value through the environment, so that the files hold no domain.
func (b *builder) variable(name string, value plan.Text) plan.Variable {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	b.env[name] = value
	return plan.Variable(name)
}

// Glance expands these in comments too, and refuses to start over one that is not set.
var variablePattern = regexp.MustCompile(`(?:^|[^\\])\$\{(?:env:)?([A-Z0-9_]+)\}`)

func checkVariables(files []plan.File, env map[string]plan.Text) error {
	for _, file := range files {
		for i, line := range strings.Split(string(file.Content), "\n") {
			for _, match := range variablePattern.FindAllStringSubmatch(line, -1) {
				if _, ok := env[match[1]]; !ok {
					return fmt.Errorf("%s:%d: ${%s} is not in Glance's environment", file.Name, i+1, match[1])
				}
			}
		}
	}
	return nil
}
