package fluxbuild

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/croft/croft/internal/textfile"
)

// decode returns a file as a YAML parser reads it: UTF-8, with no byte order mark and a line feed at the end of each
// line. form names how it was saved, if that keeps kustomize from finding the separators of its documents.
func decode(raw string) (text, form string) {
	text, wasUTF16 := textfile.ToUTF8(raw)
	if wasUTF16 {
		form = "is UTF-16"
	}
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		text, form = strings.ReplaceAll(text, "\r", "\n"), "has a bare CR at the end of each line"
	}
	return text, form
}

// lostDocuments reports the manifests of which kustomize reads only the start. It splits a file at the bytes of
// "\n---", takes the first document of each piece, and says nothing of the rest.
func (b *build) lostDocuments() []Problem {
	var problems []Problem
	for _, file := range slices.Compact(slices.Sorted(slices.Values(b.manifests))) {
		text := b.text(file)
		if text.form == "" {
			continue
		}
		nodes, _ := parseNodes(text.content)
		documents, _ := text.documents()
		if i := slices.IndexFunc(documents, func(d Value) bool { return d.Position().Line > nodes[0].Line }); i >= 0 {
			problems = append(problems, Problem{
				Kind: Dropped,
				At:   documents[i],
				Fix:  "Save it as UTF-8, with LF or CRLF.",
				Message: fmt.Sprintf("the file %s, so Flux applies only its first document and drops the rest "+
					"from here on",
					text.form),
			})
		}
	}
	return problems
}

// editorsFault names what an editor did to a line that cannot be parsed, where the parser's own words would not.
func editorsFault(line string) string {
	switch content := strings.TrimLeft(line, " \t"); {
	case strings.Contains(line, "\x00") || !utf8.ValidString(line):
		return "this is not UTF-8; save the file as UTF-8"
	case strings.Contains(line[:len(line)-len(content)], "\t"):
		return "the line is indented with a tab, and YAML takes only spaces"
	}
	return ""
}
