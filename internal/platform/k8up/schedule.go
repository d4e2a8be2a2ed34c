package k8up

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/spec"
)

// restic's memory grows with the repository's index. The request is small, so that a full node still takes the job.
var jobResources = helm.Resources{
	Requests: map[string]string{"cpu": "10m", "memory": "64Mi"},
	Limits:   map[string]string{"memory": "2Gi"},
}

type scheduleSpec struct {
	Backup job  `json:"backup"`
	Prune  job  `json:"prune"`
	Check  *job `json:"check,omitempty"`
}

type job struct {
	Schedule  string                      `json:"schedule"`
	Pod       corev1.LocalObjectReference `json:"podConfigRef"`
	Selectors []metav1.LabelSelector      `json:"labelSelectors,omitempty"`
	Resources helm.Resources              `json:"resources"`
	Retention *retention                  `json:"retention,omitempty"`
	// Deadline ends a job that hangs, which would hold up prunes. It is long enough for a new namespace's prune to
	// wait for the first backup, which makes the account that the prune runs as.
	Deadline  int `json:"activeDeadlineSeconds"`
	Failed    int `json:"failedJobsHistoryLimit"`
	Succeeded int `json:"successfulJobsHistoryLimit"`
}

type retention struct {
	Last    int `json:"keepLast"`
	Daily   int `json:"keepDaily"`
	Weekly  int `json:"keepWeekly"`
	Monthly int `json:"keepMonthly"`
}

// podConfig has only what is set, where Kubernetes' own types would write empty fields too.
type podConfig struct {
	Template struct {
		Spec struct {
			Containers      []container               `json:"containers"`
			SecurityContext corev1.PodSecurityContext `json:"securityContext"`
		} `json:"spec"`
	} `json:"template"`
}

type container struct {
	Name            string                  `json:"name"`
	Env             []corev1.EnvVar         `json:"env"`
	SecurityContext *corev1.SecurityContext `json:"securityContext"`
}

// schedule returns c's Schedule, the PodConfig of its jobs, and the claims that only they need.
func schedule(s *spec.Spec, c *plan.Component) []plan.Object {
	at := func(hour int, weekday string) job {
		// A minute of its own, which no other app's coming or going changes.
		minute := crc32.ChecksumIEEE([]byte(c.Name)) % 60
		return job{
			Schedule:  fmt.Sprintf("%d %d * * %s", minute, hour, weekday),
			Pod:       corev1.LocalObjectReference{Name: c.Namespace},
			Resources: jobResources, Deadline: 23 * 3600, Failed: 2, Succeeded: 1,
		}
	}
	night := backuplayout.NightIn(s.Timezone)
	// A prune forgets only its own namespace's snapshots.
	spec := scheduleSpec{Backup: at(night.Volumes, "*"), Prune: at(night.Expiry, "*")}
	keep := s.Backup.Keep
	spec.Prune.Retention = &retention{backuplayout.KeepLast, keep.Daily, keep.Weekly, keep.Monthly}

	var excludes []string
	var claims []plan.Object
	for _, volume := range c.BackedUpVolumes() {
		excludes = append(excludes, backuplayout.Excludes(volume, "/data/"+kube.ClaimName(c, volume))...)
		if isOutside(volume) {
			claims = append(claims, outsideClaim(c, volume)...)
		}
	}
	if c.Role == plan.DatabaseServer {
		// The database goes first, since two first backups at once would each create the repository. Its check covers
		// the whole repository.
		spec.Backup, spec.Check = at(night.Databases, "*"), new(at(night.Check, "0"))
	} else {
		spec.Backup.Selectors = selectors(c)
	}

	// A file that this user cannot read makes the snapshot partial.
	user := kube.BackupUser(c)
	restic := container{
		Name:            "restic",
		SecurityContext: containerContext(user),
		Env:             []corev1.EnvVar{{Name: "RESTIC_CACHE_DIR", Value: "/.cache"}, resticVariable()},
	}
	if s.Timezone != "" {
		// A snapshot records its zone, and restic counts days, weeks and months in that.
		restic.Env = append(restic.Env, corev1.EnvVar{Name: "TZ", Value: s.Timezone})
	}
	if excludes != nil {
		restic.Env = append(restic.Env, literalVariable("RESTIC_EXCLUDE", strings.Join(excludes, ",")))
	}
	var pod podConfig
	pod.Template.Spec.Containers, pod.Template.Spec.SecurityContext = []container{restic}, podContext(user)
	if user != 0 && c.App {
		pod.Template.Spec.SecurityContext.SupplementalGroups = volumeGroups(s.Apps[c.Name], user)
	}
	return append([]plan.Object{
		{
			APIVersion: "k8up.io/v1", Kind: "Schedule", Namespace: c.Namespace, Name: c.Namespace,
			Spec: spec, Ready: kube.ReadyCondition,
		},
		{APIVersion: "k8up.io/v1", Kind: "PodConfig", Namespace: c.Namespace, Name: c.Namespace, Spec: pod},
	}, claims...)
}

// volumeGroups lists the groups, besides the user's own, to which the kubelet may have handed an app's volumes. Through
// those the app reads the files of its earlier users. An fsGroup would not do, since it would change the files.
func volumeGroups(app spec.App, user int64) (groups []int64) {
	for m := range app.Members() {
		hasFSGroup := m.User != nil && m.User.UID != 0
		if hasFSGroup && len(m.Volumes) > 0 && m.User.GID != user {
			groups = append(groups, m.User.GID)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// selectors choose the claims that are backed up, and the pods that are dumped. Flux never updates a claim, so what
// can change is not said by its annotations.
func selectors(c *plan.Component) (selectors []metav1.LabelSelector) {
	values := map[string][]string{}
	for _, volume := range c.BackedUpVolumes() {
		if isOutside(volume) {
			values[hostClaimLabel] = append(values[hostClaimLabel], kube.ClaimName(c, volume))
		} else {
			values[kube.VolumeLabel] = append(values[kube.VolumeLabel], volume.Name)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(values)) {
		selectors = append(selectors, metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: label, Operator: metav1.LabelSelectorOpIn, Values: values[label]},
		}})
	}
	for _, dumper := range c.Dumpers() {
		selectors = append(selectors, metav1.LabelSelector{MatchLabels: kube.PodLabels(c, dumper.Workload)})
	}
	return selectors
}

func podContext(user int64) corev1.PodSecurityContext {
	return corev1.PodSecurityContext{
		RunAsUser: &user, RunAsGroup: &user, RunAsNonRoot: new(user != 0),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// containerContext leaves root the capability with which it reads other users' files.
func containerContext(user int64) *corev1.SecurityContext {
	capabilities := &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	if user == 0 {
		capabilities.Add = []corev1.Capability{"DAC_OVERRIDE"}
	}
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: capabilities}
}
