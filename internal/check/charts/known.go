package charts

import (
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Chart is what croft knows of a well-known one, in place of rendering it. Lists are separated by spaces, and values
// are named by dotted paths.
type Chart struct {
	// groups are the API groups whose CRDs it installs. A kind in front limits it to that one, as in Kind.group.
	groups string
	// crds are the values that turn the CRDs on or off, and optIn is set if they are off by default.
	crds  string
	optIn bool
	// needs maps the values that together make it apply a custom resource, or "" for always, to its API group.
	needs map[string]string
	// secrets are values that name a Secret without which its pods do not start.
	secrets string
}

// MonitoringGroup is the API group of the Prometheus operator.
const MonitoringGroup = "monitoring.coreos.com"

// Known holds the well-known charts, by name.
var Known = map[string]Chart{
	"cert-manager": {
		groups: "cert-manager.io acme.cert-manager.io", crds: "crds.enabled installCRDs", optIn: true,
		needs: map[string]string{
			"prometheus.servicemonitor.enabled": MonitoringGroup,
			"prometheus.podmonitor.enabled":     MonitoringGroup,
		},
	},
	"trust-manager": {groups: "trust.cert-manager.io", crds: "crds.enabled"},
	"cloudnative-pg": {
		groups: "postgresql.cnpg.io",
		crds:   "crds.create",
		needs:  map[string]string{"monitoring.podMonitorEnabled": MonitoringGroup},
	},
	"plugin-barman-cloud": {
		groups: "barmancloud.cnpg.io",
		crds:   "crds.create",
		needs:  map[string]string{"": "cert-manager.io"},
	},
	"external-secrets": {groups: "external-secrets.io generators.external-secrets.io", crds: "installCRDs"},
	"sealed-secrets":   {groups: "SealedSecret.bitnami.com"},
	"secrets-operator": {groups: "secrets.infisical.com", crds: "installCRDs"},
	"kube-prometheus-stack": {
		groups:  MonitoringGroup,
		crds:    "crds.enabled",
		secrets: "grafana.admin.existingSecret",
	},
	"prometheus-operator-crds":   {groups: MonitoringGroup},
	"victoria-metrics-operator":  {groups: "operator.victoriametrics.com", crds: "crds.enabled"},
	"victoria-metrics-k8s-stack": {groups: "operator.victoriametrics.com", crds: "victoria-metrics-operator.enabled"},
	"grafana-operator":           {groups: "grafana.integreatly.org"},
	"grafana":                    {secrets: "admin.existingSecret envFromSecret"},
	"traefik":                    {groups: "traefik.io traefik.containo.us"},
	"traefik-crds":               {groups: "traefik.io", crds: "traefik"},
	"metallb":                    {groups: "metallb.io", crds: "crds.enabled"},
	"longhorn":                   {groups: "longhorn.io"},
	"rook-ceph":                  {groups: "ceph.rook.io objectbucket.io", crds: "crds.enabled"},
	"rook-ceph-cluster":          {needs: map[string]string{"": "ceph.rook.io"}},
	"k8up":                       {groups: "k8up.io"},
	"volsync":                    {groups: "volsync.backube", crds: "manageCRDs"},
	"velero":                     {groups: "velero.io"},
	"kyverno":                    {groups: "kyverno.io policies.kyverno.io", crds: "crds.install"},
	"kyverno-policies":           {needs: map[string]string{"": "kyverno.io"}},
	"keda":                       {groups: "keda.sh", crds: "crds.install"},
	"flagger":                    {groups: "flagger.app"},
	"strimzi-kafka-operator":     {groups: "kafka.strimzi.io"},
	"tailscale-operator":         {groups: "tailscale.com", crds: "installCRDs"},
	"gateway-helm":               {groups: "gateway.envoyproxy.io", crds: "crds.enabled"},
	"crossplane":                 {groups: "pkg.crossplane.io apiextensions.crossplane.io"},
	"argo-cd": {
		groups: "Application.argoproj.io ApplicationSet.argoproj.io AppProject.argoproj.io",
		crds:   "crds.install",
	},
	"ingress-nginx": {
		needs: map[string]string{
			"controller.metrics.serviceMonitor.enabled controller.metrics.enabled": MonitoringGroup,
		},
	},
	"oauth2-proxy":                 {secrets: "config.existingSecret"},
	"postgresql":                   {secrets: "auth.existingSecret"},
	"redis":                        {secrets: "auth.existingSecret"},
	"opentelemetry-operator":       {groups: "opentelemetry.io", crds: "crds.create"},
	"actions-runner-controller":    {groups: "actions.summerwind.dev"},
	"node-feature-discovery":       {groups: "nfd.k8s-sigs.io"},
	"secrets-store-csi-driver":     {groups: "secrets-store.csi.x-k8s.io", crds: "linux.crds.enabled"},
	"aws-load-balancer-controller": {groups: "elbv2.k8s.aws"},
}

// Brings reports whether the chart has CRDs of an API group.
func (c Chart) Brings(group string) bool {
	return slices.ContainsFunc(strings.Fields(c.groups), func(name string) bool {
		kind, rest, _ := strings.Cut(name, ".")
		return name == group || rest == group && kind != strings.ToLower(kind)
	})
}

func (r *Release) selectAll(paths string) []fluxbuild.Value {
	var found []fluxbuild.Value
	for path := range strings.FieldsSeq(paths) {
		found = append(found, r.Values.Select(path)...)
	}
	return slices.DeleteFunc(found, func(v fluxbuild.Value) bool { return v.Text() == "" })
}

// Assumed returns what the table says of a release's chart, which is nothing once that is rendered.
func (r *Release) Assumed() Chart {
	if r.Rendered() {
		return Chart{}
	}
	return Known[r.Chart]
}

// SecretNames returns the values that are known to name a Secret which the release's pods need.
func (r *Release) SecretNames() []fluxbuild.Value {
	var names []fluxbuild.Value
	for path := range strings.FieldsSeq(r.Assumed().secrets) {
		if !r.mayBeOff(path) {
			names = append(names, r.selectAll(path)...)
		}
	}
	return slices.DeleteFunc(names, func(v fluxbuild.Value) bool { return strings.Contains(v.Text(), "{{") })
}

// mayBeOff reports whether a value lies in a section whose switch is set, and not to true.
func (r *Release) mayBeOff(path string) bool {
	section := r.Values
	for key := range strings.SplitSeq(path, ".") {
		if enabled := section.Get("enabled"); enabled.Text() != "" && !enabled.True() {
			return true
		}
		section = section.Get(key)
	}
	return false
}

// A Need is a release's need for the CRDs of an API group, with the value that causes it.
type Need struct {
	Group string
	At    fluxbuild.Value
}

// Needs returns the API groups without which a release is known not to install.
func (r *Release) Needs() []Need {
	var found []Need
	needs := r.Assumed().needs
	for _, key := range slices.Sorted(maps.Keys(needs)) {
		paths, at := strings.Fields(key), r.Get("metadata", "name")
		if len(paths) > 0 {
			at = r.Value(paths[0])
		}
		if !slices.ContainsFunc(paths, func(path string) bool { return !r.Value(path).True() || r.mayBeOff(path) }) {
			found = append(found, Need{needs[key], at})
		}
	}
	return found
}

// MayHideSwitch reports whether values that cannot be read may turn the CRDs of a well-known chart on or off.
func (r *Release) MayHideSwitch() bool {
	c := r.Assumed()
	switches := r.selectAll(c.crds)
	isUnknown := func(v fluxbuild.Value) bool { return !v.Known() }
	return c.crds != "" && !r.ValuesKnown && len(switches) == 0 || slices.ContainsFunc(switches, isUnknown)
}

// Installs returns the groups and types whose CRDs a release is known to install.
func (r *Release) Installs() []string {
	c := r.Assumed()
	switches := r.selectAll(c.crds)
	on := slices.ContainsFunc(switches, fluxbuild.Value.True) || len(switches) == 0 && !c.optIn
	if !on || r.Get("spec", "install", "crds").Text() == "Skip" || r.Get("spec", "install", "skipCRDs").True() {
		return nil
	}
	return strings.Fields(c.groups)
}
