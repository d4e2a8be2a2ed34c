package schema

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/croft/croft/internal/fluxbuild"
)

// CRDType is the type of a CustomResourceDefinition.
const CRDType = "CustomResourceDefinition.apiextensions.k8s.io"

// Load returns the CRDs in some folders, at any depth.
func Load(folders []fs.FS) ([]fluxbuild.Value, error) {
	var definitions []fluxbuild.Value
	for _, folder := range folders {
		checkout, err := fluxbuild.Open(folder)
		if err != nil {
			return nil, fmt.Errorf("read schemas: %w", err)
		}
		before := len(definitions)
		for _, file := range checkout.Files() {
			if !fluxbuild.IsYAML(file) && path.Ext(file) != ".json" {
				continue
			}
			documents, err := checkout.Documents(file)
			if err != nil {
				return nil, fmt.Errorf("read schemas: %w", err)
			}
			// kubectl get prints a List.
			for _, document := range documents {
				objects := append(document.Get("items").Items(), document)
				definitions = append(definitions, slices.DeleteFunc(objects, func(v fluxbuild.Value) bool {
					return v.Get("kind").Text() != "CustomResourceDefinition"
				})...)
			}
		}
		if len(definitions) == before {
			return nil, fmt.Errorf("read schemas: %v has no CustomResourceDefinition", folder)
		}
	}
	return definitions, nil
}

// TypeOf returns the type that a CRD defines, as Kind.group.
func TypeOf(definition fluxbuild.Value) string {
	return definition.Get("spec", "names", "kind").Text() + "." + definition.Get("spec", "group").Text()
}

// fromOpenAPI reads a CRD's schema. lax is set below one that preserves unknown fields: there a server-side apply takes
// any field, at any depth, and at worst prunes it.
func fromOpenAPI(v fluxbuild.Value, lax bool) *Schema {
	if !v.Exists() {
		return nil
	}
	lax = lax || v.Get("x-kubernetes-preserve-unknown-fields").True()
	s := &Schema{
		items:   fromOpenAPI(v.Get("items"), lax),
		minimum: numberIn(v.Get("minimum")),
		maximum: numberIn(v.Get("maximum")),
	}
	if v.Get("x-kubernetes-int-or-string").True() {
		s.types = []fluxbuild.Type{fluxbuild.Integer, fluxbuild.String}
	} else if name := v.Get("type"); name.Exists() {
		s.types = []fluxbuild.Type{fluxbuild.Type(name.Text())}
	}
	for _, choice := range v.Get("enum").Items() {
		s.enum = append(s.enum, choice.Text())
	}
	if pattern := v.Get("pattern"); pattern.Exists() && pattern.Known() {
		s.form = matching(pattern.Text())
	}
	if limit, ok := v.Get("maxLength").Int(); ok {
		s.form = limited(limit, s.form)
	}
	if properties := v.Get("properties"); len(properties.Keys()) > 0 {
		s.fields = map[string]*Schema{}
		for name, property := range properties.Fields() {
			s.fields[name] = fromOpenAPI(property, lax)
		}
	}
	for _, name := range v.Get("required").Items() {
		property := v.Get("properties", name.Text())
		if !property.Get("default").Exists() && !property.Get("nullable").True() {
			s.required = append(s.required, name.Text())
		}
	}
	takesAnyField := lax || v.Get("x-kubernetes-embedded-resource").True()
	if others := v.Get("additionalProperties"); others.Type() == fluxbuild.Map {
		s.others = fromOpenAPI(others, lax)
	} else if others.True() || takesAnyField {
		s.others = new(Schema)
	}
	return s
}

// limited adds a greatest length to a form, which may be nil.
func limited(limit int, form func(string) string) func(string) string {
	return func(text string) string {
		switch {
		case utf8.RuneCountInString(text) > limit:
			return fmt.Sprintf("must be at most %d characters", limit)
		case form != nil:
			return form(text)
		}
		return ""
	}
}

func numberIn(v fluxbuild.Value) *float64 {
	if n, err := strconv.ParseFloat(v.Text(), 64); err == nil {
		return &n
	}
	return nil
}
