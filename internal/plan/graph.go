package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/croft/croft/internal/suggest"
)

// A Graph is every component's declaration: the result of the first pass.
type Graph struct {
	// Site is where the platform stands.
	Site Site

	declared []*Component
	byName   map[string]*Component
	byRole   map[Role]*Component
	// absent holds the components that do not run on this target.
	absent map[string]bool
	// leftOut holds those of them that could.
	leftOut map[string]bool
}

// An Error is a mistake in one component's declaration.
type Error struct {
	Component string
	// Key is the setting to look at, in croft.yaml's words, or empty for the component's name.
	Key string
	// Item is the index of the hostname, if Key is [HostKey].
	Item    int
	Message string
}

// HostKey is the Key of an [Error] about one of a route's hostnames.
const HostKey = "host"

func (e *Error) Error() string { return e.Component + ": " + e.Message }

// NewGraph returns the graph of definitions, in which nothing is absent but what is turned off. Of two with one
// name, the first stays. The graph can be asked about references even if it has mistakes.
func NewGraph(definitions []Definition) (*Graph, []*Error) {
	g := &Graph{byName: map[string]*Component{}, byRole: map[Role]*Component{}, absent: map[string]bool{}}
	var mistakes []*Error
	for _, definition := range definitions {
		c := definition.Component
		c.Namespace = cmp.Or(c.Namespace, c.Name)
		if c.Service == nil && c.HasMainPort() && strings.IndexFunc(c.Name, unicode.IsDigit) == 0 {
			// A Service's name has to start with a letter, and an app's, such as 2fauth, need not.
			c.Service = &Service{Name: "app-" + c.Name, Port: c.Ports[0].Number}
		}
		if g.byName[c.Name] != nil {
			reason := fmt.Sprintf("%q is a part of the platform; give the app another name", c.Name)
			mistakes = append(mistakes, &Error{Component: c.Name, Message: reason})
			continue
		}
		g.declared = append(g.declared, &c)
		g.byName[c.Name] = &c
		if c.Role != "" {
			g.byRole[c.Role] = &c
		}
		g.absent[c.Name] = c.Off
	}
	return g, slices.Concat(mistakes, g.checkHosts(), g.checkDatabases(), g.checkRequirements())
}

// Components lists the components that run on this target, in the order of their definitions.
func (g *Graph) Components() []*Component {
	return slices.DeleteFunc(slices.Clone(g.declared), func(c *Component) bool { return g.absent[c.Name] })
}

// Declared lists every component, whether it runs on this target or not.
func (g *Graph) Declared() []*Component {
	return slices.Clone(g.declared)
}

// Component returns the component with a name, or nil.
func (g *Graph) Component(name string) *Component {
	return g.byName[name]
}

// Has reports whether the named component runs on this target.
func (g *Graph) Has(name string) bool {
	return g.byName[name] != nil && !g.absent[name]
}

// Performer returns the component with a role, or nil.
func (g *Graph) Performer(role Role) *Component {
	return g.byRole[role]
}

// Running returns the component with a role if it runs on this target, or else nil.
func (g *Graph) Running(role Role) *Component {
	if c := g.byRole[role]; c != nil && !g.absent[c.Name] {
		return c
	}
	return nil
}

// BackedUp lists those of [Graph.DataOwners] with data that a backup covers.
func (g *Graph) BackedUp() []*Component {
	return slices.DeleteFunc(g.DataOwners(), func(c *Component) bool {
		return c.Role != DatabaseServer && len(c.BackedUpVolumes()) == 0 && !c.Dumps()
	})
}

// Needs lists what must be ready before c starts.
func (g *Graph) Needs(c *Component) []string {
	roles := slices.Clone(c.Needs)
	if c.Database != nil {
		roles = append(roles, DatabaseServer)
	}
	var needs []string
	for _, role := range roles {
		if other := g.Running(role); other != nil {
			needs = append(needs, other.Name)
		}
	}
	return needs
}

// DatabaseName is the name of c's database and of the role that owns it.
func (c *Component) DatabaseName() string {
	return strings.ReplaceAll(c.Name, "-", "")
}

// Volume returns c's volume with a name.
func (c *Component) Volume(name string) (Volume, bool) {
	i := slices.IndexFunc(c.Volumes, func(v Volume) bool { return v.Name == name })
	if i < 0 {
		return Volume{}, false
	}
	return c.Volumes[i], true
}

func (g *Graph) lookup(name string) (*Component, error) {
	if c := g.byName[name]; c != nil {
		return c, nil
	}
	var apps []string
	for _, c := range g.declared {
		if c.App {
			apps = append(apps, c.Name)
		}
	}
	return nil, fmt.Errorf("no app named %q%s", name, suggest.Hint(name, apps))
}
