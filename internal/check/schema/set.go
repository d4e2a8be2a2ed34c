package schema

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// A Set holds one cluster's schemas. A CRD in the cluster comes first, then one from a folder, then what is built in.
type Set struct {
	// AgeOf tells which release of a project runs in a target. Without it, none is known.
	AgeOf func(project *Project, target string) Age

	definitions map[definitionKey]fluxbuild.Value
	compiled    map[definitionKey]*Schema
}

type definitionKey struct{ target, name string }

// anyTarget is where the CRDs from folders are.
const anyTarget = "*"

// NewSet gathers a cluster's CRDs, and adds others.
func NewSet(c *fluxbuild.Cluster, others []fluxbuild.Value) *Set {
	s := &Set{definitions: map[definitionKey]fluxbuild.Value{}, compiled: map[definitionKey]*Schema{}}
	for _, definition := range others {
		s.definitions[definitionKey{anyTarget, TypeOf(definition)}] = definition
	}
	inGit, ofCharts := map[definitionKey][]fluxbuild.Value{}, map[definitionKey][]fluxbuild.Value{}
	isOperated := sync.OnceValue(func() bool { return mayHaveOperator(c) })
	for _, o := range c.OfType(CRDType) {
		key := definitionKey{o.Target, TypeOf(o.Get())}
		_, isFlux := FluxKinds[key.name]
		switch {
		case isFlux && isOperated():
			// The operator takes over what flux bootstrap wrote, and marks it so that Flux no longer applies it.
		case o.Release == nil:
			inGit[key] = append(inGit[key], o.Get())
		case !IsBundled(o.Get()):
			ofCharts[key] = append(ofCharts[key], o.Get())
		}
	}
	// Flux puts its own copy back, where Helm may leave one that exists as it is.
	maps.Copy(ofCharts, inGit)
	// Which of two that differ the cluster has cannot be told.
	for key, copies := range ofCharts {
		differs := func(other fluxbuild.Value) bool { return !other.Get("spec").Equal(copies[0].Get("spec")) }
		if !slices.ContainsFunc(copies[1:], differs) {
			s.definitions[key] = copies[0]
		}
	}
	return s
}

// mayHaveOperator reports whether the Flux operator may be what installs Flux.
func mayHaveOperator(c *fluxbuild.Cluster) bool {
	isOperator := func(o *fluxbuild.Object) bool { return o.Name == "flux-operator" || o.Name == "flux-instance" }
	return len(c.OfType(fluxbuild.FluxInstanceType)) > 0 || len(c.RootInstances()) > 0 ||
		slices.ContainsFunc(c.OfType(fluxbuild.HelmReleaseType), isOperator)
}

// IsBundled reports whether a CRD is one that charts carry for a cluster that lacks it, and that often comes from
// elsewhere in another version.
func IsBundled(definition fluxbuild.Value) bool {
	group := definition.Get("spec", "group").Text()
	return group == "gateway.networking.k8s.io" || group == "snapshot.storage.k8s.io"
}

func (s *Set) definition(o fluxbuild.ID) (fluxbuild.Value, bool) {
	if definition, ok := s.definitions[definitionKey{o.Target, o.Type}]; ok {
		return definition, true
	}
	definition, ok := s.definitions[definitionKey{anyTarget, o.Type}]
	return definition, ok
}

// Defines reports whether the CRD of an object's kind is at hand.
func (s *Set) Defines(id fluxbuild.ID) bool {
	_, ok := s.definition(id)
	return ok
}

// Namespaced reports whether an object's kind is known to need a namespace.
func (s *Set) Namespaced(id fluxbuild.ID) bool {
	if definition, ok := s.definition(id); ok {
		return definition.Get("spec", "scope").Text() == "Namespaced"
	}
	kind, _, _ := strings.Cut(id.Type, ".")
	if goTypes()[id.Type] != nil {
		return !slices.Contains(clusterScoped, kind)
	}
	return namespacedInProject(id.Type) || slices.Contains(wellKnownNamespaced, id.Type)
}

// ClusterScoped reports whether an object's kind is known to have no namespace.
func (s *Set) ClusterScoped(o *fluxbuild.Object) bool {
	if definition, ok := s.definition(o.ID); ok {
		return definition.Get("spec", "scope").Text() == "Cluster"
	}
	return goTypes()[o.Type] != nil && slices.Contains(clusterScoped, o.Kind)
}

