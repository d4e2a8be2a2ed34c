package rendered

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

type grafanaValues struct {
	Settings map[string]map[string]string `json:"grafana.ini"`
	RBAC     struct {
		Namespaced      bool
		UseExistingRole string
	}
	ExtraSecretMounts []struct{ SecretName, MountPath string }
}

func (c *cluster) grafana() grafanaValues {
	return specOf[struct{ Values grafanaValues }](c.t, c.get("HelmRelease", "grafana", "grafana")).Values
}

func TestGrafanaSignsInThroughTheProviderAndKeepsItsStateInTheDatabase(t *testing.T) {
	for source, endpoint := range map[string]string{bare: "/api/oidc/token", bare + "auth: {provider: dex}\n": "/token"} {
		c := shared(t, source)
		v, env := c.grafana(), c.need("grafana", "Secret", "grafana", "grafana-env").data(t)
		oauth := v.Settings["auth.generic_oauth"]
		equal(t, "signing in", []string{v.Settings["server"]["root_url"], oauth["token_url"], oauth["use_pkce"], oauth["role_attribute_strict"], env["GF_AUTH_GENERIC_OAUTH_CLIENT_SECRET"]},
			[]string{"https://grafana.in.example.com", "https://auth.example.com" + endpoint, "true", "true", madeUp("oidc/grafana")})
		equal(t, "the database", []string{v.Settings["database"]["host"], env["GF_DATABASE_PASSWORD"]},
			[]string{"postgres-rw.postgres.svc.cluster.local:5432", c.need("grafana", "Secret", "postgres", "tenant-grafana").data(t)["password"]})
		mount := v.ExtraSecretMounts[0]
		equal(t, "the CA", c.get("Secret", "grafana", mount.SecretName).data(t)[strings.TrimPrefix(oauth["tls_client_ca"], mount.MountPath+"/")], madeUp("ca/certificate"))
		equal(t, "the sidecars are held to their namespace", v.RBAC.Namespaced, true)
		equal(t, "their rights", as[rbacv1.Role](t, c.get("Role", "grafana", v.RBAC.UseExistingRole)).Rules,
			[]rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}}})
	}
}

func TestFluentBitReadsEveryLogThroughAReadOnlyMount(t *testing.T) {
	release := starter(t).get("HelmRelease", "log-collector", "fluent-bit")
	v := specOf[struct {
		Values struct {
			Config                struct{ Inputs, Filters string }
			DaemonSetVolumeMounts []corev1.VolumeMount
		}
	}](t, release).Values
	includes(t, "the configuration", strings.Split(v.Config.Inputs+v.Config.Filters, "\n    "),
		"Path /var/log/containers/*.log", "Path /var/log/fail2ban.log", "Record app fail2ban", "Record hostname ${NODE_NAME}\n\n[FILTER]")
	equal(t, "the mount", v.DaemonSetVolumeMounts[0], corev1.VolumeMount{Name: "logs", MountPath: "/var/log", ReadOnly: true})
	equal(t, "there is something for Helm's tpl to expand", strings.Contains(string(release.json), "{{"), false)
}

const extrasKeys = `monitoring: {alerts: {heartbeat: ((secret.BEAT)), env: {PHONE_URL: ((secret.PHONE))}}}
home: {env: {SOIL_TOKEN: ((secret.SOIL))}}
`

// withExtras plans a platform with the folders in testdata/extras, after edits of three words each: a file, its
// text and a replacement. With no text the file is new.
func withExtras(t *testing.T, edits ...string) (tree.Cluster, error) {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/extras")))
	for e := range slices.Chunk(append([]string{spec.FileName, "", bare + extrasKeys}, edits...), 3) {
		name, text := filepath.Join(dir, e[0]), e[2]
		if old, err := os.ReadFile(name); e[1] != "" {
			check(t, err)
			text = edit(t, string(old), e[1], e[2])
		}
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		check(t, os.WriteFile(name, []byte(text), 0o644))
	}
	return planOf(spec.Load(dir, platform.CheckCluster, platform.Check))
}

func deployExtras(t *testing.T, edits ...string) *cluster {
	t.Helper()
	c, err := withExtras(t, edits...)
	check(t, err)
	files, err := filesOf(c, nil)
	check(t, err)
	return reconcile(t, pushed(t, files), sharedKey)
}

