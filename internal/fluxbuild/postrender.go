package fluxbuild

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// PostRender runs one of a release's post-renderers, given its kustomize field.
func (m Manifests) PostRender(kustomize Value) (Manifests, error) {
	var wanted request
	if err := json.Unmarshal(toJSON(kustomize.data), &wanted); err != nil {
		return nil, fmt.Errorf("a field has the wrong type: %w", err)
	}
	const input = "manifests.yaml"
	spec := types.Kustomization{Resources: []string{input}, Images: wanted.Images}
	for _, p := range wanted.Patches {
		// Flux has no path here, and kustomize would download one.
		spec.Patches = append(spec.Patches, types.Patch{Patch: p.Patch, Target: p.Target})
	}
	addLegacyPatches(&spec, wanted)
	if slices.ContainsFunc(wanted.PatchesStrategicMerge, func(p any) bool { return Value{data: p}.Type() != Map }) {
		return nil, errNotAPatch
	}
	for _, p := range spec.Patches {
		if err := checkAliases(p.Patch); err != nil {
			return nil, err
		}
	}

	// CRDs are most of a chart's text, and are seldom patched.
	const crd = "CustomResourceDefinition"
	patchesCRDs := containsString(kustomize.data, crd)
	var result Manifests
	var text bytes.Buffer
	for _, manifest := range m {
		if manifest.Get("kind").Text() == crd && !patchesCRDs {
			result = append(result, manifest)
		} else {
			fmt.Fprintf(&text, "---\n%s\n", toJSON(manifest.data))
		}
	}
	files := filesys.MakeFsInMemory()
	for name, content := range map[string][]byte{input: text.Bytes(), "kustomization.yaml": toJSON(spec)} {
		if err := files.WriteFile(name, content); err != nil {
			return nil, err
		}
	}
	patched, err := kustomizeManifests(files)
	return append(result, patched...), err
}

var errNotAPatch = errors.New("an entry of patchesStrategicMerge is not a map")

func kustomizeManifests(files filesys.FileSystem) (manifests Manifests, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer recoverFrom(&err)
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	built, err := krusty.MakeKustomizer(options).Run(files, ".")
	if err != nil {
		return nil, err
	}
	for _, r := range built.Resources() {
		data, err := decodeMap(r.YNode(), false)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, Value{data: data})
	}
	return manifests, nil
}
