package fluxbuild

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// maxExpansion is how much a document's aliases may add to it, counting each node as its text and eight bytes more.
// Kustomize expands them without any limit.
const maxExpansion = 8 << 20

var (
	errExpansion = fmt.Errorf("the aliases expand to more than %d MiB, which is the most that croft builds",
		maxExpansion>>20)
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
	isDigit := '0' <= r && r <= '9'
	isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return isDigit || isLetter || r == '_' || r == '-'
}

// checkAliases fails if a text is YAML whose aliases cannot be expanded safely. Other mistakes are left to its reader.
func checkAliases(text string) error {
	if !mayHaveAliases(text) {
		return nil
	}
	_, err := parseNodes(text)
	mistake, ok := errors.AsType[*lineError](err)
	if ok && (mistake.reason == errExpansion.Error() || mistake.reason == errAliasLoop.Error()) {
		return mistake
	}
	return nil
}

// checkExpansion fails if a document's aliases loop, add too much to it or lead out of it. Its error is a *lineError.
func checkExpansion(document *yaml.Node) error {
	anchors, added := map[*yaml.Node]bool{}, 0
	for visit := range textfile.Walk(document) {
		alias := visit.Alias
		if alias == nil {
			if visit.Node.Anchor != "" {
				anchors[visit.Node] = true
			}
			continue
		}
		added += 8 + len(visit.Node.Value)
		switch atAlias := visit.Written == alias; {
		case atAlias && slices.Contains(visit.Parents, visit.Node):
			return &lineError{alias.Line, errAliasLoop.Error()}
		case atAlias && !anchors[visit.Node]:
			// The parser lets an alias reach into an earlier document, which kustomize does not.
			return &lineError{alias.Line, fmt.Sprintf("the anchor %q is in another document", alias.Value)}
		case added > maxExpansion:
			return &lineError{alias.Line, errExpansion.Error()}
		}
	}
	return nil
}
