package textfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxDepth is how deep values may be nested in any file.
const MaxDepth = 64

// TooDeep is the reason for refusing more.
var TooDeep = fmt.Sprintf("values are nested more than %d deep, which is the limit", MaxDepth)

// PlainYAML parses a file that a program writes, which is one document and has no alias. An error that is not an
// [*Error] is the parser's, and may quote the text.
func PlainYAML(text string) (*yaml.Node, error) {
	root := new(yaml.Node)
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, checkPlain(root, 0)
		} else if err != nil {
			return nil, err
		}
		switch top := document.Content[0]; {
		case top.Tag == "!!null":
		case root.IsZero():
			root = top
		default:
			return nil, &Error{"", top.Line, top.Column, "a second document starts here"}
		}
	}
}

func checkPlain(n *yaml.Node, depth int) error {
	switch {
	case n.Kind == yaml.AliasNode:
		return &Error{"", n.Line, n.Column, "an alias is not allowed in this file"}
	case depth > MaxDepth:
		return &Error{"", n.Line, n.Column, TooDeep}
	}
	for _, child := range n.Content {
		if err := checkPlain(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