// BuiltIn reports whether an object is of one of Kubernetes' own kinds.
func BuiltIn(o *fluxbuild.Object) bool {
	return goTypes()[o.Type] != nil && !strings.HasSuffix(o.Group, "fluxcd.io")
}

// Validate checks an object. If its kind has no schema, that is only its metadata, and described is false.
func (s *Set) Validate(o *fluxbuild.Object) (found []Violation, described bool) {
	found = validateMetadata(o)
	body, served := s.schemaOf(o)
	if len(served) > 0 {
		message := "names a version that the CRD does not serve" + suggest.Hint(o.Version, served)
		found = append(found, Violation{Unserved, o.Get("apiVersion"), message})
	}
	if body == nil && len(served) == 0 {
		if wrong := misspelt(o); wrong != nil {
			return append(found, *wrong), true
		}
	}
	if body == nil {
		return found, len(served) > 0 || o.Type == CRDType
	}
	// Flux removes the status.
	top := *body
	top.fields = maps.Clone(body.fields)
	top.required = slices.DeleteFunc(slices.Clone(top.required), func(name string) bool { return name == "status" })
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		if top.fields != nil {
			top.fields[name] = nil
		}
	}
	top.validate(o.Get(), &found)
	return s.allowForSkew(o, &top, found), true
}

// schemaOf returns an object's schema, or else the versions that its CRD serves instead.
func (s *Set) schemaOf(o *fluxbuild.Object) (body *Schema, served []string) {
	definition, ok := s.definition(o.ID)
	if !ok {
		if goType := goTypes()[o.Type][o.Version]; goType != nil {
			return fromGo(goType), nil
		}
		return projectSchema(o), nil
	}
	key := definitionKey{o.Target, o.Type + "/" + o.Version}
	if body, ok := s.compiled[key]; ok {
		return body, nil
	}
	for _, version := range definition.Select("spec.versions.*") {
		if !version.Get("served").True() {
			continue
		}
		served = append(served, version.Get("name").Text())
		if fluxbuild.MayEqual(version.Get("name").Text(), o.Version) {
			s.compiled[key] = fromOpenAPI(version.Get("schema", "openAPIV3Schema"), false)
			return s.compiled[key], nil
		}
	}
	return nil, served
}

// misspelt looks for a slip in the kind or the version of an object in one of the groups of Kubernetes or Flux. An
// alpha or a beta may be served, depending on the cluster's age, and a kind that is like no other may be newer than
// croft.
func misspelt(o *fluxbuild.Object) *Violation {
	if versions := goTypes()[o.Type]; versions != nil {
		if strings.Contains(o.Version, "alpha") || strings.Contains(o.Version, "beta") || !fluxbuild.Known(o.Version) {
			return nil
		}
		hint := suggest.Hint(o.Version, slices.Collect(maps.Keys(versions)))
		return &Violation{WrongValue, o.Get("apiVersion"), "names a version that does not exist" + hint}
	}
	var kinds, homes []string
	for name := range goTypes() {
		if kind, group, _ := strings.Cut(name, "."); group == o.Group {
			kinds = append(kinds, kind)
		} else if kind == o.Kind {
			homes = append(homes, cmp.Or(group, "the core group"))
		}
	}
	if len(kinds) > 0 && len(homes) > 0 {
		return &Violation{WrongValue, o.Get("apiVersion"), "names the wrong group: the kind is in " + slices.Min(homes)}
	}
	near, ok := suggest.Closest(o.Kind, kinds)
	if ok && levenshtein.ComputeDistance(strings.ToLower(near), strings.ToLower(o.Kind)) <= 2 {
		return &Violation{WrongValue, o.Get("kind"), fmt.Sprintf("cannot be %q (did you mean %q?)", o.Kind, near)}
	}
	return nil
}

func validateMetadata(o *fluxbuild.Object) []Violation {
	var found []Violation
	fromGo(reflect.TypeFor[metav1.ObjectMeta]()).validate(o.Get("metadata"), &found)
	return found
}

func hostForm(text string) string {
	if text != "" && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(text, "*."))) > 0 {
		return "must be a host name in lower case"
	}
	return ""
}
