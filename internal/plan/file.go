package plan

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/suggest"
)

// A File is a file that a workload reads.
type File struct {
	// Name is an absolute path in a container, or a bare name. Files with bare names share one folder.
	Name    string
	Content Text
	// Binary takes the place of Content in a file that need not be text.
	Binary []byte
	// Quoting is how the value of a reference has to be written in Content.
	Quoting Quoting
	// Live marks a file that the program watches, so that a change needs no restart.
	Live bool
}

// Quoting is the set of layers that a program takes off a file's text as it reads it.
type Quoting uint8

// The layers, innermost first, except that a URL lies inside all the others, and JSON next.
const (
	// YAMLString means that references stand inside double-quoted YAML strings.
	YAMLString Quoting = 1 << iota
	// DoubledDollars means that the program expands $NAME, and reads $$ as one dollar.
	DoubledDollars
	// OneLine means that references stand in a line of an INI file, which nothing may end early.
	OneLine
	// URLValue means that a reference is a user, a password or a query's value in a URL.
	URLValue
	// URLText means that a reference is any other stretch of a URL, and may hold its punctuation.
	URLText
	// JSONString means that references stand inside JSON's strings, which lack some of YAML's escapes.
	JSONString
)

// Quote writes value so that the program reads it back unchanged.
func (q Quoting) Quote(value string) string {
	if q&URLValue != 0 {
		value = escapeURL(value, URLValueKeeps)
	}
	if q&URLText != 0 {
		value = escapeURL(value, URLTextKeeps)
	}
	if q&JSONString != 0 {
		quoted, _ := json.Marshal(value) // any string can be encoded
		value = string(quoted[1 : len(quoted)-1])
	}
	if q&YAMLString != 0 {
		// Go's escapes are a subset of YAML's.
		quoted := strconv.Quote(value)
		value = quoted[1 : len(quoted)-1]
	}
	if q&DoubledDollars != 0 {
		value = strings.ReplaceAll(value, "$", "$$")
	}
	if q&OneLine != 0 {
		value = oneLine(value)
	}
	return value
}

// oneLine writes line breaks as a remote's configuration holds them: as spaces in JSON, and as \n in a key.
func oneLine(value string) string {
	value = strings.ReplaceAll(strings.TrimSpace(value), "\r", "")
	if strings.HasPrefix(value, "{") {
		return strings.ReplaceAll(value, "\n", " ")
	}
	return strings.ReplaceAll(value, "\n", `\n`)
}

// Number is a Text that a YAML file holds as a number, such as ((port)).
type Number Text

// Variable is the name of an environment variable that a YAML file leaves for its program to expand.
type Variable string

// These tags carry a value's Go type through the YAML encoder to [YAMLFile].
const (
	textTag     = "!text"
	numberTag   = "!number"
	variableTag = "!variable"
)

// MarshalYAML marks t for [YAMLFile].
func (t Text) MarshalYAML() (any, error) { return tagged(textTag, string(t)), nil }

// MarshalYAML marks n for [YAMLFile].
func (n Number) MarshalYAML() (any, error) { return tagged(numberTag, string(n)), nil }

// MarshalJSON marks n for [Object.Text]. No Text holds a NUL.
func (n Number) MarshalJSON() ([]byte, error) { return json.Marshal("\x00" + string(n)) }

// MarshalYAML marks v for [YAMLFile].
func (v Variable) MarshalYAML() (any, error) { return tagged(variableTag, string(v)), nil }

func tagged(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value, Style: yaml.DoubleQuotedStyle}
}

// YAMLFile returns the file that holds config. A [Text] in config keeps its references; a string is literal.
// The program's own layers, if it has any, go in quoting.
func YAMLFile(name string, config any, quoting ...Quoting) (File, error) {
	var own Quoting
	for _, layer := range quoting {
		own |= layer
	}
	root, err := toNode(config)
	if err != nil {
		return File{}, fmt.Errorf("encode %s: %w", name, err)
	}
	pad := rand.Text()
	escapeScalars(root, own, pad)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return File{}, fmt.Errorf("encode %s: %w", name, err)
	}
	return File{Name: name, Content: Text(strings.ReplaceAll(out.String(), pad, "")), Quoting: YAMLString | own}, nil
}

func toNode(config any) (*yaml.Node, error) {
	var node yaml.Node
	if node.Encode(config) == nil {
		return &node, nil
	}
	// The library cannot read back its own block scalar that starts with a tab. Flow style has no block scalars.
	if err := node.Encode(struct {
		Config any `yaml:",flow"`
	}{config}); err != nil {
		return nil, err
	}
	return node.Content[1], nil
}

// escapeScalars turns every scalar into plain YAML whose text is a valid Text, once pad is taken out again.
func escapeScalars(node *yaml.Node, own Quoting, pad string) {
	for _, child := range node.Content {
		escapeScalars(child, own, pad)
	}
	switch node.Tag {
	case textTag:
		node.Tag, node.Style, node.Value = "!!str", yaml.DoubleQuotedStyle, own.Quote(node.Value)
	case numberTag:
		node.Tag, node.Style = "", 0
	case variableTag:
		node.Tag, node.Style, node.Value = "!!str", yaml.DoubleQuotedStyle, "${"+node.Value+"}"
	case "!!str":
		node.Value = own.Quote(string(Literal(node.Value)))
	}
	// The encoder escapes every character of a string that starts with a byte order mark, a reference's brackets too.
	if strings.HasPrefix(node.Value, "\ufeff") {
		node.Value = pad + node.Value
	}
}

// FindFile returns the one of names that ((files.NAME)) means: the name itself, or the only path that ends in it.
// A name that ends in a slash is the folder of the files whose names start with it, and "./" is the
// folder of all those with bare names.
func FindFile(names []string, name string) (string, error) {
	var matches, bases []string
	for _, candidate := range names {
		isInFolder := strings.HasSuffix(name, "/") && strings.HasPrefix(candidate, name) ||
			name == "./" && !path.IsAbs(candidate)
		if candidate == name || isInFolder {
			return name, nil
		}
		if path.Base(candidate) == name {
			matches = append(matches, candidate)
		}
		bases = append(bases, path.Base(candidate))
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("no file named %q%s", name, suggest.Hint(name, bases))
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s share the name %q; write the whole path, as in ((files.%s))",
		prose.List(matches), name, matches[0])
}
