package charts

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/words"
	"github.com/croft/croft/internal/fluxbuild"
)

// shapingWords are the words in the names of the values that decide what the network rules read of a chart.
var shapingWords = strings.Fields(`port ports hostnetwork hostip enabled strategy persistence replicas kind
	nodeselector affinity tolerations override labels class`)

// shapingFields are the fields of a chart's objects that the network rules read, and the directive that removes one.
var shapingFields = strings.Fields(`ports port containerPort hostPort targetPort nodePort hostNetwork hostIP
	strategy updateStrategy volumes accessModes replicas labels matchLabels $patch`)

// PodsKnowable reports whether a release's pods follow from values that croft can read, and may repeat in a message.
func (r *Release) PodsKnowable() bool {
	if !r.ValuesKnown || slices.ContainsFunc(r.Layers, fluxbuild.Value.InSecret) {
		return false
	}
	hasValuesFiles := r.Get("spec", "chart", "spec", "valuesFiles").Exists()
	setElsewhere := slices.ContainsFunc(r.Select("spec.valuesFrom.*.targetPath"), func(path fluxbuild.Value) bool {
		return words.Has(path.Text(), shapingWords...)
	})
	return !r.Patches(shapingFields...) && !hasValuesFiles && !setElsewhere
}

// ContainsAnyOf reports whether a text has one of some parts.
func ContainsAnyOf(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Patches reports whether a release's post-renderers may touch one of some fields.
func (r *Release) Patches(fields ...string) bool {
	patches := slices.Concat(
		r.Select("spec.postRenderers.*.kustomize.patchesStrategicMerge.*"),
		r.Select("spec.postRenderers.*.kustomize.patchesJson6902.*.patch"),
	)
	for _, text := range r.Select("spec.postRenderers.*.kustomize.patches.*.patch") {
		documents, err := text.Documents()
		if err != nil || !IsText(text) {
			return true
		}
		patches = append(patches, documents...)
	}
	return slices.ContainsFunc(patches, func(patch fluxbuild.Value) bool { return touches(patch, fields) })
}

// touches reports whether a patch has one of some fields as a key, or as a step in the path of a JSON patch.
func touches(patch fluxbuild.Value, fields []string) bool {
	found := IsText(patch) // it is a variable, and may hold anything
	isField := func(name string) bool { return slices.Contains(fields, name) }
	VisitValues(patch, func(v fluxbuild.Value) bool {
		isPointer := patch.Type() == fluxbuild.List && (v.Key() == "path" || v.Key() == "from")
		found = found || slices.ContainsFunc(v.Keys(), isField) ||
			isPointer && slices.ContainsFunc(strings.Split(v.Text(), "/"), isField)
		return !found
	})
	return found
}

// VisitValues calls visit for every value at any depth, and goes below one only if visit returns true.
func VisitValues(v fluxbuild.Value, visit func(fluxbuild.Value) bool) {
	if v.Exists() && visit(v) {
		for _, child := range v.Select("*") {
			VisitValues(child, visit)
		}
	}
}

// TurnsOn reports whether the values may turn on something whose key has one of some terms, as [words.Has]
// reads them.
func (r *Release) TurnsOn(terms ...string) bool {
	found := false
	for _, layer := range r.Layers {
		VisitValues(layer, func(v fluxbuild.Value) bool {
			if !words.Has(v.Key(), terms...) {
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
