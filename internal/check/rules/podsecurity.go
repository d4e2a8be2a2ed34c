package rules

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/podsecurity"
	"github.com/croft/croft/internal/fluxbuild"
)

var podSecurity = &check.Rule{
	Name:    "pod-security",
	Summary: "A namespace's level of Pod Security refuses a workload's pods.",
	Doc: `The label pod-security.kubernetes.io/enforce is applied to pods, and not to what makes them. So the API server
accepts the Deployment or the Job, and then no pod is ever made. croft asks the library that the API server asks, at the
version in the label enforce-version, and counts only what every Kubernetes from 1.30 on refuses.

It is an error. It is a warning for a workload that is suspended or has no replicas, and in kube-system, which
distributions exempt. Nothing is reported where a mutating policy or webhook in the repository may change the pod. A
default level in the API server's own configuration cannot be seen.`,
	Run:      runPodSecurity,
	InCharts: check.WholeChart,
}

func runPodSecurity(p *check.Pass) {
	standards := enforcedStandards(p)
	if len(standards) == 0 {
		return
	}
	for _, w := range p.Workloads() {
		standard, enforced := standards[fluxbuild.ID{Target: w.Target, Name: w.Namespace}]
		if !enforced {
			continue
		}
		refusals := podsecurity.Evaluate(standard, w.PodTemplate())
		if len(refusals) > 0 && p.IntentOf(w.Object) != model.Defines {
			// What exists already may have the fields that are required.
			refusals = podsecurity.Evaluate(podsecurity.Baseline(standard), w.PodTemplate())
		}
		if len(refusals) == 0 || model.NeverApplied(w.Object) {
			continue
		}
		if mutator := p.PodMutator(w); mutator != nil {
			p.Skip(w.String(), "as written it breaks its level of Pod Security, but "+mutator.String()+" may change it")
			continue
		}
		var reasons []string
		for _, refusal := range refusals {
			reasons = append(reasons, refusal.Reason)
		}
		// A field that is written is a better place than one that is missing.
		first := max(0, slices.IndexFunc(refusals, func(r podsecurity.Refusal) bool { return r.At.Exists() }))
		idle := w.Get("spec", "replicas").Text() == "0" || w.Get("spec", "suspend").True()
		p.Report(check.ErrorUnless(idle || w.Namespace == "kube-system"), refusals[first].At,
			"Change the pod, or lower the label pod-security.kubernetes.io/enforce of its namespace.",
			"%s gets no pod, because its namespace enforces %s: %s", w.ID, standard.Level, strings.Join(reasons, ", "))
	}
}

// enforcedStandards returns the standard of each namespace that has one, and whose copies agree on it.
func enforcedStandards(p *check.Pass) map[fluxbuild.ID]podsecurity.Standard {
	standards, seen := map[fluxbuild.ID]podsecurity.Standard{}, map[fluxbuild.ID]bool{}
	for _, o := range p.OfType("Namespace") {
		id := fluxbuild.ID{Target: o.Target, Name: o.Name}
		standard, enforced := podsecurity.Enforced(o)
		if enforced && !model.NeverApplied(o) && (!seen[id] || standards[id] == standard) {
			standards[id] = standard
		} else {
			delete(standards, id)
		}
		seen[id] = true
	}
	return standards
}
