package fluxbuild

import (
	"errors"
	"fmt"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// maxExpansion is how much a document's aliases may add to it, counting each node as its text and eight bytes more.
// Kustomize expands them without any limit.
const maxExpansion = 8 << 20

var (
	errExpansion = fmt.Errorf("the aliases expand to more than %d MiB, which is the most that croft builds", maxExpansion>>20)
	errAliasLoop = errors.New("an alias stands inside its own anchor")
)

// mayHaveAliases is a quick look for a name that follows both an ampersand and an asterisk.
func mayHaveAliases(text string) bool {
	anchors := map[string]bool{}
	for {
		i := strings.IndexAny(text, "&*")
		if i < 0 {
			return false
		}
		mark := text[i]
		text = text[i+1:]
		name := text[:len(text)-len(strings.TrimLeftFunc(text, isAnchorRune))]
		switch {
		case name == "":
		case mark == '&':
			anchors[name] = true
		case anchors[name]:
			return true
		}
	}
}

func isAnchorRune(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

// checkAliases fails if a text is YAML whose aliases cannot be expanded safely. Other mistakes are left to its reader.
func checkAliases(text string) error {
	if !mayHaveAliases(text) {
		return nil
	}
	_, err := parseNodes(text)
	if mistake, ok := errors.AsType[*lineError](err); ok && (mistake.reason == errExpansion.Error() || mistake.reason == errAliasLoop.Error()) {
		return mistake
	}
	return nil
}

func checkExpansion(document *yaml.Node) error {
	const open = -1
	sizes, added := map[*yaml.Node]int{}, 0
	var measure func(*yaml.Node) (int, error)
	measure = func(node *yaml.Node) (int, error) {
		if node.Kind == yaml.AliasNode {
			size := sizes[node.Alias]
			if added += size; size == open {
				return 0, &lineError{node.Line, errAliasLoop.Error()}
			} else if added > maxExpansion {
				return 0, &lineError{node.Line, errExpansion.Error()}
			}
			if size == 0 {
				// The parser lets an alias reach into an earlier document, which kustomize does not.
				return 0, &lineError{node.Line, fmt.Sprintf("the anchor %q is in another document", node.Value)}
			}
			return size, nil
		}
		if node.Anchor != "" {
			sizes[node] = open
		}
		size := 8 + len(node.Value)
		for _, part := range node.Content {
			n, err := measure(part)
			if err != nil {
				return 0, err
			}
			size += n
		}
		if node.Anchor != "" {
			sizes[node] = size
		}
		return size, nil
	}
	_, err := measure(document)
	return err
}
