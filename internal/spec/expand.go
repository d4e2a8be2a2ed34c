package spec

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// Limits on the file once its aliases are expanded.
const (
	maxValues   = 100_000
	maxTextSize = 8 << 20
)

// coreTags are the tags that change nothing about how croft reads a value.
var coreTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}

// expand returns a copy of a tree without aliases, merge keys, repeated keys and comments, in which every key is a
// scalar. It returns nil once it has reported that the tree is past a limit.
func expand(l *ledger, root *yaml.Node) *yaml.Node {
	if refusal := checkLimits(root); refusal != nil {
		l.problems = Problems{*refusal}
		return nil
	}
	e := expander{l}
	return e.copy(root, nil)
}

// checkLimits returns a problem if a tree is too deep or too large once its aliases are expanded. An alias that holds
// itself ends here too, as nesting without end.
func checkLimits(root *yaml.Node) *Problem {
	values, textSize := 0, 0
	for visit := range textfile.Walk(root) {
		values++
		textSize += len(visit.Node.Value)
		if visit.Depth() > textfile.MaxDepth {
			return new(placeOf(visit.Written).problem(nil, textfile.TooDeep))
		}
		if values > maxValues || textSize > maxTextSize {
			message := fmt.Sprintf("with its aliases expanded, the file is past the limit of %d values or %d MiB",
				maxValues, maxTextSize>>20)
			return new(placeOf(visit.Written).problem(nil, message))
		}
	}
	return nil
}

// An expander copies a tree that is within the limits, and reports what it cannot take.
type expander struct{ *ledger }

func (e *expander) copy(n *yaml.Node, at Path) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(coreTags, n.Tag) {
		e.reject(n, at, `a value that starts with "!" is read as a YAML tag; put it in quotes`)
		return out
	}
	if n.Kind == yaml.MappingNode {
		out.Content = e.entries(n, at)
		return out
	}
	for i, item := range n.Content {
		out.Content = append(out.Content, e.copy(item, at.item(i)))
	}
	return out
}

// reject fails the value at a path because of a node in it.
func (e *expander) reject(n *yaml.Node, at Path, message string) {
	e.report(placeOf(n), at, "%s", message)
	e.discard(at)
}

// entries returns a mapping's own keys and values, and then those that it merges and does not override.
func (e *expander) entries(n *yaml.Node, at Path) []*yaml.Node {
	var content, merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for key, value := range pairs(n) {
		if n.Style&yaml.FlowStyle != 0 && key.Kind == yaml.MappingNode {
			e.reject(n, at, quoteBraces)
			return nil
		}
		key = e.copy(key, at)
		first, repeated := seen[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.reject(key, at, "a key must be text, not "+kindOf(key))
			return nil
		case n.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == "":
			// The path leaves the key out, because it may be the second half of a password.
			e.report(placeOf(key), at,
				`expected "key: value" here; inside { }, an empty value or one with a comma needs quotes`)
			e.discard(at.with(key.Value))
		case repeated:
			e.report(placeOf(key), at.with(key.Value), "is written twice; the first is on line %d", first.Line)
		case key.Tag == "!!merge":
			seen[key.Value] = key
			merged = e.merge(value, at)
		default:
			seen[key.Value] = key
			content = append(content, key, e.copy(value, at.with(key.Value)))
		}
	}
	for _, source := range merged {
		for key, value := range pairs(source) {
			if seen[key.Value] == nil {
				seen[key.Value] = key
				content = append(content, key, value)
			}
		}
	}
	return content
}

// merge returns the mappings that the value of a "<<" key stands for.
func (e *expander) merge(value *yaml.Node, at Path) []*yaml.Node {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var mappings []*yaml.Node
	for _, source := range sources {
		mapping := e.copy(source, at)
		if mapping.Kind != yaml.MappingNode {
			e.reject(source, at, `"<<" merges keys and values, such as *name, not `+kindOf(mapping))
			continue
		}
		mappings = append(mappings, mapping)
	}
	return mappings
}

// pairs yields the keys and values of a mapping.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// kindOf says what a node is without showing it.
func kindOf(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
