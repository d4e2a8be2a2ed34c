package rules

import (
	"cmp"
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

It is an error. It is a warning where the API server may exempt the pod: in kube-system, in a namespace that its
configuration in the checkout lists, or with a RuntimeClass. Nothing is reported where a mutating policy or webhook in
the repository may change the pod; one that only adds labels, or is for other namespaces, cannot.
A default level in the API server's configuration is not read.` + check.DoubtDoc,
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
		namespace := fluxbuild.ID{Target: w.Target, Type: "Namespace", Name: w.Namespace}
		doubt := cmp.Or(model.Dormant(w.Object), p.Exemption(w), p.UnseenEditor(namespace))
		p.ReportUnless(doubt, nil, refusals[first].At,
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
