package compose

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A node is a YAML value without aliases or merge keys. A nil node is a key that is not written.
type node struct {
	// at is the place of its key, if it has one.
	at        Place
	kind      yaml.Kind
	key       string
	tag, text string
	children  []*node
}

func (n *node) isNull() bool { return n == nil || n.tag == "!!null" || n.tag == "!reset" }

// get follows keys.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		i := slices.IndexFunc(n.entries(), func(child *node) bool { return child.key == key })
		if i < 0 {
			return nil
		}
		n = n.children[i]
	}
	return n
}

// value returns the text of a scalar, and otherwise "".
func (n *node) value() string {
	if n.isNull() {
		return ""
	}
	return n.text
}

func (n *node) entries() []*node {
	if n == nil || n.kind != yaml.MappingNode {
		return nil
	}
	return n.children
}

// items returns those of a list. Any other value is a list of one.
func (n *node) items() []*node {
	switch {
	case n.isNull():
		return nil
	case n.kind == yaml.SequenceNode:
		return n.children
	}
	return []*node{n}
}

// pairs reads what Compose takes as a map or as a list of KEY=VALUE.
func (n *node) pairs() []*node {
	if n.isNull() || n.kind == yaml.MappingNode {
		return n.entries()
	}
	var pairs []*node
	for _, item := range n.items() {
		pair := *item
		var hasValue bool
		if pair.key, pair.text, hasValue = strings.Cut(item.text, "="); !hasValue {
			pair.tag = "!!null"
		}
		pairs = append(pairs, &pair)
	}
	return pairs
}

// walk visits a node and all that it holds, until visit fails.
func (n *node) walk(visit func(*node) error) error {
	if n == nil {
		return nil
	}
	if err := visit(n); err != nil {
		return err
	}
	for _, child := range n.children {
		if err := child.walk(visit); err != nil {
			return err
		}
	}
	return nil
}

// plain returns a value as compose-go takes it, without the scalars that omit picks. They are all text, which it casts.
func (n *node) plain(omit func(*node) bool) any {
	switch {
	case n.isNull():
		return nil
	case n.kind == yaml.ScalarNode:
		return n.text
	}
	list, mapping := []any{}, map[string]any{}
	for _, child := range n.children {
		if child.tag == "!reset" || child.kind == yaml.ScalarNode && omit(child) {
			continue
		}
		value := child.plain(omit)
		list, mapping[child.key] = append(list, value), value
	}
	if n.kind == yaml.SequenceNode {
		return list
	}
	return mapping
}

// String writes a value on one line.
func (n *node) String() string {
	var parts []string
	for _, child := range n.children {
		if n.kind == yaml.MappingNode {
			parts = append(parts, child.key+": "+child.String())
		} else {
			parts = append(parts, child.String())
		}
	}
	switch n.kind {
	case yaml.MappingNode:
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return n.text
	}
}

// without returns a mapping less what another one resets or overrides, by Compose's tags.
func (n *node) without(upper *node) *node {
	if n.entries() == nil {
		return n
	}
	above := map[string]*node{}
	for _, entry := range upper.entries() {
		above[entry.key] = entry
	}
	rest := *n
	rest.children = nil
	for _, child := range n.children {
		switch other := above[child.key]; {
		case other == nil:
			rest.children = append(rest.children, child)
		case other.tag != "!reset" && other.tag != "!override":
			rest.children = append(rest.children, child.without(other))
		}
	}
	return &rest
}
