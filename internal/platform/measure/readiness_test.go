package measure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
)

func (s *store) expectState(name, query, want string) {
	s.t.Helper()
	s.expect(name+", which has one state", "count("+query+")", 1)
	s.expect(name+", which is "+want, fmt.Sprintf(`count(label_match(%s, "state", %q))`, query, want), 1)
}

func TestAComponentsStateFollowsKubernetes(t *testing.T) {
	s := newStore(t)
	const (
		stage   = `gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name=`
		applied = stage + `"APP",ready="True"} 1` + "\n"
		unready = `kube_pod_status_phase{namespace="APP",pod="p",phase="Running"} 1
			kube_pod_status_ready{namespace="APP",pod="p",condition="true"} 0` + "\n"
		replica = `kube_pod_info{namespace="APP",pod="p",created_by_kind="ReplicaSet"} 1` + "\n"
		ready   = replica + `kube_pod_status_phase{namespace="APP",pod="p",phase="Running"} 1
			kube_pod_status_ready{namespace="APP",pod="p",condition="true"} 1` + "\n"
		none = `kube_deployment_status_replicas_available{namespace="APP",deployment="APP"} 0` + "\n"
	)
	cases := map[string]struct{ samples, want string }{
		"well":       {applied + ready, "ready"},
		"unreported": {`up{job="APP"} 1`, "unknown"},
		"crashed":    {applied + replica + unready, "pod not ready"},
		"unpulled": {
			applied + replica + `kube_pod_status_phase{namespace="APP",pod="p",phase="Pending"} 1`, "pod not ready",
		},
		"replaced":  {applied + replica + unready + `kube_pod_deletion_timestamp{namespace="APP",pod="p"} 9`, "ready"},
		"with-job":  {applied + unready + `kube_pod_info{namespace="APP",pod="p",created_by_kind="Job"} 1`, "ready"},
		"refused":   {applied + none + `kube_deployment_spec_replicas{namespace="APP",deployment="APP"} 1`, "no pod"},
		"held":      {applied + none + `kube_deployment_spec_replicas{namespace="APP",deployment="APP"} 0`, "stopped"},
		"db-off":    {applied + `kube_deployment_spec_replicas{namespace="APP",deployment="APP-db"} 0`, "stopped"},
		"other-off": {applied + `kube_deployment_spec_replicas{namespace="APP",deployment="APP-db-2"} 0`, "ready"},
		"paused":    {stage + `"APP",ready="True",suspended="true"} 1`, "suspended"},
		"waiting":   {stage + `"APP",ready="False"} 1`, "not applied"},
		"stuck":     {stage + `"APP",ready="Unknown"} 1`, "not applied"},
		"well-too":  {applied + stage + `"APP.database",ready="False"} 1`, "not applied"},
		"chart": {
			applied + `gotk_resource_info{customresource_kind="HelmRelease",namespace="APP",ready="False"} 1`,
			"release failed",
		},
		"looping":   {applied + ready, "restarting"},
		"recovered": {applied + ready, "ready"},
		"looked-at": {applied, "ready"},
	}
	for name, c := range cases {
		s.gauges(strings.ReplaceAll(c.samples, "APP", name))
	}
	for name, started := range map[string]int64{"looping": 1, "recovered": 4} {
		container := fmt.Sprintf(`{namespace=%q,pod="p",container="c"}`, name)
		s.hold("kube_pod_container_status_restarts_total"+container, 1, 10, started)
		s.hold("kube_pod_container_status_restarts_total"+container, 3, started, 0)
		s.hold("kube_pod_container_state_started"+container, s.ago(started), started, 0)
	}
	fmt.Fprintf(&s.samples, "%s\"looked-at\",ready=\"Unknown\"} 1 %d\n", stage, (s.now-5)*1000)
	s.gauges(stage + `"flux-system",ready="True"} 1`)
	s.gauges(strings.Replace(stage, "Kustomization", "GitRepository", 1) + `"flux-system",ready="False"} 1`)
	s.gauges(`kube_node_status_condition{node="n",condition="Ready",status="true"} 1`)
	s.load()
	for name, c := range cases {
		component := &plan.Component{Name: name, Namespace: name}
		if strings.HasSuffix(name, "-off") {
			component.ServiceWorkloads = []string{"db"}
		}
		s.expectState(name, measure.ComponentState(component), c.want)
	}
	s.expectState("Flux", measure.FluxState(), "not applied")
	s.expectState("one node of one", measure.NodesState(1), "ready")
	s.expectState("one node of two", measure.NodesState(2), "node missing")
}
