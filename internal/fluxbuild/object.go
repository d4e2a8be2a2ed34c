package fluxbuild

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The types that this package follows, each as Kind.group.
const (
	KustomizationType     = "Kustomization.kustomize.toolkit.fluxcd.io"
	HelmReleaseType       = "HelmRelease.helm.toolkit.fluxcd.io"
	GitRepositoryType     = "GitRepository." + SourceGroup
	ArtifactGeneratorType = "ArtifactGenerator.source.extensions.fluxcd.io"
	FluxInstanceType      = "FluxInstance.fluxcd.controlplane.io"

	// SourceGroup is the API group of Flux's sources.
	SourceGroup = "source.toolkit.fluxcd.io"
)

// An ID names an object.
type ID struct {
	// Target is the cluster that the object is in. It is empty for the one that Flux runs in, and otherwise names a
	// kubeconfig.
	Target string
	// Type is Kind.group, or the kind alone in the core group.
	Type            string
	Namespace, Name string
}

// String gives the kind, the namespace and the name.
func (id ID) String() string {
	kind, _, _ := strings.Cut(id.Type, ".")
	return kind + " " + strings.TrimPrefix(id.Namespace+"/"+id.Name, "/")
}

// An Object is what Flux would send to the API server.
type Object struct {
	ID
	Group, Version, Kind string
	// Owner is the Kustomization that applies it. It is nil only for a root that does not apply itself.
	Owner *Kustomization
	// Release is the HelmRelease whose chart makes it, if one does. Helm applies it then, and Owner is the release's.
	Release *Object
	// Substituted reports whether Flux substitutes variables in it, and SubstitutionIssues lists what was notable then.
	Substituted        bool
	SubstitutionIssues []SubstitutionIssue

	data any
	// An object comes from a build or a chart, or else was written in a file that nothing builds.
	result  *result
	chart   *chartOrigin
	written Value
}

func newObject(data any, target string) *Object {
	o := &Object{data: data}
	top := Value{data: data}
	o.Kind, o.Version = top.Get("kind").Text(), top.Get("apiVersion").Text()
	if group, version, ok := strings.Cut(o.Version, "/"); ok {
		o.Group, o.Version = group, version
	}
	// SOPS encrypts the kind too, unless told otherwise.
	if !Known(o.Kind) && (top.Get("data").Exists() || top.Get("stringData").Exists()) {
		o.Kind, o.Version = "Secret", "v1"
	}
	o.ID = ID{
		Target:    target,
		Type:      strings.TrimSuffix(o.Kind+"."+o.Group, "."),
		Namespace: top.Get("metadata", "namespace").Text(),
		Name:      top.Get("metadata", "name").Text(),
	}
	return o
}

// Get follows keys from the top of the object. With none, it returns the whole.
func (o *Object) Get(keys ...string) Value { return Value{data: o.data, home: o}.Get(keys...) }

// Select is [Value.Select] from the top of the object.
func (o *Object) Select(path string) []Value { return o.Get().Select(path) }

// AsBuilt returns the object as it was before substitution.
func (o *Object) AsBuilt() Value {
	if o.result == nil {
		return o.Get()
	}
	return Value{data: o.result.data, home: o}
}

// Without returns a copy of the object that lacks a field.
func (o *Object) Without(field Value) *Object {
	lacking := *o
	lacking.data = without(o.data, field.steps())
	return &lacking
}

func without(data any, way []*step) any {
	if len(way) == 0 {
		return nil
	}
	switch data := data.(type) {
	case map[string]any:
		fields, key := maps.Clone(data), way[0].key
		if fields[key] = without(data[key], way[1:]); fields[key] == nil {
			delete(fields, key)
		}
		return fields
	case []any:
		items := slices.Clone(data)
		if i := way[0].index; i >= 0 && i < len(items) {
			items[i] = without(items[i], way[1:])
		}
		return items
	}
	return data
}

// Spec returns the object's spec.
func (o *Object) Spec() Value { return o.Get("spec") }

// Label returns one of the object's labels.
func (o *Object) Label(key string) Value { return o.Get("metadata", "labels", key) }

