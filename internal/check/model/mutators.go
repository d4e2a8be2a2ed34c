package model

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// PodTemplate returns what has the metadata and the spec of a workload's pods.
func (w Workload) PodTemplate() fluxbuild.Value { return w.template }

// A mutation says where a kind of policy has what it changes, and where in that it says which objects.
type mutation struct{ rules, changes, matches string }

var mutations = map[string]mutation{
	"ClusterPolicy.kyverno.io":                      {"spec.rules.*", "mutate", "match"},
	"Policy.kyverno.io":                             {"spec.rules.*", "mutate", "match"},
	"MutatingPolicy.policies.kyverno.io":            {"spec", "mutations", "matchConstraints"},
	"NamespacedMutatingPolicy.policies.kyverno.io":  {"spec", "mutations", "matchConstraints"},
	"Assign.mutations.gatekeeper.sh":                {"spec", "location", "applyTo"},
	"ModifySet.mutations.gatekeeper.sh":             {"spec", "location", "applyTo"},
	"AssignMetadata.mutations.gatekeeper.sh":        {"spec", "location", "match"},
	"ClusterAdmissionPolicy.policies.kubewarden.io": {"spec", "mutating", "rules"},
	"AdmissionPolicy.policies.kubewarden.io":        {"spec", "mutating", "rules"},

	"MutatingAdmissionPolicy.admissionregistration.k8s.io":      {"spec", "mutations", "matchConstraints"},
	"MutatingWebhookConfiguration.admissionregistration.k8s.io": {"webhooks.*", "clientConfig", "rules"},
}

// PodMutator returns a policy or a webhook that may change a workload's pods or their namespace before they are
// admitted, or the release of an engine whose policies may be in what was not built. It returns nil if there is none.
func (c *Cluster) PodMutator(w Workload) *fluxbuild.Object {
	if policy := c.mutator(w.ID, func(choice fluxbuild.Value) bool { return mayMatch(choice, w.Kind) }); policy != nil {
		return policy
	}
	isEngine := func(r *charts.Release) bool {
		return r.InstallTarget == w.Target && slices.Contains([]string{"kyverno", "gatekeeper"}, r.Chart)
	}
	if i := slices.IndexFunc(c.Releases(), isEngine); i >= 0 && !c.Whole() {
		return c.Releases()[i].Object
	}
	return nil
}

// mayBeFilledIn says which policy or webhook may add what an object lacks, since it changes objects of that very kind.
// The API server validates what comes of that.
func (c *Cluster) mayBeFilledIn(o *fluxbuild.Object) fluxbuild.Doubt {
	kind := strings.ToLower(o.Kind)
	spellings := []string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}
	policy := c.mutator(o.ID, func(choice fluxbuild.Value) bool {
		return slices.ContainsFunc(kindsIn(choice), func(name string) bool { return slices.Contains(spellings, name) })
	})
	if policy == nil {
		return fluxbuild.Doubt{}
	}
	return fluxbuild.Unless("%s, which changes objects of this kind, adds what is missing", policy)
}

// policyFor returns a policy or a webhook, in any namespace, that changes objects of a kind which it names.
func (c *Cluster) policyFor(id fluxbuild.ID) *fluxbuild.Object {
	namesKind := func(text fluxbuild.Value) bool {
		name := strings.ToLower(path.Base(text.Text()))
		return name == strings.ToLower(kindOf(id)) || name == resourceOf(id)
	}
	for _, rule := range c.mutatingRules(id.Target) {
		// Kyverno changes an object other than the one that it matched if that is among its targets.
		chosen := slices.Concat(rule.choice.Strings(""), rule.changes.Select("targets.*.kind"))
		if slices.ContainsFunc(chosen, namesKind) {
			return rule.policy
		}
	}
	return nil
}

// mutator returns a policy or a webhook that reaches an object's namespace and whose choice of objects fits, or nil.
func (c *Cluster) mutator(id fluxbuild.ID, fits func(choice fluxbuild.Value) bool) *fluxbuild.Object {
	for _, rule := range c.mutatingRules(id.Target) {
		// Kustomize stamps a namespace on cluster-wide policies too.
		kind := rule.policy.Kind
		namespaced := kind == "Policy" || kind == "AdmissionPolicy" || strings.HasPrefix(kind, "Namespaced")
		reaches := !namespaced || fluxbuild.MayEqual(rule.policy.Namespace, id.Namespace)
		if reaches && fits(rule.choice) {
			return rule.policy
		}
	}
	return nil
}

// A mutatingRule is a part of a policy or a webhook that changes a choice of objects.
type mutatingRule struct {
	policy          *fluxbuild.Object
	choice, changes fluxbuild.Value
}

func (c *Cluster) mutatingRules(target string) []mutatingRule {
	var rules []mutatingRule
	for _, policyType := range slices.Sorted(maps.Keys(mutations)) {
		m := mutations[policyType]
		for _, policy := range c.OfType(policyType) {
			for _, rule := range policy.Select(m.rules) {
				changes := rule.Get(m.changes)
				if policy.Target == target && changes.Exists() && changes.Text() != "false" {
					rules = append(rules, mutatingRule{policy, rule.Get(m.matches), changes})
				}
			}
		}
	}
	return rules
}

// kindsIn lists the kinds and resources in a policy's choice of objects, in lower case and without their versions.
func kindsIn(choice fluxbuild.Value) []string {
	var names []string
	for _, text := range choice.Strings("") {
		if strings.Contains(text.Path(), ".kinds[") || strings.Contains(text.Path(), "resources[") {
			names = append(names, strings.ToLower(path.Base(text.Text())))
		}
	}
	return names
}

// mayMatch reports whether a policy's choice of objects may take in pods, a kind of workload, or namespaces.
func mayMatch(choice fluxbuild.Value, workload string) bool {
	names, wanted := kindsIn(choice), []string{"pod", "namespace", strings.ToLower(workload)}
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		isWildcard := strings.Contains(name, "*") || !fluxbuild.Known(name)
		return isWildcard || slices.Contains(wanted, strings.TrimSuffix(name, "s"))
	})
}
