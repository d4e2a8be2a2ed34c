package spec

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A shape is what may be written for a value. It comes from the Go type and from these tags, which reach through
// lists and maps to the values inside:
//
//	yaml      the key
//	doc       its description
//	required  it must be written, and not be empty
//	default   its value when it is not written
//	defaults  KEY=VALUE, a default for one of the keys inside it
//	form      the entry of [forms] that a string must fit
//	choices   the words that a string may be
//	refs      the entry of [scopes] that says which references a plan.Text may hold
//	min, max  the range of a number
//	names     the entry of [forms] that a map's keys must fit
//	filled    a list may not be empty
//	single    a list of one item may be written as that item
type shape struct {
	kind kind
	typ  reflect.Type

	form     *form
	choices  []string
	scope    *scope
	min, max int64

	item           *shape
	names          *form
	filled, single bool

	keys []*key
	// short is what may be written instead of the keys, and lengthen turns that into a value of typ.
	short    *shape
	lengthen reflect.Value
}

type kind int

const (
	textKind kind = iota
	numberKind
	boolKind
	durationKind
	accountKind
	listKind
	mapKind
	structKind
	freeKind // any YAML
)

// A key is one field of a struct, or of a struct that it embeds.
type key struct {
	*shape
	name, doc, fallback string
	required            bool
	index               []int
}

// shortForms holds, for each struct that may be written as a single value, the tags of that value and the function
// that makes the struct from it.
var shortForms = map[reflect.Type]struct {
	tag      reflect.StructTag
	lengthen any
}{
	reflect.TypeFor[Health]():       {`form:"path"`, func(path string) Health { return Health{Path: path} }},
	reflect.TypeFor[File]():         {`refs:"app"`, func(content plan.Text) File { return File{Content: content} }},
	reflect.TypeFor[VolumeBackup](): {``, func(on bool) VolumeBackup { return VolumeBackup{Off: !on} }},
	reflect.TypeFor[Port](): {`min:"1" max:"65535"`, func(number int) Port {
		return Port{Port: number, Protocol: plan.TCP.String(), Expose: plan.Unexposed}
	}},
	reflect.TypeFor[*Local](): {``, func(on bool) *Local { return &Local{Off: !on} }},
	reflect.TypeFor[*Database](): {``, func(on bool) *Database {
		if on {
			return &Database{}
		}
		return nil
	}},
}

var specShape = sync.OnceValue(func() *shape { return shapeOf(reflect.TypeFor[Spec](), "") })

// shapeOf panics on a declaration that makes no sense, which any test of the package shows.
func shapeOf(typ reflect.Type, tag reflect.StructTag) *shape {
	sh := &shape{typ: typ, filled: tag.Get("filled") != "" || tag.Get("required") != ""}
	if short, ok := shortForms[typ]; ok {
		sh.lengthen = reflect.ValueOf(short.lengthen)
		sh.short = shapeOf(sh.lengthen.Type().In(0), short.tag)
	}
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	switch {
	case typ == reflect.TypeFor[time.Duration]():
		sh.kind = durationKind
	case typ == reflect.TypeFor[Account]():
		sh.kind, sh.max = accountKind, math.MaxInt32
	case typ == reflect.TypeFor[yaml.Node]():
		sh.kind, sh.scope = freeKind, named(scopes, tag.Get("refs"))
	case typ.Kind() == reflect.String:
		sh.kind, sh.choices = textKind, strings.Fields(tag.Get("choices"))
		sh.form, sh.scope = named(forms, tag.Get("form")), named(scopes, tag.Get("refs"))
		if (sh.scope != nil) != (typ == reflect.TypeFor[plan.Text]()) {
			panic(fmt.Sprintf("spec: a plan.Text, and nothing else, has a refs tag: %s", tag))
		}
	case typ.Kind() == reflect.Int:
		sh.kind, sh.min, sh.max = numberKind, bound(tag, "min", 0), bound(tag, "max", math.MaxInt32)
	case typ.Kind() == reflect.Bool:
		sh.kind = boolKind
	case typ.Kind() == reflect.Slice:
		sh.kind, sh.item, sh.single = listKind, shapeOf(typ.Elem(), tag), tag.Get("single") != ""
		sh.item.single = false
	case typ.Kind() == reflect.Map:
		sh.kind, sh.item, sh.names = mapKind, shapeOf(typ.Elem(), tag), named(forms, tag.Get("names"))
	default:
		sh.kind, sh.keys = structKind, keysOf(typ)
		if name, value, ok := strings.Cut(tag.Get("defaults"), "="); ok {
			sh.key(name).fallback = value
		}
	}
	return sh
}

