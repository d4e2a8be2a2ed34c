package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/croft/croft/internal/platform/measure"
)

const (
	inNamespace = `namespace=~"$namespace"`
	inPod       = inNamespace + `,pod=~"$pod"`
	// ofLimit is each container's memory as a share of the limit at which it is killed.
	ofLimit = `max by (namespace, pod, container) (container_memory_working_set_bytes{container!="",%s})` +
		` / max by (namespace, pod, container) (kube_pod_container_resource_limits{resource="memory"})`
)

func namespaceList() cog.Builder[dashboard.VariableModel] {
	return list("namespace", "Namespace", "kube_pod_info")
}

func podList() cog.Builder[dashboard.VariableModel] {
	return list("pod", "Pod", "kube_pod_info{"+inNamespace+"}")
}

func namespaces() board {
	in := func(query string) string { return within(query, "namespace") }
	each := func(query string) series { return series{"sum by (namespace) (" + in(query) + ")", "{{namespace}}"} }
	toPods := links{to("Its pods", prefix+"pods", "namespace"), to("Its logs", measure.PodLogs, "namespace")}
	short := `max by (namespace, deployment) ` +
		`(kube_deployment_spec_replicas - kube_deployment_status_replicas_available)`
	unbound := `(max by (namespace, persistentvolumeclaim) ` +
		`(kube_persistentvolumeclaim_status_phase{phase!="Bound",` + inNamespace + `})) > 0`
	// While one kube-state-metrics replaces another, both report each pod.
	running := `max by (namespace, pod) (kube_pod_status_phase{phase="Running",` + inNamespace + `})`
	variables := []cog.Builder[dashboard.VariableModel]{namespaceList()}
	return board{name: "namespaces", title: "Namespaces", variables: variables, panels: []panel{
		figure("Pods not ready", plain, "sum("+in(measure.PodUnready)+")", badIfAny()),
		figure("Restarts in the last hour", plain, "sum("+in(measure.PodRestarts("1h"))+")", badIfAny()),
		figure("Closest to a memory limit", share, "max("+fmt.Sprintf(ofLimit, inNamespace)+")", fullness()),
		figure("Pods running", plain, "sum("+running+")", neutral()),
		figure("Cores in use", plain, "sum("+in(measure.PodCPU)+")", neutral()),
		figure("Memory in use", bytes, "sum("+in(measure.PodMemory)+")", neutral()),
		troubles(
			series{"(" + in(short) + ") > 0", "Short of pods: {{namespace}}/{{deployment}}"},
			series{"(" + each(measure.PodRestarts("5m")).query + ") > 0", "Restarting: {{namespace}}"},
			series{unbound, "Volume not bound: {{namespace}}/{{persistentvolumeclaim}}"},
		).DataLinks(toPods),
		stacked(graph("Cores", plain, each(measure.PodCPU))).DataLinks(toPods),
		stacked(graph("Memory", bytes, each(measure.PodMemory))).DataLinks(toPods),
		graph("Volumes", share, series{in(measure.VolumeSpace), "{{namespace}}/{{persistentvolumeclaim}}"}).Max(1),
		ranking("Closest to their memory limits", share,
			series{fmt.Sprintf(ofLimit, inNamespace), podName}, fullness()).DataLinks(toPod()),
	}}
}

func pods() board {
	in := func(query string) string { return within(query, "namespace", "pod") }
	// A reason has a series only while it holds.
	why := func(metric string) string {
		return fmt.Sprintf(`max by (namespace, pod, reason) (%s{%s})`, metric, inPod)
	}
	const oomKilled = `kube_pod_container_status_last_terminated_reason{reason="OOMKilled",` + inPod + `}`
	killed := "max by (namespace, pod) (" + oomKilled + " or 0 * kube_pod_info{" + inPod + "})"
	traffic := func(metric, legend string) series {
		query := fmt.Sprintf(`sum by (namespace, pod) (rate(%s{interface="eth0",%s}[$__rate_interval]))`, metric, inPod)
		return series{query, podName + " " + legend}
	}
	restartReasons := why("kube_pod_container_status_last_terminated_reason") +
		" and on (namespace, pod) (" + measure.PodRestarts("5m") + ") > 0"
	variables := []cog.Builder[dashboard.VariableModel]{namespaceList(), podList()}
	return board{name: "pods", title: "Pods", variables: variables, panels: []panel{
		figure("Not ready", plain, "sum("+in(measure.PodUnready)+")", badIfAny()),
		figure("Restarts in the last hour", plain, "sum("+in(measure.PodRestarts("1h"))+")", badIfAny()),
		figure("Last killed for memory", plain, "sum("+killed+")", badIfAny()),
		figure("Closest to a memory limit", share, "max("+fmt.Sprintf(ofLimit, inPod)+")", fullness()),
		figure("Since the last start", seconds, "time() - max(kube_pod_container_state_started{"+inPod+"})",
			steps([]string{"orange", "green"}, 600)),
		figure("Memory in use", bytes, "sum("+in(measure.PodMemory)+")", neutral()),
		troubles(
			series{"(" + in(measure.PodUnready) + ") > 0", "Not ready: " + podName},
			series{why("kube_pod_container_status_waiting_reason"), "{{reason}}: " + podName},
			series{restartReasons, "Restarted after {{reason}}: " + podName},
		).DataLinks(toPod()),
		graph("Memory, of its limit", share, series{fmt.Sprintf(ofLimit, inPod), podName + " {{container}}"}).
			DataLinks(toPod()),
		graph("Memory", bytes, series{in(measure.PodMemory), podName}).DataLinks(toPod()),
		graph("Cores", plain, series{in(measure.PodCPU), podName}).DataLinks(toPod()),
		graph("Network traffic", byteRate,
			traffic("container_network_receive_bytes_total", "in"),
			traffic("container_network_transmit_bytes_total", "out")),
	}}
}
