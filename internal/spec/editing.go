package spec

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/croft/croft/internal/textfile"
)

// A savedFile is a croft.yaml as its lines, to be edited and saved as it was found.
type savedFile struct {
	original []byte
	// lines have their ends, which a last one may lack.
	lines []string
	// root is the tree as it is written, and meaning the same with its aliases expanded.
	root, meaning *yaml.Node
}

func openSaved(content []byte) (*savedFile, error) {
	meaning, err := expandedTree(content)
	if err != nil {
		return nil, err
	}
	text, _ := textfile.ToUTF8(string(content))
	roots, err := documents(textfile.WithLF(text))
	if err != nil {
		return nil, err
	}
	if !isBlockMap(roots[0]) {
		return nil, errors.New(FileName + " is not written with one key on a line, so croft cannot edit it")
	}
	return &savedFile{content, slices.Collect(strings.Lines(text)), roots[0], meaning}, nil
}

func isBlockMap(n *yaml.Node) bool { return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 }

// encode joins lines in the file's own encoding.
func (f *savedFile) encode(lines []string) []byte {
	text, original := strings.Join(lines, ""), string(f.original)
	// Text that has been decoded can be encoded again.
	switch {
	case strings.HasPrefix(original, "\xff\xfe"):
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	case strings.HasPrefix(original, "\xfe\xff"):
		text, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	case strings.HasPrefix(original, "\ufeff"):
		text = "\ufeff" + text
	}
	return []byte(text)
}

func (f *savedFile) lineEnd() string {
	if strings.HasSuffix(f.lines[0], "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// A span is the lines from start up to end, counted from 0.
type span struct{ start, end int }

// spanOf returns the lines of a block map's entry, from its key. It ends with the last line that is indented more than
// the key or is an item of its list, so a comment there belongs to it.
func (f *savedFile) spanOf(key *yaml.Node) span {
	s := span{key.Line - 1, key.Line}
	for i := s.end; i < len(f.lines); i++ {
		text := strings.TrimSpace(f.lines[i])
		depth := indentOf(f.lines[i]) - (key.Column - 1)
		isItem := depth == 0 && (text == "-" || strings.HasPrefix(text, "- "))
		switch {
		case text == "":
		case depth > 0 || isItem:
			s.end = i + 1
		case !strings.HasPrefix(text, "#"):
			return s
		}
	}
	return s
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// entryOf returns the key and the value that a map has itself, or nil.
func entryOf(n *yaml.Node, name string) (key, value *yaml.Node) {
	if n != nil && n.Kind == yaml.MappingNode {
		for key, value := range pairs(n) {
			if key.Value == name {
				return key, value
			}
		}
	}
	return nil, nil
}

// sameMeaning reports whether two expanded trees hold the same, leaving out the entries at some paths. A section with
// nothing in it is the same as none.
func sameMeaning(a, b *yaml.Node, except ...Path) bool {
	return slices.Equal(leavesOf(a, nil, except), leavesOf(b, nil, except))
}

func leavesOf(n *yaml.Node, at Path, except []Path) (leaves []string) {
	switch {
	case n == nil || isNull(n) || slices.ContainsFunc(except, func(p Path) bool { return slices.Equal(p, at) }):
	case n.Kind == yaml.MappingNode:
		for key, value := range pairs(n) {
			leaves = append(leaves, leavesOf(value, at.with(key.Value), except)...)
		}
	case n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			leaves = append(leaves, leavesOf(item, at.item(i), except)...)
		}
	default:
		leaves = []string{at.id() + n.Value}
	}
	return leaves
}
