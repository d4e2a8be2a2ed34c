package rendered

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestGrafanaMapsTheTwoGroupsToRoles(t *testing.T) {
	oauth := starter(t).grafana().Settings["auth.generic_oauth"]
	includes(t, "the scopes", strings.Fields(oauth["scopes"]), "groups")
	equal(t, "the roles", oauth["role_attribute_path"], "contains(groups[*], 'administrators') && 'Admin' || contains(groups[*], 'users') && 'Viewer'")
}

func TestGrafanaLoadsLabelledConfigMapsAndCannotSaveOverThem(t *testing.T) {
	type sidecar struct {
		Enabled                             bool
		Label, LabelValue, FolderAnnotation string
		Provider                            struct{ AllowUIUpdates *bool }
	}
	type values struct {
		Sidecar struct{ Alerts, Dashboards sidecar }
	}
	got := specOf[struct{ Values values }](t, starter(t).get("HelmRelease", "grafana", "grafana")).Values.Sidecar
	equal(t, "alerts", got.Alerts, sidecar{Enabled: true, Label: "grafana_alert", LabelValue: "1"})
	want := sidecar{Enabled: true, Label: "grafana_dashboard", LabelValue: "1", FolderAnnotation: "grafana_folder"}
	want.Provider.AllowUIUpdates = new(false)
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
		"watchdog.yaml": {"watchdog"}, "node-health.yaml": {"node-health"}, "kubernetes.yaml": {"kubernetes"}, "mesh.yaml": {"mesh"}, "backup.yaml": {"backup"},
		"contact-points.yaml": nil, "policies.yaml": nil,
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
	equal(t, "dashboards", slices.Sorted(maps.Keys(all)), []string{"cluster.json", "ingress.json", "namespaces.json", "nodes.json", "pod-logs.json", "pods.json"})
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

func TestFluentBitGivesEveryLineALevelAndShipsItToTheStore(t *testing.T) {
	v := specOf[struct {
		Values struct {
			Config     struct{ Filters, Outputs string }
			LuaScripts map[string]string
		}
	}](t, starter(t).get("HelmRelease", "log-collector", "fluent-bit")).Values
	_, filter, _ := strings.Cut(v.Config.Filters, "Name lua")
	equal(t, "the filter", strings.Join(strings.Fields(filter), " "), "Match * script /fluent-bit/scripts/level.lua call set_level")
	script := readFolder(t, "../../internal/platform/collector", "level.lua")["level.lua"]
	equal(t, "its script", v.LuaScripts["level.lua"], string(script))
	equal(t, "outputs", strings.Count(v.Config.Outputs, "[OUTPUT]"), 1)
	includes(t, "the output", strings.Split(v.Config.Outputs, "\n    "), "Match *", "Host victoria-logs.victoria-logs.svc.cluster.local", "Port 9428")
}
