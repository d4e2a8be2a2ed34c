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

// knownTags are YAML's for plain data, and Compose's own.
const knownTags = "!!null !!bool !!str !!int !!float !!timestamp !!seq !!map !!merge !reset !override"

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
	case !hasWord(knownTags, n.tag):
		// It is not shown, since it may be a password.
		return nil, n.at.errorf(`YAML takes a word that starts with "!" for a tag, and Compose has no such tag; ` +
			"if this is text, put it in quotes")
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
