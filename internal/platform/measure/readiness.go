package measure

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// The queries here follow what croft status finds in a cluster. Each has exactly one result, whose label state is
// "ready", or a few words for what is wrong, or "unknown" where kube-state-metrics has not reported.

// A sign is a query that has a result while its subject is in a state.
type sign struct{ state, query string }

func firstOf(signs ...sign) string {
	var queries []string
	for _, s := range append(signs, sign{"unknown", "vector(1)"}) {
		queries = append(queries, fmt.Sprintf(`label_set(count(%s), "state", %q)`, s.query, s.state))
	}
	return strings.Join(queries, "\nor on () ")
}

// fluxSigns are those of some of Flux's objects. One is neither ready nor failed whenever Flux looks at it, so that
// counts only from the second scrape in a row.
func fluxSigns(selector string) []sign {
	const objects = "gotk_resource_info{%s,%s}"
	undecided := fmt.Sprintf(objects, selector, `ready!="True"`)
	return []sign{
		{"suspended", fmt.Sprintf(objects, selector, `suspended="true"`)},
		{"not applied", fmt.Sprintf(`%s or (%s and count_over_time(%[2]s[40s]) >= 2)`,
			fmt.Sprintf(objects, selector, `ready="False"`), undecided)},
	}
}

// podSigns are those of the workloads in a namespace. A job's pod, a backup's helper and a pod that is being replaced
// do not count.
func podSigns(namespace string) []sign {
	return []sign{
		{"pod not ready", strings.ReplaceAll(
			`kube_pod_info{IN,created_by_kind=~"ReplicaSet|StatefulSet|DaemonSet|Cluster"}`+
				` and on (pod) kube_pod_status_phase{IN,phase=~"Pending|Running|Unknown"} == 1`+
				` unless on (pod) (kube_pod_status_ready{IN,condition="true"} == 1 or kube_pod_deletion_timestamp{IN})`,
			"IN", inNamespace(namespace))},
		{"no pod", strings.ReplaceAll(`kube_deployment_status_replicas_available{IN} == 0`+
			` and kube_deployment_spec_replicas{IN} > 0`, "IN", inNamespace(namespace))},
		{"restarting", strings.ReplaceAll(`range_over_time(kube_pod_container_status_restarts_total{IN}[15m]) >= 2`+
			` and on (pod, container) kube_pod_container_state_started{IN} > time() - 2m`,
			"IN", inNamespace(namespace))},
	}
}

func inNamespace(namespace string) string { return fmt.Sprintf("namespace=%q", namespace) }

func kustomizations(names string) string {
	return fmt.Sprintf(`customresource_kind="Kustomization",name=~%q`, names)
}

// ownDeployments selects those of a component and of its services. A chart may have others, which are off on purpose.
func ownDeployments(c *plan.Component) string {
	if len(c.ServiceWorkloads) == 0 {
		return fmt.Sprintf("deployment=%q", c.Name)
	}
	names := []string{c.Name}
	for _, service := range c.ServiceWorkloads {
		names = append(names, kube.ObjectName(c, service))
	}
	return fmt.Sprintf("deployment=~%q", strings.Join(names, "|"))
}

// ComponentState is the state of a component's Kustomizations, Helm releases and pods.
func ComponentState(c *plan.Component) string {
	var signs []sign
	if !kube.BorrowedNamespace(c.Namespace) {
		in := inNamespace(c.Namespace)
		stopped := sign{"stopped", fmt.Sprintf(`kube_deployment_spec_replicas{%s,%s} == 0`, in, ownDeployments(c))}
		signs = append(append(signs, stopped), podSigns(c.Namespace)...)
		signs = append(signs, sign{"release failed",
			fmt.Sprintf(`gotk_resource_info{customresource_kind="HelmRelease",%s,ready="False"}`, in)})
	}
	if c.OnlyJobs { // another app works even when its jobs do not
		signs = append(signs, jobSigns(c.Namespace)...)
	}
	signs = append(signs, fluxSigns(kustomizations(c.Name+"([.].*)?"))...)
	return firstOf(append(signs, sign{"ready", "gotk_resource_info{" + kustomizations(c.Name) + "}"})...)
}

// FluxState is the state of Flux itself, of its repository, and of the Kustomizations that belong to no component.
func FluxState() string {
	own := []string{kube.FluxSource, kube.NamespacesStage, kube.SubstitutionsStage, kube.PoliciesStage}
	objects := fmt.Sprintf(`%s,name=~%q`, inNamespace(kube.FluxNamespace), strings.Join(own, "|"))
	signs := append(podSigns(kube.FluxNamespace), fluxSigns(objects)...)
	return firstOf(append(signs, sign{"ready", "gotk_resource_info{" + objects + "}"})...)
}

// NodesState is the state of the nodes, of which there should be a given number.
func NodesState(count int) string {
	return firstOf(
		sign{"node not ready", NodeReady + " == 0"},
		sign{"node missing", fmt.Sprintf("count(%s) < %d", NodeReady, count)},
		sign{"ready", NodeReady},
	)
}
