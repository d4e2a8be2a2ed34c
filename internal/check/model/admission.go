package model

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

// postBuildMutations says where each kind of admission policy has the changes that it makes to an object.
var postBuildMutations = []struct{ objectType, path string }{
	{"ClusterPolicy.kyverno.io", "spec.rules.*.mutate"},
	{"Policy.kyverno.io", "spec.rules.*.mutate"},
	{"MutatingPolicy.policies.kyverno.io", "spec.mutations"},
	{"MutatingAdmissionPolicy.admissionregistration.k8s.io", "spec.mutations"},
	{"Assign.mutations.gatekeeper.sh", "spec.location"},
}

// VariableInjector returns a webhook or an admission policy that may give Kustomizations variables that are not in
// their files, or nil. That is a way to share variables among namespaces, which substituteFrom cannot do.
func (c *Cluster) VariableInjector() *fluxbuild.Object {
	for _, r := range c.Releases() {
		if r.Chart == "kustomize-mutating-webhook" {
			return r.Object
		}
	}
	// A webhook for every group has some other purpose, so only one that names Flux's counts.
	namesFlux := func(group fluxbuild.Value) bool { return group.Text() == "kustomize.toolkit.fluxcd.io" }
	for _, o := range c.OfType("MutatingWebhookConfiguration.admissionregistration.k8s.io") {
		if slices.ContainsFunc(o.Select("webhooks.*.rules.*.apiGroups.*"), namesFlux) {
			return o
		}
	}
	for _, kind := range postBuildMutations {
		for _, o := range c.OfType(kind.objectType) {
			if slices.ContainsFunc(o.Select(kind.path), setsPostBuild) {
				return o
			}
		}
	}
	return nil
}

func setsPostBuild(mutation fluxbuild.Value) bool {
	return mutation.Get("patchStrategicMerge", "spec", "postBuild").Exists() || len(mutation.Strings("postBuild")) > 0
}
