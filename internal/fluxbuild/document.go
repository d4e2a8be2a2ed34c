package fluxbuild

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"sort"
	"strings"
	"time"

	yaml "go.yaml.in/yaml/v3"
)

// A SyntaxError is text that is not YAML, or that croft refuses to expand.
type SyntaxError struct {
	At     Position
	Reason string
	// Line is the line within the text that was parsed.
	Line int
}

func (e *SyntaxError) Error() string { return e.At.String() + ": " + e.Reason }

// A lineError is a mistake in a text whose place in the checkout is not known yet.
type lineError struct {
	line   int
	reason string
}

func (e *lineError) Error() string { return e.reason }

// Documents parses a string as YAML, leaving out empty documents. If it fails, the error is a [*SyntaxError], and the
// documents are those that came before it.
func (v Value) Documents() ([]Value, error) {
	nodes, err := parseNodes(v.Text())
	var documents []Value
	for _, node := range nodes {
		data, decodeErr := decodeNode(node, false)
		if decodeErr != nil {
			err = decodeErr
			break
		}
		if data != nil {
			documents = append(documents, Value{data: data, home: &textHome{v, node}})
		}
	}
	if mistake, ok := errors.AsType[*lineError](err); ok {
		err = &SyntaxError{v.Line(mistake.line).Position(), mistake.reason, mistake.line}
	}
	return documents, err
}

var yamlLine = regexp.MustCompile(`^yaml: (line \d+: )?`)

// parseNodes returns the top node of each document. Its error is a *lineError.
func parseNodes(text string) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	aliased := mayHaveAliases(text)
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nodes, nil
		}
		if err != nil {
			lines := strings.SplitAfter(text, "\n")
			// The search parses the text many times over, so it starts at the last document that is sound.
			start := 0
			if len(nodes) > 0 {
				start = min(nodes[len(nodes)-1].Line, len(lines)) - 1
			}
			line := start + failingLine(lines[start:], err)
			return nodes, &lineError{line, cmp.Or(editorsFault(lines[line-1]), reasonOf(err))}
		}
		if err := checkShape(&document, 0); err != nil {
			return nodes, err
		}
		if aliased {
			if err := checkExpansion(&document); err != nil {
				return nodes, err
			}
		}
		nodes = append(nodes, document.Content...)
	}
}

// reasonOf leaves out the name of an unknown anchor, which is often a password that starts with an asterisk.
func reasonOf(err error) string {
	if strings.Contains(err.Error(), "unknown anchor") {
		return "a value starts with *, but there is no such anchor; put it in quotes"
	}
	return yamlLine.ReplaceAllString(err.Error(), "")
}

// failingLine finds the first line with which a text fails as it does in whole. The parser often names the start of the
// enclosing block instead, or no line at all.
func failingLine(lines []string, failure error) int {
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:last+1], ""))); ; {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return !errors.Is(err, io.EOF) && reasonOf(err) == reasonOf(failure)
			}
		}
	})
}

// decodeNode turns a node into the data of a [Value]. With asKustomize it has the quirks of kustomize's own way to
// JSON, which is to write the node as YAML and read that again. Its error is a *lineError.
func decodeNode(node *yaml.Node, asKustomize bool) (any, error) {
	switch node.Kind {
	case yaml.AliasNode:
		return decodeNode(node.Alias, asKustomize)
	case yaml.MappingNode:
		return decodeMap(node, asKustomize)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = decodeNode(item, asKustomize); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		// Writing a folded block adds an empty line before each indented one.
		if asKustomize && node.Style&yaml.FoldedStyle != 0 && strings.Contains(node.Value, "\n") {
			var text string
			written, err := yaml.Marshal(&yaml.Node{Kind: node.Kind, Style: node.Style, Value: node.Value})
			if err == nil {
				err = yaml.Unmarshal(written, &text)
			}
			if err == nil {
				return text, nil
			}
		}
		return decodeScalar(node), nil
	}
}

func decodeMap(node *yaml.Node, asKustomize bool) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merged []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := dealias(node.Content[i])
		value, err := decodeNode(node.Content[i+1], asKustomize)
		if err != nil {
			return nil, err
		}
		_, repeated := fields[key.Value]
		switch tag := key.ShortTag(); {
		case tag == "!!merge":
			if list, ok := value.([]any); ok {
				merged = append(merged, list...)
			} else {
				merged = append(merged, value)
			}
		case key.Kind != yaml.ScalarNode:
			return nil, &lineError{key.Line, "a key is a map or a list; a value that starts with {{ needs quotes"}
		case asKustomize && tag != "!!str":
			return nil, &lineError{key.Line, fmt.Sprintf("the key %s is not a string; put it in quotes", key.Value)}
		case repeated:
			return nil, &lineError{key.Line, fmt.Sprintf("the key %q is repeated", key.Value)}
		default:
			fields[key.Value] = value
		}
	}
	for _, source := range merged {
		defaults, _ := source.(map[string]any)
		for key, value := range defaults {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
	return fields, nil
}

func decodeScalar(node *yaml.Node) any {
	var data any
	if node.ShortTag() == "!!str" || node.Decode(&data) != nil {
		return node.Value
	}
	switch data := data.(type) {
	case int:
		return int64(data)
	case uint64:
		return float64(data)
	case float64:
		if data == math.Trunc(data) && math.Abs(data) < 1<<53 {
			return int64(data)
		}
	case time.Time:
		return data.Format(time.RFC3339Nano)
	}
	return data
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// A textHome is a document that was parsed from a string.
type textHome struct {
	text Value
	top  *yaml.Node
}

func (h *textHome) locate(path []*step, at spot) Position {
	return h.text.Line(h.lineOf(path, at)).Position()
}

// lineOf returns the line of a value within the text.
func (h *textHome) lineOf(path []*step, at spot) int {
	node, line := h.top, h.top.Line
	for _, s := range path {
		key, value := child(node, s)
		if value == nil {
			return line
		}
		node, line = dealias(value), key.Line
	}
	if at.line > 0 && node.Kind == yaml.ScalarNode {
		line = h.lineIn(node, at)
	}
	return line
}

// lineIn finds a place inside a string. Only a literal block keeps its lines, so any other style is searched.
func (h *textHome) lineIn(node *yaml.Node, at spot) int {
	if node.Style&yaml.LiteralStyle != 0 {
		return node.Line + at.line
	}
	if at.text != "" {
		// A string has no more lines in the file than it has words and line breaks.
		lines := strings.Split(h.text.Text(), "\n")
		last := min(len(lines), node.Line+1+strings.Count(node.Value, " ")+2*strings.Count(node.Value, "\n"))
		for i := node.Line - 1; i < last; i++ {
			if strings.Contains(lines[i], at.text) {
				return i + 1
			}
		}
	}
	return node.Line
}

// child takes a step from a node. For an item of a list, both results are the item.
func child(node *yaml.Node, s *step) (key, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode && s.index >= 0 && s.index < len(node.Content) {
		return node.Content[s.index], node.Content[s.index]
	}
	if node.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		switch key, value := node.Content[i], node.Content[i+1]; {
		case dealias(key).Value == s.key:
			return key, value
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if key, value := child(dealias(source), s); value != nil {
			return key, value
		}
	}
	return nil, nil
}
