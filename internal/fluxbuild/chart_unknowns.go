package fluxbuild

import (
	"fmt"
	"regexp"
	"strings"
)

// With returns other data in a value's place. The data has the types that [Value.Data] gives, and is never changed.
func (v Value) With(data any) Value { return v.with(data) }

// Unknown returns a text of which nothing is known, and that messages show as <name>.
func Unknown(name string) string { return unknown(name) }

// WhollyUnknown reports whether nothing is known of a value, not even that it is a string.
func (v Value) WhollyUnknown() bool {
	return v.Type() == String && !v.Known() && unknownPart.ReplaceAllString(v.Text(), "") == ""
}

// Guess puts a text in the place of each unknown part of another.
func Guess(text, guess string) string { return unknownPart.ReplaceAllLiteralString(text, guess) }

// Scalars lists the strings, numbers and booleans at any depth in a value.
func (v Value) Scalars() []Value {
	if v.Type() != Map && v.Type() != List {
		return v.Select("")
	}
	var scalars []Value
	for _, child := range v.children() {
		scalars = append(scalars, child.Scalars()...)
	}
	return scalars
}

// Rewrite returns a copy of a value that shares no map or list with it, with each scalar replaced by what edit returns.
func (v Value) Rewrite(edit func(Value) any) Value {
	switch data := v.data.(type) {
	case nil:
		return v
	case []any:
		items := make([]any, len(data))
		for i, item := range v.Items() {
			items[i] = item.Rewrite(edit).data
		}
		return v.with(items)
	case map[string]any:
		fields := make(map[string]any, len(data))
		for key, field := range v.Fields() {
			fields[key] = field.Rewrite(edit).data
		}
		return v.with(fields)
	}
	return v.with(edit(v))
}

// A tracer is a number inside an unknown, by which it can be told from the others after a chart has had them.
var tracer = regexp.MustCompile(`#(\d+)` + unknownEnd)

// WithTracers numbers the values that are wholly unknown, and returns them in that order.
func (v Value) WithTracers() (traced Value, unknowns []Value) {
	traced = v.Rewrite(func(scalar Value) any {
		if !scalar.WhollyUnknown() {
			return scalar.data
		}
		unknowns = append(unknowns, scalar)
		return fmt.Sprintf("%s#%d%s", strings.TrimSuffix(scalar.Text(), unknownEnd), len(unknowns)-1, unknownEnd)
	})
	return traced, unknowns
}

// WithoutTracers takes out what [Value.WithTracers] has put in, and returns the numbers that it found. A Secret keeps
// those that it has encoded.
func (m Manifests) WithoutTracers() (clean Manifests, found map[string]bool) {
	found = map[string]bool{}
	note := func(text string) {
		for _, match := range tracer.FindAllStringSubmatch(text, -1) {
			found[match[1]] = true
		}
	}
	for _, manifest := range m {
		if manifest.Get("kind").Text() == "Secret" {
			for _, value := range manifest.Select("data.*") {
				note(decodeBase64(value.Text()))
			}
		}
		if !manifest.Known() {
			manifest = manifest.Rewrite(func(scalar Value) any {
				if scalar.Known() {
					return scalar.data
				}
				note(scalar.Text())
				return tracer.ReplaceAllLiteralString(scalar.Text(), unknownEnd)
			})
		}
		clean = append(clean, manifest)
	}
	return clean, found
}
