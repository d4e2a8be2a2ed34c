// Package platform turns croft.yaml into the definitions that a plan is made from. Each component has a package of
// its own below this one, and builtIn is the only list of them.
package platform

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/app"
	"github.com/croft/croft/internal/platform/certmanager"
	"github.com/croft/croft/internal/platform/cloudnativepg"
	"github.com/croft/croft/internal/platform/collector"
	"github.com/croft/croft/internal/platform/copyparty"
	"github.com/croft/croft/internal/platform/coredns"
	"github.com/croft/croft/internal/platform/csirclone"
	"github.com/croft/croft/internal/platform/dex"
	"github.com/croft/croft/internal/platform/gatus"
	"github.com/croft/croft/internal/platform/glance"
	"github.com/croft/croft/internal/platform/grafana"
	"github.com/croft/croft/internal/platform/infisical"
	"github.com/croft/croft/internal/platform/k8up"
	"github.com/croft/croft/internal/platform/kubestatemetrics"
	"github.com/croft/croft/internal/platform/nodeexporter"
	"github.com/croft/croft/internal/platform/oauth2proxy"
	"github.com/croft/croft/internal/platform/pocketid"
	"github.com/croft/croft/internal/platform/postgres"
	"github.com/croft/croft/internal/platform/traefik"
	"github.com/croft/croft/internal/platform/victorialogs"
	"github.com/croft/croft/internal/platform/victoriametrics"
	"github.com/croft/croft/internal/platform/vmagent"
	"github.com/croft/croft/internal/platform/vmalert"
	"github.com/croft/croft/internal/spec"
)

// builtIn returns the platform's own components, in the order that people see them in.
func builtIn(s *spec.Spec) []plan.Definition {
	return append([]plan.Definition{
		glance.Define(s),
		gatus.Define(s),
		copyparty.Define(s),
		grafana.Define(s),
		victoriametrics.Define(s),
		victorialogs.Define(s),
		traefik.DefineInternal(s),
		traefik.DefineEdge(s),
		pocketid.Define(s),
		dex.Define(s),
		oauth2proxy.Define(s),
		postgres.Define(s),
		vmagent.Define(s),
		vmalert.Define(s),
		nodeexporter.Define(s),
		collector.Define(s),
		kubestatemetrics.Define(s),
		certmanager.Define(s),
		cloudnativepg.Define(s),
		csirclone.Define(s),
		k8up.Define(s),
		coredns.Define(s),
		traefik.DefineCRDs(s),
	}, infisical.Define(s)...)
}

// Definitions returns the platform's own components, with the settings that s gives them, and then its apps.
func Definitions(s *spec.Spec) []plan.Definition {
	definitions := builtIn(s)
	for i := range definitions {
		d := &definitions[i]
		setting := s.Components[d.Name]
		if setting.Enabled != nil {
			d.Off = !*setting.Enabled
		}
		d.Node = cmp.Or(setting.Node, d.Node, s.Server())
		d.Version = s.Versions[d.Name]
		d.Resources.Memory = cmp.Or(string(setting.Resources.Memory), d.Resources.Memory)
		d.Resources.MemoryIsChosen = setting.Resources.Memory != ""
		d.Resources.CPU = cmp.Or(string(setting.Resources.CPU), d.Resources.CPU)
		if setting.Host != "" && d.Route != nil {
			d.Route.Host = setting.Host
		}
		if len(setting.Groups) > 0 && hasLogin(&d.Component) {
			d.Route.Groups = setting.Groups
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Apps)) {
		definitions = append(definitions, app.Define(s, name))
	}
	for i := range definitions {
		definitions[i].Patches = patches(s.Patches[definitions[i].Name])
	}
	glance.Personalize(s, definitions)
	return definitions
}

func patches(given []spec.Patch) []plan.Patch {
	var all []plan.Patch
	for _, p := range given {
		patch := plan.Patch{Text: p.Patch + p.Resource, Adds: p.Resource != ""}
		patch.Selector = (*plan.PatchSelector)(p.Target)
		var problems spec.Problems
		patch.Document, problems = spec.Extra{Content: patch.Text}.YAML()
		if problems != nil {
			patch.Err = fmt.Errorf("line %d of its text: %s", problems[0].Line, problems[0].Message)
		}
		all = append(all, patch)
	}
	return all
}

// Names lists the platform's own components, except those that exist only for some files.
func Names() []string {
	var names []string
	for _, d := range Definitions(&spec.Spec{}) {
		names = append(names, d.Name)
	}
	return names
}
