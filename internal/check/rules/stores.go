package rules

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var referenceMissing = &check.Rule{
	Name:    "reference-missing",
	Summary: "A ConfigMap, a Secret or one of its keys is used, and nothing makes it.",
	Doc: `The rule reads pods, valuesFrom, substituteFrom and the values of well-known charts. It counts what the usual
operators make, such as an ExternalSecret's or a Certificate's Secret.

It is an error if the object is fully known and lacks the key, or if a generator made it with a hash in its name and
kustomize did not rewrite the reference. It is a warning if the name exists only in another namespace. Otherwise it is a
note, since a chart, a controller or a person may make it.`,
	Run: runReferenceMissing,
}

func runReferenceMissing(p *check.Pass) {
	hashed, namespaces := map[fluxbuild.ID]*fluxbuild.Object{}, map[fluxbuild.ID][]string{}
	for _, store := range p.Stores() {
		anywhere := fluxbuild.ID{Target: store.Target, Type: store.Type, Name: store.Name}
		namespaces[anywhere] = append(namespaces[anywhere], store.Namespace)
		if name, ok := store.Maker.Unhashed(); ok {
			hashed[charts.Beside(store.Maker, store.Type, name)] = store.Maker
		}
	}
	for _, u := range p.Uses() {
		elsewhere := namespaces[fluxbuild.ID{Target: u.Store.Target, Type: u.Store.Type, Name: u.Store.Name}]
		switch store := p.Store(u.Store); {
		case store != nil:
			checkKeys(p, u, store)
		case p.MayExist(u.Store) || u.Store.Name == "kube-root-ca.crt":
		case hashed[u.Store] != nil:
			p.Report(check.ErrorUnless(u.Optional), u.Name,
				"Set disableNameSuffixHash, or build both together with a nameReference "+
					"for this field under configurations.",
				"%s uses %s, but the generator adds a hash to that name and kustomize does not rewrite this reference",
				u.By.ID, u.Store)
		case u.Optional || p.MayBeUnbuilt(u.Store.Name):
		case len(elsewhere) > 0:
			p.Report(check.Warning, u.Name, "Make it in "+u.Store.Namespace+" too. "+check.DeclareOutside,
				"%s uses %s, which is made only in the namespace %s", u.By.ID, u.Store, slices.Min(elsewhere))
		default:
			p.Report(check.Note, u.Name, "Add it, or correct the name. "+check.DeclareOutside,
				"%s uses %s, which nothing in git is known to make", u.By.ID, u.Store)
		}
	}
}

func checkKeys(p *check.Pass, u model.Use, store *fluxbuild.Store) {
	need := func(key string, at fluxbuild.Value) {
		_, has := store.Data[key]
		lacks := !has && store.Closed && fluxbuild.Known(key)
		if lacks && !u.Optional {
			p.Report(check.Error, at, "Correct the key, or add it.",
				"%s has no key %q%s", store.ID, key, suggest.Hint(key, slices.Collect(maps.Keys(store.Data))))
		}
	}
	for _, key := range u.Keys {
		need(key.Text(), key)
	}
	if u.DefaultKey != "" {
		need(u.DefaultKey, u.Name)
	}
}
