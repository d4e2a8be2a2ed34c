package plan

import "slices"

// Expected lists the components that run on this target, and those that could but have been left out for now, such as
// an app that lacks a secret. They are in the order of their definitions.
func (g *Graph) Expected() []*Component {
	return slices.DeleteFunc(g.Declared(), func(c *Component) bool { return !g.Expects(c.Name) })
}

// Expects reports whether the named component is among those that [Graph.Expected] lists.
func (g *Graph) Expects(name string) bool { return g.Has(name) || g.leftOut[name] }

// NeedsFrontPageProbe reports whether c has a route whose port no health path covers. Its health then passes while it
// fails every request, so whoever watches it asks for / as well, and takes any answer below 500.
func (c *Component) NeedsFrontPageProbe() bool {
	return c.Route != nil && (c.Health == nil || c.Health.Path == "" || c.Health.Port != c.Route.Port)
}
