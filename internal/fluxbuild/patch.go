package fluxbuild

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// A patch is an entry of one of a kustomization's three lists of them.
type patch struct {
	types.Patch
	layer *layer
	field string
	index int
	// entry returns where it is listed.
	entry func() Value
}

// patchesOf lists a layer's patches in the order that kustomize applies them.
//
//nolint:staticcheck // Repositories still use the deprecated fields.
func patchesOf(l *layer) []patch {
	var patches []patch
	add := func(field string, index int, p types.Patch) {
		entry := func() Value { return l.document().Get(field).Index(index) }
		patches = append(patches, patch{p, l, field, index, entry})
	}
	for i, p := range l.spec.PatchesStrategicMerge {
		if isInline(string(p)) {
			add("patchesStrategicMerge", i, types.Patch{Patch: string(p)})
		} else {
			add("patchesStrategicMerge", i, types.Patch{Path: string(p)})
		}
	}
	for i, p := range l.spec.Patches {
		add("patches", i, p)
	}
	for i, p := range l.spec.PatchesJson6902 {
		add("patchesJson6902", i, p)
	}
	return patches
}

// dropPatches cuts each of a layer's lists short at the first of the given patches, and reports whether it cut any.
//
//nolint:staticcheck // Repositories still use the deprecated fields.
func dropPatches(l *layer, spec *types.Kustomization, dropped []patch) (cut bool) {
	for _, p := range slices.Backward(dropped) {
		if p.layer != l {
			continue
		}
		cut = true
		switch p.field {
		case "patchesStrategicMerge":
			spec.PatchesStrategicMerge = spec.PatchesStrategicMerge[:p.index]
		case "patches":
			spec.Patches = spec.Patches[:p.index]
		default:
			spec.PatchesJson6902 = spec.PatchesJson6902[:p.index]
		}
	}
	return cut
}

// dropPatch takes a patch out of the build. Unless it is the mistake, it may be for something that was left out.
//
//nolint:staticcheck // Repositories still use the deprecated fields.
func (b *build) dropPatch(i int, isMistake bool) {
	if isMistake || b.failed() && b.patches[i].Target != nil {
		b.spoiled = append(b.spoiled, b.mayChange(b.patches[i]))
	}
	p, spec := b.patches[i], &b.patches[i].layer.spec
	switch p.field {
	case "patchesStrategicMerge":
		spec.PatchesStrategicMerge = slices.Delete(slices.Clone(spec.PatchesStrategicMerge), p.index, p.index+1)
	case "patches":
		spec.Patches = slices.Delete(slices.Clone(spec.Patches), p.index, p.index+1)
	default:
		spec.PatchesJson6902 = slices.Delete(slices.Clone(spec.PatchesJson6902), p.index, p.index+1)
	}
	b.patches, b.changed[p.layer] = slices.Delete(b.patches, i, i+1), true
	for j, other := range b.patches {
		if other.layer == p.layer && other.field == p.field && other.index > p.index {
			b.patches[j].index--
		}
	}
}

// text returns the patch itself.
func (p patch) text(a *artifact) Value {
	if p.Path != "" {
		text, _ := a.checkout.Text(a.files[path.Join(p.layer.folder, p.Path)])
		return text
	}
	if p.field == "patchesStrategicMerge" {
		return p.entry().with(p.Patch.Patch)
	}
	return p.entry().Get("patch").with(p.Patch.Patch)
}

// namesObject reports whether a patch's target is meant for one object, and not for whatever may be of a kind.
func (p patch) namesObject() bool {
	if p.Target == nil || p.Target.Name == "" {
		return false
	}
	return !strings.ContainsAny(p.Target.Name, "*+") && Known(p.Target.String())
}

// selects reports whether a patch's target fits an object by its type and one of its names.
func (p patch) selects(object Value, names ...string) bool {
	selector, err := types.NewSelectorRegex(p.Target)
	group, version := resid.ParseGroupVersion(object.Get("apiVersion").Text())
	gvk := resid.Gvk{Group: group, Version: version, Kind: object.Get("kind").Text()}
	return err == nil && selector.MatchGvk(gvk) && slices.ContainsFunc(names, selector.MatchName)
}

