package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// A use is an object's need for a ConfigMap or a Secret.
type use struct {
	by    *fluxbuild.Object
	store fluxbuild.ID
	// name is where the store is named, and keys are the keys that must be in it.
	name fluxbuild.Value
	keys []fluxbuild.Value
	// defaultKey is needed if no key is written.
	defaultKey string
	// optional is set if the user does without it.
	optional, mayBeOptional bool
}

// A usePattern says where an object of some type refers to a store: at path, under the field name, with its keys at
// keys.
type usePattern struct{ kind, path, name, keys string }

var (
	podUses = []usePattern{
		{"ConfigMap", "volumes.*.configMap", "name", "items.*.key"},
		{"Secret", "volumes.*.secret", "secretName", "items.*.key"},
		{"ConfigMap", "volumes.*.projected.sources.*.configMap", "name", "items.*.key"},
		{"Secret", "volumes.*.projected.sources.*.secret", "name", "items.*.key"},
	}
	containerUses = []usePattern{
		{"ConfigMap", "env.*.valueFrom.configMapKeyRef", "name", "key"},
		{"Secret", "env.*.valueFrom.secretKeyRef", "name", "key"},
		{"ConfigMap", "envFrom.*.configMapRef", "name", ""},
		{"Secret", "envFrom.*.secretRef", "name", ""},
	}
)

func usesIn(by *fluxbuild.Object, within fluxbuild.Value, patterns []usePattern) []use {
	var uses []use
	for _, pattern := range patterns {
		for _, reference := range within.Select(pattern.path) {
			name := reference.Get(pattern.name)
			u := use{
				by:       by,
				store:    beside(by, cmp.Or(pattern.kind, reference.Get("kind").Text()), name.Text()),
				name:     name,
				optional: reference.Get("optional").True(),
			}
			if pattern.keys != "" {
				u.keys = reference.Select(pattern.keys)
			}
			if pattern.keys == "valuesKey" && len(u.keys) == 0 {
				u.defaultKey = "values.yaml"
			}
			if name.Text() != "" && by.Namespace != "" {
				uses = append(uses, u)
			}
		}
	}
	return uses
}

// uses lists what the cluster's workloads, releases and Kustomizations read. The keys that open a source or decrypt it
// are left out, since they cannot be in git.
func (p *Pass) uses() []use {
	var uses []use
	for _, w := range p.workloads() {
		uses = append(uses, usesIn(w.Object, w.pod(), podUses)...)
		for _, container := range w.containers() {
			uses = append(uses, usesIn(w.Object, container, containerUses)...)
		}
	}
	for _, r := range p.releases() {
		uses = append(uses, usesIn(r.Object, r.Spec(), []usePattern{{"", "valuesFrom.*", "name", "valuesKey"}})...)
		for _, name := range r.secretNames() {
			secret := fluxbuild.ID{Target: r.target, Type: "Secret", Namespace: r.namespace, Name: name.Text()}
			uses = append(uses, use{by: r.Object, store: secret, name: name})
		}
	}
	for _, c := range p.processes() {
		if c.by.Type == fluxbuild.HelmReleaseType && !c.values.Exists() {
			uses = append(uses, c.uses()...)
		}
	}
	for _, k := range p.Kustomizations {
		uses = append(uses, usesIn(k.Object, k.Spec(), []usePattern{{"", "postBuild.substituteFrom.*", "name", ""}})...)
	}
	return uses
}

// uses lists what a container of a chart mounts or reads as a whole, other than what the chart makes.
func (c *process) uses() []use {
	var refs []storeRef
	for _, source := range c.envFrom {
		refs = append(refs, source.storeRef)
	}
	for _, m := range c.mounts {
		for _, source := range m.sources {
			refs = append(refs, source.storeRef)
		}
	}
	var uses []use
	for _, ref := range refs {
		if ref.name != "" && literal(ref.name) && !ref.inline.Exists() {
			// Whether it is optional is not kept, so it holds nothing up.
			uses = append(uses, use{by: c.by, store: c.beside(ref.kind, ref.name), name: ref.at, mayBeOptional: true})
		}
	}
	return uses
}

var referenceMissing = &Rule{
	Name:    "reference-missing",
	Summary: "A ConfigMap, a Secret or one of its keys is used, and nothing makes it.",
	Doc: `The rule reads pods, valuesFrom, substituteFrom and the values of well-known charts. It counts what the usual
operators make, such as an ExternalSecret's or a Certificate's Secret.

It is an error if the object is fully known and lacks the key, or if a generator made it with a hash in its name and
kustomize did not rewrite the reference. It is a warning if the name exists only in another namespace. Otherwise it is a
note, since a chart, a controller or a person may make it.`,
	Run: runReferenceMissing,
}

func runReferenceMissing(p *Pass) {
	hashed, namespaces := map[fluxbuild.ID]*fluxbuild.Object{}, map[fluxbuild.ID][]string{}
	for _, store := range p.Stores() {
		anywhere := fluxbuild.ID{Target: store.Target, Type: store.Type, Name: store.Name}
		namespaces[anywhere] = append(namespaces[anywhere], store.Namespace)
		if name, ok := store.Maker.Unhashed(); ok {
			hashed[beside(store.Maker, store.Type, name)] = store.Maker
		}
	}
	for _, u := range p.uses() {
		elsewhere := namespaces[fluxbuild.ID{Target: u.store.Target, Type: u.store.Type, Name: u.store.Name}]
		switch store := p.Store(u.store); {
		case store != nil:
			p.checkKeys(u, store)
		case p.MayExist(u.store) || u.store.Name == "kube-root-ca.crt":
		case hashed[u.store] != nil:
			p.Report(errorUnless(u.optional), u.name,
				"Set disableNameSuffixHash, or build both together with a nameReference "+
					"for this field under configurations.",
				"%s uses %s, but the generator adds a hash to that name and kustomize does not rewrite this reference",
				u.by.ID, u.store)
		case u.optional || p.mayBeUnbuilt(u.store.Name):
		case len(elsewhere) > 0:
			p.Report(Warning, u.name, "Make it in "+u.store.Namespace+" too. "+declareOutside,
				"%s uses %s, which is made only in the namespace %s", u.by.ID, u.store, slices.Min(elsewhere))
		default:
			p.Report(Note, u.name, "Add it, or correct the name. "+declareOutside,
				"%s uses %s, which nothing in git is known to make", u.by.ID, u.store)
		}
	}
}

func (p *Pass) checkKeys(u use, store *fluxbuild.Store) {
	need := func(key string, at fluxbuild.Value) {
		_, has := store.Data[key]
		lacks := !has && store.Closed && fluxbuild.Known(key)
		if lacks && !u.optional {
			p.Report(Error, at, "Correct the key, or add it.",
				"%s has no key %q%s", store.ID, key, suggest.Hint(key, slices.Collect(maps.Keys(store.Data))))
		}
	}
	for _, key := range u.keys {
		need(key.Text(), key)
	}
	if u.defaultKey != "" {
		need(u.defaultKey, u.name)
	}
}
