package model

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// DataOf returns the known keys of a store, and whether there are no others.
func (c *Cluster) DataOf(p *Process, ref StoreRef) (data map[string]fluxbuild.Value, closed bool) {
	if ref.inline.Exists() {
		data = map[string]fluxbuild.Value{}
		for _, key := range ref.inline.Keys() {
			data[key] = ref.inline.Get(key)
		}
		return data, len(data) > 0
	}
	store := c.Store(p.Beside(ref.Kind, ref.Name))
	if store == nil || ref.Name == "" {
		return nil, false
	}
	return store.Data, store.Closed
}

// An Environment holds a container's variables. The value of one is absent if it cannot be read.
type Environment struct {
	Variables map[string]EnvEntry
	// Complete is set if there are no others, but for those of the image and the kubelet.
	Complete bool
}

// Environment returns the variables that a process starts with.
func (c *Cluster) Environment(p *Process) Environment {
	e := Environment{map[string]EnvEntry{}, !p.Partial && !p.Wrapped()}
	for _, source := range p.EnvFrom {
		data, closed := c.DataOf(p, source.StoreRef)
		e.Complete = e.Complete && closed && LiteralIn(source.prefix)
		for key, value := range data {
			name := source.prefix + key
			e.Variables[name] = EnvEntry{Name: name, At: value, Value: value, From: source.StoreRef, key: key}
		}
	}
	for _, entry := range p.Env {
		if entry.key != "" {
			data, _ := c.DataOf(p, entry.From)
			entry.Value = data[entry.key]
		}
		e.Variables[entry.Name] = entry
		e.Complete = e.Complete && LiteralIn(entry.Name)
	}
	return e
}

// ambient matches the variables that the runtime, the kubelet's service links or a cloud's webhook give any container.
var ambient = regexp.MustCompile(`^(HOME|HOSTNAME|PATH)$|^(KUBERNETES|AWS|AZURE)_|_SERVICE_(HOST|PORT)|_PORT_\d+_`)

// Has reports whether a variable is set.
func (e Environment) Has(name string) bool {
	_, set := e.Variables[name]
	return set || ambient.MatchString(name)
}

// Path returns the path in a variable, or a default if it is not set, and whether it can be read.
func (e Environment) Path(name, otherwise string) (string, bool) {
	entry, set := e.Variables[name]
	if !set {
		return otherwise, true
	}
	return path.Join("/", entry.Value.Text()), entry.Value.Text() != "" && LiteralIn(entry.Value.Text())
}

// A MountedFile is a file in a container.
type MountedFile struct {
	Path string
	Text fluxbuild.Value
	// Templated is set if Helm runs the text as a template first.
	Templated bool
}

// A FileView holds the files that a container's volumes give it.
type FileView struct {
	Files map[string]MountedFile
	// mounts tells for each mount's path whether all that is under it is known.
	mounts map[string]bool
	// complete is set if there are no other mounts.
	complete bool
}

// FilesOf returns the files that are mounted for a process.
func (c *Cluster) FilesOf(p *Process) FileView {
	view := FileView{map[string]MountedFile{}, map[string]bool{}, !p.Partial && !p.Wrapped()}
	// A deeper mount hides what a shallower one has there.
	shallowerFirst := func(a, b Mount) int { return len(a.Path) - len(b.Path) }
	for _, m := range slices.SortedStableFunc(slices.Values(p.Mounts), shallowerFirst) {
		root, subPath := path.Join("/", m.Path), path.Join("/", m.SubPath.Text())
		view.complete = view.complete && LiteralIn(root)
		maps.DeleteFunc(view.Files, func(name string, _ MountedFile) bool { return Under(name, root) })
		closed := len(m.Sources) > 0 && LiteralIn(subPath)
		for _, source := range m.Sources {
			files, all := c.Projected(p, source)
			closed = closed && all
			for name, text := range files {
				name = path.Join("/", name)
				if Under(name, subPath) {
					name = path.Join(root, strings.TrimPrefix(name, subPath))
					view.Files[name] = MountedFile{name, text, source.inline.Exists()}
				}
			}
		}
		view.mounts[root] = closed
	}
	return view
}

// Projected returns the files of a source by their paths in the volume, and whether there are no others.
func (c *Cluster) Projected(p *Process, source FileSource) (map[string]fluxbuild.Value, bool) {
	data, closed := c.DataOf(p, source.StoreRef)
	if len(source.Items) == 0 {
		return data, closed
	}
	files, closed := map[string]fluxbuild.Value{}, true
	for _, item := range source.Items {
		files[item.Get("path").Text()] = data[item.Get("key").Text()]
		closed = closed && LiteralIn(item.Get("path").Text())
	}
	return files, closed
}

// Under reports whether a path is a folder, or lies in it.
func Under(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// YamlUnder lists the YAML and JSON files at or under a path, sorted.
func (v FileView) YamlUnder(folder string) []MountedFile {
	var files []MountedFile
	for _, name := range slices.Sorted(maps.Keys(v.Files)) {
		if name == folder || Under(name, folder) && IsYAMLName(name) {
			files = append(files, v.Files[name])
		}
	}
	return files
}

// IsYAMLName reports whether a file is YAML or JSON, going by its name.
func IsYAMLName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

// MountOf returns the path of the deepest mount that holds a path, or the empty string.
func (v FileView) MountOf(name string) string {
	deepest := ""
	for root := range v.mounts {
		if Under(name, root) && len(root) > len(deepest) {
			deepest = root
		}
	}
	return deepest
}

// Lacks reports whether it is sure that no volume gives a file or a folder. The image may still have it.
func (v FileView) Lacks(name string) bool {
	root := v.MountOf(name)
	inUnknownVolume := root != "" && !v.mounts[root]
	if !v.complete || !LiteralIn(name) || inUnknownVolume {
		return false
	}
	for _, other := range slices.AppendSeq(slices.Collect(maps.Keys(v.Files)), maps.Keys(v.mounts)) {
		if Under(other, name) {
			return false
		}
	}
	return true
}
