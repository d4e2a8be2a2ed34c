package alerts

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/suggest"
)

func (o *own) contactPoint(point *yaml.Node) {
	// Grafana's export includes the one that it comes with.
	if name := field(point, "name"); name != nil && name.Value == nobody && isBlank(field(point, "receivers")) {
		return
	}
	if !o.keys(point, "a contact point", "name receivers", "orgId") {
		return
	}
	name := field(point, "name")
	o.scalars(point, "name")
	o.claim("contact point", name)
	for _, r := range o.items(point, "receivers") {
		if o.keys(r, "a receiver", "uid type settings", "disableResolveMessage") {
			o.receivers[name.Value] = append(o.receivers[name.Value], field(r, "uid").Value)
			o.receiver(r)
		}
	}
}

func (o *own) receiver(r *yaml.Node) {
	o.uid(r)
	o.claim("receiver's uid", field(r, "uid"))
	o.forms(r, "disableResolveMessage", isBoolean, "true or false")
	values := o.mapping(r, "settings")
	typeName, known := o.expand(field(r, "type"))
	if !known || len(values.Content) == 0 {
		return
	}
	typeName = strings.ToLower(strings.TrimSpace(typeName))
	kind, exists := receiverTypes[typeName]
	if !exists {
		names := slices.Sorted(maps.Keys(receiverTypes))
		o.fail(field(r, "type"), "Grafana has no receiver of the type %q%s; it has %s",
			field(r, "type").Value, suggest.Hint(typeName, names), strings.Join(names, ", "))
		return
	}
	s := settings{own: o, node: values, receiver: "a receiver of the type " + typeName}
	s.check(kind)
}

// settings are one receiver's.
type settings struct {
	*own
	node *yaml.Node
	// receiver names it in a message.
	receiver string
}

func (s settings) check(kind receiverType) {
	for key := range strings.FieldsSeq(kind.required + " " + kind.texts) {
		if !slices.Contains(strings.Fields(kind.numbers), key) {
			s.text(s.get(key), key)
		}
	}
	for key := range strings.FieldsSeq(kind.flags) {
		s.flag(s.get(key), key)
	}
	for key := range strings.FieldsSeq(kind.textMaps) {
		for pair := range slices.Chunk(s.section(key).Content, 2) {
			s.text(pair[1], "a value in "+key)
		}
	}
	s.need(kind.required, "")
	if kind.check != nil {
		kind.check(s)
	}
}

// get returns the value at a path of keys with dots between them, or nil. Grafana matches a key in any case.
func (s settings) get(path string) *yaml.Node {
	n := s.node
	for key := range strings.SplitSeq(path, ".") {
		parent := n
		n = nil
		for i := 0; parent.Kind == yaml.MappingNode && i < len(parent.Content); i += 2 {
			if strings.EqualFold(parent.Content[i].Value, key) {
				n = parent.Content[i+1]
			}
		}
		if isNull(n) {
			return nil
		}
	}
	return n
}

// section returns the mapping at a path, or an empty node.
func (s settings) section(path string) *yaml.Node {
	n := s.get(path)
	if n != nil && n.Kind == yaml.MappingNode {
		return n
	}
	if n != nil {
		s.fail(n, "%s is a mapping", path)
	}
	return new(yaml.Node)
}

func (s settings) has(path string) bool {
	n := s.get(path)
	return n != nil && (n.Value != "" || len(n.Content) > 0)
}

// is reports whether a setting is known to have a value.
func (s settings) is(path, value string) bool {
	if !s.has(path) {
		return false
	}
	text, known := s.expand(s.get(path))
	return known && text == value
}

// need checks that there are some settings. when is empty, or a clause that says when they are needed.
func (s settings) need(paths, when string) {
	for path := range strings.FieldsSeq(paths) {
		if !s.has(path) {
			s.fail(s.node, "%s", strings.TrimSpace(s.receiver+" needs the setting "+path+" "+when))
		}
	}
}

// expect checks the form of a setting, if it is not empty.
func (s settings) expect(path string, valid func(string) bool, what string) {
	s.form(s.get(path), path, orEmpty(valid), what)
}

func (s settings) oneOf(path string, choices ...string) {
	isChoice := func(text string) bool { return slices.Contains(choices, text) }
	s.expect(path, isChoice, "one of "+strings.Join(choices, ", "))
}
