package schema

import (
	"embed"
	"reflect"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/fluxbuild"
)

// An outline stands in for the Go types of a project whose module is too heavy to import. It has each kind's spec in
// the shape of a manifest, with a type in place of each value:
//
//	string, integer, boolean, quantity, any
//	one|other      a choice
//	[T]            a list
//	{"*": T}       a map with any keys
//	{key!: T}      a field that is required
//
//go:embed outlines
var outlines embed.FS

// outlined returns a function that gives the schema of a kind in an outline.
func outlined(file string) func(kind string) *Schema {
	specs := sync.OnceValue(func() *Schema {
		var document yaml.Node
		text, err := outlines.ReadFile("outlines/" + file)
		if err == nil {
			err = yaml.Unmarshal(text, &document)
		}
		if err != nil {
			panic(err) // only if the embedded file is broken
		}
		return fromOutline(document.Content[0])
	})
	return func(kind string) *Schema {
		return &Schema{types: []fluxbuild.Type{fluxbuild.Map}, fields: map[string]*Schema{"spec": specs().fields[kind]}}
	}
}

func fromOutline(node *yaml.Node) *Schema {
	switch {
	case node.Kind == yaml.AliasNode:
		return fromOutline(node.Alias)
	case node.Kind == yaml.SequenceNode:
		return &Schema{types: []fluxbuild.Type{fluxbuild.List}, items: fromOutline(node.Content[0])}
	case node.Kind == yaml.MappingNode:
		return fromOutlinedMap(node)
	case node.Value == "any":
		return new(Schema)
	case node.Value == "quantity":
		return fromGo(reflect.TypeFor[resource.Quantity]())
	case strings.Contains(node.Value, "|"):
		return &Schema{types: []fluxbuild.Type{fluxbuild.String}, enum: strings.Split(node.Value, "|")}
	default:
		return &Schema{types: []fluxbuild.Type{fluxbuild.Type(node.Value)}}
	}
}

func fromOutlinedMap(node *yaml.Node) *Schema {
	s := &Schema{types: []fluxbuild.Type{fluxbuild.Map}, fields: map[string]*Schema{}}
	for i := 0; i < len(node.Content); i += 2 {
		name, isRequired := strings.CutSuffix(node.Content[i].Value, "!")
		if name == "*" {
			s.others = fromOutline(node.Content[i+1])
			continue
		}
		s.fields[name] = fromOutline(node.Content[i+1])
		if isRequired {
			s.required = append(s.required, name)
		}
	}
	return s
}
