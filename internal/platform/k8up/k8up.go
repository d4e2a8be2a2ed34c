// Package k8up defines the operator that backs a cluster up to a restic repository, and a Schedule for each namespace
// that has something to keep.
package k8up

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/spec"
)

const (
	name         = "k8up"
	chartVersion = "4.9.0"
)

type values struct {
	K8up struct {
		Env []corev1.EnvVar `json:"envVars"`
		// Timezone is that of the operator, in which it reads every schedule.
		Timezone string `json:"timezone,omitempty"`
	} `json:"k8up"`
	PodSecurityContext corev1.PodSecurityContext `json:"podSecurityContext"`
	SecurityContext    *corev1.SecurityContext   `json:"securityContext"`
	Resources          helm.Resources            `json:"resources"`
}

// Define returns K8up, which runs only if there is a repository.
func Define(s *spec.Spec) plan.Definition {
	d := plan.Definition{Component: plan.Component{
		Name: name, Title: "K8up", Role: plan.BackupOperator,
		// A restore's helper pods run here.
		Privileged: true,
		Ports:      []plan.Port{{Name: "metrics", Number: 8080}},
		Metrics:    &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Secrets:    []plan.Secret{plan.BackupPassword},
		Resources:  plan.Resources{Memory: "256Mi"},
	}}
	if s.Backup != nil {
		d.Cluster = func(g *plan.Graph) (plan.Body, error) { return build(s, g), checkClaims(g) }
		d.CheckCluster = func(report plan.Report) { checkRepository(s.Backup.ResticRepository(), report) }
	}
	d.Gaps = func(g *plan.Graph, report plan.Report) { reportGaps(s, g, report) }
	return d
}

// checkClaims refuses a claim that no job could mount, because K8up names a pod's volume after it.
func checkClaims(g *plan.Graph) error {
	for _, c := range g.BackedUp() {
		if c.IsFolderOwner() {
			if err := checkFolderNamespace(g, c); err != nil {
				return err
			}
		}
		for _, volume := range c.BackedUpVolumes() {
			if excess := len(kube.ClaimName(c, volume)) - validation.DNS1123LabelMaxLength; excess > 0 {
				return fmt.Errorf("the volume %s of %s has too long a name to be backed up; "+
					"shorten it to %d characters, or set backup: false on it",
					volume.Name, c.Name, len(volume.Name)-excess)
			}
		}
	}
	return nil
}

func build(s *spec.Spec, g *plan.Graph) plan.Body {
	repository := accessTo(s.Backup.ResticRepository())
	v := values{
		PodSecurityContext: podContext(kube.PlatformUser),
		SecurityContext:    containerContext(kube.PlatformUser),
		Resources:          helm.Sized(g.Component(name).Resources),
	}
	v.K8up.Env, v.K8up.Timezone = repository.operator, s.Timezone
	release := helm.Release{
		Namespace: name, Name: name, Values: v,
		Repository: "https://k8up-io.github.io/k8up", Chart: name, Version: cmp.Or(s.Versions[name], chartVersion),
	}
	// In their components' own folders, the schedules would have each wait for the backups to work.
	schedules := plan.Stage{Name: "config"}
	for _, c := range g.BackedUp() {
		schedules.Objects = append(schedules.Objects, schedule(s, c)...)
	}
	return plan.Body{ChartReadsSecrets: true, Stages: []plan.Stage{
		{Objects: release.Objects(), Secrets: []plan.SecretObject{repository.secret}, Defines: []string{"k8up.io"}},
		schedules,
	}}
}