func TestADashboardFromElsewhereIsPinnedToOurDataSources(t *testing.T) {
	c, boards := deployExtras(t), map[string]string{}
	c.checkSound()
	for _, o := range c.all("ConfigMap") {
		for _, text := range o.data(t) {
			if o.Labels["grafana_dashboard"] == "1" {
				boards[o.Annotations["grafana_folder"]] += strings.Join(strings.Fields(text), "")
				equal(t, o.String()+" is JSON, and not substituted", json.Valid([]byte(text)) && c.stages[o.stage].Spec.PostBuild == nil, true)
			}
		}
	}
	equal(t, "folders", slices.Sorted(maps.Keys(boards)), []string{"Custom", "Garden", "Platform"})
	const ours, current = `"datasource":{"type":"prometheus","uid":"victoriametrics"}`, `"current":{"text":"VictoriaMetrics","value":"victoriametrics"}`
	equal(t, "a classic one", boards["Garden"], `{"annotations":{"list":[{"datasource":{"type":"grafana","uid":"--Grafana--"}}]},"panels":[`+
		`{`+ours+`,"id":9007199254740993,"targets":[{"expr":"((soil{bed=\"north\",row=\"${row}\"}))>$$"}]},{`+ours+`},{"panels":[{`+ours+`}]},`+
		`{"datasource":{"type":"victoriametrics-logs-datasource","uid":"victorialogs"}},{`+ours+`,"id":2},{"transformations":[{"datasource":"Source"}],"type":"row"}],`+
		`"templating":{"list":[{`+current+`,"name":"ds","options":[],"query":"prometheus","regex":"","type":"datasource"}]},"title":"Soil","uid":"own-garden-soil-rain-c96eff"}`)
	equal(t, "a resource", boards["Custom"], `{"apiVersion":"dashboard.grafana.app/v2","kind":"Dashboard","metadata":{"name":"adx7k2p"},"spec":{`+
		`"elements":{"panel-1":{"query":{"datasource":{"name":"victoriametrics"},"group":"prometheus","kind":"DataQuery"}}},"title":"Newer",`+
		`"variables":[{"kind":"DatasourceVariable","spec":{`+current+`,"name":"ds","options":[],"pluginId":"prometheus","regex":""}}]}}`)
}

func TestAUsersAlertFileArrivesAsWrittenAndItsPolicyKeepsTheWatchdog(t *testing.T) {
	c := deployExtras(t)
	all := c.provisioning()
	rule := all.Groups[slices.IndexFunc(all.Groups, func(g alertGroup) bool { return g.Name == "garden" })].Rules[0]
	equal(t, "the rule", []string{rule.Annotations["summary"], rule.Data[0].Model.Expr}, []string{"Water {{ $labels.bed }}", "((soil))"})
	equal(t, "trees", len(all.Policies), 1)
	equal(t, "receivers", []string{all.Policies[0].Receiver, all.Policies[0].Routes[0].Receiver}, []string{"phone", "heartbeat"})
	equal(t, "its variable", c.get("Secret", "grafana", "grafana-env").data(t)["PHONE_URL"], madeUp("PHONE"))

	equal(t, "a changed rule restarts", restarted(c, deployExtras(t, "alerts/garden.yaml", "for: 1h", "for: 2h")), nil)
	equal(t, "a changed address restarts", restarted(c, deployExtras(t, spec.FileName, "secret.PHONE", "secret.PAGER")), []string{"grafana"})
}

func TestGlanceAcceptsItsFilesInACluster(t *testing.T) {
	glance := obtain(t, nil, "glance")
	own := deployExtras(t)
	for _, c := range []*cluster{starter(t), tiered(t), own} {
		p, root := c.run("glance"), t.TempDir()
		for name, content := range p.Files {
			check(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
			check(t, os.WriteFile(root+name, []byte(strings.ReplaceAll(content, `"/etc/croft/`, `"`+root+"/etc/croft/")), 0o644))
		}
		cmd := exec.CommandContext(t.Context(), glance, p.Args[0], root+p.Args[1], "config:validate")
		for name, value := range p.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%v: %s", err, out)
		}
	}
	files := own.run("glance").Files
	equal(t, "the logo", files["/etc/croft/files/assets/logo.png"], string(readFolder(t, "testdata/extras", "assets")["assets/logo.png"]))
	includes(t, "the network page", strings.Fields(files["/etc/croft/files/page-network.yml"]), "widget-own-network-soil-wide.yml")
	equal(t, "a widget", files["/etc/croft/files/widget-own-clock.yml"], "- type: clock\n  hour-format: 24h\n")
}

