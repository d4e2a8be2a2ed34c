package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A Platform is all that a plan is made from.
type Platform struct {
	Site        Site
	Definitions []Definition
}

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

// Plan runs both passes for a target. The components named in without are left out: nothing runs them or
// routes to them, and only [Graph.Expected] lists them.
func (platform Platform) Plan(target Target, without ...string) (*Plan, error) {
	g, mistakes := NewGraph(platform.Definitions)
	if len(mistakes) > 0 {
		var errs []error
		for _, mistake := range mistakes {
			errs = append(errs, mistake)
		}
		return nil, errors.Join(errs...)
	}
	g.Site, g.leftOut = platform.Site, map[string]bool{}
	for _, d := range platform.Definitions {
		couldRun := !d.Off && target(d) != nil
		g.leftOut[d.Name] = couldRun && slices.Contains(without, d.Name)
		g.absent[d.Name] = !couldRun || g.leftOut[d.Name]
	}
	isAbsent := func(d Definition) bool { return g.absent[d.Name] }
	present := slices.DeleteFunc(slices.Clone(platform.Definitions), isAbsent)
	// A build only reads the graph, so all can run at once.
	units, errs := make([]Unit, len(present)), make([]error, len(present))
	var builds sync.WaitGroup
	for i, d := range present {
		builds.Go(func() { units[i], errs[i] = g.buildUnit(g.byName[d.Name], target(d)) })
	}
	builds.Wait()
	for i, err := range errs {
		if err != nil {
			return nil, fmt.Errorf("plan %s: %w", present[i].Name, err)
		}
	}
	return &Plan{Graph: g, Units: units}, nil
}

// Secrets lists every secret that a unit declares or reads, by name.
func (p *Plan) Secrets() []Secret {
	var secrets []Secret
	for _, unit := range p.Units {
		secrets = append(append(secrets, unit.Secrets...), unit.Reads...)
	}
	return sortSecrets(secrets)
}

// sortSecrets sorts secrets by name, and drops the repeats.
func sortSecrets(secrets []Secret) []Secret {
	slices.SortFunc(secrets, func(a, b Secret) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(secrets)
}
