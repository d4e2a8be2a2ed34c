package spec

import (
	"cmp"
	"iter"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
)

// Texts yields every [plan.Text] that is set, and every string in a chart's values, with its path. Keys come in the
// order of their fields and names in sorted order. A file's content has the path of the file.
func (s *Spec) Texts() iter.Seq2[Path, plan.Text] {
	return func(yield func(Path, plan.Text) bool) {
		walkTexts(specShape(), reflect.ValueOf(*s), nil, yield)
	}
}

// Texts is [Spec.Texts] for one app, with paths that start inside it.
func (a App) Texts() iter.Seq2[Path, plan.Text] {
	return func(yield func(Path, plan.Text) bool) {
		i := slices.IndexFunc(specShape().keys, func(k *key) bool { return k.name == "apps" })
		walkTexts(specShape().keys[i].item, reflect.ValueOf(a), nil, yield)
	}
}

func walkTexts(sh *shape, v reflect.Value, at Path, yield func(Path, plan.Text) bool) bool {
	v = reflect.Indirect(v)
	switch value := v.Interface().(type) {
	case plan.Text:
		return yield(at, value)
	case File:
		return yield(at, value.Content)
	case yaml.Node:
		return walkNodes(&value, at, place{}, func(at Path, _ place, n *yaml.Node) bool {
			return !isString(n) || yield(at, plan.Text(n.Value))
		})
	}
	switch sh.kind {
	case structKind:
		for _, k := range sh.keys {
			field := v.FieldByIndex(k.index)
			if !field.IsZero() && !walkTexts(k.shape, field, at.with(k.name), yield) {
				return false
			}
		}
	case listKind:
		for i := range v.Len() {
			if !walkTexts(sh.item, v.Index(i), at.item(i), yield) {
				return false
			}
		}
	case mapKind:
		names := v.MapKeys()
		slices.SortFunc(names, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, name := range names {
			if !walkTexts(sh.item, v.MapIndex(name), at.with(name.String()), yield) {
				return false
			}
		}
	default:
	}
	return true
}

// walkNodes visits n and each value inside it, with the position of its key where it has one, until visit says no.
func walkNodes(n *yaml.Node, at Path, where place, visit func(Path, place, *yaml.Node) bool) bool {
	if !visit(at, where, n) {
		return false
	}
	if n.Kind == yaml.MappingNode {
		for key, value := range pairs(n) {
			if !walkNodes(value, at.with(key.Value), placeOf(key), visit) {
				return false
			}
		}
		return true
	}
	for i, item := range n.Content {
		if !walkNodes(item, at.item(i), placeOf(item), visit) {
			return false
		}
	}
	return true
}

func isString(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!str" }
