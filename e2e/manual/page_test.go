package manual

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A kind says what the tests do with a block.
type kind int

const (
	unknown kind = iota
	shellRun
	shellForeground
	transcript
	shellParsed
	fragment
	// imageFragment is rendered, but never run, since up would pull its images.
	imageFragment
	composeFile
	platformFile
	fleetFile
	jsonParsed
	plainText
)

// kinds is by the words after the opening fence, up to any slash.
var kinds = map[string]kind{
	"sh run":         shellRun,
	"sh foreground":  shellForeground,
	"console":        transcript,
	"sh":             shellParsed,
	"yaml":           fragment,
	"yaml image":     imageFragment,
	"yaml compose":   composeFile,
	"yaml platform/": platformFile,
	"yaml fleet/":    fleetFile,
	"json":           jsonParsed,
	"text":           plainText,
}

type page struct {
	// path is from the top of the repository.
	path    string
	blocks  []block
	spans   []excerpt
	links   []excerpt
	anchors []string
}

// An excerpt is some text, and the file and line that it is at.
type excerpt struct {
	place, text string
}

type block struct {
	excerpt
	kind kind
	// file is the path after the fence, for the kinds that have one.
	file string
}

func (p page) has(kinds ...kind) bool {
	return slices.ContainsFunc(p.blocks, func(b block) bool { return slices.Contains(kinds, b.kind) })
}

func readPages(t *testing.T) []page {
	t.Helper()
	top := os.DirFS(checkout)
	docs, err := fs.Glob(top, "docs/*.md")
	must(t, err)
	forContributors, err := fs.Glob(top, "docs/contributing/*.md")
	must(t, err)
	var pages []page
	for _, path := range slices.Concat([]string{"README.md", "CONTRIBUTING.md"}, docs, forContributors) {
		source, err := fs.ReadFile(top, path)
		must(t, err)
		pages = append(pages, parsePage(path, source))
	}
	return pages
}

func parsePage(path string, source []byte) page {
	p := page{path: path}
	at := func(n ast.Node, text string) excerpt {
		return excerpt{fmt.Sprintf("%s:%d", path, 1+bytes.Count(source[:max(n.Pos(), 0)], []byte("\n"))), text}
	}
	var visit func(ast.Node)
	visit = func(node ast.Node) {
		switch n := node.(type) {
		case *ast.FencedCodeBlock:
			b := block{excerpt: at(n, string(n.Lines().Value(source)))}
			if n.Info != nil {
				info := string(n.Info.Value(source))
				b.kind = kinds[strings.SplitAfter(info, "/")[0]]
				_, b.file, _ = strings.Cut(info, " ")
			}
			p.blocks = append(p.blocks, b)
		case *ast.CodeBlock: // indented, and so of no kind
			p.blocks = append(p.blocks, block{excerpt: at(n, "")})
		case *ast.CodeSpan:
			p.spans = append(p.spans, at(n, strings.ReplaceAll(textOf(n, source), "\n", " ")))
		case *ast.Link:
			p.links = append(p.links, at(n, string(n.Destination)))
		case *ast.Image:
			p.links = append(p.links, at(n, string(n.Destination)))
		case *ast.Heading:
			p.anchors = append(p.anchors, anchor(textOf(n, source), p.anchors))
		}
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			visit(child)
		}
	}
	visit(goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source)))
	return p
}

func textOf(node ast.Node, source []byte) string {
	if n, ok := node.(*ast.Text); ok {
		return string(n.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(textOf(child, source))
	}
	return all.String()
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchor names a heading as GitHub does.
func anchor(heading string, taken []string) string {
	plain := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	name := plain
	for n := 1; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s-%d", plain, n)
	}
	return name
}

func TestEveryBlockSaysHowItIsTested(t *testing.T) {
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.kind == unknown {
				t.Errorf("%s: this block needs one of the fences in docs/contributing/testing.md", b.place)
			}
		}
	}
}

func TestJSONParses(t *testing.T) {
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.kind != jsonParsed {
				continue
			}
			if err := json.Unmarshal([]byte(b.text), new(any)); err != nil {
				t.Errorf("%s: %v", b.place, err)
			}
		}
	}
}
