package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/tree/checkout"
)

// unset lists the fields that Kubernetes' Go types write as {} when they are not set.
var unset = []string{"strategy", "updateStrategy"}

// parseObject reads compact JSON in which strings may use Go's escapes. The YAML parser could too, in a fifth of a
// render's time.
func parseObject(text string) (*yaml.Node, error) {
	root, rest, err := parseValue(text)
	if err != nil || rest != "" {
		return nil, fmt.Errorf("read a generated object at byte %d: %w", len(text)-len(rest), strconv.ErrSyntax)
	}
	if spec := find(root, "spec"); spec != nil {
		for i := len(spec.Content) - 2; i >= 0; i -= 2 {
			if slices.Contains(unset, spec.Content[i].Value) && len(spec.Content[i+1].Content) == 0 {
				spec.Content = slices.Delete(spec.Content, i, i+2)
			}
		}
	}
	return root, nil
}

// parseValue reads the value that input starts with.
func parseValue(input string) (node *yaml.Node, rest string, err error) {
	switch {
	case strings.HasPrefix(input, `"`):
		quoted, _ := strconv.QuotedPrefix(input) // if there is none, Unquote fails
		value, err := strconv.Unquote(quoted)
		return text(value), input[len(quoted):], err
	case strings.HasPrefix(input, "{"):
		return parseItems(yaml.MappingNode, input[1:], "}")
	case strings.HasPrefix(input, "["):
		return parseItems(yaml.SequenceNode, input[1:], "]")
	}
	end := strings.IndexAny(input, ",]}")
	if end <= 0 {
		return nil, input, strconv.ErrSyntax
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: input[:end]}, input[end:], nil
}

// parseItems reads a collection up to its end. A mapping's node holds keys and values in turn.
func parseItems(kind yaml.Kind, input, end string) (*yaml.Node, string, error) {
	node := &yaml.Node{Kind: kind}
	for !strings.HasPrefix(input, end) {
		item, rest, err := parseValue(input)
		if err != nil {
			return nil, rest, err
		}
		node.Content, input = append(node.Content, item), strings.TrimLeft(rest, ",:")
	}
	return node, input[len(end):], nil
}

// unprintable is true of what JSON leaves unescaped and YAML cannot hold. Flux reads every object's JSON as YAML, so it
// fails on such a string or, for U+0085, turns that into a space.
func unprintable(char rune) bool {
	return 0x7f <= char && char <= 0x9f || char == 0xfeff || char == 0xfffe || char == 0xffff
}

func replaceUnprintable(text string, replace func(rune) string) string {
	if !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var out strings.Builder
	for _, char := range text {
		if unprintable(char) {
			out.WriteString(replace(char))
		} else {
			out.WriteRune(char)
		}
	}
	return out.String()
}

// toNode returns the YAML for a value's JSON.
func toNode(value any) (*yaml.Node, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return parseObject(string(text))
}

// find returns the value at a path of keys, or nil.
func find(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		var next *yaml.Node
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				next = node.Content[i+1]
			}
		}
		if node = next; node == nil {
			return nil
		}
	}
	return node
}

// set puts a string at a path of keys, making the mappings on the way.
func set(node *yaml.Node, value string, keys ...string) {
	for _, key := range keys {
		next := find(node, key)
		if next == nil {
			next = &yaml.Node{Kind: yaml.MappingNode}
			node.Content = append(node.Content, text(key), next)
		}
		node = next
	}
	*node = *text(value)
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// rewrite replaces every string in node, keys included.
func rewrite(node *yaml.Node, replace func(string) string) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" {
		node.Tag, node.Value = "!!str", replace(node.Value)
	}
	for _, child := range node.Content {
		rewrite(child, replace)
	}
}

// encode writes documents as a generated file.
func encode(documents ...*yaml.Node) ([]byte, error) {
	out := bytes.NewBufferString(checkout.Header)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	for _, document := range documents {
		restyle(document)
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), encoder.Close()
}

// inBlockStyle returns the same YAML with no collection in flow style.
func inBlockStyle(text string) (string, error) {
	var unfold func(*yaml.Node)
	unfold = func(node *yaml.Node) {
		node.Style &^= yaml.FlowStyle
		for _, child := range node.Content {
			unfold(child)
		}
	}
	var out strings.Builder
	decoder, encoder := yaml.NewDecoder(strings.NewReader(text)), yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			err = encoder.Close()
			return out.String(), err
		}
		if err == nil {
			unfold(&document)
			err = encoder.Encode(&document)
		}
		if err != nil {
			return "", fmt.Errorf("rewrite a patch: %w", err)
		}
	}
}

// YAML 1.1, which Kubernetes reads, takes these for booleans, numbers or merges. The encoder quotes only what 1.2
// would.
var oldScalar = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|=|<<|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?)$`)

func isOldScalar(text string) bool {
	mayMatch := len(text) <= len("yes") || strings.Contains(text, ":")
	return mayMatch && oldScalar.MatchString(text)
}

// fitsBlock reports whether a block scalar keeps text as it is, which it does only with simple lines. A regular
// expression took a tenth of a render's time for this.
func fitsBlock(text string) bool {
	if strings.IndexAny(text, " \t\n") == 0 || strings.HasSuffix(text, "\n\n") {
		return false
	}
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimRight(line, " \t") != line || strings.ContainsFunc(line, needsEscape) {
			return false
		}
	}
	return true
}

func needsEscape(char rune) bool {
	isPlain := char == '\t' || ' ' <= char && char <= '~'
	return !isPlain && unicode.In(char, unicode.C, unicode.Zl, unicode.Zp)
}

func restyle(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		restyle(child)
	}
	if node.Kind != yaml.ScalarNode || node.Tag != "!!str" {
		return
	}
	switch lines := strings.Contains(node.Value, "\n"); {
	case lines && fitsBlock(node.Value):
		node.Style = yaml.LiteralStyle
	case lines || isOldScalar(node.Value) || strings.ContainsAny(node.Value, "\u0085\u2028\u2029"):
		node.Style = yaml.DoubleQuotedStyle
	}
}

// clone returns a copy of a document that has no aliases.
func clone(node *yaml.Node) *yaml.Node {
	copied := *node
	copied.Content = nil
	for _, child := range node.Content {
		copied.Content = append(copied.Content, clone(child))
	}
	return &copied
}
