package check

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// dataOf returns the known keys of a store, and whether there are no others.
func (p *Pass) dataOf(c *process, ref storeRef) (data map[string]fluxbuild.Value, closed bool) {
	if ref.inline.Exists() {
		data = map[string]fluxbuild.Value{}
		for _, key := range ref.inline.Keys() {
			data[key] = ref.inline.Get(key)
		}
		return data, len(data) > 0
	}
	store := p.Store(c.beside(ref.kind, ref.name))
	if store == nil || ref.name == "" {
		return nil, false
	}
	return store.Data, store.Closed
}

// An environment holds a container's variables. The value of one is absent if it cannot be read.
type environment struct {
	variables map[string]envEntry
	// complete is set if there are no others, but for those of the image and the kubelet.
	complete bool
}

func (p *Pass) environment(c *process) environment {
	e := environment{map[string]envEntry{}, !c.partial && !c.wrapped()}
	for _, source := range c.envFrom {
		data, closed := p.dataOf(c, source.storeRef)
		e.complete = e.complete && closed && literal(source.prefix)
		for key, value := range data {
			name := source.prefix + key
			e.variables[name] = envEntry{name: name, at: value, value: value, from: source.storeRef, key: key}
		}
	}
	for _, entry := range c.env {
		if entry.key != "" {
			data, _ := p.dataOf(c, entry.from)
			entry.value = data[entry.key]
		}
		e.variables[entry.name] = entry
		e.complete = e.complete && literal(entry.name)
	}
	return e
}

// ambient matches the variables that the runtime, the kubelet's service links or a cloud's webhook give any container.
var ambient = regexp.MustCompile(`^(HOME|HOSTNAME|PATH)$|^(KUBERNETES|AWS|AZURE)_|_SERVICE_(HOST|PORT)|_PORT_\d+_`)

func (e environment) has(name string) bool {
	_, set := e.variables[name]
	return set || ambient.MatchString(name)
}

// path returns the path in a variable, or a default if it is not set, and whether it can be read.
func (e environment) path(name, otherwise string) (string, bool) {
	entry, set := e.variables[name]
	if !set {
		return otherwise, true
	}
	return path.Join("/", entry.value.Text()), entry.value.Text() != "" && literal(entry.value.Text())
}

// A mountedFile is a file in a container.
type mountedFile struct {
	path string
	text fluxbuild.Value
	// templated is set if Helm runs the text as a template first.
	templated bool
}

// A fileView holds the files that a container's volumes give it.
type fileView struct {
	files map[string]mountedFile
	// mounts tells for each mount's path whether all that is under it is known.
	mounts map[string]bool
	// complete is set if there are no other mounts.
	complete bool
}

func (p *Pass) filesOf(c *process) fileView {
	view := fileView{map[string]mountedFile{}, map[string]bool{}, !c.partial && !c.wrapped()}
	// A deeper mount hides what a shallower one has there.
	shallowerFirst := func(a, b mount) int { return len(a.path) - len(b.path) }
	for _, m := range slices.SortedStableFunc(slices.Values(c.mounts), shallowerFirst) {
		root, subPath := path.Join("/", m.path), path.Join("/", m.subPath.Text())
		view.complete = view.complete && literal(root)
		maps.DeleteFunc(view.files, func(name string, _ mountedFile) bool { return under(name, root) })
		closed := len(m.sources) > 0 && literal(subPath)
		for _, source := range m.sources {
			files, all := p.projected(c, source)
			closed = closed && all
			for name, text := range files {
				name = path.Join("/", name)
				if under(name, subPath) {
					name = path.Join(root, strings.TrimPrefix(name, subPath))
					view.files[name] = mountedFile{name, text, source.inline.Exists()}
				}
			}
		}
		view.mounts[root] = closed
	}
	return view
}

// projected returns the files of a source by their paths in the volume, and whether there are no others.
func (p *Pass) projected(c *process, source fileSource) (map[string]fluxbuild.Value, bool) {
	data, closed := p.dataOf(c, source.storeRef)
	if len(source.items) == 0 {
		return data, closed
	}
	files, closed := map[string]fluxbuild.Value{}, true
	for _, item := range source.items {
		files[item.Get("path").Text()] = data[item.Get("key").Text()]
		closed = closed && literal(item.Get("path").Text())
	}
	return files, closed
}

func under(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// yamlUnder lists the YAML and JSON files at or under a path, sorted.
func (v fileView) yamlUnder(folder string) []mountedFile {
	var files []mountedFile
	for _, name := range slices.Sorted(maps.Keys(v.files)) {
		if name == folder || under(name, folder) && isYAMLName(name) {
			files = append(files, v.files[name])
		}
	}
	return files
}

func isYAMLName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

// mountOf returns the path of the deepest mount that holds a path, or the empty string.
func (v fileView) mountOf(name string) string {
	deepest := ""
	for root := range v.mounts {
		if under(name, root) && len(root) > len(deepest) {
			deepest = root
		}
	}
	return deepest
}

// lacks reports whether it is sure that no volume gives a file or a folder. The image may still have it.
func (v fileView) lacks(name string) bool {
	root := v.mountOf(name)
	inUnknownVolume := root != "" && !v.mounts[root]
	if !v.complete || !literal(name) || inUnknownVolume {
		return false
	}
	for _, other := range slices.AppendSeq(slices.Collect(maps.Keys(v.files)), maps.Keys(v.mounts)) {
		if under(other, name) {
			return false
		}
	}
	return true
}
