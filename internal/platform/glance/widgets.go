package glance

import (
	_ "embed"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/gatus"
)

var (
	//go:embed health.html
	healthTemplate string
	//go:embed summary.html
	summaryTemplate string
)

type calendar struct {
	Type string `yaml:"type"`
}

type bookmarks struct {
	Type   string          `yaml:"type"`
	Title  string          `yaml:"title"`
	Groups []bookmarkGroup `yaml:"groups"`
}

type bookmarkGroup struct {
	Links []link `yaml:"links"`
}

type link struct {
	Title       string        `yaml:"title"`
	URL         plan.Variable `yaml:"url"`
	Description string        `yaml:"description,omitempty"`
	SameTab     bool          `yaml:"same-tab"`
}

type apiWidget struct {
	Type     string            `yaml:"type"`
	Title    string            `yaml:"title"`
	TitleURL plan.Variable     `yaml:"title-url"`
	Cache    string            `yaml:"cache"`
	URL      plan.Variable     `yaml:"url"`
	Options  map[string]string `yaml:"options,omitempty"`
	Template string            `yaml:"template"`
}

// linkColumns is how many columns the links are dealt into. Glance gives each group one.
const linkColumns = 2

func (b *builder) links(name, title string, wanted func(*plan.Component) bool) include {
	widget := bookmarks{Type: "bookmarks", Title: title}
	count := 0
	for _, c := range b.graph.Components() {
		if !c.Linked() || !wanted(c) {
			continue
		}
		if count < linkColumns {
			widget.Groups = append(widget.Groups, bookmarkGroup{})
		}
		description := c.Summary
		if c.App && len(c.Route.Groups) > 0 {
			description = "For " + strings.Join(c.Route.Groups, ", ")
		}
		group := &widget.Groups[count%linkColumns]
		group.Links = append(group.Links, link{
			Title: c.Title, Description: description, SameTab: true,
			URL: b.variable("link-"+c.Name, plan.As(c.Name, "((url))")+plan.Literal(c.Route.Landing)),
		})
		count++
	}
	if count == 0 {
		return include{}
	}
	return b.widget("links-"+name, widget)
}

func (b *builder) summary() include {
	return b.fromGatus("health-summary", "Health", summaryTemplate, nil)
}

func (b *builder) health(group, title string) include {
	return b.fromGatus("health-"+group, title, healthTemplate, map[string]string{"group": group})
}

func (b *builder) fromGatus(name, title, template string, options map[string]string) include {
	if !b.graph.Has(gatus.Name) {
		return include{}
	}
	return b.widget(name, apiWidget{
		Type: "custom-api", Title: title, Cache: "10s", Options: options, Template: template,
		TitleURL: b.variable("link-"+gatus.Name, plan.As(gatus.Name, "((url))")),
		// A page of one result holds each endpoint's newest.
		URL: b.variable("gatus-statuses", plan.Ref("apps", gatus.Name, "url")+"/api/v1/endpoints/statuses?page=1&pageSize=1"),
	})
}
