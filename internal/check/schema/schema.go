// Package schema says what the API server accepts: from the Go types of Kubernetes and Flux, and from CRDs.
package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// A Schema describes a value. The zero Schema accepts anything.
type Schema struct {
	// types is empty if any will do.
	types  []fluxbuild.Type
	fields map[string]*Schema
	// others describes the entries of a map that are not fields. If it is nil and fields is not, there may be none.
	others, items *Schema
	required      []string
	enum          []string
	// form says what is wrong with a string, if anything.
	form             func(string) string
	minimum, maximum *float64
}

// A Violation is a value that does not fit its schema.
type Violation struct {
	Kind ViolationKind
	At   fluxbuild.Value
	// Message completes a sentence that starts with the value's path. It quotes the value only for a choice.
	Message string
}

// A ViolationKind sorts violations.
type ViolationKind int

// The kinds of violation.
const (
	WrongType ViolationKind = iota
	WrongValue
	UnknownField
	MissingField
	// MaybeNewer is a field or a choice that a built-in schema lacks, and that a later release may have.
	MaybeNewer
	// Unserved is an API version that the CRD at hand does not serve.
	Unserved
)

var typeNames = map[fluxbuild.Type]string{
	fluxbuild.Null:    "null",
	fluxbuild.Boolean: "a boolean",
	fluxbuild.Integer: "a whole number",
	fluxbuild.Number:  "a number",
	fluxbuild.String:  "a string",
	fluxbuild.List:    "a list",
	fluxbuild.Map:     "a map",
}

// Describe names a value's type, with its article.
func Describe(v fluxbuild.Value) string { return typeNames[v.Type()] }

func (s *Schema) accepts(t fluxbuild.Type) bool {
	fitsAsNumber := t == fluxbuild.Integer && slices.Contains(s.types, fluxbuild.Number)
	return len(s.types) == 0 || slices.Contains(s.types, t) || fitsAsNumber
}

func (s *Schema) validate(v fluxbuild.Value, found *[]Violation) {
	add := func(kind ViolationKind, at fluxbuild.Value, format string, args ...any) {
		*found = append(*found, Violation{kind, at, fmt.Sprintf(format, args...)})
	}
	// Flux drops a null from Kubernetes' own kinds. In a custom resource the API server may refuse it, but not where
	// the field is nullable or has a default, which Go types do not say. An unknown may turn out to be anything.
	unknown := v.Type() == fluxbuild.String && !v.Known()
	if s == nil || !v.Exists() || unknown {
		return
	}
	if !s.accepts(v.Type()) {
		var wanted []string
		for _, t := range s.types {
			wanted = append(wanted, typeNames[t])
		}
		add(WrongType, v, "must be %s, but is %s", strings.Join(wanted, " or "), Describe(v))
		return
	}
	switch v.Type() {
	case fluxbuild.Map:
		s.validateMap(v, found)
	case fluxbuild.List:
		for _, item := range v.Items() {
			s.items.validate(item, found)
		}
	case fluxbuild.String:
		if len(s.enum) > 0 && !slices.Contains(s.enum, v.Text()) {
			add(WrongValue, v, "cannot be %q%s", v.Text(), suggest.Hint(v.Text(), s.enum))
		} else if s.form != nil {
			if wrong := s.form(v.Text()); wrong != "" {
				add(WrongValue, v, "%s", wrong)
			}
		}
	case fluxbuild.Integer:
		if n, _ := v.Int(); s.minimum != nil && float64(n) < *s.minimum {
			add(WrongValue, v, "must be at least %v", *s.minimum)
		} else if s.maximum != nil && float64(n) > *s.maximum {
			add(WrongValue, v, "must be at most %v", *s.maximum)
		}
	default:
	}
}

func (s *Schema) validateMap(v fluxbuild.Value, found *[]Violation) {
	if s.fields == nil && s.others == nil {
		return
	}
	for key, field := range v.Fields() {
		if described, ok := s.fields[key]; ok {
			described.validate(field, found)
		} else if s.others != nil {
			s.others.validate(field, found)
		} else if fluxbuild.Known(key) {
			var hint string
			if near, ok := s.meantField(key, field); ok {
				hint = fmt.Sprintf(" (did you mean %q?)", near)
			}
			*found = append(*found, Violation{UnknownField, field, "is not a field" + hint})
		}
	}
	for _, key := range s.required {
		if !v.Get(key).Exists() {
			*found = append(*found, Violation{MissingField, v.Get(key), "is required"})
		}
	}
}

func (s *Schema) names() []string {
	names := make([]string, 0, len(s.fields))
	for name := range s.fields {
		names = append(names, name)
	}
	return names
}

// matching returns a form for a pattern. One that Go cannot compile accepts anything.
func matching(pattern string) func(string) string {
	expression := sync.OnceValue(func() *regexp.Regexp {
		compiled, _ := regexp.Compile(pattern)
		return compiled
	})
	return func(text string) string {
		if expression() == nil || expression().MatchString(text) {
			return ""
		}
		return "must match " + pattern
	}
}

// meantField returns the field that an unknown key may stand for. For a string, one that takes a string is a better
// guess than a nearer one that takes a map: endpoint is endpointURL, and not endpointCA.
func (s *Schema) meantField(key string, value fluxbuild.Value) (string, bool) {
	near, ok := suggest.Closest(key, s.names())
	if ok && value.Type() == fluxbuild.String && s.fields[near].fields != nil {
		for _, name := range slices.Sorted(slices.Values(s.names())) {
			if strings.HasPrefix(name, key) && s.fields[name].fields == nil {
				return name, true
			}
		}
	}
	return near, ok
}