func keysOf(typ reflect.Type) []*key {
	var keys []*key
	for field := range typ.Fields() {
		if field.Anonymous {
			for _, k := range keysOf(field.Type) {
				k.index = slices.Concat(field.Index, k.index)
				keys = append(keys, k)
			}
		} else if name := field.Tag.Get("yaml"); name != "-" {
			keys = append(keys, &key{
				shape:    shapeOf(field.Type, field.Tag),
				name:     name,
				index:    field.Index,
				doc:      field.Tag.Get("doc"),
				fallback: field.Tag.Get("default"),
				required: field.Tag.Get("required") != "",
			})
		}
	}
	return keys
}

func named[T any](table map[string]*T, name string) *T {
	entry, ok := table[name]
	if !ok && name != "" {
		panic(fmt.Sprintf("spec: no %T named %q", entry, name))
	}
	return entry
}

func bound(tag reflect.StructTag, name string, fallback int64) int64 {
	text, ok := tag.Lookup(name)
	if !ok {
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}

func (sh *shape) key(name string) *key {
	if i := slices.IndexFunc(sh.keys, func(k *key) bool { return k.name == name }); i >= 0 {
		return sh.keys[i]
	}
	return nil
}

func (sh *shape) keyNames() []string {
	names := make([]string, len(sh.keys))
	for i, k := range sh.keys {
		names[i] = k.name
	}
	return names
}

// isSection reports whether a shape holds other values, so that writing nothing for it can mean none.
func (sh *shape) isSection() bool {
	return sh.short == nil && slices.Contains([]kind{listKind, mapKind, structKind, freeKind}, sh.kind)
}

// what describes a shape, to follow "expected".
func (sh *shape) what() string {
	switch sh.kind {
	case textKind:
		return sh.whatText()
	case numberKind:
		return sh.whatNumber()
	case boolKind:
		return "true or false"
	case durationKind:
		return "a duration of at least 1s, such as 30s, 10m or 24h"
	case accountKind:
		return `root, a numeric user id, or a user and a group such as "1000:100"`
	case listKind:
		return "a list"
	default:
		if sh.short != nil {
			return sh.whatKeys()
		}
		return "keys and values"
	}
}

func (sh *shape) whatKeys() string {
	keys := "{" + strings.Join(sh.keyNames(), ", ") + "}"
	if sh.short != nil {
		return sh.short.what() + ", or " + keys
	}
	return keys
}

// isFreeText reports whether any text will do.
func (sh *shape) isFreeText() bool {
	return sh.kind == textKind && sh.form == nil && len(sh.choices) == 0 && sh.scope != scopes["credential"]
}

func (sh *shape) whatText() string {
	switch {
	case sh.isFreeText():
		return "text"
	case len(sh.choices) > 0:
		return prose.Alternatives(sh.choices)
	case sh.scope == scopes["credential"]:
		return "((secret.NAME))"
	case sh.scope == scopes["whole"]:
		return sh.form.what + ", or ((secret.NAME))"
	}
	return sh.form.what
}

func (sh *shape) whatNumber() string {
	switch sh.max {
	case sh.min:
		return strconv.FormatInt(sh.min, 10)
	case math.MaxInt32:
		return fmt.Sprintf("a whole number from %d up", sh.min)
	}
	return fmt.Sprintf("a whole number from %d to %d", sh.min, sh.max)
}
