package dashboards

import (
	"fmt"
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/croft/croft/internal/platform/alertrule"
	"github.com/croft/croft/internal/platform/measure"
)

// within keeps the series of a measure whose labels are among those chosen in the variables of the same names.
func within(query string, labels ...string) string {
	for _, label := range labels {
		query = fmt.Sprintf(`label_match(%s, %q, "$%[2]s")`, query, label)
	}
	return query
}

// conditions returns what each rule fires on, from the first moment and not only after the rule's delay.
func conditions(rules []alertrule.Rule, labels ...string) (all []series) {
	for _, r := range rules {
		lacksLabel := slices.ContainsFunc(labels, func(label string) bool { return !r.Names(label) })
		if r.Group != alertrule.Watchdog && !lacksLabel {
			query := fmt.Sprintf("(%s) %s", within(r.Query, labels...), r.Comparison())
			all = append(all, series{query, r.Title + ": " + r.Subject})
		}
	}
	return all
}

const podName = "{{namespace}}/{{pod}}"

func toPod() links {
	return links{to("This pod", prefix+"pods", "namespace", "pod"), to("Its logs", measure.PodLogs, "namespace", "pod")}
}

func cluster(rules []alertrule.Rule) board {
	toNode := links{to("This node", prefix+"nodes", "node")}
	return board{name: Home, title: "Cluster", panels: []panel{
		figure("Nodes down", plain, "sum(1 - "+measure.NodeReady+")", badIfAny()),
		figure("Pods not ready", plain, "sum("+measure.PodUnready+")", badIfAny()),
		figure("Restarts in the last hour", plain, "sum("+measure.PodRestarts("1h")+")", badIfAny()),
		figure("Flux objects not ready", plain, "sum("+measure.FluxUnready+")", badIfAny()),
		figure("Fullest disk", share, "max("+measure.DiskSpace+")", fullness()),
		figure("Days left on a certificate", plain, "floor(min("+measure.CertificateDays+"))", badBelow(14)),
		troubles(conditions(rules)...).Height(11),
		graph("Processor", share, series{measure.NodeCPU, "{{node}}"}).Max(1).DataLinks(toNode),
		graph("Memory", share, series{measure.NodeMemory, "{{node}}"}).Max(1).DataLinks(toNode),
		ranking("Restarts in this time", plain, series{measure.PodRestarts("$__range"), podName}, badIfAny()).
			DataLinks(toPod()),
		ranking("Fullest volumes", share,
			series{measure.VolumeSpace, "{{namespace}}/{{persistentvolumeclaim}}"}, fullness()),
	}}
}

func nodes(rules []alertrule.Rule) board {
	const chosen = `node=~"$node"`
	on := func(query string) string { return within(query, "node") }
	rate := func(metric, selector, legend string) series {
		query := fmt.Sprintf(`sum by (node, device) (rate(%s{%s,%s}[$__rate_interval]))`, metric, chosen, selector)
		return series{query, "{{node}} {{device}} " + legend}
	}
	const disk, link = `device!~"loop.*|ram.*"`, `device!~"lo|cni0|veth.*"`
	loadPerCore := `max by (node) (node_load5{` + chosen + `}) / count by (node) (node_cpu_seconds_total{mode="idle"})`
	podMemory := `sum by (namespace, pod) (max by (namespace, pod, container) ` +
		`(container_memory_working_set_bytes{container!="",` + chosen + `}))`
	variables := []cog.Builder[dashboard.VariableModel]{list("node", "Node", "node_uname_info")}
	return board{name: "nodes", title: "Nodes", variables: variables, panels: []panel{
		figure("Down", plain, "sum(1 - "+on(measure.NodeReady)+")", badIfAny()),
		figure("Unreachable", plain, "sum(1 - "+on(measure.NodeReachable)+")", badIfAny()),
		figure("Since the last boot", seconds, "min("+on(measure.NodeUptime)+")",
			steps([]string{"orange", "green"}, 3600)),
		figure("Busiest processor", share, "max("+on(measure.NodeCPU)+")", fullness()),
		figure("Fullest memory", share, "max("+on(measure.NodeMemory)+")", fullness()),
		figure("Fullest disk", share, "max("+on(measure.DiskSpace)+")", fullness()),
		troubles(conditions(rules, "node")...).Height(6),
		graph("Processor", share, series{on(measure.NodeCPU), "{{node}}"}).Max(1),
		graph("Memory", share, series{on(measure.NodeMemory), "{{node}}"}).Max(1),
		graph("Load for each core", plain, series{loadPerCore, "{{node}}"}),
		ranking("Largest pods", bytes, series{podMemory, podName}, neutral()).DataLinks(toPod()),
		graph("Disk space", share, series{on(measure.DiskSpace), "{{node}} {{device}}"}).Max(1),
		graph("Disk traffic", byteRate,
			rate("node_disk_read_bytes_total", disk, "read"),
			rate("node_disk_written_bytes_total", disk, "written")),
		graph("Network traffic", byteRate,
			rate("node_network_receive_bytes_total", link, "in"),
			rate("node_network_transmit_bytes_total", link, "out")),
		graph("Network errors", "pps",
			rate("node_network_receive_errs_total", link, "in"),
			rate("node_network_transmit_errs_total", link, "out")),
	}}
}
