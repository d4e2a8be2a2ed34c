package glance

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

type page struct {
	Name string `yaml:"name"`
	// Slug is the page's path. Unset, it is the name in lower case.
	Slug    string    `yaml:"slug,omitempty"`
	Width   string    `yaml:"width"`
	Head    []include `yaml:"head-widgets,omitempty"`
	Columns []column  `yaml:"columns"`
}

type column struct {
	Size    string    `yaml:"size"`
	Widgets []include `yaml:"widgets"`
}

// A layout holds croft's widgets for one audience.
type layout map[place][]include

// pages returns the pages of every audience.
func (b *builder) pages(s *spec.Spec) (pages []include) {
	all := audiences(s, b.graph.Declared())
	layouts := make([]layout, len(all))
	for i, a := range all {
		b.audience = a
		if a.linksOnly {
			layouts[i] = b.linksLayout()
		} else {
			layouts[i] = b.layout(s)
		}
	}

	// For the user's widgets.
	for variable, role := range map[string]plan.Role{"metrics-url": plan.MetricsStore, "logs-url": plan.LogStore} {
		if store := b.graph.Running(role); store != nil {
			b.variable(variable, store.URL())
		}
	}
	b.ownVariables(s.Home.Env)
	for _, widget := range b.ownWidgets(s.Extras.Widgets) {
		for _, i := range widget.shownTo(all) {
			layouts[i][widget.place] = append(layouts[i][widget.place], widget.include)
		}
	}

	// Each person's navigation keeps this order.
	for _, name := range append(slices.Clone(pageNames), linksPage) {
		for i, a := range all {
			if !slices.Contains(a.pages(), name) || a.ownerOf(name) != a {
				continue
			}
			b.audience = a
			main, side := present(layouts[i][place{name, true}]...), present(layouts[i][place{name, false}]...)
			pages = append(pages, present(b.page(a, name, main, side))...)
		}
	}
	return pages
}

// page leaves out what is empty. Glance wants a full column on every page.
func (b *builder) page(a *audience, name string, main, side []include) include {
	isEmpty := func(c column) bool { return len(c.Widgets) == 0 }
	columns := slices.DeleteFunc([]column{{"full", main}, {"small", side}}, isEmpty)
	if len(columns) == 0 {
		return include{}
	}
	columns[0].Size = "full"
	p := page{Name: strings.ToUpper(name[:1]) + name[1:], Width: "slim", Columns: columns}
	if !a.linksOnly {
		p.Head = present(b.summary())
	}
	if !a.linksOnly && name == "home" {
		p.Head = append(p.Head, present(b.alerts())...)
	}
	if a.own(name) != name {
		p.Slug = a.own(name)
	}
	return b.add("page-"+a.own(name)+".yml", []page{p})
}

// widget adds the file of a widget, unless an earlier audience has the same.
func (b *builder) widget(name string, widget any) include {
	file, err := plan.YAMLFile("widget-"+name+".yml", []any{widget})
	if err != nil {
		b.err = err
	}
	for _, earlier := range b.files {
		if earlier.Content == file.Content {
			return include{earlier.Name}
		}
	}
	if slices.ContainsFunc(b.files, func(earlier plan.File) bool { return earlier.Name == file.Name }) {
		file.Name = "widget-" + b.audience.own(name) + ".yml"
	}
	b.files = append(b.files, file)
	return include{file.Name}
}
