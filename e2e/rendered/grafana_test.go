package rendered

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/spec"
)

type grafanaValues struct {
	Settings map[string]map[string]string `json:"grafana.ini"`
	RBAC     struct {
		Namespaced      bool
		UseExistingRole string
	}
	EnvFromSecret     string
	ExtraSecretMounts []struct{ SecretName, MountPath string }
}

func (c *cluster) grafana() grafanaValues {
	return specOf[struct{ Values grafanaValues }](c.t, c.get("HelmRelease", "grafana", "grafana")).Values
}

func TestGrafanaLoadsLabelledConfigMapsAndCannotSaveOverThem(t *testing.T) {
	type sidecar struct {
		Enabled                             bool
		Label, LabelValue, FolderAnnotation string
		Provider                            struct{ AllowUIUpdates, FoldersFromFilesStructure *bool }
	}
	type values struct {
		Sidecar struct{ Alerts, Dashboards sidecar }
	}
	got := specOf[struct{ Values values }](t, starter(t).get("HelmRelease", "grafana", "grafana")).Values.Sidecar
	equal(t, "alerts", got.Alerts, sidecar{Enabled: true, Label: "grafana_alert", LabelValue: "1"})
	want := sidecar{Enabled: true, Label: "grafana_dashboard", LabelValue: "1", FolderAnnotation: "grafana_folder"}
	want.Provider.AllowUIUpdates, want.Provider.FoldersFromFilesStructure = new(false), new(true)
	equal(t, "dashboards", got.Dashboards, want)
}

func TestEachAlertGroupHasAFileOfItsOwn(t *testing.T) {
	groups := map[string][]string{}
	for name, text := range shared(t, fullExample(t)).get("ConfigMap", "grafana", "alerts").data(t) {
		var file provisioning
		check(t, yaml.Unmarshal([]byte(text), &file))
		groups[name] = nil
		for _, group := range file.Groups {
			groups[name] = append(groups[name], group.Name)
		}
	}
	equal(t, "the groups in each file", groups, map[string][]string{
		"watchdog.yaml":       {"watchdog"},
		"node-health.yaml":    {"node-health"},
		"kubernetes.yaml":     {"kubernetes"},
		"mesh.yaml":           {"mesh"},
		"backup.yaml":         {"backup"},
		"contact-points.yaml": nil,
		"policies.yaml":       nil,
	})
}

func TestAlertingDoesNotDependOnGatus(t *testing.T) {
	with := shared(t, bare)
	equal(t, "grafana waits for gatus", with.stages["grafana"].after["gatus"], false)
	without := reconcile(t, render(t, bare+"components: {gatus: {enabled: false}}\n", nil), sharedKey, "grafana")
	alerts := with.get("ConfigMap", "grafana", "alerts").data(t)
	equal(t, "the alerts without it", without.get("ConfigMap", "grafana", "alerts").data(t), alerts)
	for name, text := range alerts {
		equal(t, name+" reads its metrics", strings.Contains(text, "gatus_"), false)
	}
}

type dashboard struct {
	Templating struct {
		List []struct{ Name, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Datasource struct{ UID string } }
	}
}

// dashboards returns them by the name of their file.
func (c *cluster) dashboards() map[string]dashboard {
	all := map[string]dashboard{}
	for _, o := range c.all("ConfigMap") {
		if o.Labels["grafana_dashboard"] != "1" {
			continue
		}
		equal(c.t, "the files in "+o.String(), len(o.data(c.t)), 1)
		for name, text := range o.data(c.t) {
			var d dashboard
			check(c.t, json.Unmarshal([]byte(text), &d))
			all[name] = d
		}
	}
	return all
}

func TestEachDashboardHasAConfigMapAndPinsItsDataSources(t *testing.T) {
	all := starter(t).dashboards()
	equal(t, "dashboards", slices.Sorted(maps.Keys(all)),
		[]string{"cluster.json", "ingress.json", "namespaces.json", "nodes.json", "pod-logs.json", "pods.json"})
	for name, d := range all {
		sources, want := map[string]bool{}, "victoriametrics"
		if name == "pod-logs.json" {
			want = "victorialogs"
		}
		for _, panel := range d.Panels {
			for _, target := range panel.Targets {
				sources[target.Datasource.UID] = true
			}
		}
		equal(t, name+"'s data sources", sources, map[string]bool{want: true})
	}
}

func TestThePodLogsListsComeFromKubeStateMetrics(t *testing.T) {
	queries := map[string]string{}
	for _, variable := range starter(t).dashboards()["pod-logs.json"].Templating.List {
		queries[variable.Name] = variable.Query
	}
	includes(t, "the levels", strings.Split(queries["level"], ","), "Error : error|fatal")
	want := map[string]string{
		"namespace": `label_values(kube_pod_info, namespace)`,
		"pod":       `label_values(kube_pod_info{namespace=~"$namespace"}, pod)`,
		"container": `label_values(kube_pod_container_info{namespace=~"$namespace",pod=~"$pod"}, container)`,
	}
	equal(t, "the lists", only(queries, want), want)
}

