package platform

import (
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/app"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

// Check finds the mistakes in croft.yaml that show only against the whole platform. It is a [spec.Check].
func Check(s *spec.Spec, report func(spec.Path, string)) {
	definitions := Definitions(s)
	g, mistakes := plan.NewGraph(definitions)
	checkAppNames(g, report)
	checkCollisions(s, g, report)
	checkComponentGroups(s, definitions, report)
	checkComponentHosts(s, definitions, report)
	for _, mistake := range mistakes {
		if at := placeOf(s, mistake); at != nil {
			report(at, mistake.Message)
		}
	}

	var own []string
	for _, d := range definitions {
		if !d.App {
			own = append(own, d.Name)
		}
	}
	all := slices.AppendSeq(slices.Clone(own), maps.Keys(s.Apps))
	checkKeys("components", s.Components, own, report)
	checkKeys("versions", s.Versions, own, report)
	checkKeys("patches", s.Patches, all, report)

	for _, name := range slices.Sorted(maps.Keys(s.Apps)) {
		app.CheckTexts(s, g, name, report)
		app.CheckRoute(s, g, name, report)
	}
	for at, text := range s.Texts() {
		if at[0] == "apps" {
			continue
		}
		// Outside apps, references mean the same whichever component reads them.
		if _, err := g.Resolve(own[0], text); err != nil {
			report(at, err.Error())
		}
	}
}

// placeOf returns where croft.yaml has a mistake in the graph. It is nil for two of the platform's own components with
// one host, of which checkComponentHosts knows the one to blame.
func placeOf(s *spec.Spec, mistake *plan.Error) spec.Path {
	at := spec.Path{"components", mistake.Component}
	_, isApp := s.Apps[mistake.Component]
	if isApp {
		at[0] = "apps"
	}
	switch {
	case mistake.Key == plan.HostKey && isApp:
		return app.HostPath(s, mistake.Component, mistake.Item)
	case mistake.Key == plan.HostKey:
		return nil
	case mistake.Key != "":
		return append(at, mistake.Key)
	}
	return at
}

// checkAppNames refuses, on either target, a name that the app could not keep in a cluster.
func checkAppNames(g *plan.Graph, report func(spec.Path, string)) {
	namespaces := map[string]bool{}
	for _, c := range g.Declared() {
		taken := namespaces[c.Name] || kube.ReservedName(c.Name)
		if c.App && taken {
			message := fmt.Sprintf("a cluster has another use for the name %q; give the app another", c.Name)
			report(spec.Path{"apps", c.Name}, message)
		}
		namespaces[c.Namespace] = true
	}
}

func checkKeys[V any](section string, settings map[string]V, names []string, report func(spec.Path, string)) {
	for name := range settings {
		if !slices.Contains(names, name) {
			report(spec.Path{section, name}, fmt.Sprintf("no component named %q%s", name, suggest.Hint(name, names)))
		}
	}
}