func TestAMistakeInAUsersFileIsNamedByFileAndLine(t *testing.T) {
	const board, alerts, clock, soil = "dashboards/Garden/Soil & rain.json", "alerts/garden.yaml", "widgets/clock.yml", "widgets/network/soil.wide.yml"
	for want, edits := range map[string][]string{
		board + ":7:3: this is not JSON":                                        {board, "17,", "17"},
		board + ":14:29: it needs a data source of the type loki":               {board, "victoriametrics-logs-datasource", "loki"},
		"dashboards/resource.json:4:24: " + board + " has the uid adx7k2p too":  {board, `"id": 17`, `"uid": "adx7k2p"`},
		board + ":15:15: the library panel":                                     {board, `{"lib":`, `{"other":`},
		alerts + ":22:26: the top policy takes every alert":                     {alerts, "receiver: phone", "receiver: empty\n    mute_time_intervals: [croft-always]"},
		"dashboards/list.json:1:1: this is not a dashboard":                     {"dashboards/list.json", "", "[1]"},
		"dashboards/a.jsn:1:1: dashboards/ takes only .json files":              {"dashboards/a.jsn", "", "{}"},
		alerts + `:2:1: an alert file has no key "group" (did you mean "groups`: {alerts, "groups:", "group:"},
		alerts + ":5:15: interval is a multiple of 10s":                         {alerts, "interval: 5m", "interval: 15s"},
		alerts + ":7:9: a rule needs title":                                     {alerts, "title: Dry soil", "isPaused: false"},
		alerts + `:7:14: the rule's uid "croft-memory" is taken`:                {alerts, "uid: dry", "uid: croft-memory"},
		alerts + ":10:20: condition is one of A, B":                             {alerts, "condition: B", "condition: C"},
		alerts + ":11:23: Grafana would replace $labels with nothing":           {alerts, "$$labels", "$labels"},
		alerts + ":14:39: datasourceUid is one of victoriametrics":              {alerts, "victoriametrics", "prometheus"},
		alerts + ":19:53: Grafana would replace ${PHONE} with nothing":          {alerts, "PHONE_URL", "PHONE"},
		alerts + `:21:15: no file defines the contact point "slack"`:            {alerts, "receiver: phone", "receiver: slack"},
		"alerts/more.yml:3:5: this would replace the policy before it":          {"alerts/more.yml", "", "apiVersion: 1\npolicies:\n  - receiver: phone\n"},
		"alerts/torn.yml:3:":   {"alerts/torn.yml", "", "apiVersion: 1\ngroups: [\n"},
		"alerts/empty.yml:1:1": {"alerts/empty.yml", "", ""},
		clock + `:3:9: Glance has no widget of the type "clok" (did you mean`:  {clock, "type: clock", "type: clok"},
		clock + ":3:3: a weather widget needs location":                        {clock, "type: clock", "type: weather"},
		clock + ":3:1: a widget file is a list":                                {clock, "- type", "  type"},
		clock + ":1:15: ${CITY} is not in Glance's environment":                {clock, "here", "in ${CITY}"},
		clock + ":4:1: a widget file cannot include another":                   {clock, "  hour-format: 24h", "- $include: x.yml"},
		soil + ":4:35: Glance has no such file here":                           {soil, "SOIL_TOKEN", "secret:soil"},
		soil + ":6:1: the template does not parse":                             {soil, `result")`, `result"`},
		`widgets/hom/a.yml:1:1: there is no page "hom"`:                        {"widgets/hom/a.yml", "", "- type: clock"},
		"assets/my logo.png:1:1: an asset's name is part of a URL":             {"assets/my logo.png", "", "x"},
		"monitoring.alerts.env.HEARTBEAT_URL: croft sets this variable itself": {spec.FileName, "PHONE_URL", "HEARTBEAT_URL"},
	} {
		if _, err := withExtras(t, edits...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
