package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Target picks the function that builds a component for it.
type Target func(Definition) Build

// Local is the target of croft up.
func Local(d Definition) Build { return d.Local }

// Cluster is the target of croft render.
func Cluster(d Definition) Build { return d.Cluster }

// A Plan is a graph, and the body of each component that runs on one target.
type Plan struct {
	*Graph
	Units []Unit
}

// A Unit is a component, its body, and what is derived from the two.
type Unit struct {
	*Component
	Body
	// Reads lists the secrets that the body refers to, by name.
	Reads []Secret
	// Reaches lists the other components' ports that it connects to.
	Reaches []Call
	// Told lists the ports of its own whose number the body passes to the program.
	Told []string
}

// A Call is a connection to one port of a component.
type Call struct {
	Component, Port string
}

// New runs both passes for a target. The components named in without are left out, as if they had no build for it.
func New(definitions []Definition, target Target, without ...string) (*Plan, error) {
	g, mistakes := NewGraph(definitions)
	if len(mistakes) > 0 {
		var errs []error
		for _, mistake := range mistakes {
			errs = append(errs, mistake)
		}
		return nil, errors.Join(errs...)
	}
	for _, d := range definitions {
		g.absent[d.Name] = d.Off || target(d) == nil || slices.Contains(without, d.Name)
	}
	p := &Plan{Graph: g}
	for _, d := range definitions {
		if g.absent[d.Name] {
			continue
		}
		unit, err := g.build(g.byName[d.Name], target(d))
		if err != nil {
			return nil, fmt.Errorf("plan %s: %w", d.Name, err)
		}
		p.Units = append(p.Units, unit)
	}
	return p, nil
}

func (g *Graph) build(c *Component, build Build) (Unit, error) {
	body, err := build(g)
	if err != nil {
		return Unit{}, err
	}
	reads, reaches, told := map[Secret]bool{}, map[Call]bool{}, map[string]bool{}
	for _, call := range body.Calls {
		reaches[call] = true
	}
	for _, name := range c.Calls {
		reaches[Call{name, g.byName[name].Ports[0].Name}] = true
	}
	// A tenant may learn the server's address some other way than by a reference, as its own manifests do.
	if server := g.Performer(DatabaseServer); c.Database != nil && g.Has(server.Name) {
		reaches[Call{server.Name, server.Ports[0].Name}] = true
	}
	for _, text := range body.Texts() {
		parts, err := g.Resolve(c.Name, text)
		if err != nil {
			return Unit{}, err
		}
		for _, part := range parts {
			switch own := part.Component == c.Name; {
			case part.Kind == SecretValue:
				reads[part.Secret] = true
			case part.Kind == InsideHost && !own:
				reaches[Call{part.Component, part.Name}] = true
			case part.Kind == PortNumber && own:
				told[part.Name] = true
			}
		}
	}
	return Unit{
		Component: c,
		Body:      body,
		Reads:     slices.SortedFunc(maps.Keys(reads), bySecretName),
		Reaches: slices.SortedFunc(maps.Keys(reaches), func(a, b Call) int {
			return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Port, b.Port))
		}),
		Told: slices.Sorted(maps.Keys(told)),
	}, nil
}

// Secrets lists every secret that a unit declares or reads, by name.
func (p *Plan) Secrets() []Secret {
	var secrets []Secret
	for _, unit := range p.Units {
		secrets = append(append(secrets, unit.Secrets...), unit.Reads...)
	}
	slices.SortFunc(secrets, bySecretName)
	return slices.Compact(secrets)
}

func bySecretName(a, b Secret) int { return cmp.Compare(a.Name, b.Name) }

// Readiness returns the probe that says when the unit's workload is ready, or nil if it has none.
func (u Unit) Readiness() *Probe {
	if u.Workload.Ready == nil && u.Health != nil {
		return &Probe{Endpoint: *u.Health}
	}
	return u.Workload.Ready
}
