package schema

import (
	"reflect"
	"slices"
	"strings"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Project is one whose custom resources have built-in schemas. Those are of one release, and a cluster may run
// another. Lists are separated by spaces.
type Project struct {
	Name, Group string
	// Release is the minor release that the schemas are of, and Repository is the project's owner/name on GitHub.
	Release, Repository string
	// Charts gives, for each chart that installs the CRDs, its last minor version that is not of a later release.
	Charts map[string]string

	// kinds gives the API versions of each kind that its schema describes.
	kinds  map[string]string
	schema func(kind string) *Schema
	// growing lists the ends of the paths of the maps and choices that gained something in the two years before
	// Release. Any spec may, and so may all of an alpha version.
	growing string
	// retired lists the fields that only earlier releases have, and coming the choices that the next one is known to.
	retired, coming string
}

// Projects lists those with built-in schemas, by API group.
var Projects = map[string]*Project{
	gatewayAPI.Group: gatewayAPI, certManager.Group: certManager, prometheusOperator.Group: prometheusOperator,
	cloudNativePG.Group: cloudNativePG, externalSecrets.Group: externalSecrets,
}

// clusterScopedCustom lists the kinds of Projects that have no namespace.
var clusterScopedCustom = []string{"GatewayClass", "ClusterIssuer", "ClusterSecretStore", "ClusterExternalSecret"}

// The Go types have the fields of the experimental channel too.
var gatewayAPI = &Project{
	Name: "Gateway API", Group: "gateway.networking.k8s.io", Release: "1.6", Repository: "kubernetes-sigs/gateway-api",
	kinds: map[string]string{
		"GatewayClass": "v1 v1beta1", "Gateway": "v1 v1beta1", "HTTPRoute": "v1 v1beta1", "GRPCRoute": "v1",
		"TCPRoute": "v1 v1alpha2", "UDPRoute": "v1 v1alpha2", "TLSRoute": "v1 v1alpha2 v1alpha3",
		"ReferenceGrant": "v1 v1beta1", "BackendTLSPolicy": "v1", "ListenerSet": "v1",
	},
	schema: typed(constraints{
		choices: map[string]string{
			"PathMatchType":        "Exact PathPrefix RegularExpression",
			"HeaderMatchType":      "Exact RegularExpression",
			"HTTPPathModifierType": "ReplaceFullPath ReplacePrefixMatch",
			"FromNamespaces":       "All Selector Same None",
			"TLSModeType":          "Terminate Passthrough",
			"HTTPRouteFilterType": "RequestHeaderModifier ResponseHeaderModifier RequestMirror RequestRedirect " +
				"URLRewrite ExtensionRef CORS ExternalAuth",
		},
		required: map[string]string{
			"GatewayClassSpec": "controllerName", "GatewaySpec": "gatewayClassName listeners",
			"Listener": "name port protocol", "ParentReference": "name", "BackendObjectReference": "name",
			"SecretObjectReference": "name", "HTTPRouteFilter": "type", "ReferenceGrantSpec": "from to",
			"ReferenceGrantFrom": "group kind namespace", "ReferenceGrantTo": "group kind",
		},
		forms: map[string]func(string) string{"Hostname": hostForm},
	},
		reflect.TypeFor[gatewayv1.GatewayClass](), reflect.TypeFor[gatewayv1.Gateway](),
		reflect.TypeFor[gatewayv1.HTTPRoute](), reflect.TypeFor[gatewayv1.GRPCRoute](),
		reflect.TypeFor[gatewayv1.TCPRoute](), reflect.TypeFor[gatewayv1.UDPRoute](),
		reflect.TypeFor[gatewayv1.TLSRoute](), reflect.TypeFor[gatewayv1.ReferenceGrant](),
		reflect.TypeFor[gatewayv1.BackendTLSPolicy](), reflect.TypeFor[gatewayv1.ListenerSet](),
	),
	growing: "rules filters filters.type requestMirror validation",
	retired: "backendTLS frontendValidation idleTimeout",
}

var certManager = &Project{
	Name: "cert-manager", Group: "cert-manager.io", Release: "1.21", Repository: "cert-manager/cert-manager",
	Charts: map[string]string{"cert-manager": "1.21"},
	kinds:  map[string]string{"Certificate": "v1", "Issuer": "v1", "ClusterIssuer": "v1"},
	schema: typed(constraints{
		choices: map[string]string{
			"PrivateKeyAlgorithm": "RSA ECDSA Ed25519", "PrivateKeyRotationPolicy": "Never Always",
		},
		required: map[string]string{
			"CertificateSpec": "secretName issuerRef", "IssuerReference": "name",
			"ACMEIssuer": "server privateKeySecretRef", "CAIssuer": "secretName",
		},
	},
		reflect.TypeFor[certmanagerv1.Certificate](), reflect.TypeFor[certmanagerv1.Issuer](),
		reflect.TypeFor[certmanagerv1.ClusterIssuer](),
	),
	growing: "acme solvers gatewayHTTPRoute azureDNS managedIdentity rfc2136 vault auth venafi tpp jks pkcs12",
}

var prometheusOperator = &Project{
	Name: "Prometheus Operator", Group: "monitoring.coreos.com", Release: "0.93",
	Repository: "prometheus-operator/prometheus-operator",
	Charts:     map[string]string{"kube-prometheus-stack": "89.2", "prometheus-operator-crds": "31.0"},
	kinds: map[string]string{
		"ServiceMonitor": "v1", "PodMonitor": "v1", "PrometheusRule": "v1", "Probe": "v1",
		"ScrapeConfig": "v1alpha1", "AlertmanagerConfig": "v1alpha1",
	},
	schema: typed(constraints{
		required: map[string]string{
			"ServiceMonitorSpec": "selector", "PodMonitorSpec": "selector", "RuleGroup": "name", "Rule": "expr",
		},
		forms: map[string]func(string) string{
			"Duration": shaped(`^(0|(\d+y)?(\d+w)?(\d+d)?(\d+h)?(\d+m)?(\d+s)?(\d+ms)?)$`,
				"a duration such as 30s, 1h30m or 7d"),
		},
	},
		reflect.TypeFor[monitoringv1.ServiceMonitor](), reflect.TypeFor[monitoringv1.PodMonitor](),
		reflect.TypeFor[monitoringv1.PrometheusRule](), reflect.TypeFor[monitoringv1.Probe](),
		reflect.TypeFor[monitoringv1alpha1.ScrapeConfig](), reflect.TypeFor[monitoringv1alpha1.AlertmanagerConfig](),
	),
	growing: "endpoints podMetricsEndpoints groups prober oauth2 tlsConfig",
	retired: "NomadSDConfigs allow_stale enable_http2 follow_redirects no_proxy node_meta proxy_connect_header " +
		"proxy_from_environment proxy_url refresh_interval tag_separator",
}

var cloudNativePG = &Project{
	Name: "CloudNativePG", Group: "postgresql.cnpg.io", Release: "1.30", Repository: "cloudnative-pg/cloudnative-pg",
	Charts:  map[string]string{"cloudnative-pg": "0.29"},
	kinds:   map[string]string{"Cluster": "v1", "ScheduledBackup": "v1", "Database": "v1"},
	schema:  outlined("cloudnative-pg.yaml"),
	growing: "initdb managed monitoring postgresql replica externalClusters plugin plugins wal extensions",
}

var externalSecrets = &Project{
	Name: "External Secrets", Group: "external-secrets.io", Release: "2.9",
	Repository: "external-secrets/external-secrets",
	Charts:     map[string]string{"external-secrets": "2.9"},
	kinds: map[string]string{
		"ExternalSecret": "v1 v1beta1", "ClusterExternalSecret": "v1 v1beta1", "SecretStore": "v1 v1beta1",
		"ClusterSecretStore": "v1 v1beta1", "PushSecret": "v1alpha1",
	},
	schema: outlined("external-secrets.yaml"),
	growing: "externalSecretSpec target creationPolicy template.metadata templateFrom remoteRef extract find rewrite " +
		"conditions",
}

// typed returns a function that gives the schema of a kind among some Go types. The constraints name types without
// their packages. Those of Kubernetes do not apply, since a CRD that embeds its types has none of its validation.
func typed(c constraints, types ...reflect.Type) func(kind string) *Schema {
	d := &describer{constraints: c, nameOf: reflect.Type.Name}
	return func(kind string) *Schema {
		return d.schema(types[slices.IndexFunc(types, func(t reflect.Type) bool { return t.Name() == kind })])
	}
}

// projectSchema returns an object's built-in schema from among Projects, or nil.
func projectSchema(o *fluxbuild.Object) *Schema {
	if p := Projects[o.Group]; p != nil && slices.Contains(strings.Fields(p.kinds[o.Kind]), o.Version) {
		return p.schema(o.Kind)
	}
	return nil
}

// namespacedInProject reports whether a type is one of those of Projects that need a namespace.
func namespacedInProject(objectType string) bool {
	kind, group, _ := strings.Cut(objectType, ".")
	p := Projects[group]
	return p != nil && p.kinds[kind] != "" && !slices.Contains(clusterScopedCustom, kind)
}
