package cluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

func TestEachHoldReplacesTheLastAndCanSpareAWorkload(t *testing.T) {
	p, _ := withCache(t)
	deployments := &deploymentServer{}
	for name, namespace := range map[string]string{"app": "app", "app-cache": "app", "patched": "app", "db": "db"} {
		deployment := deploymentOf(namespace, name, 1)
		deployment.Labels = map[string]string{kube.NameLabel: name}
		deployments.items = append(deployments.items, deployment)
	}
	target := &BackupTarget{api: clientOf(t, deployments.start(t)).api}
	app, db := p.Plan.Component("app"), p.Plan.Component("db")
	for _, step := range []struct {
		name  string
		holds []plan.Hold
		want  map[string]int32
	}{
		{
			"for the swaps", []plan.Hold{{Component: app}, {Component: db}},
			map[string]int32{"app": 0, "app-cache": 0, "patched": 0, "db": 0},
		},
		{
			"for a service's load", []plan.Hold{app.LoadHold("cache")},
			map[string]int32{"app": 0, "app-cache": 1, "patched": 0, "db": 1},
		},
		{
			"for its restart", []plan.Hold{{Component: app}},
			map[string]int32{"app": 0, "app-cache": 0, "patched": 0, "db": 1},
		},
		{
			"for the app's load", []plan.Hold{app.LoadHold("")},
			map[string]int32{"app": 1, "app-cache": 1, "patched": 1, "db": 1},
		},
	} {
		if err := target.Hold(t.Context(), step.holds); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(step.want, deployments.replicas()); diff != "" {
			t.Errorf("the replicas %s (-want +got):\n%s", step.name, diff)
		}
	}
}
