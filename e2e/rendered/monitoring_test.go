package rendered

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

func TestFluentBitReadsEveryLogThroughAReadOnlyMount(t *testing.T) {
	release := starter(t).get("HelmRelease", "log-collector", "fluent-bit")
	v := specOf[struct {
		Values struct {
			Config                struct{ Inputs, Filters string }
			DaemonSetVolumeMounts []corev1.VolumeMount
			DaemonSetVolumes      []corev1.Volume
			Env                   []corev1.EnvVar
			Tolerations           []corev1.Toleration
		}
	}](t, release).Values
	includes(t, "the configuration", strings.Split(v.Config.Inputs+v.Config.Filters, "\n    "),
		"Path /var/log/containers/*.log", "Path /var/log/fail2ban.log",
		"Record node ${NODE_NAME}\n\n[FILTER]")
	includes(t, "what reads and names the lines", strings.Split(v.Config.Inputs+v.Config.Filters, "\n    "),
		"multiline.parser cri", "Tag containers", "Path_Key file", "Tag host.fail2ban", "Parser fail2ban")
	equal(t, "the node's name", []string{v.Env[0].Name, v.Env[0].ValueFrom.FieldRef.FieldPath},
		[]string{"NODE_NAME", "spec.nodeName"})
	equal(t, "it runs on every node", v.Tolerations, []corev1.Toleration{{Operator: corev1.TolerationOpExists}})
	equal(t, "the folder", []string{v.DaemonSetVolumes[0].Name, v.DaemonSetVolumes[0].HostPath.Path},
		[]string{"logs", "/var/log"})
	equal(t, "the mount", v.DaemonSetVolumeMounts[0],
		corev1.VolumeMount{Name: "logs", MountPath: "/var/log", ReadOnly: true})
	equal(t, "the time zone of fail2ban's lines",
		[]string{v.DaemonSetVolumes[2].HostPath.Path, v.Env[1].Name, v.Env[1].Value},
		[]string{"/etc/localtime", "TZ", ":" + v.DaemonSetVolumeMounts[2].MountPath})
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

func TestAMistakeInAUsersFileIsNamedByFileAndLine(t *testing.T) {
	const (
		board  = "dashboards/Garden/Soil & rain.json"
		alerts = "alerts/garden.yaml"
		clock  = "widgets/clock.yml"
		soil   = "widgets/network/soil.wide.yml"
	)
	for want, edits := range map[string][]string{
		board + ":7:3: this is not JSON": {board, "17,", "17"},
		board + ":14:29: it needs a data source of the type loki": {
			board, "victoriametrics-logs-datasource", "loki",
		},
		"dashboards/resource.json:4:24: " + board + " has the uid adx7k2p too": {
			board, `"id": 17`, `"uid": "adx7k2p"`,
		},
		board + ":15:15: the library panel": {board, `{"lib":`, `{"other":`},
		alerts + ":22:26: the top policy takes every alert": {
			alerts, "receiver: phone", "receiver: empty\n    mute_time_intervals: [croft-always]",
		},
		"dashboards/list.json:1:1: this is not a dashboard":                     {"dashboards/list.json", "", "[1]"},
		"dashboards/a.jsn:1:1: dashboards/ takes only .json files":              {"dashboards/a.jsn", "", "{}"},
		alerts + `:2:1: an alert file has no key "group" (did you mean "groups`: {alerts, "groups:", "group:"},
		alerts + ":5:15: interval is a multiple of 10s": {
			alerts, "interval: 5m", "interval: 15s",
		},
		alerts + ":7:9: a rule needs title": {
			alerts, "title: Dry soil", "isPaused: false",
		},
		alerts + `:7:14: the rule's uid "croft-memory" is taken`: {
			alerts, "uid: dry", "uid: croft-memory",
		},
		alerts + ":10:20: condition is one of A, B": {
			alerts, "condition: B", "condition: C",
		},
		alerts + ":11:23: Grafana would replace $labels with nothing": {alerts, "$$labels", "$labels"},
		alerts + ":14:39: datasourceUid is one of victoriametrics": {
			alerts, "victoriametrics", "prometheus",
		},
		alerts + ":19:53: Grafana would replace ${PHONE} with nothing": {alerts, "PHONE_URL", "PHONE"},
		alerts + `:21:15: no file defines the contact point "slack"`: {
			alerts, "receiver: phone", "receiver: slack",
		},
		"alerts/more.yml:3:5: this would replace the policy before it": {
			"alerts/more.yml", "", "apiVersion: 1\npolicies:\n  - receiver: phone\n",
		},
		"alerts/torn.yml:3:":   {"alerts/torn.yml", "", "apiVersion: 1\ngroups: [\n"},
		"alerts/empty.yml:1:1": {"alerts/empty.yml", "", ""},
		clock + `:3:9: Glance has no widget of the type "clok" (did you mean`: {clock, "type: clock", "type: clok"},
		clock + ":3:3: a weather widget needs location":                       {clock, "type: clock", "type: weather"},
		clock + ":3:1: a widget file is a list":                               {clock, "- type", "  type"},
		clock + ":1:15: ${CITY} is not in Glance's environment":               {clock, "here", "in ${CITY}"},
		clock + ":4:1: a widget file cannot include another": {
			clock, "  hour-format: 24h", "- $include: x.yml",
		},
		soil + ":4:35: Glance has no such file here": {soil, "SOIL_TOKEN", "secret:soil"},
		soil + ":6:1: the template does not parse":   {soil, `result")`, `result"`},
		`widgets/hom/a.yml:1:1: there is no page "hom"`: {
			"widgets/hom/a.yml", "", "- type: clock",
		},
		"assets/my logo.png:1:1: an asset's name is part of a URL": {"assets/my logo.png", "", "x"},
		"monitoring.alerts.env.HEARTBEAT_URL: croft sets this variable itself": {
			spec.FileName, "PHONE_URL", "HEARTBEAT_URL",
		},
	} {
		if _, err := withExtras(t, edits...); !mentions(err, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFluentBitGivesEveryLineALevelAndShipsItToTheStore(t *testing.T) {
	v := specOf[struct {
		Values struct {
			Config     struct{ Filters, Outputs string }
			LuaScripts map[string]string
		}
	}](t, starter(t).get("HelmRelease", "log-collector", "fluent-bit")).Values
	_, filter, _ := strings.Cut(v.Config.Filters, "Name lua")
	equal(t, "the filter", strings.Join(strings.Fields(filter), " "),
		"Match * script /fluent-bit/scripts/record.lua call make_record")
	script := readFolder(t, "../../internal/platform/collector", "level.lua")["level.lua"]
	equal(t, "its script", strings.HasPrefix(v.LuaScripts["record.lua"], string(script)), true)
	equal(t, "outputs", strings.Count(v.Config.Outputs, "[OUTPUT]"), 1)
	includes(t, "the output", strings.Split(v.Config.Outputs, "\n    "),
		"Match *", "Host victoria-logs.victoria-logs.svc.cluster.local", "Port 9428")
}
