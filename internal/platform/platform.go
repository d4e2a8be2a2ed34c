// Package platform turns croft.yaml into the definitions that a plan is made from. Each component has a package of
// its own below this one, and builtIn is the only list of them.
package platform

import (
	"cmp"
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
	"github.com/croft/croft/internal/spec"
)

// builtIn is in the order that people see the components in.
var builtIn = []func(*spec.Spec) plan.Definition{
	glance.Define,
	gatus.Define,
	copyparty.Define,
	grafana.Define,
	victoriametrics.Define,
	victorialogs.Define,
	traefik.DefineInternal,
	traefik.DefineEdge,
	pocketid.Define,
	dex.Define,
	oauth2proxy.Define,
	postgres.Define,
	vmagent.Define,
	nodeexporter.Define,
	collector.Define,
	kubestatemetrics.Define,
	certmanager.Define,
	cloudnativepg.Define,
	csirclone.Define,
	k8up.Define,
	coredns.Define,
	traefik.DefineCRDs,
}

// Definitions returns the platform's own components, moved, sized or turned off as s says, and then its apps.
func Definitions(s *spec.Spec) []plan.Definition {
	var definitions []plan.Definition
	for _, define := range builtIn {
		definitions = append(definitions, define(s))
	}
	definitions = append(definitions, infisical.Define(s)...)
	for i := range definitions {
		d := &definitions[i]
		setting := s.Components[d.Name]
		d.Off = setting.Enabled != nil && !*setting.Enabled
		d.Node = cmp.Or(setting.Node, d.Node, s.Server())
		d.Resources.Memory = cmp.Or(string(setting.Resources.Memory), d.Resources.Memory)
		d.Resources.CPU = cmp.Or(string(setting.Resources.CPU), d.Resources.CPU)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Apps)) {
		definitions = append(definitions, app.Define(s, name))
	}
	return definitions
}

// Names lists the platform's own components, except those that exist only for some files.
func Names() []string {
	var names []string
	for _, d := range Definitions(&spec.Spec{}) {
		names = append(names, d.Name)
	}
	return names
}
