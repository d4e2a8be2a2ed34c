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
			return root, checkPlain(root)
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

func checkPlain(root *yaml.Node) error {
	for visit := range Walk(root) {
		switch written := visit.Written; {
		case written.Kind == yaml.AliasNode:
			return &Error{"", written.Line, written.Column, "an alias is not allowed in this file"}
		case visit.Depth() > MaxDepth:
			return &Error{"", written.Line, written.Column, TooDeep}
		}
	}
	return nil
}
