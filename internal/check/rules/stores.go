package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

var referenceMissing = &check.Rule{
	Name:    "reference-missing",
	Summary: "A ConfigMap, a Secret or one of its keys is used, and nothing makes it.",
	Doc: `The rule reads pods, pull Secrets, valuesFrom, substituteFrom and the values of well-known charts. It
counts what the usual operators make, such as an ExternalSecret's or a Certificate's Secret.

It is an error if the object is fully known and lacks the key, or if a generator made it with a hash in its name and
kustomize did not rewrite the reference. It is a warning if the name exists only in another namespace or with the
other kind, or if nothing uses an object whose name is nearly the same. So is a pull Secret that nothing could make,
in a cluster that has its other Secrets in git. Otherwise it is a note, since a chart, a controller or a person may
make it.` + check.DoubtDoc,
	Run:      runReferenceMissing,
	InCharts: check.WholeChart,
}

// A storeIndex finds what a use of a missing ConfigMap or Secret may have been meant for.
type storeIndex struct {
	// hashed holds the generated objects, by their names without the hash.
	hashed map[fluxbuild.ID]*fluxbuild.Object
	// namespaces is keyed by IDs without a namespace, and names by IDs without a name.
	namespaces, names map[fluxbuild.ID][]string
	users             map[fluxbuild.ID][]*fluxbuild.Object
	// inGit is set if the cluster has Secrets, and misses none but those for pulling.
	inGit bool
}

func indexStores(p *check.Pass, uses []model.Use) storeIndex {
	x := storeIndex{
		hashed:     map[fluxbuild.ID]*fluxbuild.Object{},
		namespaces: map[fluxbuild.ID][]string{},
		names:      map[fluxbuild.ID][]string{},
		users:      map[fluxbuild.ID][]*fluxbuild.Object{},
	}
	for _, store := range p.Stores() {
		anywhere := fluxbuild.ID{Target: store.Target, Type: store.Type, Name: store.Name}
		x.namespaces[anywhere] = append(x.namespaces[anywhere], store.Namespace)
		anyName := fluxbuild.ID{Target: store.Target, Type: store.Type, Namespace: store.Namespace}
		x.names[anyName] = append(x.names[anyName], store.Name)
		if name, ok := store.Maker.Unhashed(); ok {
			x.hashed[charts.Beside(store.Maker, store.Type, name)] = store.Maker
		}
		x.inGit = x.inGit || store.Type == "Secret"
	}
	for _, u := range uses {
		x.users[u.Store] = append(x.users[u.Store], u.By)
		if x.inGit && u.Store.Type == "Secret" && !u.ForPulling && !u.Optional && !p.MayExist(u.Store) {
			x.inGit = p.OddsOfMaking(u.Store) == model.Likely
		}
	}
	return x
}

func runReferenceMissing(p *check.Pass) {
	uses := p.Uses()
	index := sync.OnceValue(func() storeIndex { return indexStores(p, uses) })
	for _, u := range uses {
		if store := p.Store(u.Store); store != nil {
			checkKeys(p, u, store)
		} else if !p.MayExist(u.Store) && u.Store.Name != "kube-root-ca.crt" && !p.MadeAtRunTime(u) {
			reportMissingStore(p, u, index())
		}
	}
}