func TestGrafanaSignsInThroughTheProviderAndKeepsItsStateInTheDatabase(t *testing.T) {
	endpoints := map[string]string{bare: "/api/oidc/token", bare + "auth: {provider: dex}\n": "/token"}
	for source, endpoint := range endpoints {
		c := shared(t, source)
		v, env := c.grafana(), c.need("grafana", "Secret", "grafana", "grafana-env").data(t)
		oauth := v.Settings["auth.generic_oauth"]
		signIn := []string{
			v.Settings["server"]["root_url"], oauth["token_url"], oauth["use_pkce"], oauth["role_attribute_strict"],
			env["GF_AUTH_GENERIC_OAUTH_CLIENT_SECRET"],
		}
		equal(t, "signing in", signIn, []string{
			"https://grafana.in.example.com", "https://auth.example.com" + endpoint, "true", "true",
			madeUp("oidc/grafana"),
		})
		equal(t, "the client", []string{oauth["enabled"], oauth["client_id"], v.EnvFromSecret},
			[]string{"true", "grafana", "grafana-env"})
		database := v.Settings["database"]
		password := c.need("grafana", "Secret", "postgres", "tenant-grafana").data(t)["password"]
		connection := []string{
			database["type"], database["name"], database["user"], database["host"], env["GF_DATABASE_PASSWORD"],
		}
		equal(t, "the database", connection,
			[]string{"postgres", "grafana", "grafana", "postgres-rw.postgres.svc.cluster.local:5432", password})
		mount := v.ExtraSecretMounts[0]
		caFile := strings.TrimPrefix(oauth["tls_client_ca"], mount.MountPath+"/")
		bundle := c.get("Secret", "grafana", mount.SecretName).data(t)[caFile]
		equal(t, "the CA", ownRoots(t, bundle), madeUp("ca/certificate"))
		equal(t, "the sidecars are held to their namespace", v.RBAC.Namespaced, true)
		equal(t, "their rights", as[rbacv1.Role](t, c.get("Role", "grafana", v.RBAC.UseExistingRole)).Rules,
			[]rbacv1.PolicyRule{
				{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}},
			})
	}
}

func TestADashboardFromElsewhereIsPinnedToOurDataSources(t *testing.T) {
	c, boards := deployExtras(t), map[string]string{}
	c.checkSound()
	for _, o := range c.all("ConfigMap") {
		for _, text := range o.data(t) {
			if o.Labels["grafana_dashboard"] == "1" {
				boards[o.Annotations["grafana_folder"]] += strings.Join(strings.Fields(text), "")
				substituted := c.stages[o.stage].Spec.PostBuild != nil
				equal(t, o.String()+" is JSON, and not substituted", json.Valid([]byte(text)) && !substituted, true)
			}
		}
	}
	equal(t, "folders", slices.Sorted(maps.Keys(boards)), []string{"Custom", "Garden", "Platform"})
	const (
		ours    = `"datasource":{"type":"prometheus","uid":"victoriametrics"}`
		current = `"current":{"text":"VictoriaMetrics","value":"victoriametrics"}`
	)
	equal(t, "a classic one", boards["Garden"],
		`{"annotations":{"list":[{"datasource":{"type":"grafana","uid":"--Grafana--"}}]},"panels":[`+
			`{`+ours+`,"id":9007199254740993,`+
			`"targets":[{"expr":"((soil{bed=\"north\",row=\"${row}\"}))>$$"}]},`+
			`{`+ours+`},{"panels":[{`+ours+`}]},`+
			`{"datasource":{"type":"victoriametrics-logs-datasource","uid":"victorialogs"}},{`+ours+`,"id":2},`+
			`{"transformations":[{"datasource":"Source"}],"type":"row"}],`+
			`"templating":{"list":[{`+current+`,`+
			`"name":"ds","options":[],"query":"prometheus","regex":"","type":"datasource"}]},`+
			`"title":"Soil","uid":"own-garden-soil-rain-c96eff"}`)
	equal(t, "a resource", boards["Custom"],
		`{"apiVersion":"dashboard.grafana.app/v2","kind":"Dashboard","metadata":{"name":"adx7k2p"},"spec":{`+
			`"elements":{"panel-1":{"query":{"datasource":{"name":"victoriametrics"},`+
			`"group":"prometheus","kind":"DataQuery"}}},"title":"Newer",`+
			`"variables":[{"kind":"DatasourceVariable","spec":{`+current+`,`+
			`"name":"ds","options":[],"pluginId":"prometheus","regex":""}}]}}`)
}

func TestAUsersAlertFileArrivesAsWrittenAndItsPolicyKeepsTheWatchdog(t *testing.T) {
	c := deployExtras(t)
	all := c.provisioning()
	rule := all.Groups[slices.IndexFunc(all.Groups, func(g alertGroup) bool { return g.Name == "garden" })].Rules[0]
	equal(t, "the rule", []string{rule.Annotations["summary"], rule.Data[0].Model.Expr},
		[]string{"Water {{ $labels.bed }}", "((soil))"})
	equal(t, "trees", len(all.Policies), 1)
	equal(t, "receivers", []string{all.Policies[0].Receiver, all.Policies[0].Routes[0].Receiver},
		[]string{"phone", "heartbeat"})
	equal(t, "its variable", c.get("Secret", "grafana", "grafana-env").data(t)["PHONE_URL"], madeUp("PHONE"))

	equal(t, "a changed rule restarts", restarted(c, deployExtras(t, "alerts/garden.yaml", "for: 1h", "for: 2h")), nil)
	readdressed := deployExtras(t, spec.FileName, "secret.PHONE", "secret.PAGER")
	equal(t, "a changed address restarts", restarted(c, readdressed), []string{"grafana"})
}
