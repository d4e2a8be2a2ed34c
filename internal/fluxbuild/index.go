package fluxbuild

import (
	"cmp"
	"slices"
	"strings"
)

// An Index finds the objects of a cluster.
type Index struct {
	// Objects holds all that is applied, parents before children.
	Objects []*Object

	byID    map[ID]*Object
	byType  map[string][]*Object
	stores  map[ID]*Store
	outside []Outside
	// vague lists the objects and stores whose names or namespaces are unknown.
	vague []ID
}

// An Outside declares an object that exists although no Kustomization applies it.
type Outside struct {
	// An empty Namespace stands for any.
	Kind, Namespace, Name string
	// Data holds the keys of a ConfigMap or a Secret, if they are declared. A nil value is unknown.
	Data map[string]*string
}

func (o Outside) is(id ID) bool {
	if o.Name != id.Name {
		return false
	}
	kind, _, _ := strings.Cut(id.Type, ".")
	sameType := strings.EqualFold(kind, o.Kind) || strings.HasPrefix(id.Type+".", o.Kind+".")
	return sameType && (o.Namespace == "" || o.Namespace == id.Namespace)
}

func newIndex(outside []Outside) *Index {
	return &Index{byID: map[ID]*Object{}, byType: map[string][]*Object{}, stores: map[ID]*Store{}, outside: outside}
}

func (x *Index) add(o *Object) {
	x.Objects = append(x.Objects, o)
	x.byType[o.Type] = append(x.byType[o.Type], o)
	if x.byID[o.ID] == nil {
		x.byID[o.ID] = o
	}
	if !Known(o.Name + o.Namespace + o.Type) {
		x.vague = append(x.vague, o.ID)
	}
	for _, store := range storesOf(o) {
		if earlier := x.stores[store.ID]; earlier != nil {
			store = earlier.merged(store)
		} else if !Known(store.Name + store.Namespace) {
			x.vague = append(x.vague, store.ID)
		}
		x.stores[store.ID] = store
	}
}

// Find returns the first object with an ID, or nil.
func (x *Index) Find(id ID) *Object { return x.byID[id] }

// OfType returns the objects of some types, each as Kind.group.
func (x *Index) OfType(types ...string) []*Object {
	var objects []*Object
	for _, objectType := range types {
		objects = append(objects, x.byType[objectType]...)
	}
	return objects
}

// Store returns a ConfigMap or a Secret, or nil if nothing is known to make it.
func (x *Index) Store(id ID) *Store {
	i := slices.IndexFunc(x.outside, func(o Outside) bool { return o.is(id) })
	if i < 0 {
		return cmp.Or(x.stores[id], x.stores[ID{id.Target, id.Type, anywhere, id.Name}])
	}
	store := &Store{ID: id, Data: map[string]Value{}, Closed: x.outside[i].Data != nil}
	for key, value := range x.outside[i].Data {
		store.Data[key] = Value{data: unknownSecret}
		if value != nil {
			store.Data[key] = Value{data: *value}
		}
	}
	return store
}

// Outside reports whether an object is declared to exist before Flux runs.
func (x *Index) Outside(id ID) bool {
	return slices.ContainsFunc(x.outside, func(o Outside) bool { return o.is(id) })
}

// OutsideCRD reports whether the CRD of a kind is declared to exist before Flux runs, by its own name or by its
// group's. The kind * stands for any in the group.
func (x *Index) OutsideCRD(kind, group string) bool {
	return slices.ContainsFunc(x.outside, func(o Outside) bool {
		plural, rest, _ := strings.Cut(o.Name, ".")
		namesKind := IsPlural(plural, kind) || kind == "*" && strings.HasSuffix(plural, "s")
		isCRD := strings.HasPrefix(o.Kind, "CustomResourceDefinition")
		return isCRD && (o.Name == group || rest == group && namesKind)
	})
}

// IsPlural reports whether a word is a kind's plural, as in the name of its CRD.
func IsPlural(word, kind string) bool {
	kind = strings.ToLower(kind)
	return slices.Contains([]string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}, word)
}

// Stores lists the ConfigMaps and Secrets that the cluster's objects are or make, in no order.
func (x *Index) Stores() []*Store {
	stores := make([]*Store, 0, len(x.stores))
	for _, store := range x.stores {
		stores = append(stores, store)
	}
	return stores
}

// MayExist reports whether an object is applied, made by one that is, or declared as outside git; or whether it could
// be any of those, because a name is unknown.
func (x *Index) MayExist(id ID) bool {
	if x.byID[id] != nil || x.Store(id) != nil || !Known(id.Name+id.Namespace+id.Type) {
		return true
	}
	return slices.ContainsFunc(x.vague, func(other ID) bool {
		sameType := other.Target == id.Target && MayEqual(other.Type, id.Type)
		return sameType && MayEqual(other.Namespace, id.Namespace) && MayEqual(other.Name, id.Name)
	})
}
