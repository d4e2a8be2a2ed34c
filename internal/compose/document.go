package compose

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/textfile"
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

// parse returns the documents of a file, which Compose merges in order.
func (s *sandbox) parse(file, text string) ([]*node, error) {
	var documents []*node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			line, message := spec.ExplainSyntax(text)
			return nil, Place{file, line}.errorf("%s", message)
		}
		root := document.Content[0]
		if err := s.checkLimits(file, root); err != nil {
			return nil, err
		}
		expanded, err := expand(file, root)
		switch {
		case err != nil:
			return nil, err
		case expanded.kind == yaml.MappingNode:
			documents = append(documents, expanded)
		case !expanded.isNull():
			return nil, expanded.at.errorf(`expected keys and values, such as "services:"`)
		}
	}
}

func (s *sandbox) checkLimits(file string, root *yaml.Node) error {
	for visit := range textfile.Walk(root) {
		at := Place{file, visit.Written.Line}
		if visit.Depth() > textfile.MaxDepth {
			return at.errorf("%s", textfile.TooDeep)
		}
		if err := s.spend(at, 1, len(visit.Node.Value)); err != nil {
			return err
		}
	}
	return nil
}

// expand copies a tree that is within the limits.
func expand(file string, written *yaml.Node) (*node, error) {
	if written.Kind == yaml.AliasNode {
		written = written.Alias
	}
	n := &node{at: Place{file, written.Line}, kind: written.Kind, tag: written.ShortTag(), text: written.Value}
	switch {
	case strings.ContainsRune(n.text, 0):
		return nil, n.at.errorf("this holds a NUL character, which no program can be given")
	case hasMark(n.text):
		return nil, n.at.errorf(markInText)
	case n.tag == "!!bool":
		n.text = strings.ToLower(n.text)
	}
	for _, content := range written.Content {
		child, err := expand(file, content)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if n.kind == yaml.MappingNode {
		return n, n.joinKeys()
	}
	return n, nil
}

// joinKeys turns a mapping's alternating keys and values into entries. Those that it merges come last.
func (n *node) joinKeys() error {
	var own, merged []*node
	seen := map[string]*node{}
	for pair := range slices.Chunk(n.children, 2) {
		key, value := pair[0], pair[1]
		switch first := seen[key.text]; {
		case key.kind != yaml.ScalarNode:
			return key.at.errorf(`a key must be text; a value that starts with "{{" needs quotes`)
		case key.tag == "!!merge":
			for _, source := range value.items() {
				if source.kind != yaml.MappingNode {
					return key.at.errorf(`"<<" merges keys and values, such as *name`)
				}
				merged = append(merged, source.children...)
			}
		case first != nil:
			return key.at.errorf("%s is written twice; the first is on line %d", shortened(key.text), first.at.Line)
		default:
			value.key, value.at = key.text, key.at
			own, seen[key.text] = append(own, value), value
		}
	}
	for _, entry := range merged {
		if seen[entry.key] == nil {
			own, seen[entry.key] = append(own, entry), entry
		}
	}
	n.children = own
	return nil
}
