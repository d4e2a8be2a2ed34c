package fluxbuild

import (
	"fmt"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// Kustomize's time grows with the square of a document's depth, and of a map's size.
const (
	maxNesting = 500
	maxKeys    = 10000
)

// mayExceedShapeLimits is a quick look for a document that is past one of those limits, which saves parsing the others
// twice.
func mayExceedShapeLimits(text string) bool {
	brackets, colons := 0, 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "---") {
			brackets, colons = 0, 0
		}
		indent := len(line) - len(strings.TrimLeft(line, " -"))
		for i := range len(line) {
			switch line[i] {
			case '{', '[':
				brackets++
			case '}', ']':
				brackets = max(brackets-1, 0)
			case ':':
				colons++
			}
			// A list in a map needs no indent of its own, so one column can hold two levels.
			if 2*(indent+brackets+1) > maxNesting || colons > maxKeys {
				return true
			}
		}
	}
	return false
}

// checkShape holds a node at some depth to the limits. Its error is a *lineError.
func checkShape(node *yaml.Node, depth int) error {
	if depth > maxNesting {
		reason := fmt.Sprintf("it is nested more than %d deep, which is the most that croft builds", maxNesting)
		return &lineError{node.Line, reason}
	}
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		reason := fmt.Sprintf("a map has more than %d keys, which is the most that croft builds", maxKeys)
		return &lineError{node.Line, reason}
	}
	for _, part := range node.Content {
		if err := checkShape(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}
