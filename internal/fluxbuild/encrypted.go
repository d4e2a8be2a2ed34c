package fluxbuild

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"
)

// nameLengths are those of an object's encrypted kind, namespace and name, or zero. SOPS's cipher adds no padding, so
// they can be read without the key.
type nameLengths struct{ kind, namespace, name int }

func nameLengthsOf(object Value) nameLengths {
	length := func(keys ...string) int {
		rest, encrypted := strings.CutPrefix(object.Get(keys...).Text(), ciphertextMark+"data:")
		data, _, _ := strings.Cut(rest, ",")
		if decoded, err := base64.StdEncoding.DecodeString(data); encrypted && err == nil {
			return len(decoded)
		}
		return 0
	}
	// These are of use only for Secrets and ConfigMaps. Anything else has been redacted, or is told by its fields.
	if n := length("apiVersion"); n != 0 && n != len("v1") {
		return nameLengths{}
	}
	return nameLengths{length("kind"), length("metadata", "namespace"), length("metadata", "name")}
}

// mayBe reports whether an object whose name is encrypted could have an ID.
func (o *Object) mayBe(id ID) bool {
	fits := func(own, wanted string, length int) bool {
		return MayEqual(own, wanted) && (length == 0 || length == len(wanted))
	}
	lengths := o.result.lengths
	return o.Target == id.Target && fits(o.Get("kind").Text(), id.Type, lengths.kind) &&
		fits(o.Namespace, id.Namespace, lengths.namespace) && fits(o.Name, id.Name, lengths.name)
}

// identifyEncrypted finds the sources of variables among the objects that SOPS has encrypted whole. One is taken for a
// source that nothing else makes if it could have that name, if its file's name or its keys speak for it, and if
// neither of the two fits another.
func (r round) identifyEncrypted() {
	nameless := slices.DeleteFunc(r.OfType("Secret", "ConfigMap"), func(o *Object) bool {
		return !o.Encrypted() || Known(o.Name+o.Namespace)
	})
	if len(nameless) == 0 {
		return
	}
	askers := map[ID][]*Kustomization{}
	for _, k := range r.Kustomizations {
		for _, reference := range k.Select("spec.postBuild.substituteFrom.*") {
			id := ID{k.Target, reference.Get("kind").Text(), k.Namespace, reference.Get("name").Text()}
			if Known(id.Name) && r.Store(id) == nil {
				askers[id] = append(askers[id], k)
			}
		}
	}
	found, claims := map[ID]*Object{}, map[*Object]int{}
	for id, kustomizations := range askers {
		possible := slices.DeleteFunc(slices.Clone(nameless), func(o *Object) bool { return !o.mayBe(id) })
		likely := slices.DeleteFunc(slices.Clone(possible), func(o *Object) bool {
			stem, _, _ := strings.Cut(path.Base(o.Get().Position().File), ".")
			return stem != id.Name
		})
		if len(likely) == 0 {
			likely = slices.DeleteFunc(possible, func(o *Object) bool { return !usesKeysOf(kustomizations, o) })
		}
		if len(likely) == 1 {
			found[id] = likely[0]
			claims[likely[0]]++
		}
	}
	for id, o := range found {
		if claims[o] == 1 {
			store := (&Store{ID: id, Maker: o, Data: map[string]Value{}}).readFrom(o)
			store.Encrypted = true
			r.stores[id] = store
		}
	}
}

// usesKeysOf reports whether some Kustomization has a placeholder for one of an object's keys.
func usesKeysOf(kustomizations []*Kustomization, source *Object) bool {
	keys := append(source.Get("data").Keys(), source.Get("stringData").Keys()...)
	namesKey := func(p Placeholder) bool {
		return slices.ContainsFunc(p.Names, func(name string) bool { return slices.Contains(keys, name) })
	}
	for _, k := range kustomizations {
		for _, o := range k.Objects {
			for _, text := range o.AsBuilt().Strings("${") {
				if o.Substituted && slices.ContainsFunc(Placeholders(text.Text()), namesKey) {
					return true
				}
			}
		}
	}
	return false
}
