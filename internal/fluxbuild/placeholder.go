package fluxbuild

import (
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"
)

// A Placeholder is a ${...} or a $$ in a text.
type Placeholder struct {
	Text   string
	Offset int
	// Names lists the variables that it reads, and Required those of them that have no default.
	Names, Required []string
	// Err is why Flux cannot parse it.
	Err error
}

// maxBraces bounds the search for a placeholder's end.
const maxBraces = 16

// Placeholders finds what Flux's substitution acts on in a text. Flux's parser gives no offsets, so each placeholder is
// taken to be the shortest text from its dollar sign that the parser accepts.
func Placeholders(text string) []Placeholder {
	var found []Placeholder
	for offset := 0; ; {
		i := strings.IndexByte(text[offset:], '$')
		if i < 0 {
			return found
		}
		offset += i
		p := Placeholder{Text: "$", Offset: offset}
		if rest := text[offset:]; strings.HasPrefix(rest, "$$") {
			p.Text = "$$"
			found = append(found, p)
		} else if strings.HasPrefix(rest, "${") {
			p.parse(rest)
			found = append(found, p)
		}
		offset += len(p.Text)
	}
}

func (p *Placeholder) parse(rest string) {
	p.Err = parse.ErrMissingClosingBrace
	for end, tries := 0, 0; tries < maxBraces; tries++ {
		i := strings.IndexByte(rest[end:], '}')
		if i < 0 {
			break
		}
		end += i + 1
		tree, err := parse.Parse(rest[:end])
		if err == nil {
			p.Text, p.Err = rest[:end], nil
			p.collect(tree.Root)
			return
		}
		if tries == 0 {
			p.Err = err
		}
	}
	p.Text, _, _ = strings.Cut(rest, "\n")
	if end := strings.IndexByte(p.Text, '}'); end >= 0 {
		p.Text = p.Text[:end+1]
	}
}

func (p *Placeholder) collect(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		for _, part := range node.Nodes {
			p.collect(part)
		}
	case *parse.FuncNode:
		p.Names = append(p.Names, node.Param)
		if !slices.Contains([]string{"-", "+", "=", "?"}, strings.TrimPrefix(node.Name, ":")) {
			p.Required = append(p.Required, node.Param)
		}
		for _, argument := range node.Args {
			p.collect(argument)
		}
	}
}
