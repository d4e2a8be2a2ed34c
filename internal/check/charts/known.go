package charts

import (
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
	// Needs maps a value that makes it apply a custom resource, or "" for always, to the resource's API group.
	Needs map[string]string
	// secrets are values that name a Secret without which its pods do not start.
	secrets string
}

// MonitoringGroup is the API group of the Prometheus operator.
const MonitoringGroup = "monitoring.coreos.com"

// Known holds the well-known charts, by name.
var Known = map[string]Chart{
	"cert-manager": {
		groups: "cert-manager.io acme.cert-manager.io", crds: "crds.enabled installCRDs", optIn: true,
		Needs: map[string]string{
			"prometheus.servicemonitor.enabled": MonitoringGroup,
			"prometheus.podmonitor.enabled":     MonitoringGroup,
		},
	},
	"trust-manager": {groups: "trust.cert-manager.io", crds: "crds.enabled"},
	"cloudnative-pg": {
		groups: "postgresql.cnpg.io",
		crds:   "crds.create",
		Needs:  map[string]string{"monitoring.podMonitorEnabled": MonitoringGroup},
	},
	"plugin-barman-cloud": {
		groups: "barmancloud.cnpg.io",
		crds:   "crds.create",
		Needs:  map[string]string{"": "cert-manager.io"},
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
	"traefik-crds":               {groups: "traefik.io"},
	"metallb":                    {groups: "metallb.io", crds: "crds.enabled"},
	"longhorn":                   {groups: "longhorn.io"},
	"rook-ceph":                  {groups: "ceph.rook.io objectbucket.io", crds: "crds.enabled"},
	"rook-ceph-cluster":          {Needs: map[string]string{"": "ceph.rook.io"}},
	"k8up":                       {groups: "k8up.io"},
	"volsync":                    {groups: "volsync.backube", crds: "manageCRDs"},
	"velero":                     {groups: "velero.io"},
	"kyverno":                    {groups: "kyverno.io policies.kyverno.io", crds: "crds.install"},
	"kyverno-policies":           {Needs: map[string]string{"": "kyverno.io"}},
	"keda":                       {groups: "keda.sh", crds: "crds.install"},
	"flagger":                    {groups: "flagger.app"},
	"strimzi-kafka-operator":     {groups: "kafka.strimzi.io"},
	"tailscale-operator":         {groups: "tailscale.com", crds: "installCRDs"},
	"gateway-helm":               {groups: "gateway.envoyproxy.io"},
	"crossplane":                 {groups: "pkg.crossplane.io apiextensions.crossplane.io"},
	"argo-cd": {
		groups: "Application.argoproj.io ApplicationSet.argoproj.io AppProject.argoproj.io",
		crds:   "crds.install",
	},
	"ingress-nginx": {
		Needs: map[string]string{"controller.metrics.serviceMonitor.enabled": MonitoringGroup},
	},
	"oauth2-proxy":                 {secrets: "config.existingSecret"},
	"postgresql":                   {secrets: "auth.existingSecret"},
	"redis":                        {secrets: "auth.existingSecret"},
	"opentelemetry-operator":       {groups: "opentelemetry.io", crds: "crds.create"},
	"actions-runner-controller":    {groups: "actions.summerwind.dev"},
	"node-feature-discovery":       {groups: "nfd.k8s-sigs.io"},
	"secrets-store-csi-driver":     {groups: "secrets-store.csi.x-k8s.io"},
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
	return slices.DeleteFunc(r.selectAll(r.Assumed().secrets), func(v fluxbuild.Value) bool {
		return strings.Contains(v.Text(), "{{")
	})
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
