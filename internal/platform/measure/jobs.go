package measure

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/schedule"
)

// A job is a CronJob, whoever wrote it. Its runs are the Jobs that it owns, which those of croft run are too. The
// queries here are by namespace and cronjob. IN stands for a selector of namespaces.

const (
	// runOwners has the label cronjob for each run.
	runOwners = `max by (namespace, job_name, cronjob) ` +
		`(label_move(kube_job_owner{IN,owner_kind="CronJob"}, "owner_name", "cronjob"))`
	// runPods has the label cronjob for each pod of a run.
	runPods = `max by (namespace, job_name, pod) ` +
		`(label_move(kube_pod_info{IN,created_by_kind="Job"}, "created_by_name", "job_name"))` +
		` * on (namespace, job_name) group_left (cronjob) ` + runOwners
	everyJob       = `max by (namespace, cronjob) (kube_cronjob_info{IN})`
	everyNamespace = `namespace!=""`
)

func within(selector, query string) string { return strings.ReplaceAll(query, "IN", selector) }

// lastRun is when the newest run began of those that a metric of Jobs' conditions is true for.
func lastRun(condition string) string {
	return `max by (namespace, cronjob) (` + runOwners + ` * on (namespace, job_name) group_left ()` +
		` max by (namespace, job_name) (kube_job_created{IN})` +
		` and on (namespace, job_name) ` + condition + `{IN,condition="true"} == 1)`
}

func failedJobs() string {
	failure := lastRun("kube_job_failed")
	return fmt.Sprintf(`(%s unless %[1]s <= %s)`, failure, lastRun("kube_job_complete"))
}

// podsOfJobs has a result for each job with a pod that a query has one for.
func podsOfJobs(query string) string {
	return `max by (namespace, cronjob) ((` + runPods + `) and on (namespace, pod) (` + query + `))`
}

// stuckJobs are those with a pod that cannot start, and not for having to wait its turn, and those that are overdue.
// A suspended job has no next time.
func stuckJobs() string {
	pending := podsOfJobs(`kube_pod_status_phase{IN,phase="Pending"} == 1` +
		` and on (namespace, pod) kube_pod_created{IN} < time() - 15m`)
	running := podsOfJobs(`kube_pod_status_phase{IN,phase="Running"} == 1`)
	overdue := fmt.Sprintf(`max by (namespace, cronjob) (kube_cronjob_next_schedule_time{IN}) < time() - %.0f`,
		schedule.OverdueAfter.Seconds())
	return fmt.Sprintf(`((%s unless %s) or %s)`, pending, running, overdue)
}

func flagJobs(query string) string {
	return within(everyNamespace, fmt.Sprintf(`(%s and %s) or 0 * %[1]s`, everyJob, query))
}

// JobFailed is 1 for a job that has failed since its last success, and 0 for any other.
func JobFailed() string { return flagJobs(failedJobs()) }

// JobStuck is 1 for a job whose run cannot start or is long overdue, and 0 for any other.
func JobStuck() string { return flagJobs(stuckJobs()) }

// jobSigns are those of the jobs in a namespace.
func jobSigns(namespace string) []sign {
	selector := inNamespace(namespace)
	return []sign{
		{"stopped", within(selector, `kube_cronjob_spec_suspend{IN} == 1`)},
		{"job failed", within(selector, failedJobs())},
		{"job stuck", within(selector, stuckJobs())},
	}
}
