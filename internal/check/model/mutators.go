package model

import (
	"fmt"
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
	mayHelp := func(rule mutatingRule) bool {
		if rule.onlyLabels() {
			return mayMatch(rule.choice, "namespace")
		}
		return mayMatch(rule.choice, "pod", "namespace", strings.ToLower(w.Kind))
	}
	if policy := c.mutator(w.ID, mayHelp); policy != nil {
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
func (c *Cluster) mayBeFilledIn(o *fluxbuild.Object, field fluxbuild.Value) fluxbuild.Doubt {
	policy := c.mutator(o.ID, func(rule mutatingRule) bool {
		isKind := func(name string) bool { return fluxbuild.IsPlural(name, o.Kind) }
		mayAdd := !rule.onlyLabels() || strings.HasPrefix(field.Path(), "metadata")
		return mayAdd && slices.ContainsFunc(kindsIn(rule.choice), isKind)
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

// mutator returns a policy or a webhook that has a rule which fits and reaches an object's namespace, or nil.
func (c *Cluster) mutator(id fluxbuild.ID, fits func(mutatingRule) bool) *fluxbuild.Object {
	for _, rule := range c.mutatingRules(id.Target) {
		// Kustomize stamps a namespace on cluster-wide policies too.
		kind := rule.policy.Kind
		namespaced := kind == "Policy" || kind == "AdmissionPolicy" || strings.HasPrefix(kind, "Namespaced")
		reaches := !namespaced || fluxbuild.MayEqual(rule.policy.Namespace, id.Namespace)
		if reaches && fits(rule) && c.mayTakeIn(rule, id) {
			return rule.policy
		}
	}
	return nil
}

// A mutatingRule is a part of a policy or a webhook that changes a choice of objects.
type mutatingRule struct {
	policy          *fluxbuild.Object
	choice, changes fluxbuild.Value
	// whole is all of the rule, or of the webhook.
	whole fluxbuild.Value
}

// onlyLabels reports whether a rule is known to change nothing but an object's own labels and annotations, and none
// that Pod Security reads.
func (r mutatingRule) onlyLabels() bool {
	isOnly := func(v fluxbuild.Value, key string) bool { return slices.Equal(v.Keys(), []string{key}) }
	if text := fmt.Sprint(r.changes.Data()); !r.changes.Known() || strings.Contains(text, "apparmor") {
		return false
	}
	switch {
	case isOnly(r.changes, "patchStrategicMerge"):
		return isOnly(r.changes.Get("patchStrategicMerge"), "metadata")
	case isOnly(r.changes, "patchesJson6902"):
		patches, err := r.changes.Get("patchesJson6902").Documents()
		if err != nil || len(patches) != 1 {
			return false
		}
		paths := patches[0].Select("*.path")
		goesFurther := func(path fluxbuild.Value) bool { return !strings.HasPrefix(path.Text(), "/metadata/") }
		return len(paths) > 0 && !slices.ContainsFunc(paths, goesFurther)
	}
	return r.policy.Kind == "AssignMetadata"
}

// mayTakeIn reports whether a rule's choice of namespaces may have an object's.
func (c *Cluster) mayTakeIn(rule mutatingRule, id fluxbuild.ID) bool {
	if id.Namespace == "" || !fluxbuild.Known(id.Namespace) || !c.Schemas().Namespaced(id) {
		return true
	}
	// Kyverno has a list of filters. Elsewhere there is one, in the webhook or in the choice of objects.
	filters := slices.Concat(rule.choice.Select("resources"), rule.choice.Select("*.*.resources"))
	if rule.policy.Group != "kyverno.io" {
		filters = []fluxbuild.Value{rule.choice}
	}
	if rule.policy.Kind == "MutatingWebhookConfiguration" {
		filters = []fluxbuild.Value{rule.whole}
	}
	isNamed := func(pattern string) bool {
		matches, err := path.Match(pattern, id.Namespace)
		return matches || err != nil || !fluxbuild.Known(pattern)
	}
	return len(filters) == 0 || slices.ContainsFunc(filters, func(filter fluxbuild.Value) bool {
		if names := ScalarsOf(filter.Get("namespaces")); len(names) > 0 && !slices.ContainsFunc(names, isNamed) {
			return false
		}
		selector := filter.Get("namespaceSelector")
		// Kyverno allows wildcards in a selector.
		hasWildcard := strings.ContainsAny(fmt.Sprint(selector.Data()), "*?")
		return !selector.Exists() || hasWildcard || selectorFrom(selector).Matches(c.labelsOfNamespace(id)) != Never
	})
}

// labelsOfNamespace returns the labels of the namespace that an object is in.
func (c *Cluster) labelsOfNamespace(id fluxbuild.ID) LabelSet {
	namespace := fluxbuild.ID{Target: id.Target, Type: "Namespace", Name: id.Namespace}
	labels := LabelSet{values: map[string]string{}, open: true}
	isOther := func(o *fluxbuild.Object) bool { return o.Target != id.Target || o.Name != id.Namespace }
	if copies := slices.DeleteFunc(c.OfType("Namespace"), isOther); len(copies) == 1 {
		labels = labelsFrom(copies[0].Get("metadata", "labels"))
		labels.open = labels.open || c.UnseenEditor(namespace).Exists()
	}
	labels.values[NamespaceNameLabel] = id.Namespace
	return labels
}

func (c *Cluster) mutatingRules(target string) []mutatingRule {
	var rules []mutatingRule
	for _, policyType := range slices.Sorted(maps.Keys(mutations)) {
		m := mutations[policyType]
		for _, policy := range c.OfType(policyType) {
			for _, rule := range policy.Select(m.rules) {
				changes := rule.Get(m.changes)
				if policy.Target == target && changes.Exists() && changes.Text() != "false" {
					rules = append(rules, mutatingRule{policy, rule.Get(m.matches), changes, rule})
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

// mayMatch reports whether a policy's choice of objects may take in one of some kinds, which are in lower case.
func mayMatch(choice fluxbuild.Value, wanted ...string) bool {
	names := kindsIn(choice)
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		isWildcard := strings.Contains(name, "*") || !fluxbuild.Known(name)
		return isWildcard || slices.Contains(wanted, strings.TrimSuffix(name, "s"))
	})
}
