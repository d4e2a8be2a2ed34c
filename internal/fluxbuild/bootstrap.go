package fluxbuild

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// bootstrapped returns an entry as flux bootstrap applies it, which is through the kustomization.yaml beside its sync
// file. That matters only for a root that does not apply that file itself.
func (r *Repository) bootstrapped(e *entry) *entry {
	if e.assumed || e.instance.Exists() || !within(e.file, e.base) {
		return e
	}
	a, folder := r.artifact(packing{base: e.base}), path.Dir(relative(e.file, e.base))
	if a.layer(folder) == nil || slices.Contains(r.readsOf(e), e.file) {
		return e
	}
	installer := &Kustomization{Object: e.root, build: r.builder.start(a, request{Path: folder})()}
	patched := *e
	patched.installed = newIndex(nil)
	for _, built := range installer.build.results {
		patched.installed.add(installer.object(built, false))
	}
	own := patched.installed.Find(e.root.ID)
	if own == nil || !slices.Contains(installer.Reads(), e.file) {
		return e
	}
	patched.root = newObject(own.data, "")
	patched.root.written, patched.path = own.Get(), own.Get("spec", "path").Text()
	if source := patched.installed.Find(sourceOf(own)); source != nil {
		patched.source = source.Get()
	}
	if !r.place(&patched) {
		patched.base, patched.path = e.base, e.path
	}
	return &patched
}

// madeBeforehand lists the Namespaces and Flux's objects that come into being with an entry's root, and that no
// Kustomization need apply.
func (e *entry) madeBeforehand() []Outside {
	if e.installed == nil {
		return nil
	}
	var made []Outside
	for _, o := range e.installed.Objects {
		if o.Type == "Namespace" || strings.HasSuffix(o.Group, ".fluxcd.io") {
			made = append(made, Outside{Kind: o.Type, Namespace: o.Namespace, Name: o.Name})
		}
	}
	return made
}

// isStrictUnder is [isStrict] for a Flux that an entry may have installed.
func (e *entry) isStrictUnder(x *Index) bool {
	return isStrict(x, e.instance) && (e.installed == nil || isStrict(e.installed, Value{}))
}

// syncPath returns the folder at which an instance starts.
func syncPath(instance Value) string { return cleanPath(instance.Get("sync", "path").Text()) }

// Instances returns the spec of each FluxInstance with a sync that the cluster applies to itself, or the values of the
// release that makes one.
func (c *Cluster) Instances() []Value {
	var instances []Value
	for _, o := range c.OfType(FluxInstanceType, HelmReleaseType) {
		if instance := c.instanceOf(o); instance.Get("sync").Exists() && o.Destination() == "" {
			instances = append(instances, instance)
		}
	}
	return instances
}

// instanceOf is [instanceIn] with the values that a release takes from ConfigMaps.
func (c *Cluster) instanceOf(o *Object) Value {
	var layers []Value
	for _, reference := range o.Select("spec.valuesFrom.*") {
		store := c.Store(o.Refer(reference.Get("kind").Text(), reference))
		if store == nil || reference.Get("targetPath").Exists() {
			continue
		}
		key := cmp.Or(reference.Get("valuesKey").Text(), "values.yaml")
		if text := store.Data[key]; strings.Contains(text.Text(), "instance:") {
			if documents, _ := text.Documents(); len(documents) > 0 {
				layers = append(layers, documents[0].Get("instance"))
			}
		}
	}
	if len(layers) == 0 {
		return instanceIn(o)
	}
	return Merge(append(layers, instanceIn(o)))
}

// RootInstances is [Cluster.Instances], with the one that makes the root even if only a script applies it.
func (c *Cluster) RootInstances() []Value {
	if c.entry.instance.Exists() && !c.isLive() {
		return append(c.Instances(), c.entry.instance)
	}
	return c.Instances()
}

// applies returns the cluster's own copy of the instance that declares an entry.
func (c *Cluster) applies(e *entry) (Value, bool) {
	if e.instance.Exists() {
		for _, instance := range c.Instances() {
			if syncPath(instance) == syncPath(e.instance) {
				return instance, true
			}
		}
	}
	return Value{}, false
}
