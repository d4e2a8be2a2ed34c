package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A valueScope is the values of a release below some keys, such as a subchart's.
type valueScope struct {
	release *release
	keys    []string
}

func (v valueScope) in(keys ...string) valueScope {
	return valueScope{v.release, slices.Concat(v.keys, keys)}
}

// get returns the value at a dotted path.
func (v valueScope) get(path string) fluxbuild.Value {
	return v.release.values.Get(v.keys...).Get(strings.Split(path, ".")...)
}

func (v valueScope) text(path, byDefault string) string { return cmp.Or(v.get(path).Text(), byDefault) }

func (v valueScope) on(path string, byDefault bool) bool {
	return switchedOn(v.get(path), byDefault) == surely
}

// names lists the keys of the map, with the chart's own among them, less those that are set to null.
func (v valueScope) names(defaults ...string) []string {
	set := map[string]bool{}
	for _, name := range defaults {
		set[name] = true
	}
	for name, value := range v.release.values.Get(v.keys...).Fields() {
		set[name] = value.Exists()
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(name string) bool { return !set[name] })
}

// path spells the way to a value, for a message.
func (v valueScope) path(rest string) string {
	return strings.Join(append(slices.Clip(v.keys), rest), ".")
}

// fullName is the name that most charts give to their objects.
func (v valueScope) fullName(chart string) string {
	name, own := v.release.name, v.text("nameOverride", chart)
	if !strings.Contains(name, own) {
		name += "-" + own
	}
	return v.text("fullnameOverride", name)
}

// shapingKeys are parts of the names of the values that decide what the network rules read of a chart.
var shapingKeys = []string{
	"port", "hostnetwork", "hostip", "enabled", "strategy", "persistence", "replicas", "kind",
	"nodeselector", "affinity", "tolerations", "override", "labels", "class",
}

// podsKnowable reports whether a release's pods follow from values that croft can read, and may repeat in a message.
func (r *release) podsKnowable() bool {
	if !r.valuesKnown || slices.ContainsFunc(r.layers, fluxbuild.Value.InSecret) {
		return false
	}
	// Some of these words lack their first letter, so that they fit it in either case.
	patched := r.patches("port", "Port", "hostNetwork", "hostIP", "trategy", "olumes", "accessModes", "replicas",
		"labels", "$patch")
	hasValuesFiles := r.Get("spec", "chart", "spec", "valuesFiles").Exists()
	setElsewhere := slices.ContainsFunc(r.Select("spec.valuesFrom.*.targetPath"), func(path fluxbuild.Value) bool {
		return containsAnyOf(strings.ToLower(path.Text()), shapingKeys)
	})
	return !patched && !hasValuesFiles && !setElsewhere
}

func containsAnyOf(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// patches reports whether a release's post-renderers may touch a field that has one of some words in its name.
func (r *release) patches(words ...string) bool {
	patches := slices.Concat(
		r.Select("spec.postRenderers.*.kustomize.patches.*.patch"),
		r.Select("spec.postRenderers.*.kustomize.patchesStrategicMerge"),
		r.Select("spec.postRenderers.*.kustomize.patchesJson6902"),
	)
	return slices.ContainsFunc(patches, func(patch fluxbuild.Value) bool {
		return !isText(patch) || containsAnyOf(patch.Text(), words)
	})
}

// visitValues calls visit for every value at any depth, and goes below one only if visit returns true.
func visitValues(v fluxbuild.Value, visit func(fluxbuild.Value) bool) {
	if v.Exists() && visit(v) {
		for _, child := range v.Select("*") {
			visitValues(child, visit)
		}
	}
}

// turnsOn reports whether the values may turn on something whose key has a word in it, in any case.
func (r *release) turnsOn(word string) bool {
	found := false
	for _, layer := range r.layers {
		visitValues(layer, func(v fluxbuild.Value) bool {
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

// embeds reports whether the values hold a manifest of some kind, as a map or as text.
func (r *release) embeds(kind string) bool {
	return slices.ContainsFunc(r.layers, func(layer fluxbuild.Value) bool {
		return slices.ContainsFunc(layer.Strings(kind), func(v fluxbuild.Value) bool {
			return v.Key() == "kind" || strings.Contains(v.Text(), "kind:")
		})
	})
}
