package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// SchemaFileName is the name under which the starter expects [Schema], beside croft.yaml.
const SchemaFileName = "croft.schema.json"

// jsonSchema is the part of JSON Schema draft-07 that shapes need.
type jsonSchema struct {
	Schema      string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Default has the type of the value.
	Default any           `json:"default,omitempty"`
	Type    []string      `json:"type,omitempty"`
	AnyOf   []*jsonSchema `json:"anyOf,omitempty"`

	Enum    []string `json:"enum,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Minimum *int64   `json:"minimum,omitempty"`
	Maximum *int64   `json:"maximum,omitempty"`

	Items    *jsonSchema `json:"items,omitempty"`
	MinItems int         `json:"minItems,omitempty"`

	Required          []string               `json:"required,omitempty"`
	MinProperties     int                    `json:"minProperties,omitempty"`
	PropertyNames     *jsonSchema            `json:"propertyNames,omitempty"`
	Properties        map[string]*jsonSchema `json:"properties,omitempty"`
	PatternProperties map[string]*jsonSchema `json:"patternProperties,omitempty"`
	// AdditionalProperties is false or a schema.
	AdditionalProperties any `json:"additionalProperties,omitempty"`

	Definitions map[string]*jsonSchema `json:"definitions,omitempty"`
}

// Schema returns a JSON Schema for croft.yaml, from which editors complete and check it. The components are the names
// to offer under components, patches and versions. The rules that span several keys are not in it.
func Schema(components []string) ([]byte, error) {
	root := specShape().schema()
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", FileName
	root.PatternProperties = map[string]*jsonSchema{"^" + extensionPrefix: {Description: "A place for anchors."}}
	root.Definitions = map[string]*jsonSchema{}
	for _, k := range specShape().keys {
		if k.names != forms["component"] {
			continue
		}
		root.Definitions[k.name] = k.item.schema()
		entry, section := &jsonSchema{Ref: "#/definitions/" + k.name}, root.Properties[k.name]
		section.AdditionalProperties, section.Properties = entry, map[string]*jsonSchema{}
		for _, name := range components {
			section.Properties[name] = entry
		}
	}

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(root); err != nil {
		return nil, fmt.Errorf("encode schema: %w", err)
	}
	return out.Bytes(), nil
}

func (sh *shape) schema() *jsonSchema {
	long := sh.longSchema()
	if sh.isSection() && !sh.filled {
		long.Type = append(long.Type, "null")
	}
	switch {
	case sh.short != nil:
		return &jsonSchema{AnyOf: []*jsonSchema{sh.short.schema(), long}}
	case sh.single:
		return &jsonSchema{AnyOf: []*jsonSchema{sh.item.schema(), long}}
	}
	return long
}

func (sh *shape) longSchema() *jsonSchema {
	var least int
	if sh.filled {
		least = 1
	}
	number := &jsonSchema{Type: []string{"integer"}, Minimum: &sh.min, Maximum: &sh.max}
	switch sh.kind {
	case textKind:
		return sh.textSchema()
	case numberKind:
		return number
	case accountKind:
		text := &jsonSchema{Type: []string{"string"}, Pattern: `^(root|[0-9]+)(:(root|[0-9]+))?$`}
		return &jsonSchema{AnyOf: []*jsonSchema{number, text}}
	case boolKind:
		return &jsonSchema{Type: []string{"boolean"}}
	case durationKind:
		return &jsonSchema{Type: []string{"string"}, Pattern: duration.String()}
	case listKind:
		return &jsonSchema{Type: []string{"array"}, Items: sh.item.schema(), MinItems: least}
	case mapKind:
		out := &jsonSchema{Type: []string{"object"}, AdditionalProperties: sh.item.schema(), MinProperties: least}
		if sh.names.pattern != nil {
			out.PropertyNames = &jsonSchema{Pattern: sh.names.pattern.String()}
		}
		return out
	case structKind:
		return sh.structSchema()
	default:
		return &jsonSchema{Type: []string{"object"}}
	}
}

func (sh *shape) structSchema() *jsonSchema {
	out := &jsonSchema{Type: []string{"object"}, Properties: map[string]*jsonSchema{}, AdditionalProperties: false}
	for _, k := range sh.keys {
		property := k.schema()
		property.Description = k.doc
		if k.form != nil {
			property.Description += " Takes " + k.what() + "."
		}
		if k.fallback != "" {
			property.Default = k.fallback
			if k.kind == numberKind {
				property.Default = json.Number(k.fallback)
			}
		}
		out.Properties[k.name] = property
		if k.required {
			out.Required = append(out.Required, k.name)
		}
	}
	return out
}

const secretPattern = `^\(\( *secret\.[A-Za-z0-9_-]+ *\)\)$`

func (sh *shape) textSchema() *jsonSchema {
	out := &jsonSchema{Type: []string{"string"}, Enum: sh.choices}
	switch {
	case len(sh.choices) > 0:
	case sh.scope == scopes["credential"]:
		out.Pattern = secretPattern
	case sh.form == nil:
		// An editor reads 1 and true as YAML does, while croft takes them as text.
		out.Type = append(out.Type, "number", "boolean")
	case sh.form.pattern != nil:
		if sh.form.pattern.MatchString("1") {
			out.Type = append(out.Type, "number")
		}
		patterns := []string{sh.form.pattern.String()}
		if sh.scope == scopes["whole"] {
			patterns = append(patterns, secretPattern)
		} else if sh.scope != nil {
			patterns = append(patterns, `\(\(`)
		}
		out.Pattern = strings.Join(patterns, "|")
	}
	return out
}
