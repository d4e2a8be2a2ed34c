package check

import (
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A chart is what croft knows of a well-known one, in place of rendering it. Lists are separated by spaces, and values
// are named by dotted paths.
type chart struct {
	// groups are the API groups whose CRDs it installs. A kind in front limits it to that one, as in Kind.group.
	groups string
	// crds are the values that turn the CRDs on or off, and optIn is set if they are off by default.
	crds  string
	optIn bool
	// needs maps a value that makes it apply a custom resource, or "" for always, to the resource's API group.
	needs map[string]string
	// secrets are values that name a Secret without which its pods do not start.
	secrets string
}

const monitoringGroup = "monitoring.coreos.com"

var charts = map[string]chart{
	"cert-manager": {
		groups: "cert-manager.io acme.cert-manager.io", crds: "crds.enabled installCRDs", optIn: true,
		needs: map[string]string{
			"prometheus.servicemonitor.enabled": monitoringGroup,
			"prometheus.podmonitor.enabled":     monitoringGroup,
		},
	},
	"trust-manager": {groups: "trust.cert-manager.io", crds: "crds.enabled"},
	"cloudnative-pg": {
		groups: "postgresql.cnpg.io",
		crds:   "crds.create",
		needs:  map[string]string{"monitoring.podMonitorEnabled": monitoringGroup},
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
		groups:  monitoringGroup,
		crds:    "crds.enabled",
		secrets: "grafana.admin.existingSecret",
	},
	"prometheus-operator-crds":   {groups: monitoringGroup},
	"victoria-metrics-operator":  {groups: "operator.victoriametrics.com", crds: "crds.enabled"},
	"victoria-metrics-k8s-stack": {groups: "operator.victoriametrics.com", crds: "victoria-metrics-operator.enabled"},
	"grafana-operator":           {groups: "grafana.integreatly.org"},
	"grafana":                    {secrets: "admin.existingSecret envFromSecret"},
	"traefik":                    {groups: "traefik.io traefik.containo.us"},
	"traefik-crds":               {groups: "traefik.io"},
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
	"gateway-helm":               {groups: "gateway.envoyproxy.io"},
	"crossplane":                 {groups: "pkg.crossplane.io apiextensions.crossplane.io"},
	"argo-cd": {
		groups: "Application.argoproj.io ApplicationSet.argoproj.io AppProject.argoproj.io",
		crds:   "crds.install",
	},
	"ingress-nginx": {
		needs: map[string]string{"controller.metrics.serviceMonitor.enabled": monitoringGroup},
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

func (r *release) selectAll(paths string) []fluxbuild.Value {
	var found []fluxbuild.Value
	for path := range strings.FieldsSeq(paths) {
		found = append(found, r.values.Select(path)...)
	}
	return slices.DeleteFunc(found, func(v fluxbuild.Value) bool { return v.Text() == "" })
}

func (r *release) secretNames() []fluxbuild.Value {
	return slices.DeleteFunc(r.selectAll(charts[r.chart].secrets), func(v fluxbuild.Value) bool {
		return strings.Contains(v.Text(), "{{")
	})
}

// installs returns the groups and types whose CRDs a release is known to install.
func (r *release) installs() []string {
	c := charts[r.chart]
	switches := r.selectAll(c.crds)
	on := slices.ContainsFunc(switches, fluxbuild.Value.True) || len(switches) == 0 && !c.optIn
	if !on || r.Get("spec", "install", "crds").Text() == "Skip" || r.Get("spec", "install", "skipCRDs").True() {
		return nil
	}
	return strings.Fields(c.groups)
}

// preinstalled returns the charts that a helmfile or Terraform in the checkout names. Such a chart is installed before
// Flux first runs, and its release only takes it over.
func preinstalled(checkout *fluxbuild.Checkout) map[string]bool {
	found := map[string]bool{}
	for _, file := range checkout.Files() {
		if !strings.Contains(file, "helmfile") && path.Ext(file) != ".tf" {
			continue
		}
		text, _ := checkout.Text(file)
		for line := range strings.Lines(text.Text()) {
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"':=", r) })
			if len(words) >= 2 {
				if key := words[len(words)-2]; key == "name" || slices.Contains(words, "chart") {
					found[path.Base(words[len(words)-1])] = true
				}
			}
		}
	}
	return found
}
