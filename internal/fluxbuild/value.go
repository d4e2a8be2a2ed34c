package fluxbuild

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A Position is a line of a file in the checkout. Lines count from 1.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// A Value is a piece of an object, or of a document, that knows where it was written. Asking for what is not there
// gives an absent value, whose position is that of the nearest thing that is, so that rules can read invalid input.
type Value struct {
	// data is nil, a bool, an int64, a float64, a string, a []any or a map[string]any. It is shared, and never changed.
	data any
	home home
	path *step
	spot spot
}

// A home finds the position of a value in it.
type home interface {
	locate(path []*step, at spot) Position
}

// A step leads from a map to a key, or from a list to an index.
type step struct {
	up    *step
	key   string
	index int // -1 for a key
}

// A spot is a place inside a string.
type spot struct {
	line int    // counts from 1; 0 is the value as a whole
	text string // what stands there, for strings whose lines are not the file's
}

type fileHome string

func (f fileHome) locate(_ []*step, at spot) Position { return Position{string(f), max(at.line, 1)} }

// Position says where the value was written.
func (v Value) Position() Position {
	if v.home == nil {
		return Position{}
	}
	return v.home.locate(v.steps(), v.spot)
}

func (v Value) steps() []*step {
	var steps []*step
	for s := v.path; s != nil; s = s.up {
		steps = append(steps, s)
	}
	slices.Reverse(steps)
	return steps
}

// Path spells the way to the value from the top of its object or document, as in spec.ports[0].name.
func (v Value) Path() string {
	var path strings.Builder
	for _, s := range v.steps() {
		if s.index >= 0 {
			fmt.Fprintf(&path, "[%d]", s.index)
		} else {
			path.WriteString("." + s.key)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// Key returns the key under which the value stands in a map.
func (v Value) Key() string {
	if v.path == nil {
		return ""
	}
	return v.path.key
}

// Get follows keys through maps.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		fields, _ := v.data.(map[string]any)
		v = Value{data: fields[key], home: v.home, path: &step{v.path, key, -1}}
	}
	return v
}

// Index returns an item of a list.
func (v Value) Index(i int) Value {
	item := Value{home: v.home, path: &step{up: v.path, index: i}}
	if items, _ := v.data.([]any); i < len(items) {
		item.data = items[i]
	}
	return item
}

// Items returns the items of a list.
func (v Value) Items() []Value {
	list, _ := v.data.([]any)
	items := make([]Value, len(list))
	for i := range list {
		items[i] = v.Index(i)
	}
	return items
}

// Keys returns the keys of a map, sorted.
func (v Value) Keys() []string {
	fields, _ := v.data.(map[string]any)
	return slices.Sorted(maps.Keys(fields))
}

// Fields yields the entries of a map, sorted by key.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, key := range v.Keys() {
			if !yield(key, v.Get(key)) {
				return
			}
		}
	}
}

// Select returns the values that exist at a dotted path, in which * stands for each item of a list or entry of a map.
func (v Value) Select(path string) []Value {
	switch key, rest, _ := strings.Cut(path, "."); {
	case !v.Exists():
		return nil
	case path == "":
		return []Value{v}
	case key != "*":
		return v.Get(key).Select(rest)
	default:
		var found []Value
		for _, child := range v.children() {
			found = append(found, child.Select(rest)...)
		}
		return found
	}
}

func (v Value) children() []Value {
	children := v.Items()
	for _, field := range v.Fields() {
		children = append(children, field)
	}
	return children
}

// Strings returns the strings at any depth in the value that contain part.
func (v Value) Strings(part string) []Value {
	if !containsString(v.data, part) {
		return nil
	}
	if v.Type() == String {
		return []Value{v}
	}
	var found []Value
	for _, child := range v.children() {
		found = append(found, child.Strings(part)...)
	}
	return found
}

func containsString(data any, part string) bool {
	switch data := data.(type) {
	case string:
		return strings.Contains(data, part)
	case []any:
		return slices.ContainsFunc(data, func(item any) bool { return containsString(item, part) })
	case map[string]any:
		for key, field := range data {
			if strings.Contains(key, part) || containsString(field, part) {
				return true
			}
		}
	}
	return false
}

// A Type is one of JSON's types, by its name in a schema.
type Type string

// The types of values.
const (
	Null    Type = "null"
	Boolean Type = "boolean"
	Integer Type = "integer"
	Number  Type = "number"
	String  Type = "string"
	List    Type = "array"
	Map     Type = "object"
)

// Type returns the value's type. What is absent is null, and what is unknown is a string.
func (v Value) Type() Type {
	switch v.data.(type) {
	case bool:
		return Boolean
	case int64:
		return Integer
	case float64:
		return Number
	case string:
		return String
	case []any:
		return List
	case map[string]any:
		return Map
	}
	return Null
}

// Exists reports whether the value is there, and is not null.
func (v Value) Exists() bool { return v.data != nil }

// Text returns a scalar as text, and anything else as the empty string.
func (v Value) Text() string {
	switch data := v.data.(type) {
	case string:
		return data
	case bool, int64, float64:
		return fmt.Sprint(data)
	}
	return ""
}

// Int returns a whole number, even one that is written as a string.
func (v Value) Int() (int, bool) {
	n, err := strconv.Atoi(v.Text())
	return n, err == nil
}

// True reports whether the value is true, even if written as a string.
func (v Value) True() bool { return v.Text() == "true" }

// Known reports whether no part of the value is unknown.
func (v Value) Known() bool { return !containsString(v.data, unknownStart) }

// Equal reports whether two values hold the same.
func (v Value) Equal(other Value) bool { return reflect.DeepEqual(v.data, other.data) }

// Data returns the value as encoding/json would take it. The caller must not change it.
func (v Value) Data() any { return v.data }

// At returns a string value whose position is that of one of its bytes.
func (v Value) At(offset int) Value {
	text := v.Text()
	word := text[offset:]
	if end := strings.IndexAny(word, " \n\"'\\"+unknownStart); end >= 0 {
		word = word[:end]
	}
	v.spot = spot{1 + strings.Count(text[:offset], "\n"), word}
	return v
}

// Line returns a string value whose position is that of one of its lines, which count from 1.
func (v Value) Line(n int) Value {
	v.spot = spot{line: n}
	return v
}

// with returns other data in the same place.
func (v Value) with(data any) Value {
	v.data = data
	return v
}