// Annotation returns one of the object's annotations.
func (o *Object) Annotation(key string) Value { return o.Get("metadata", "annotations", key) }

// Marked reports whether a label or an annotation gives kustomize-controller some setting for the object.
func (o *Object) Marked(setting, value string) bool {
	key := "kustomize.toolkit.fluxcd.io/" + setting
	return strings.EqualFold(o.Label(key).Text(), value) || strings.EqualFold(o.Annotation(key).Text(), value)
}

// Excluded reports whether the object is marked for Flux never to apply it.
func (o *Object) Excluded() bool {
	return o.Marked("reconcile", "disabled") || o.Marked("ssa", "ignore")
}

// Encrypted reports whether the object was built with SOPS's metadata.
func (o *Object) Encrypted() bool { return o.result != nil && o.result.encrypted }

// Generated reports whether one of kustomize's generators made the object.
func (o *Object) Generated() bool { return o.result != nil && o.result.generated }

var hashSuffix = regexp.MustCompile(`-[24-9bcdfghkmt]{10}$`)

// Unhashed returns the name that a generated object had before kustomize added a hash, if it did.
func (o *Object) Unhashed() (string, bool) {
	if !o.Generated() || !hashSuffix.MatchString(o.Name) {
		return "", false
	}
	return o.Name[:strings.LastIndex(o.Name, "-")], true
}

// Refer returns the ID that a reference in this object means. The reference has a name and may have a namespace, which
// is otherwise the object's own.
func (o *Object) Refer(objectType string, reference Value) ID {
	id := ID{o.Target, objectType, reference.Get("namespace").Text(), reference.Get("name").Text()}
	if id.Namespace == "" {
		id.Namespace = o.Namespace
	}
	return id
}

// Destination returns the cluster that a Kustomization or a HelmRelease applies to, as an ID's Target.
func (o *Object) Destination() string {
	names := o.Select("spec.kubeConfig.*.name")
	if len(names) == 0 {
		return o.Target
	}
	// One Secret may hold the kubeconfigs of several clusters. Flux looks for these two keys by itself.
	key := o.Get("spec", "kubeConfig", "secretRef", "key").Text()
	if key == "value" || key == "value.yaml" {
		key = ""
	}
	return strings.TrimSuffix(o.Target+"/"+o.Namespace+"/"+names[0].Text()+"/"+key, "/")
}

// withMetadata returns an object's data with a Kustomization's commonMetadata added.
func withMetadata(data any, common Value) any {
	top, _ := data.(map[string]any)
	metadata, ok := top["metadata"].(map[string]any)
	if !ok || !common.Exists() {
		return data
	}
	top, metadata = maps.Clone(top), maps.Clone(metadata)
	top["metadata"] = metadata
	for _, field := range []string{"labels", "annotations"} {
		if added, ok := common.Get(field).data.(map[string]any); ok {
			own, _ := metadata[field].(map[string]any)
			all := make(map[string]any, len(own)+len(added))
			maps.Copy(all, own)
			maps.Copy(all, added)
			metadata[field] = all
		}
	}
	return top
}

// Object returns the object that a value is part of, or was parsed from a part of. It is nil for one from a file.
func (v Value) Object() *Object {
	switch home := v.home.(type) {
	case *Object:
		return home
	case *textHome:
		return home.text.Object()
	case *mergedHome:
		return home.source(v.steps()).Object()
	}
	return nil
}

// InSecret reports whether a value is part of a Secret's data, or of a document that was parsed from that.
func (v Value) InSecret() bool {
	switch home := v.home.(type) {
	case *Object:
		if home.chart != nil {
			source, _ := home.chart.find(home, v.steps(), v.spot)
			return source.InSecret() || home.Kind == "Secret" && !v.inMetadata()
		}
		return home.Kind == "Secret" && !v.inMetadata()
	case *textHome:
		return home.text.InSecret()
	case *mergedHome:
		return home.source(v.steps()).InSecret()
	}
	return false
}

func (v Value) inMetadata() bool { return v.path != nil && v.steps()[0].key == "metadata" }
