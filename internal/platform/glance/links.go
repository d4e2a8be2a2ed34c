package glance

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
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
	Title       caption       `yaml:"title"`
	URL         plan.Variable `yaml:"url"`
	Description caption       `yaml:"description,omitempty"`
	SameTab     bool          `yaml:"same-tab"`
}

// A caption is a user's text in a file, where it stands as it is or comes from a variable.
type caption struct {
	Text     string
	Variable plan.Variable
}

// MarshalYAML implements yaml.Marshaler.
func (c caption) MarshalYAML() (any, error) {
	if c.Variable != "" {
		return c.Variable.MarshalYAML()
	}
	return c.Text, nil
}

// caption keeps Glance from filling in a ${NAME} in the text. It pastes a variable into the YAML without looking again.
func (b *builder) caption(name, text string) caption {
	if !strings.Contains(text, "${") {
		return caption{Text: text}
	}
	return caption{Variable: b.variable(name, plan.Literal(plan.YAMLString.Quote(text)))}
}

// linkColumns is how many columns the links are dealt into. Glance gives each group one.
const linkColumns = 2

type html struct {
	Type   string `yaml:"type"`
	Source string `yaml:"source"`
}

// linksLayout returns the page of those who are neither administrators nor users.
func (b *builder) linksLayout() layout {
	links := present(b.appLinks(), b.platformLinks())
	if len(links) == 0 {
		const notice = "<p>No app has been shared with you yet.</p>"
		links = []include{b.widget("no-links", html{Type: "html", Source: notice})}
	}
	return layout{{linksPage, true}: links}
}

func (b *builder) appLinks() include {
	return b.links("apps", "Apps", func(c *plan.Component) bool { return c.App })
}

func (b *builder) platformLinks() include {
	return b.links("platform", "Platform", func(c *plan.Component) bool {
		return !c.App && c.Name != name && !isForAdministrators(c)
	})
}

func (b *builder) toolLinks() include {
	return b.links("tools", "For administrators", func(c *plan.Component) bool {
		return !c.App && c.Name != name && isForAdministrators(c)
	})
}

func isForAdministrators(c *plan.Component) bool {
	return slices.Equal(c.Route.Groups, []string{spec.Administrators})
}

func (b *builder) links(name, title string, wanted func(*plan.Component) bool) include {
	widget := bookmarks{Type: "bookmarks", Title: title}
	count := 0
	for _, c := range b.graph.Components() {
		if !c.Linked() || !wanted(c) {
			continue
		}
		url := b.link(c)
		if url == "" {
			continue
		}
		if count < linkColumns {
			widget.Groups = append(widget.Groups, bookmarkGroup{})
		}
		description := c.Summary
		if description == "" && len(c.Route.Groups) > 0 {
			description = "For " + strings.Join(c.Route.Groups, ", ")
		}
		group := &widget.Groups[count%linkColumns]
		group.Links = append(group.Links, link{
			Title:       b.caption("title-"+c.Name, c.Title),
			Description: b.caption("description-"+c.Name, description),
			SameTab:     true, URL: url,
		})
		count++
	}
	if count == 0 {
		return include{}
	}
	return b.widget("links-"+name, widget)
}

// link returns the variable that holds c's address, or nothing if the audience may not open it.
func (b *builder) link(c *plan.Component) plan.Variable {
	return b.offer(c, b.variable("link-"+c.Name, plan.As(c.Name, "((url))")+plan.Literal(c.Route.Landing)))
}

// offer returns a link to one of c's pages, or nothing if the audience may not open it.
func (b *builder) offer(c *plan.Component, link plan.Variable) plan.Variable {
	if !b.audience.opens[c.Name] {
		return ""
	}
	return link
}
