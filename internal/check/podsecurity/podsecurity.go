// Package podsecurity asks the library of Pod Security admission about a pod, and finds the fields behind its answer.
package podsecurity

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Standard is a level of Pod Security, at a version.
type Standard = api.LevelVersion

// Enforced returns the standard that a namespace enforces, if its labels are known to name one that limits pods.
func Enforced(namespace *fluxbuild.Object) (Standard, bool) {
	level, err := api.ParseLevel(namespace.Label(api.EnforceLevelLabel).Text())
	standard := Standard{Level: level, Version: api.LatestVersion()}
	if version := namespace.Label(api.EnforceVersionLabel); err == nil && version.Exists() {
		standard.Version, err = api.ParseVersion(version.Text())
	}
	return standard, err == nil && level != api.LevelPrivileged
}

// Baseline lowers a standard to the level that only forbids fields, and requires none.
func Baseline(standard Standard) Standard {
	standard.Level = api.LevelBaseline
	return standard
}

// A Refusal is one control that a pod fails.
type Refusal struct {
	// At is the field that breaks it, or where one is missing.
	At fluxbuild.Value
	// Reason is in the API server's words.
	Reason string
}

var evaluator = sync.OnceValue(func() policy.Evaluator {
	e, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic(err) // only if the library's own checks contradict each other
	}
	return e
})

// oldest is the oldest version that a cluster is taken to have. A cluster knows no standard that is newer than itself.
var oldest = api.MajorMinorVersion(1, 30)

// Evaluate returns the controls that a pod, or a template of one, is sure to fail.
func Evaluate(standard Standard, template fluxbuild.Value) []Refusal {
	pod, ok := decode(template)
	if !ok {
		return nil
	}
	var refusals []Refusal
	for _, result := range evaluator().EvaluatePod(standard, &pod.ObjectMeta, &pod.Spec) {
		if result.Allowed || !failsWhenOld(standard, pod, result) {
			continue
		}
		if at, known := locate(template, result); known {
			refusals = append(refusals, Refusal{at, result.ForbiddenReason + " (" + result.ForbiddenDetail + ")"})
		}
	}
	return refusals
}

func failsWhenOld(standard Standard, pod *corev1.PodTemplateSpec, result policy.CheckResult) bool {
	if oldest.Older(standard.Version) {
		standard.Version = oldest
	}
	results := evaluator().EvaluatePod(standard, &pod.ObjectMeta, &pod.Spec)
	return slices.ContainsFunc(results, func(old policy.CheckResult) bool {
		return !old.Allowed && controlOf(old) == controlOf(result)
	})
}

// controlOf names a result's control, whose reason may be in the plural.
func controlOf(result policy.CheckResult) string {
	if strings.Contains(result.ForbiddenReason, "AppArmor") {
		return "AppArmor"
	}
	return result.ForbiddenReason
}

// decode fails on a pod that is invalid, or that an unknown value may exempt from some controls.
func decode(template fluxbuild.Value) (*corev1.PodTemplateSpec, bool) {
	spec := template.Get("spec")
	if len(spec.Get("containers").Items()) == 0 || !spec.Get("os").Known() || !spec.Get("hostUsers").Known() {
		return nil, false
	}
	data := map[string]any{
		"metadata": map[string]any{"annotations": withoutUnknowns(template.Get("metadata", "annotations"))},
		"spec":     withoutUnknowns(spec),
	}
	pod := new(corev1.PodTemplateSpec)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(data, pod) != nil {
		return nil, false
	}
	for i, volume := range pod.Spec.Volumes {
		if volume.VolumeSource == (corev1.VolumeSource{}) {
			pod.Spec.Volumes[i].EmptyDir = new(corev1.EmptyDirVolumeSource)
		}
	}
	return pod, true
}

// withoutUnknowns leaves out the values that may not have their field's type. Names stay, since results quote them.
func withoutUnknowns(v fluxbuild.Value) any {
	if v.Known() || v.Key() == "name" {
		return v.Data()
	}
	switch v.Type() {
	case fluxbuild.Map:
		fields := map[string]any{}
		for key, field := range v.Fields() {
			if kept := withoutUnknowns(field); kept != nil && fluxbuild.Known(key) {
				fields[key] = kept
			}
		}
		return fields
	case fluxbuild.List:
		var items []any
		for _, item := range v.Items() {
			if kept := withoutUnknowns(item); kept != nil {
				items = append(items, kept)
			}
		}
		return items
	default:
		return nil
	}
}
