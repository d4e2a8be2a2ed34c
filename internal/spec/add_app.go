package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// usualIndent is the width of a level in the text that AddApp is given.
const usualIndent = 2

// AddApp puts an app at the end of a croft.yaml's apps, in that file's own indent, line ends and encoding. The text is
// comments, the app's name at the start of a line, and its keys. Nothing else in the file changes its meaning.
func AddApp(content []byte, text string) ([]byte, error) {
	f, err := openSaved(content)
	if err != nil {
		return nil, err
	}
	text = strings.TrimRight(text, "\n") + "\n"
	added, err := expandedTree([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("read the app to add: %w", err)
	}
	if added.Kind != yaml.MappingNode || len(added.Content) != 2 {
		return nil, errors.New("the text to add is not one app")
	}
	name := added.Content[0].Value
	if valueAt(f.meaning, "apps", name) != nil {
		return nil, fmt.Errorf("%s already has an app named %s", FileName, name)
	}
	before, after, err := f.splitAfterApps()
	if err != nil {
		return nil, err
	}
	margin, level := f.appIndents()
	// A text that keeps its last empty lines would gain the one between the apps, and a nested list may not widen.
	for _, gap := range []string{f.gapAfter(before), ""} {
		for _, width := range []int{level, usualIndent} {
			lines := strings.ReplaceAll(gap+reindent(text, margin, width), "\n", f.lineEnd())
			edited := f.encode(slices.Concat(before, []string{lines}, after))
			meaning, err := expandedTree(edited)
			keepsTheRest := err == nil && sameMeaning(meaning, f.meaning, Path{"apps", name})
			if keepsTheRest && sameMeaning(valueAt(meaning, "apps", name), added.Content[1]) {
				return edited, nil
			}
		}
	}
	return nil, fmt.Errorf("%s:%d: an app cannot be put after this line without changing what the file says; "+
		"show it with --print, and add it yourself", FileName, len(before))
}

// emptyValue matches what may follow "apps:" when there is no app.
var emptyValue = regexp.MustCompile(`: +(\{ *\}|~|null|Null|NULL)`)

// splitAfterApps returns the lines that go before a new app, with a key for apps if there was none, and the rest.
func (f *savedFile) splitAfterApps() (before, after []string, err error) {
	key, apps := entryOf(f.root, "apps")
	last := key
	if key == nil {
		last = f.root.Content[len(f.root.Content)-2]
	}
	end := f.spanOf(last).end
	before, after = slices.Clone(f.lines[:end]), f.lines[end:]
	if !strings.HasSuffix(before[end-1], "\n") {
		before[end-1] += f.lineEnd()
	}
	switch {
	case key == nil:
		before = append(before, f.lineEnd(), strings.Repeat(" ", f.root.Column-1)+"apps:"+f.lineEnd())
	case isBlockMap(apps):
	case isNull(apps) || apps.Kind == yaml.MappingNode && len(apps.Content) == 0:
		line := before[key.Line-1]
		if at := emptyValue.FindStringIndex(line); at != nil && !strings.Contains(line[:at[0]], "#") {
			before[key.Line-1] = line[:at[0]] + ":" + line[at[1]:]
		}
	default:
		return nil, nil, fmt.Errorf("%s:%d: apps is not written with each app on lines of its own, so croft cannot "+
			"add one; show it with --print, and add it yourself", FileName, key.Line)
	}
	return before, after, nil
}

// gapAfter returns the empty line that parts a new app from one before it.
func (f *savedFile) gapAfter(before []string) string {
	if _, apps := entryOf(f.root, "apps"); apps == nil || len(apps.Content) == 0 || isBlank(before[len(before)-1]) {
		return ""
	}
	return "\n"
}

// appIndents returns the indent of an app's name, and the width of a level, going by apps or else by another section.
func (f *savedFile) appIndents() (margin, level int) {
	_, apps := entryOf(f.root, "apps")
	for _, section := range append([]*yaml.Node{apps}, f.root.Content...) {
		if section != nil && isBlockMap(section) {
			margin = section.Content[0].Column - 1
			return margin, margin - (f.root.Content[0].Column - 1)
		}
	}
	return f.root.Content[0].Column - 1 + usualIndent, usualIndent
}

// startsBlockText matches a line after which a block scalar follows.
var startsBlockText = regexp.MustCompile(`(^|[:-] )[|>][0-9+-]*( +#.*)?\n$`)

// reindent gives text a margin, and each of its levels a width, also in keys that are commented out. A block of text
// only moves with its key.
func reindent(text string, margin, width int) string {
	var out strings.Builder
	widen := func(indent int) int { return indent/usualIndent*width + indent%usualIndent }
	blockKey := -1 // the indent of the key whose block this is
	for line := range strings.Lines(text) {
		indent := indentOf(line)
		rest := line[indent:]
		switch {
		case line == "\n":
			out.WriteString(line)
			continue
		case blockKey >= 0 && (indent > blockKey || isBlank(line)):
			indent += widen(blockKey) - blockKey
		default:
			blockKey = -1
			if comment, isComment := strings.CutPrefix(rest, "# "); isComment {
				rest = "# " + strings.Repeat(" ", widen(indentOf(comment))) + strings.TrimLeft(comment, " ")
			} else if startsBlockText.MatchString(rest) {
				blockKey = indent
			}
			indent = widen(indent)
		}
		out.WriteString(strings.Repeat(" ", margin+indent) + rest)
	}
	return out.String()
}
