package fluxbuild

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"
)

// Manifests are the objects that Helm prints for a release. Several releases may share them.
type Manifests []Value

// ReadManifests parses what Helm prints.
func ReadManifests(text []byte) (Manifests, error) {
	nodes, err := parseNodes(string(text))
	if err != nil {
		return nil, err
	}
	var manifests Manifests
	for _, node := range nodes {
		data, err := decodeNode(node, false)
		if err != nil {
			if data, err = decodeLeniently(node); err != nil {
				return nil, err
			}
		}
		document := Value{data: data}
		objects := []Value{document}
		if strings.HasSuffix(document.Get("kind").Text(), "List") && document.Get("items").Exists() {
			objects = document.Get("items").Items()
		}
		for _, object := range objects {
			if object.Get("kind").Exists() {
				manifests = append(manifests, Value{data: object.data})
			}
		}
	}
	return manifests, nil
}

// decodeLeniently lets the last of a repeated key count, as Helm does.
func decodeLeniently(node *yaml.Node) (data any, err error) {
	text, err := yaml.Marshal(node)
	if err == nil {
		text, err = sigsyaml.YAMLToJSON(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &data)
	}
	return data, err
}

// Made returns manifests as the objects of a release. values are what the chart was given, in which the objects' fields
// find their positions.
func (m Manifests) Made(release *Object, values Value) []*Object {
	origin := newChartOrigin(release, values)
	objects := make([]*Object, len(m))
	for i, manifest := range m {
		o := newObject(withMetadata(manifest.data, release.Get("spec", "commonMetadata")), release.Destination())
		o.Owner, o.Release, o.chart = release.Owner, release, origin
		objects[i] = o
	}
	return objects
}

// InNamespace returns a copy of a chart's object that is in a namespace, or in none.
func (o *Object) InNamespace(namespace string) *Object {
	top, _ := o.data.(map[string]any)
	metadata, ok := top["metadata"].(map[string]any)
	if !ok || namespace == o.Namespace {
		return o
	}
	top, metadata = maps.Clone(top), maps.Clone(metadata)
	top["metadata"], metadata["namespace"] = metadata, namespace
	if namespace == "" {
		delete(metadata, "namespace")
	}
	moved := *o
	moved.data, moved.Namespace = top, namespace
	return &moved
}

// Join adds the objects of a chart to a cluster that nothing reads yet. With mutable, the chart's programs may add keys
// to the ConfigMaps and Secrets among them.
func (c *Cluster) Join(objects []*Object, mutable bool) {
	for _, o := range objects {
		c.add(o)
		if store := c.stores[o.ID]; store != nil && mutable {
			store.Closed = false
		}
	}
}

// SourceFiles returns the artifact of a source that is surely made from this checkout. Calls must not overlap.
func (r *Repository) SourceFiles(c *Cluster, source ID) (fs.FS, error) {
	finished := round{Cluster: c, repository: r, earlier: c.Index}
	a, sure := finished.artifactOf(source)
	if a == nil || !sure {
		return nil, fmt.Errorf("%s is not known to be this checkout", source)
	}
	return artifactFS{a, c.entry.base}, nil
}

// An artifactFS shows the part of a checkout that a source packs. Two are equal if they show the same.
type artifactFS struct {
	artifact *artifact
	base     string
}

func (f artifactFS) has(name string) bool {
	return f.artifact.isFile(name) || f.artifact.isFolder(name)
}

// Open implements [fs.FS].
func (f artifactFS) Open(name string) (fs.File, error) {
	if !f.has(name) {
		return nil, notFound(name)
	}
	return f.artifact.checkout.fsys.Open(path.Join(f.base, name))
}

// ReadDir implements [fs.ReadDirFS].
func (f artifactFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if !f.has(name) {
		return nil, notFound(name)
	}
	if reason, opaque := nearest(f.artifact.opaque, name); opaque {
		return nil, &fs.PathError{Op: "list", Path: name, Err: errors.New(reason)}
	}
	entries, err := fs.ReadDir(f.artifact.checkout.fsys, path.Join(f.base, name))
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !f.has(path.Join(name, e.Name())) }), err
}
