package changes

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/kube"
)

const pruneAnnotation = "kustomize.toolkit.fluxcd.io/prune"

// An id names an object. The group tells apart kinds of one name, and is not shown.
type id struct{ kind, namespace, name, group string }

func (i id) String() string { return i.kind + " " + path.Join(i.namespace, i.name) }

// An object is one Kubernetes object in a file.
type object struct {
	id
	file        string
	text        []byte   // formatted; nil if sealed
	keys        []string // if sealed
	sealed      bool
	neverPruned bool // Flux leaves it in the cluster when it leaves the tree
	// retained is set for an object whose data stays when it is deleted: a Database that its operator is told to leave,
	// and the volume and the claim of a folder.
	retained bool
}

type manifest struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name        string            `yaml:"name"`
		Namespace   string            `yaml:"namespace"`
		Labels      map[string]string `yaml:"labels"`
		Annotations map[string]string `yaml:"annotations"`
	} `yaml:"metadata"`
}

// parseObjects returns the objects in a file, or false if it holds anything else.
func parseObjects(file string, content []byte, sealed bool) ([]object, bool) {
	var objects []object
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, len(objects) > 0 || len(content) == 0
		} else if err != nil {
			return nil, false
		}
		root := document.Content[0]
		if root.ShortTag() == "!!null" {
			continue
		}
		o, ok := parseObject(root, sealed)
		if !ok {
			return nil, false
		}
		o.file = file
		objects = append(objects, o)
	}
}

func parseObject(root *yaml.Node, sealed bool) (object, bool) {
	var m manifest
	if root.Decode(&m) != nil || m.Kind == "" || m.Metadata.Name == "" {
		return object{}, false
	}
	o := object{
		id:          id{m.Kind, m.Metadata.Namespace, m.Metadata.Name, path.Dir(m.APIVersion)},
		sealed:      take(root, "sops") != nil || sealed,
		neverPruned: strings.EqualFold(m.Metadata.Annotations[pruneAnnotation], "disabled"),
	}
	o.retained = retainsData(m, root)
	if o.sealed {
		for _, field := range []string{"data", "stringData"} {
			var values map[string]yaml.Node
			if node := take(root, field); node != nil && node.Decode(&values) != nil {
				return object{}, false
			}
			o.keys = slices.AppendSeq(o.keys, maps.Keys(values))
		}
		slices.Sort(o.keys)
		return o, true
	}
	var ok bool
	o.text, ok = format(root)
	return o, ok
}

func retainsData(m manifest, root *yaml.Node) bool {
	var policies struct {
		Spec struct {
			Database string `yaml:"databaseReclaimPolicy"`
			Volume   string `yaml:"persistentVolumeReclaimPolicy"`
		} `yaml:"spec"`
	}
	switch m.Kind {
	case "Database":
		return root.Decode(&policies) == nil && policies.Spec.Database == "retain"
	case "PersistentVolume":
		return root.Decode(&policies) == nil && policies.Spec.Volume == "Retain"
	}
	return m.Kind == "PersistentVolumeClaim" && m.Metadata.Labels[kube.FolderLabel] != ""
}

// take removes a key from a mapping, and returns its value or nil.
func take(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			value := mapping.Content[i+1]
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			return value
		}
	}
	return nil
}

// format writes YAML with one indentation and no comments, so that they make no difference.
func format(node *yaml.Node) ([]byte, bool) {
	dropComments(node)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	return out.Bytes(), err == nil
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	for _, child := range node.Content {
		dropComments(child)
	}
}

// parsePatches returns the patches of a kustomization.yaml, or false if it does not parse.
func parsePatches(content []byte) ([]byte, bool) {
	var kustomization struct {
		Patches yaml.Node `yaml:"patches"`
	}
	if yaml.Unmarshal(content, &kustomization) != nil {
		return nil, false
	}
	if len(kustomization.Patches.Content) == 0 {
		return nil, true
	}
	return format(&kustomization.Patches)
}
