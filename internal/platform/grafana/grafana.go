// Package grafana defines dashboards and alerting in a cluster. Grafana keeps its state in the shared database, and its
// sidecars load dashboards and alert files from ConfigMaps, with no restart.
package grafana

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/alertrule"
	"github.com/croft/croft/internal/platform/grafana/alerts"
	"github.com/croft/croft/internal/platform/grafana/dashboards"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

const (
	name         = "grafana"
	chartVersion = "12.11.1"

	envSecret     = "grafana-env"
	sidecarRole   = "grafana-sidecars"
	adminUser     = "GF_SECURITY_ADMIN_USER"
	adminPassword = "GF_SECURITY_ADMIN_PASSWORD"
)

// ownEnv holds what the chart's values, which are in the clear, may not.
var ownEnv = map[string]plan.Text{
	// Only the sidecars use this account. Under the usual name, it would lock out a user called admin.
	adminUser:                             "sidecar@localhost",
	adminPassword:                         "((random.ADMIN_PASSWORD))",
	"GF_SECURITY_SECRET_KEY":              "((random.ENCRYPTION_KEY))",
	"GF_DATABASE_PASSWORD":                "((database.password))",
	"GF_AUTH_GENERIC_OAUTH_CLIENT_SECRET": "((oidc.clientSecret))",
	// Whatever ends the login's sessions thus signs every browser out of Grafana too.
	"GF_AUTH_LOGIN_COOKIE_NAME": "grafana_session_" + secrets.SessionDigest.Ref(),
}

// Define returns Grafana.
func Define(s *spec.Spec) plan.Definition {
	inCluster := func(g *plan.Graph) (plan.Body, error) { return build(s, g) }
	d := plan.Definition{Cluster: inCluster, Component: plan.Component{
		Name: name, Title: "Dashboards", Summary: "What is wrong, and since when",
		Role:     plan.Dashboards,
		Ports:    []plan.Port{{Name: "http", Number: 3000}},
		Service:  &plan.Service{Name: name, Port: 80},
		Route:    &plan.Route{Host: name, Exposure: plan.Internal, Port: "http", Login: plan.OIDCLogin},
		Client:   &plan.OIDCClient{Callbacks: []string{"/login/generic_oauth"}},
		Database: &plan.Database{Connections: 40},
		Secrets: []plan.Secret{
			plan.RandomSecret(name, "ADMIN_PASSWORD", plan.Token).
				FixedBecause("Grafana reads it only at its first start, and its sidecars would be locked out"),
			plan.RandomSecret(name, "ENCRYPTION_KEY", plan.Token).
				FixedBecause("the credentials in Grafana's database are encrypted with it"),
			secrets.SessionDigest,
		},
		// Alerting has to work when signing in does not, so it does not wait for the provider.
		Needs:     []plan.Role{plan.MetricsStore},
		Health:    &plan.Endpoint{Port: "http", Path: "/api/health"},
		Resources: plan.Resources{Memory: "1Gi"},
	}}
	d.CheckCluster = func(report plan.Report) { checkVariables(s, report) }
	d.Gaps = func(g *plan.Graph, report plan.Report) { reportGaps(s, g, report) }
	return d
}

func build(s *spec.Spec, g *plan.Graph) (plan.Body, error) {
	env := alerts.Env(s.Monitoring.Alerts)
	maps.Copy(env, s.Monitoring.Alerts.Env)
	loaded, err := configMaps(s, g, env)
	if err != nil {
		return plan.Body{}, err
	}
	maps.Copy(env, ownEnv)
	secretObjects := []plan.SecretObject{{Namespace: name, Name: envSecret}}
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		secretObjects[0].Data = append(secretObjects[0].Data, plan.File{Name: variable, Content: env[variable]})
	}
	v := configure(s, g)
	if g.Site.HasOwnRoots() {
		v.trustOwnRoots()
	}
	release := helm.Release{
		Namespace: name, Name: name, Values: v,
		Repository: "https://grafana-community.github.io/helm-charts", Chart: name,
		Version: cmp.Or(s.Versions[name], chartVersion),
	}
	// The chart's own Role would let the sidecars read Secrets.
	readConfigMaps := rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"},
	}
	role := plan.Object{
		APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Namespace: name, Name: sidecarRole,
		Fields: map[string][]rbacv1.PolicyRule{"rules": {readConfigMaps}},
	}
	return plan.Body{ChartReadsSecrets: true, PackageCallsRoutes: true, Stages: []plan.Stage{
		{Objects: append(release.Objects(), role), Secrets: secretObjects},
		{Name: "files", Early: true, Verbatim: true, Objects: loaded},
	}}, nil
}

// configMaps returns what the sidecars load. The alert files refer to each other, and so arrive together.
func configMaps(s *spec.Spec, g *plan.Graph, env map[string]plan.Text) (objects []plan.Object, err error) {
	files, problems, err := alerts.Files(s, g, env)
	if err != nil {
		return nil, err
	}
	boards, err := dashboards.Platform(g, alertrule.ForCluster(g))
	if err != nil {
		return nil, err
	}
	own, more := dashboards.Own(s.Extras.Dashboards, g)
	problems = append(problems, more...)
	if len(problems) > 0 {
		return nil, problems
	}
	add := func(object, label string, annotations, files map[string]string) {
		data, size := map[string]plan.Text{}, 0
		for file, text := range files {
			data[file], size = plan.Literal(text), size+len(text)
		}
		if size > kube.MaxData {
			err = fmt.Errorf("the ConfigMap %s would hold more than the 1 MiB that Kubernetes allows", object)
		}
		objects = append(objects, plan.Object{
			APIVersion: "v1", Kind: "ConfigMap", Namespace: name, Name: object,
			Labels: map[string]string{label: "1"}, Annotations: annotations,
			Fields: map[string]map[string]plan.Text{"data": data},
		})
	}
	add("alerts", alertLabel, nil, files)
	for _, board := range append(boards, own...) {
		annotations := map[string]string{folderAnnotation: string(plan.Literal(board.Folder))}
		add("dashboard-"+board.Name, dashboardLabel, annotations, map[string]string{board.Name + ".json": board.JSON})
	}
	return objects, err
}
