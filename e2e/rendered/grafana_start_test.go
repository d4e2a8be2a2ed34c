package rendered

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestGrafanaNeitherCompressesNorDownloadsUnpinnedPlugins(t *testing.T) {
	for _, c := range []*cluster{starter(t), deploy(t, bare+"versions: {grafana: 12.10.0}\n")} {
		settings := c.grafana().Settings
		equal(t, "gzip", settings["server"]["enable_gzip"], "false")
		equal(t, "the disabled plugins", strings.Split(settings["plugins"]["disable_plugins"], ","), []string{
			"grafana-advisor-app", "grafana-exploretraces-app", "grafana-lokiexplore-app",
			"grafana-metricsdrilldown-app", "grafana-pyroscope-app",
		})
		equal(t, "the download", settings["plugins"]["preinstall"], "victoriametrics-logs-datasource@0.30.1")
		equal(t, "whether that is turned off too", settings["plugins"]["preinstall_disabled"], "")
	}
}

func TestThePlatformsAlertRulesPassTheChecksOfAUsersFiles(t *testing.T) {
	var edits []string
	for name, text := range as[corev1.ConfigMap](t, shared(t, withBackups).get("ConfigMap", "grafana", "alerts")).Data {
		if strings.Contains(text, "\ngroups:") {
			edits = append(edits, "alerts/"+name, "", strings.ReplaceAll(text, "uid: croft-", "uid: other-"))
		}
	}
	equal(t, "there are rules", len(edits) > 0, true)
	_, err := withExtras(t, edits...)
	check(t, err)
}
