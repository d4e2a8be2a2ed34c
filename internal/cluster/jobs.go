package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/schedule"
)

// Here a job is what croft.yaml calls one. Kubernetes has a CronJob for it, and a Job for each run.

const (
	ofJobs       = "?labelSelector=" + kube.JobLabel
	allCronJobs  = "/apis/batch/v1/cronjobs" + ofJobs
	allRuns      = "/apis/batch/v1/jobs" + ofJobs
	heldJobCause = "a restore has stopped its app"
)

func runsPath(namespace string) string { return "/apis/batch/v1/namespaces/" + namespace + "/jobs" }

// jobStatuses describes the plan's jobs.
func (c *Client) jobStatuses(ctx context.Context, p *plan.Plan, s *snapshot) (health.Jobs, error) {
	if !slices.ContainsFunc(p.Units, func(unit plan.Unit) bool { return len(unit.Jobs()) > 0 }) {
		return nil, nil
	}
	var cronJobs []batchv1.CronJob
	var runs []batchv1.Job
	group, ctx := errgroup.WithContext(ctx)
	group.Go(kubeapi.ListInto(ctx, c.api, &cronJobs, allCronJobs))
	group.Go(kubeapi.ListInto(ctx, c.api, &runs, allRuns))
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return s.explainJobs(p, cronJobs, runs, time.Now()), nil
}

