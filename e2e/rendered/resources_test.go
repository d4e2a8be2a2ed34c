package rendered

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// chartResources holds the values that size each chart's containers.
var chartResources = map[string][]string{
	"cert-manager":      {"resources", "webhook.resources", "cainjector.resources", "startupapicheck.resources"},
	"cloudnative-pg":    {"resources"},
	"csi-driver-rclone": {"controller.resources.rclone", "node.resources.rclone"},
	"fluent-bit":        {"resources"},
	"grafana":           {"resources", "sidecar.resources"},
	"k8up":              {"resources"},
	"secrets-operator":  {"controllerManager.manager.resources"},
}

func isSized(r corev1.ResourceRequirements) bool {
	return !r.Requests.Cpu().IsZero() && !r.Requests.Memory().IsZero() && !r.Limits.Memory().IsZero()
}

// resourcesAt returns the resources at a path of keys in an object, or none.
func resourcesAt(t *testing.T, o *object, path string) (r corev1.ResourceRequirements) {
	t.Helper()
	value := json.RawMessage(o.json)
	for key := range strings.SplitSeq(path, ".") {
		var fields map[string]json.RawMessage
		check(t, json.Unmarshal(value, &fields))
		if value = fields[key]; value == nil {
			return r
		}
	}
	check(t, json.Unmarshal(value, &r))
	return r
}

// The only other containers that croft makes are those of the backups' helper pods, which internal/cluster tests.
func TestEveryContainerHasRequestsAndAMemoryLimit(t *testing.T) {
	for _, c := range []*cluster{starter(t), shared(t, withBackups), shared(t, fullExample(t))} {
		for _, p := range c.pods() {
			for _, container := range append(p.Spec.InitContainers, p.Spec.Containers...) {
				equal(t, p.owner.String()+" sizes "+container.Name, isSized(container.Resources), true)
			}
		}
		sizes := func(o *object, path string) {
			equal(t, o.String()+" sets "+path, isSized(resourcesAt(t, o, path)), true)
		}
		for _, o := range c.all("Cluster") {
			sizes(o, "spec.resources")
		}
		for _, o := range c.all("Schedule") {
			for job := range specOf[map[string]json.RawMessage](t, o) {
				sizes(o, "spec."+job+".resources")
			}
		}
		for _, o := range c.all("HelmRelease") {
			chart := specOf[struct {
				Chart struct{ Spec struct{ Chart string } }
			}](t, o).Chart.Spec.Chart
			equal(t, "chartResources has "+chart, len(chartResources[chart]) > 0, true)
			for _, path := range chartResources[chart] {
				sizes(o, "spec.values."+path)
			}
		}
	}
}

func TestCopypartysThumbnailsFollowItsMemoryLimit(t *testing.T) {
	for want, c := range map[string]*cluster{
		"0.30": starter(t),
		"1.20": deploy(t, bare+"components: {copyparty: {resources: {memory: 2Gi}}}\n"),
	} {
		var config string
		for _, o := range c.all("Secret") {
			if o.Namespace == "copyparty" {
				secret := as[corev1.Secret](t, o)
				config = cmp.Or(secret.StringData["copyparty.conf"], string(secret.Data["copyparty.conf"]), config)
			}
		}
		global, _, _ := strings.Cut(config, "\n[/")
		includes(t, "the global settings", strings.Split(global, "\n"), "  th-ram-max: "+want)
	}
}
