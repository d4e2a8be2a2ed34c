package glance

import (
	"strings"

	"github.com/croft/croft/internal/plan"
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
			Title: c.Title, Description: description, SameTab: true, URL: b.link(c),
		})
		count++
	}
	if count == 0 {
		return include{}
	}
	return b.widget("links-"+name, widget)
}

func (b *builder) link(c *plan.Component) plan.Variable {
	return b.variable("link-"+c.Name, plan.As(c.Name, "((url))")+plan.Literal(c.Route.Landing))
}
