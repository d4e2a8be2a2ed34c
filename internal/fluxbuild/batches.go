package fluxbuild

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// batchSize is about how many files of objects go into a batch.
const batchSize = 100

// inBatches builds a large recipe a few entries at a time, since kustomize's time grows with the square of a build's
// size. That is the shape of a parent that patches every app's Kustomization. It gives up unless the result is sure to
// be the same: nothing may look from one entry's objects to another's, and kustomize's own references, which only
// Kubernetes' kinds have, are among those things.
func (b *build) inBatches() ([]*resource.Resource, bool) {
	entries := b.top.spec.Resources
	if len(b.manifests) <= batchSize || len(entries) < 2 || !b.separable() {
		return nil, false
	}
	var all []*resource.Resource
	seen := map[string]bool{}
	for batch := range slices.Chunk(entries, max(1, len(entries)*batchSize/len(b.manifests))) {
		found, err := b.run(func(l *layer, spec *types.Kustomization) bool {
			if l == b.top {
				spec.Resources = batch
			}
			return l == b.top
		})
		if err != nil {
			return nil, false
		}
		for _, r := range found {
			group := idOf(r).Group
			isCustom := strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
			refersToNothing := isCustom || slices.Contains([]string{"Namespace", "ConfigMap", "Secret"}, r.GetKind())
			if seen[identity(r)] || !refersToNothing {
				return nil, false
			}
			seen[identity(r)] = true
		}
		all = append(all, found...)
	}
	return all, true
}

// separable reports whether the top only patches each object on its own, and no layer has rules that reach further.
//
//nolint:staticcheck // Repositories still use the deprecated fields.
func (b *build) separable() bool {
	rest := b.top.spec
	rest.TypeMeta, rest.Resources, rest.Namespace = types.TypeMeta{}, nil, ""
	rest.Patches, rest.Labels, rest.Components, rest.Images = nil, nil, nil, nil
	onlyPatches := reflect.DeepEqual(rest, types.Kustomization{}) && len(b.top.spec.Components) == 0
	patchLacksTarget := slices.ContainsFunc(b.top.spec.Patches, func(p types.Patch) bool { return p.Target == nil })
	rulesReachFurther := slices.ContainsFunc(b.layers, func(l *layer) bool {
		return len(l.spec.Configurations)+len(l.spec.Crds)+len(l.spec.Vars)+len(l.spec.OpenAPI) > 0
	})
	return onlyPatches && !patchLacksTarget && !rulesReachFurther
}

// identity is equal for two objects that kustomize refuses to have in one build.
func identity(r *resource.Resource) string {
	id := idOf(r)
	return strings.Join([]string{id.Gvk.String(), id.EffectiveNamespace(), id.Name}, "/")
}

// idOf needs the lock, because the schema says which kinds have a namespace.
func idOf(r *resource.Resource) resid.ResId {
	kustomizeLock.RLock()
	defer kustomizeLock.RUnlock()
	return r.CurId()
}
