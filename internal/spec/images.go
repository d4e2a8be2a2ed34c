package spec

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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
	keys := valueAt(root, "apps", app)
	if keys == nil {
		return ImageEdit{}, fmt.Errorf("%s has no app named %q", FileName, app)
	}
	edit := ImageEdit{Replaced: map[string]string{}}
	var replacements []replacement
	for name, image := range images {
		n := valueAt(keys, "image")
		if name != "" {
			n = cmp.Or(valueAt(keys, "services", name, "image"), valueAt(keys, "jobs", name, "image"))
		}
		if n != nil && n.Value != image {
			replacements = append(replacements, replacement{placeOf(n), n.Value, image})
			edit.Replaced[name], n.Value = n.Value, image
		}
	}
	if edit.Content, err = yaml.Marshal(root); err != nil {
		return ImageEdit{}, err
	}
	if edited := replaceAll(content, replacements); hasTree(edited, edit.Content) {
		edit.Content, edit.InPlace = edited, true
	}
	return edit, nil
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

func replaceAll(content []byte, replacements []replacement) []byte {
	// From the right, so that the columns of the rest stay true. An anchor's place comes once for each alias.
	slices.SortFunc(replacements, func(a, b replacement) int { return cmp.Or(b.line-a.line, b.column-a.column) })
	lines := strings.Split(string(content), "\n")
	for _, r := range slices.Compact(replacements) {
		if r.line > len(lines) {
			continue
		}
		line := []rune(lines[r.line-1])
		at := min(r.column-1, len(line))
		lines[r.line-1] = string(line[:at]) + strings.Replace(string(line[at:]), r.from, r.to, 1)
	}
	return []byte(strings.Join(lines, "\n"))
}
