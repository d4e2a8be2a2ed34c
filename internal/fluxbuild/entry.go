package fluxbuild

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// An entry is where a cluster starts.
type entry struct {
	root *Object
	// source is the root's source as far as it is declared beside it, and instance the spec of a FluxInstance.
	source, instance Value
	// base is the folder of the checkout that is the top of the source, and path is the root's path within that.
	base, path string
	assumed    bool
	// named is set if the user gave the entry.
	named bool
	// file is what declares the entry.
	file string
	// installed holds what flux bootstrap applies with the root, if the root does not apply that itself.
	installed *Index
	// further lists the other roots of the same cluster.
	further []*entry
}

func (e *entry) folder() string { return path.Join(e.base, e.path) }

const fluxSystem = "flux-system"

// entriesIn returns the roots that a file declares: a FluxInstance's, or else any Flux Kustomization.
func (r *Repository) entriesIn(file string) []*entry {
	documents, _ := r.Documents(file)
	var entries []*entry
	for _, document := range documents {
		o := newObject(document.data, "")
		o.written = document
		switch instance := instanceIn(o); {
		case o.Type == KustomizationType:
			o.Namespace = cmp.Or(o.Namespace, fluxSystem)
			e := &entry{root: o, path: o.Get("spec", "path").Text(), file: file}
			for _, other := range documents {
				source := sourceOf(o)
				otherType := other.Get("kind").Text() + "." + SourceGroup
				if other.Get("metadata", "name").Text() == source.Name && otherType == source.Type {
					e.source = other
				}
			}
			entries = append(entries, e)
		case instance.Get("sync", "path").Exists() || instance.Get("sync", "url").Exists():
			written := follow(document, document, instance.steps()).Value
			entries = append(entries, r.instanceEntry(written, cmp.Or(o.Namespace, fluxSystem), file))
		}
	}
	return entries
}

// instanceIn returns a FluxInstance's spec, or the values of the chart that makes one.
func instanceIn(o *Object) Value {
	switch o.Type {
	case FluxInstanceType:
		return o.Spec()
	case HelmReleaseType:
		return o.Get("spec", "values", "instance")
	case "":
		return o.Get("instance")
	}
	return Value{}
}

const instanceObjects = `{"apiVersion": "v1", "kind": "List", "items": [
	{"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
	 "metadata": {"name": %[1]s, "namespace": %[2]s},
	 "spec": {"interval": "10m", "prune": true, "path": %[3]s, "sourceRef": {"kind": %[4]s, "name": %[1]s}}},
	{"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": %[4]s, "metadata": {"name": %[1]s, "namespace": %[2]s},
	 "spec": {"interval": "1m", "url": %[5]s, "ref": {"name": %[6]s}}}]}`

// instanceEntry derives the root and its source as the Flux operator does, with the instance's patches.
func (r *Repository) instanceEntry(instance Value, namespace, file string) *entry {
	sync := instance.Get("sync")
	manifests := fmt.Sprintf(
		instanceObjects,
		toJSON(cmp.Or(sync.Get("name").Text(), namespace)),
		toJSON(namespace),
		toJSON(sync.Get("path").Text()),
		toJSON(cmp.Or(sync.Get("kind").Text(), "GitRepository")),
		toJSON(sync.Get("url").Text()),
		toJSON(sync.Get("ref").Text()),
	)
	wanted, _ := requestOf(instance.Get("kustomize"))
	// The other patches are for the controllers.
	wanted = request{Patches: slices.DeleteFunc(wanted.Patches, func(p types.Patch) bool {
		isForSync := strings.Contains(p.Patch, "kustomize.toolkit.fluxcd.io/v") ||
			strings.Contains(p.Patch, SourceGroup+"/v")
		return p.Target == nil && !isForSync || p.Path != ""
	})}

	var list Value
	_ = json.Unmarshal([]byte(manifests), &list.data) // it is made of JSON's own strings
	root, source := newObject(list.Get("items").Index(0).data, ""), list.Get("items").Index(1)
	if len(wanted.Patches) > 0 {
		text := &fileText{raw: manifests, content: manifests, documents: func() ([]Value, error) { return nil, nil }}
		a := newArtifact(&Checkout{texts: map[string]*fileText{"sync.yaml": text}})
		a.addFile("sync.yaml", "sync.yaml")
		for _, patched := range newBuild(a, wanted).results {
			if o := newObject(patched.data, ""); o.Type == KustomizationType {
				root = o
			} else {
				source = Value{data: patched.data}
			}
		}
	}
	root.written = sync.Get("path")
	return &entry{root: root, source: source, instance: instance, path: root.Get("spec", "path").Text(), file: file}
}

// assumedEntry stands in for a root of which only the folder is known.
func (r *Repository) assumedEntry(base, folder string) *entry {
	if base == "." {
		base = r.packedTop(folder)
	}
	instance := Value{data: map[string]any{"sync": map[string]any{"path": relative(folder, base)}}}
	e := r.instanceEntry(instance, fluxSystem, "")
	e.base, e.assumed, e.source, e.instance = base, true, Value{}, Value{}
	e.root.written = Value{home: fileHome(folder)}
	return e
}

// place finds the top of a declared entry's source: the checkout, or else a folder above the file that has the path.
func (r *Repository) place(e *entry) bool {
	if strings.Contains(e.path, "$") || strings.Contains(e.path, "{{") {
		return false
	}
	e.path = cleanPath(e.path)
	parts := strings.Split(path.Dir(e.file), "/")
	for i := range len(parts) + 1 {
		e.base = path.Join(append([]string{"."}, parts[:i]...)...)
		if slices.Contains(r.folders, e.folder()) {
			return true
		}
	}
	return false
}
