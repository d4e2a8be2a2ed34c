package measure_test

import (
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
)

func TestOnlyAnAppThatIsOnlyJobsHasTheStateOfItsJobs(t *testing.T) {
	s := newStore(t)
	const (
		applied = `gotk_resource_info{customresource_kind="Kustomization",name="APP",ready="True"} 1` + "\n"
		failure = `kube_job_owner{namespace="APP",job_name="a",owner_kind="CronJob",owner_name="tidy"} 1
			kube_job_created{namespace="APP",job_name="a"} 100
			kube_job_failed{namespace="APP",job_name="a",condition="true"} 1` + "\n"
		success = `kube_job_owner{namespace="APP",job_name="b",owner_kind="CronJob",owner_name="tidy"} 1
			kube_job_created{namespace="APP",job_name="b"} 200
			kube_job_complete{namespace="APP",job_name="b",condition="true"} 1` + "\n"
	)
	cases := map[string]struct{ samples, want string }{
		"new":       {"", "ready"},
		"failing":   {failure, "job failed"},
		"recovered": {failure + success, "ready"},
		"overdue":   {`kube_cronjob_next_schedule_time{namespace="APP",cronjob="tidy"} 300`, "job stuck"},
		"held":      {`kube_cronjob_spec_suspend{namespace="APP",cronjob="tidy"} 1`, "stopped"},
	}
	for name, c := range cases {
		s.gauges(strings.TrimSpace(strings.ReplaceAll(applied+c.samples, "APP", name)))
	}
	s.load()
	for name, c := range cases {
		app := &plan.Component{Name: name, Namespace: name}
		s.expectState(name+", with a program", measure.ComponentState(app), "ready")
		app.OnlyJobs = true
		s.expectState(name, measure.ComponentState(app), c.want)
	}
}