func (s *snapshot) explainJobs(
	p *plan.Plan, cronJobs []batchv1.CronJob, runs []batchv1.Job, now time.Time,
) (statuses health.Jobs) {
	for _, unit := range p.Units {
		for _, w := range unit.Jobs() {
			status := health.Job{
				App: unit.Name, Name: w.Name, Schedule: w.Schedule, Timezone: schedule.Zone(p.Site.Timezone).String(),
				State: health.JobSuspended, Reason: "Flux has yet to apply it",
			}
			for _, cronJob := range cronJobs {
				if cronJob.Namespace == unit.Namespace && cronJob.Labels[kube.JobLabel] == w.Name {
					describeSchedule(&status, &cronJob)
					s.describeRuns(&status, runsOf(&cronJob, runs), now)
					status.NoteOverdue(now)
				}
			}
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// describeSchedule goes by what the cluster has, which may be older than croft.yaml, or patched.
func describeSchedule(status *health.Job, cronJob *batchv1.CronJob) {
	status.State, status.Reason, status.Schedule = health.JobScheduled, "", cronJob.Spec.Schedule
	if zone := cronJob.Spec.TimeZone; zone != nil {
		status.Timezone = *zone
	}
	switch suspend := cronJob.Spec.Suspend; {
	case cronJob.Annotations[heldKey] != "":
		status.State, status.Reason = health.JobSuspended, heldJobCause
	case suspend != nil && *suspend:
		status.State, status.Reason = health.JobSuspended, "its CronJob is suspended"
	default:
		// A patch may have written a schedule that croft does not take. There is then no next time to show.
		if times, err := schedule.Parse(status.Schedule, status.Timezone); err == nil {
			status.Next = times.NextByClock(cmp.Or(cronJob.Status.LastScheduleTime, &cronJob.CreationTimestamp).Time)
		}
	}
}

// runsOf returns a CronJob's runs, oldest first.
func runsOf(cronJob *batchv1.CronJob, all []batchv1.Job) []batchv1.Job {
	runs := slices.DeleteFunc(slices.Clone(all), func(run batchv1.Job) bool {
		return !metav1.IsControlledBy(&run, cronJob) || run.DeletionTimestamp != nil
	})
	slices.SortStableFunc(runs, func(a, b batchv1.Job) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return runs
}

func (s *snapshot) describeRuns(status *health.Job, runs []batchv1.Job, now time.Time) {
	for _, run := range runs {
		if result := s.resultOf(&run); result != nil {
			status.Last = result
			continue
		}
		if !status.RunningSince.IsZero() {
			continue // it waits for its turn
		}
		status.State, status.Reason, status.RunningSince = health.JobRunning, "", run.CreationTimestamp.Time
		if cause := s.whyStuck(&run, now); cause != "" {
			status.State = health.JobStuck
			status.Reason = fmt.Sprintf("%s; once that is mended, croft run %s %s replaces this run",
				cause, status.App, status.Name)
		}
	}
}

func (s *snapshot) podOf(run *batchv1.Job) *corev1.Pod {
	i := slices.IndexFunc(s.pods, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, run) })
	if i < 0 {
		return nil
	}
	return &s.pods[i]
}

// obstacleTo says what keeps a run from starting, or returns "".
func (s *snapshot) obstacleTo(run *batchv1.Job) string {
	if v := s.pendingPod(run); v.state == health.Failed {
		return v.reason
	}
	return ""
}

// pendingPod explains a run's pod if that has yet to start, and not for having to wait its turn.
func (s *snapshot) pendingPod(run *batchv1.Job) verdict {
	pod := s.podOf(run)
	if pod == nil || pod.Status.Phase != corev1.PodPending {
		return verdict{}
	}
	hasItsTurn := func(other corev1.Pod) bool {
		isSameJob := other.Namespace == pod.Namespace && other.Labels[kube.JobLabel] == pod.Labels[kube.JobLabel]
		return isSameJob && other.Name != pod.Name && other.Spec.NodeName != "" && !hasEnded(other)
	}
	if slices.ContainsFunc(s.pods, hasItsTurn) {
		return verdict{}
	}
	return s.pod(*pod)
}

// whyStuck says why a run that has yet to end will not start, or returns "". Such a run keeps the pod that it was made
// with, whatever croft.yaml says since, and the schedule starts no other.
func (s *snapshot) whyStuck(run *batchv1.Job, now time.Time) string {
	switch pod := s.podOf(run); {
	case pod == nil && now.Sub(run.CreationTimestamp.Time) > obstaclePatience:
		return noPodCause(run)
	case pod != nil && now.Sub(pod.CreationTimestamp.Time) > pendingPatience && !s.isAtWork(*run):
		return s.pendingPod(run).reason
	}
	return s.obstacleTo(run)
}

// isAtWork reports whether any of a run's containers may be running.
func (s *snapshot) isAtWork(run batchv1.Job) bool {
	pod := s.podOf(&run)
	if pod == nil {
		return false
	}
	isRunning := func(c corev1.ContainerStatus) bool { return c.State.Running != nil }
	return pod.Status.Phase != corev1.PodPending || slices.ContainsFunc(pod.Status.InitContainerStatuses, isRunning)
}

func noPodCause(run *batchv1.Job) string {
	return "Kubernetes makes no pod for it; kubectl get events --namespace " + run.Namespace + " says why"
}

// runEnd returns the condition with which a run has ended, or nil.
func runEnd(run *batchv1.Job) *batchv1.JobCondition {
	for i, condition := range run.Status.Conditions {
		isEnd := condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed
		if isEnd && condition.Status == corev1.ConditionTrue {
			return &run.Status.Conditions[i]
		}
	}
	return nil
}

// resultOf returns nil for a run that has yet to end.
func (s *snapshot) resultOf(run *batchv1.Job) *health.Run {
	end := runEnd(run)
	if end == nil {
		return nil
	}
	result := &health.Run{
		Result: health.RunSucceeded, Started: run.CreationTimestamp.Time, Ended: end.LastTransitionTime.Time,
	}
	if end.Type == batchv1.JobFailed {
		result.Result, result.Reason = health.RunFailed, whyFailed(s.podOf(run))
	}
	return result
}

func whyFailed(pod *corev1.Pod) string {
	if pod == nil {
		return "its pod was deleted"
	}
	if seconds := pod.Spec.ActiveDeadlineSeconds; pod.Status.Reason == "DeadlineExceeded" && seconds != nil {
		return fmt.Sprintf("it was ended at its timeout of %v", time.Duration(*seconds)*time.Second)
	}
	if pod.Status.Message != "" { // such as that of an eviction
		return pod.Status.Message
	}
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		if end := status.State.Terminated; i >= 0 && end != nil && end.ExitCode != 0 {
			cause := container(*pod, containers[i], status).reason
			return cmp.Or(cause, fmt.Sprintf("exited with status %d", end.ExitCode))
		}
	}
	return "its pod has failed"
}