// refuserOf returns the object on which a list of operations fails for some cause, which kustomize does not name. It
// tries the patch on what its folder has made by then, and returns the zero ID if that does not tell.
func (b *build) refuserOf(i int, cause string) ID {
	p, trial := b.patches[i], *b
	if p.Target == nil {
		return ID{}
	}
	trial.recipe = new(*b.recipe)
	for trial.top = p.layer; trial.top.spec.Kind == types.ComponentKind && trial.top.via != nil; {
		trial.top = trial.top.via.layer
	}
	found, _ := trial.run(func(l *layer, spec *types.Kustomization) bool { return dropPatches(l, spec, b.patches[i:]) })
	for _, r := range found {
		data, _ := decodeMap(r.YNode(), true)
		o := newObject(withoutCiphertext(data), "")
		hasLabels, _ := r.MatchesLabelSelector(p.Target.LabelSelector)
		hasAnnotations, _ := r.MatchesAnnotationSelector(p.Target.AnnotationSelector)
		inNamespace := p.Target.Namespace == "" || p.Target.Namespace == o.Namespace
		if !hasLabels || !hasAnnotations || !inNamespace || !p.selects(o.Get(), o.Name) {
			continue
		}
		err := applyOperations(r, p.text(b.artifact).Text())
		if err != nil && strings.Contains(cause, lastCause(err)) {
			return o.ID
		}
	}
	return ID{}
}

func applyOperations(r *resource.Resource, operations string) (err error) {
	defer recoverFrom(&err)
	return r.ApplyFilter(patchjson6902.Filter{Patch: operations})
}

// probe is a patch that fails on any object.
const probe = `[{"op": "test", "path": "/kind", "value": "never"}]`

// findUnmatchedPatches returns the patches that name an object and match none. What a target sees depends on all that
// kustomize did before it, so where the results leave a doubt, kustomize is asked: it builds with a patch that fails in
// its place.
func (b *build) findUnmatchedPatches() []patch {
	if !b.complete || b.awaitsBootstrap() {
		return nil
	}
	var unmatched []patch
	for i, p := range b.patches {
		if !p.namesObject() || b.surelyMatched(p) {
			continue
		}
		_, err := b.run(func(l *layer, spec *types.Kustomization) bool {
			// A folder that is included twice is one file to kustomize.
			if l.file != p.layer.file {
				return false
			}
			list := &spec.Patches
			if p.field == "patchesJson6902" {
				list = &spec.PatchesJson6902 //nolint:staticcheck // Repositories still use the deprecated field.
			}
			*list = slices.Clone(*list)
			(*list)[p.index] = types.Patch{Patch: probe, Target: p.Target}
			return true
		})
		if err == nil {
			unmatched = append(unmatched, b.patches[i])
		}
	}
	return unmatched
}

// awaitsBootstrap reports whether the build has an empty file that flux bootstrap is still to fill.
func (b *build) awaitsBootstrap() bool {
	return slices.ContainsFunc(b.manifests, func(file string) bool {
		return strings.HasPrefix(path.Base(file), "gotk-") && !strings.Contains(b.text(file).content, "kind:")
	})
}

func (b *build) surelyMatched(p patch) bool {
	if p.Target.LabelSelector != "" || p.Target.AnnotationSelector != "" {
		return false
	}
	// A namespace may have been set after the patch was tried.
	setsNamespace := func(l *layer) bool { return l.spec.Namespace != "" }
	if p.Target.Namespace != "" && slices.ContainsFunc(b.layers[slices.Index(b.layers, p.layer):], setsNamespace) {
		return false
	}
	return slices.ContainsFunc(b.results, func(r *result) bool {
		object := Value{data: r.data}
		sameName := object.Get("metadata", "name").Text() == p.Target.Name
		inNamespace := p.Target.Namespace == "" || p.Target.Namespace == object.Get("metadata", "namespace").Text()
		return sameName && inNamespace && p.selects(object, p.Target.Name) && !b.renames()
	})
}

func (b *build) renames() bool {
	return slices.ContainsFunc(b.layers, func(l *layer) bool {
		return l.spec.NamePrefix != "" || l.spec.NameSuffix != ""
	})
}

// A TargetedPatch is a patch whose target names an object.
type TargetedPatch struct {
	// Target is the patch's target field.
	Target Value
	// Matched reports whether it fits any object in this build.
	Matched bool
}

// TargetedPatches lists the patches that name an object, in the kustomization files and in the spec.
func (k *Kustomization) TargetedPatches() []TargetedPatch {
	if k.build == nil {
		return nil
	}
	var patches []TargetedPatch
	for _, p := range k.build.patches {
		if p.namesObject() {
			unmatched := slices.ContainsFunc(k.build.unmatchedPatches(), func(other patch) bool {
				return other.layer == p.layer && other.field == p.field && other.index == p.index
			})
			patches = append(patches, TargetedPatch{k.adopt(p.entry()).Get("target"), !unmatched})
		}
	}
	return patches
}