func reportMissingStore(p *check.Pass, u model.Use, x storeIndex) {
	report := func(severity check.Severity, fix, format string, args ...any) {
		p.ReportOnce(u.Store, severity, u.Name, fix, "%s uses %s, "+format, append([]any{u.By.ID, u.Store}, args...)...)
	}
	unexplained := func() bool { return p.OddsOfMaking(u.Store) <= model.Unlikely }
	// A release's values and a Kustomization's variables are read before there is a chart to make them.
	path := u.Name.Path()
	readByFlux := strings.HasPrefix(path, "spec.valuesFrom") || strings.HasPrefix(path, "spec.postBuild")
	unexplainedForFlux := func() bool { return readByFlux && !p.Seeded(u.Store) || unexplained() }
	elsewhere := x.namespaces[fluxbuild.ID{Target: u.Store.Target, Type: u.Store.Type, Name: u.Store.Name}]
	other, confused := x.otherKind(p, u)
	near := x.unusedNear(u.Store)
	switch {
	case x.hashed[u.Store] != nil:
		mayBeMade := p.MayBeUnseen(u.Store.Type, u.Store.Namespace) || p.Seeded(u.Store)
		doubt := cmp.Or(doesWithout(u), p.NamedMaker(u.Store),
			fluxbuild.Unless("something else makes one of that name").If(mayBeMade))
		p.ReportUnless(doubt, nil, u.Name,
			"Set disableNameSuffixHash, or build both together with a nameReference "+
				"for this field under configurations.",
			"%s uses %s, but the generator adds a hash to that name and kustomize does not rewrite this reference",
			u.By.ID, u.Store)
	case confused && unexplainedForFlux():
		report(check.Warning, "Refer to it as a "+other.Type+", or change its kind. "+check.DeclareOutside,
			"but what has that name is a %s", other.Type)
	case u.Optional || p.MayBeUnbuilt(u.Store.Name):
	case u.ForPulling && p.OddsOfMaking(u.Store) == model.Likely:
	case len(elsewhere) > 0 && !p.Seeded(u.Store) && !p.NamedMaker(u.Store).Strong:
		report(check.Warning, "Make it in "+u.Store.Namespace+" too. "+check.DeclareOutside,
			"which is made only in the namespace %s", slices.Min(elsewhere))
	case near != "" && unexplainedForFlux():
		report(check.Warning, "Correct the name. "+check.DeclareOutside,
			"which nothing in git is known to make (did you mean %q?)", near)
	case u.ForPulling && x.inGit && p.OddsOfMaking(u.Store) == model.NoMaker:
		report(check.Warning, "Add it, or correct the name. "+check.DeclareOutside,
			"which nothing in git makes, to pull images")
	default:
		report(check.Note, "Add it, or correct the name. "+check.DeclareOutside,
			"which nothing in git is known to make")
	}
}

// otherKind returns the ConfigMap that has a missing Secret's name, or the reverse, and whether it seems to be what was
// meant. An app may well have both, with only the ConfigMap in git.
func (x storeIndex) otherKind(p *check.Pass, u model.Use) (other fluxbuild.ID, meant bool) {
	other = u.Store
	other.Type = map[string]string{"Secret": "ConfigMap", "ConfigMap": "Secret"}[u.Store.Type]
	store := p.Store(other)
	if generated := x.hashed[other]; generated != nil {
		other, store = generated.ID, p.Store(generated.ID)
	}
	if store == nil || slices.Contains(x.users[other], u.By) || u.Optional && len(x.users[other]) > 0 {
		return other, false
	}
	lacks := func(key fluxbuild.Value) bool {
		_, has := store.Data[key.Text()]
		return store.Closed && !has
	}
	return other, !slices.ContainsFunc(u.Keys, lacks)
}

// unusedNear returns a name that nothing uses, and that a slip of the hand would turn into a missing one.
func (x storeIndex) unusedNear(id fluxbuild.ID) string {
	near := ""
	for _, name := range x.names[fluxbuild.ID{Target: id.Target, Type: id.Type, Namespace: id.Namespace}] {
		other := id
		other.Name = name
		if len(x.users[other]) == 0 && suggest.IsSlip(id.Name, name) {
			near = max(near, name)
		}
	}
	return near
}

// doesWithout doubts that a use holds anything up.
func doesWithout(u model.Use) fluxbuild.Doubt {
	return cmp.Or(fluxbuild.Unless("it is not needed").If(u.Optional || u.ForPulling),
		fluxbuild.Unless("no container ever mounts it").If(u.Unmounted), model.Dormant(u.By))
}

func checkKeys(p *check.Pass, u model.Use, store *fluxbuild.Store) {
	need := func(key string, at fluxbuild.Value) {
		_, has := store.Data[key]
		lacks := !has && store.Closed && fluxbuild.Known(key)
		if lacks && !u.Optional {
			// A copy may not reach a namespace where something makes its own.
			mayBeAnother := store.Namespace != u.Store.Namespace && p.OddsOfMaking(u.Store) == model.Likely &&
				store.Maker.Kind != "ClusterExternalSecret"
			doubt := cmp.Or(doesWithout(u), p.UnseenEditor(u.Store),
				fluxbuild.Unless("its namespace has one of its own").If(mayBeAnother))
			p.ReportUnless(doubt, nil, at, "Correct the key, or add it.",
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
