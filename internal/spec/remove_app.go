package spec

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// A Removal is the content of a croft.yaml without one of its apps.
type Removal struct {
	Content []byte
	// Blanked is the same with empty lines in the app's place, so that a mistake in it has the line that the user sees.
	Blanked []byte
	// Text is what was taken out, under the keys that it stood under.
	Text string
}

// RemoveApp takes out an app, the comment right above it, and its patches.
func RemoveApp(content []byte, name string) (Removal, error) {
	f, err := openSaved(content)
	if err != nil {
		return Removal{}, err
	}
	var text strings.Builder
	kept, blanked := slices.Clone(f.lines), slices.Clone(f.lines)
	for _, section := range []string{"apps", "patches"} {
		if valueAt(f.meaning, section, name) == nil {
			continue
		}
		_, entries := entryOf(f.root, section)
		key, _ := entryOf(entries, name)
		if key == nil || !isBlockMap(entries) {
			return Removal{}, fmt.Errorf("%s:%d: %s.%s is not on lines of its own, so croft cannot take it out; "+
				"remove it yourself", FileName, valueAt(f.meaning, section, name).Line, section, name)
		}
		s := f.withComment(key)
		lines := textfile.WithLF(strings.Join(f.lines[s.start:s.end], ""))
		text.WriteString(section + ":\n" + strings.TrimRight(lines, "\n") + "\n")
		s = f.withGap(s, key == entries.Content[0] && len(entries.Content) > 2)
		for i := s.start; i < s.end; i++ {
			kept[i], blanked[i] = "", "\n"
		}
	}
	removal := Removal{Content: f.encode(kept), Blanked: f.encode(blanked), Text: text.String()}
	meaning, err := expandedTree(removal.Content)
	if err != nil || !sameMeaning(meaning, f.meaning, Path{"apps", name}, Path{"patches", name}) {
		return Removal{}, f.whyNeeded(name)
	}
	return removal, nil
}

// withComment returns an entry's lines, from the comment that is right above its key and indented as that is.
func (f *savedFile) withComment(key *yaml.Node) span {
	s, mark := f.spanOf(key), strings.Repeat(" ", key.Column-1)+"#"
	for s.start > 0 && strings.HasPrefix(f.lines[s.start-1], mark) {
		s.start--
	}
	return s
}

// withGap adds the empty line that parts an entry from the one before it or, for the first of several, from the next.
func (f *savedFile) withGap(s span, isFirst bool) span {
	switch {
	case isFirst && isBlank(f.lines[s.end]):
		s.end++
	case !isFirst && isBlank(f.lines[s.start-1]):
		s.start--
	}
	return s
}

// whyNeeded explains a file that would say something else without an app's lines.
func (f *savedFile) whyNeeded(name string) error {
	_, apps := entryOf(f.root, "apps")
	key, _ := entryOf(apps, name)
	s := f.spanOf(key)
	isInside := func(n *yaml.Node) bool { return s.start < n.Line && n.Line <= s.end }
	for visit := range textfile.Walk(f.root) {
		if alias := visit.Alias; alias != nil && !isInside(alias) && isInside(alias.Alias) {
			return fmt.Errorf("%s:%d: *%s stands for lines of %s; move them, with their anchor, under a top-level "+
				"key that starts with x-", FileName, alias.Line, alias.Value, name)
		}
	}
	return fmt.Errorf("%s:%d: %s cannot be taken out without changing what the rest says; remove it yourself",
		FileName, key.Line, name)
}
