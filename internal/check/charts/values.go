package charts

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// shapingKeys are parts of the names of the values that decide what the network rules read of a chart.
var shapingKeys = []string{
	"port", "hostnetwork", "hostip", "enabled", "strategy", "persistence", "replicas", "kind",
	"nodeselector", "affinity", "tolerations", "override", "labels", "class",
}

// PodsKnowable reports whether a release's pods follow from values that croft can read, and may repeat in a message.
func (r *Release) PodsKnowable() bool {
	if !r.ValuesKnown || slices.ContainsFunc(r.Layers, fluxbuild.Value.InSecret) {
		return false
	}
	// Some of these words lack their first letter, so that they fit it in either case.
	patched := r.Patches("port", "Port", "hostNetwork", "hostIP", "trategy", "olumes", "accessModes", "replicas",
		"labels", "$patch")
	hasValuesFiles := r.Get("spec", "chart", "spec", "valuesFiles").Exists()
	setElsewhere := slices.ContainsFunc(r.Select("spec.valuesFrom.*.targetPath"), func(path fluxbuild.Value) bool {
		return ContainsAnyOf(strings.ToLower(path.Text()), shapingKeys)
	})
	return !patched && !hasValuesFiles && !setElsewhere
}

// ContainsAnyOf reports whether a text has one of some parts.
func ContainsAnyOf(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Patches reports whether a release's post-renderers may touch a field that has one of some words in its name.
func (r *Release) Patches(words ...string) bool {
	patches := slices.Concat(
		r.Select("spec.postRenderers.*.kustomize.patches.*.patch"),
		r.Select("spec.postRenderers.*.kustomize.patchesStrategicMerge"),
		r.Select("spec.postRenderers.*.kustomize.patchesJson6902"),
	)
	return slices.ContainsFunc(patches, func(patch fluxbuild.Value) bool {
		return !IsText(patch) || ContainsAnyOf(patch.Text(), words)
	})
}

// VisitValues calls visit for every value at any depth, and goes below one only if visit returns true.
func VisitValues(v fluxbuild.Value, visit func(fluxbuild.Value) bool) {
	if v.Exists() && visit(v) {
		for _, child := range v.Select("*") {
			VisitValues(child, visit)
		}
	}
}

// TurnsOn reports whether the values may turn on something whose key has a word in it, in any case.
func (r *Release) TurnsOn(word string) bool {
	found := false
	for _, layer := range r.Layers {
		VisitValues(layer, func(v fluxbuild.Value) bool {
			if !strings.Contains(strings.ToLower(v.Key()), word) {
				return !found
			}
			off := v.Text() == "false" || v.Get("enabled").Text() == "false" || v.Get("create").Text() == "false"
			found = found || !off
			return false
		})
	}
	return found
}

// Embeds reports whether the values hold a manifest of some kind, as a map or as text.
func (r *Release) Embeds(kind string) bool {
	return slices.ContainsFunc(r.Layers, func(layer fluxbuild.Value) bool {
		return slices.ContainsFunc(layer.Strings(kind), func(v fluxbuild.Value) bool {
			return v.Key() == "kind" || strings.Contains(v.Text(), "kind:")
		})
	})
}

// IsText reports whether a value is a string.
func IsText(v fluxbuild.Value) bool { return v.Type() == fluxbuild.String }
