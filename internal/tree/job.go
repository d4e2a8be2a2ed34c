package tree

import (
	"cmp"
	"maps"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// addCronJob adds what runs the finished pod on its schedule, and the Secret that the pod reads. Each run reads its
// files and secrets afresh, so there is nothing to restart when they change.
func (p *pod) addCronJob() {
	if len(p.secret) > 0 {
		secret := plan.SecretObject{Namespace: p.unit.Namespace, Name: p.secretName()}
		p.addSecret(p.stage, stageSecret{SecretObject: secret, entries: p.secret})
	}
	selector := kube.PodLabels(p.unit.Component, p.workload.Name)
	labels := maps.Clone(selector)
	labels[kube.JobLabel] = p.workload.Name

	p.awaitPeers()
	p.spec.RestartPolicy = corev1.RestartPolicyNever
	// Forbid counts only the runs that the schedule has started. This makes any other wait for its turn too.
	p.spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: selector}, TopologyKey: corev1.LabelHostname,
		}},
	}}
	// A Job's own deadline would count that wait, and delete the pod with its output.
	if timeout := p.workload.Timeout; timeout > 0 {
		p.spec.ActiveDeadlineSeconds = new(int64(math.Ceil(timeout.Seconds())))
	}
	p.add(p.stage, "", plan.Object{
		APIVersion: "batch/v1", Kind: "CronJob", Namespace: p.unit.Namespace, Name: p.name, Labels: labels,
		// With no starting deadline, a run that was missed is made up for, once.
		Spec: batchv1.CronJobSpec{
			Schedule: p.workload.Schedule,
			// Unset, it would be the zone of the server.
			TimeZone:          new(cmp.Or(p.Plan.Site.Timezone, "UTC")),
			ConcurrencyPolicy: batchv1.ForbidConcurrent,
			// The status and the alert compare the last success with the last failure.
			SuccessfulJobsHistoryLimit: new(int32(1)),
			FailedJobsHistoryLimit:     new(int32(1)),
			JobTemplate: batchv1.JobTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: batchv1.JobSpec{
					// Not every command is safe to repeat, so the next attempt is the next run.
					BackoffLimit: new(int32(0)),
					Template:     corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: p.spec},
				},
			},
		},
	})
}

// isOnlyForJobs reports whether jobs mount a volume, and no workload that keeps running does.
func isOnlyForJobs(unit plan.Unit, volume plan.Volume) bool {
	mounters := slices.DeleteFunc(slices.Clone(unit.Workloads), func(w plan.Workload) bool {
		_, mounted := w.Mount(volume.Name)
		return !mounted
	})
	return len(mounters) > 0 && !slices.ContainsFunc(mounters, func(w plan.Workload) bool { return !w.IsJob() })
}

// bindWithoutPod names a claim's node, as the scheduler would for its first pod. Until the job's first run, there would
// otherwise be no folder to back up or to restore into. Whether or not that works, the claim holds nothing up.
func bindWithoutPod(claim *plan.Object, node string) {
	claim.Annotations["volume.kubernetes.io/selected-node"] = node
	claim.Ready = "status.phase != 'Lost'"
}
