package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// A Graph says what depends on what. It has either Components or Flux.
type Graph struct {
	// Components are those that croft.yaml puts in a cluster, in the plan's order.
	Components []GraphComponent
	// Flux is any other repository, as Flux would build it.
	Flux *fluxbuild.Repository
}

// A GraphComponent is one component, and its ties to the others.
type GraphComponent struct {
	Name string
	App  bool
	// After names the components that must be ready before it starts. Depth is the length of the longest such chain.
	After []string
	Depth int
	// Calls are those that the network policies admit from it, and an app's call to the identity provider.
	Calls []Call
	// Login names the component at which its users sign in, if they have to.
	Login string
	// Outage is what happens to the others while it is down.
	Outage plan.Outage
}

// A Call goes to one port of a component.
type Call struct {
	Component string
	Port      int
}

// Graph describes the platform in croft.yaml. Without that file, or given entries, it builds the folder as Flux would.
func (p Project) Graph(ctx context.Context, entries []string) (Graph, error) {
	if !p.hasSpecEntry() || len(entries) > 0 {
		return p.fluxGraph(ctx, entries)
	}
	r, err := p.loadRepository(platform.CheckCluster)
	if err != nil {
		return Graph{}, err
	}
	after, err := r.tree.Dependencies()
	if err != nil {
		return Graph{}, r.locate(err)
	}
	var graph Graph
	for _, unit := range r.plan.Units {
		graph.Components = append(graph.Components, GraphComponent{
			Name:   unit.Name,
			App:    unit.App,
			After:  after[unit.Name],
			Depth:  startDepth(after, unit.Name),
			Calls:  callsOf(r.plan, unit),
			Login:  loginOf(r.plan, unit),
			Outage: r.plan.Outage(unit.Name),
		})
	}
	return graph, nil
}

func (p Project) fluxGraph(ctx context.Context, entries []string) (Graph, error) {
	dir, err := p.Path()
	if err != nil {
		return Graph{}, err
	}
	built, err := check.Build(ctx, os.DirFS(dir), entriesWithin(dir, entries))
	if errors.Is(err, fluxbuild.ErrNoEntry) {
		return Graph{}, fmt.Errorf("there is no %s here, and %w", spec.FileName, adviseOnEntry(err))
	}
	return Graph{Flux: built}, err
}

func startDepth(after map[string][]string, name string) (depth int) {
	for _, other := range after[name] {
		depth = max(depth, startDepth(after, other)+1)
	}
	return depth
}

func callsOf(p *plan.Plan, unit plan.Unit) (calls []Call) {
	reached := unit.Reaches
	if signIn, ok := p.SignInCall(unit.Component); ok {
		reached = append(slices.Clone(reached), signIn)
	}
	for _, call := range reached {
		port, _ := p.Component(call.Component).Port(call.Port)
		calls = append(calls, Call{Component: call.Component, Port: port.Number})
	}
	return calls
}

func loginOf(p *plan.Plan, unit plan.Unit) string {
	if unit.Route == nil {
		return ""
	}
	switch unit.Route.Login {
	case plan.ProxyLogin:
		return p.Performer(plan.LoginGate).Name
	case plan.OIDCLogin:
		return p.Performer(plan.IdentityProvider).Name
	default:
		return ""
	}
}
