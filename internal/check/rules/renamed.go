package rules

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var namespaceRenamed = &check.Rule{
	Name:    "namespace-renamed",
	Summary: "A Namespace is renamed to one that the cluster cannot lose.",
	Doc: `targetNamespace, and a kustomization's namespace, rename a Namespace as well as moving the other objects. The
namespace that was written is never made. The Kustomization owns Flux's or one of Kubernetes' instead, gives it the
labels that were meant for another, and tries to delete it when it is pruned.

It is a warning, or a note if the Kustomization does not prune. The rule is quiet if the Namespace has the annotation
kustomize.toolkit.fluxcd.io/prune: disabled, or a name such as not-used that asks to be replaced.`,
	Run: runNamespaceRenamed,
}

var placeholderNames = []string{"_", "not-used", "unused", "placeholder", "changeme", "replace-me", "namespace"}

func runNamespaceRenamed(p *check.Pass) {
	const prune = "kustomize.toolkit.fluxcd.io/prune"
	for _, o := range p.OfType("Namespace") {
		isFluxs := o.Name == "flux-system" || o.Target == "" && o.Name == p.Root().Namespace
		protected := o.Annotation(prune).Text() == "disabled" || o.Label(prune).Text() == "disabled"
		if protected || !isFluxs && !slices.Contains(model.StandingNamespaces, o.Name) {
			continue
		}
		written, by, renamed := o.RenamedNamespace()
		name := written.Text()
		if !renamed || !model.LiteralIn(name) || slices.Contains(placeholderNames, strings.ToLower(name)) {
			continue
		}
		severity, effect := check.Warning, "and "+name+" is never made"
		if !prunes(o.Owner) {
			severity = check.Note
		} else if isFluxs {
			effect = "and pruning it would delete Flux"
		}
		p.Report(severity, by, "Remove this setting, or apply the Namespace from another Kustomization.",
			"%s renames the Namespace %q to %s, so %s owns that namespace, %s",
			by.Key(), name, o.Name, o.Owner.ID, effect)
	}
}

// prunes reports whether a Kustomization may delete what it has applied.
func prunes(k *fluxbuild.Kustomization) bool {
	policy := k.Get("spec", "deletionPolicy").Text()
	return k.Get("spec", "prune").Text() != "false" || policy == "Delete" || policy == "WaitForTermination"
}
