package spec

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/textfile"
)

// An ImageEdit is the content of a croft.yaml in which an app has been given other images.
type ImageEdit struct {
	Content []byte
	// InPlace is set if nothing but those names has changed. That cannot be if another app shares one through an alias,
	// and Content then has the same meaning without the file's comments, aliases and layout.
	InPlace bool
	// Replaced holds the former image of each container that has another now, by the container's name.
	Replaced map[string]string
}

// SetImages gives an app's containers images, by their names. It passes over those that the file gives none.
func SetImages(content []byte, app string, images map[string]string) (ImageEdit, error) {
	root, err := expandedTree(content)
	if err != nil {
		return ImageEdit{}, err
	}
	edit := ImageEdit{Replaced: map[string]string{}}
	replacements, err := assignImages(root, app, images, edit.Replaced)
	if err != nil {
		return ImageEdit{}, err
	}
	if edit.Content, err = yaml.Marshal(root); err != nil {
		return ImageEdit{}, err
	}
	if edited := replaceAll(content, replacements); hasTree(edited, edit.Content) {
		edit.Content, edit.InPlace = edited, true
	}
	return edit, nil
}

// EditImages is [SetImages] for several apps at once, by their names, which may share an image through an alias. It
// fails unless it can leave every other byte of the file, and the meaning of every other key, as it is.
func EditImages(content []byte, images map[string]map[string]string) ([]byte, error) {
	root, err := expandedTree(content)
	if err != nil {
		return nil, err
	}
	var replacements []replacement
	for _, app := range slices.Sorted(maps.Keys(images)) {
		own, err := assignImages(root, app, images[app], map[string]string{})
		if err != nil {
			return nil, err
		}
		replacements = append(replacements, own...)
	}
	for _, r := range replacements {
		if others := r.leftBehind(root, nil); len(others) > 0 {
			return nil, fmt.Errorf("%s:%d: through an alias, %s is also %s; upgrade them together, "+
				"or write it out for each", FileName, r.line, r.from, prose.List(others))
		}
	}
	meaning, err := yaml.Marshal(root)
	if err != nil {
		return nil, err
	}
	edited := replaceAll(content, replacements)
	if !hasTree(edited, meaning) {
		return nil, fmt.Errorf("%s has an image that croft cannot edit in place; write each on one line, "+
			"as in image: NAME:TAG", FileName)
	}
	return edited, nil
}

// assignImages changes an app's images in an expanded tree, and notes the former ones by container.
func assignImages(root *yaml.Node, app string, images, former map[string]string) ([]replacement, error) {
	keys := valueAt(root, "apps", app)
	if keys == nil {
		return nil, fmt.Errorf("%s has no app named %q", FileName, app)
	}
	var replacements []replacement
	for name, image := range images {
		n := valueAt(keys, "image")
		if name != "" {
			n = cmp.Or(valueAt(keys, "services", name, "image"), valueAt(keys, "jobs", name, "image"))
		}
		if n != nil && n.Value != image {
			replacements = append(replacements, replacement{placeOf(n), n.Value, image})
			former[name], n.Value = n.Value, image
		}
	}
	return replacements, nil
}

func expandedTree(content []byte) (*yaml.Node, error) {
	text, problem := toText(FileName, content)
	if problem != nil {
		return nil, Problems{*problem}
	}
	l := newLedger()
	root := parseYAML(l, splitLines(text), "version, domain, nodes and users")
	if root != nil {
		root = expand(l, root)
	}
	return root, l.err()
}

// hasTree reports whether a file's expanded tree has an encoding.
func hasTree(content, encoded []byte) bool {
	root, err := expandedTree(content)
	if err != nil {
		return false
	}
	own, err := yaml.Marshal(root)
	return err == nil && bytes.Equal(own, encoded)
}

// valueAt follows keys from a node of an expanded tree, or returns nil.
func valueAt(n *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return n
	}
	if n.Kind == yaml.MappingNode {
		for key, value := range pairs(n) {
			if key.Value == keys[0] {
				return valueAt(value, keys[1:]...)
			}
		}
	}
	return nil
}

// A replacement is of the first mention of a text on a line, from a column on.
type replacement struct {
	place
	from, to string
}

// leftBehind lists the keys of an expanded tree whose value is written at the same place, and is not to change with it.
func (r replacement) leftBehind(n *yaml.Node, at Path) (paths []string) {
	switch {
	case n.Kind == yaml.MappingNode:
		for key, value := range pairs(n) {
			paths = append(paths, r.leftBehind(value, at.with(key.Value))...)
		}
	case n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			paths = append(paths, r.leftBehind(item, at.item(i))...)
		}
	case placeOf(n) == r.place && n.Value != r.to:
		paths = []string{at.String()}
	}
	return paths
}

func replaceAll(content []byte, replacements []replacement) []byte {
	// From the right, so that the columns of the rest stay true. An anchor's place comes once for each alias.
	slices.SortFunc(replacements, func(a, b replacement) int { return cmp.Or(b.line-a.line, b.column-a.column) })
	text, _ := textfile.ToUTF8(string(content)) // it has been parsed
	lines := slices.Collect(strings.Lines(text))
	for _, r := range slices.Compact(replacements) {
		if r.line > len(lines) {
			continue
		}
		line := []rune(lines[r.line-1])
		at := min(r.column-1, len(line))
		lines[r.line-1] = string(line[:at]) + strings.Replace(string(line[at:]), r.from, r.to, 1)
	}
	return (&savedFile{original: content}).encode(lines)
}
