package tree

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/croft/croft/internal/plan"
)

// A PatchError is a mistake in one of croft.yaml's patches.
type PatchError struct {
	// Component and Index say whose patch it is, and which.
	Component string
	Index     int
	Err       error
}

func (e *PatchError) Error() string {
	return fmt.Sprintf("patches.%s[%d]: %v", e.Component, e.Index, e.Err)
}

// addPatches gives each of a component's patches to the stages that it matches. Kustomize would pass over one that
// matches nothing in silence; here that is an error, unless the component has objects that croft cannot see.
func (r *renderer) addPatches(unit plan.Unit) {
	var unseen []patch
	packaged := unit.Package != nil || unit.ChartReadsSecrets
	if packaged {
		unseen = r.packagePatches(unit)
	}
	var stages []*stage
	if packaged || len(unit.Patches) > 0 {
		stages = slices.DeleteFunc(slices.Clone(r.stages), func(s *stage) bool { return s.component != unit.Component })
	}
	passOn := receiver(stages)
	for i, given := range unit.Patches {
		p, matched, err := r.addPatch(unit, stages, given)
		if err == nil && !matched && passOn == nil {
			err = errors.New("it matches none of the component's objects; croft diff lists them")
		}
		goesToManifests := err == nil && !matched && hasManifests(unit)
		if goesToManifests && r.hidden.Replace(p.Patch) != p.Patch {
			err = errors.New("it would put the domain or a node's address in the tree in the clear, " +
				"since nothing is substituted in your own manifests; pass the value through the app's env")
		}
		if err != nil {
			r.fail(&PatchError{Component: unit.Name, Index: i, Err: err})
		} else if !matched {
			unseen = append(unseen, p)
		}
	}
	if len(unseen) > 0 {
		r.fail(passOn(unseen))
	}
}

func (r *renderer) addPatch(unit plan.Unit, stages []*stage, given plan.Patch) (p patch, matched bool, err error) {
	if given.Err != nil {
		return p, false, given.Err
	}
	// The render changes the document, and the plan may be rendered again.
	node := clone(given.Document)
	object := identify(node)
	switch {
	case given.Adds:
		return p, true, r.addResource(unit, object, node)
	case given.Selector != nil:
		p.Target = patchSelector(*given.Selector)
	case object.Kind == "" || object.Name == "":
		return p, false, errors.New("it needs a target, or a kind and a metadata.name of its own")
	default:
		// Without a target, kustomize would also want the patch to name the namespace.
		p.Target = patchSelector{Kind: object.Kind, Name: regexp.QuoteMeta(object.Name)}
	}
	p.Patch = given.Text
	// kustomize reads a patch that starts with a bracket as JSON, and not as YAML.
	if node.Kind == yaml.SequenceNode && node.Style == yaml.FlowStyle {
		node.Style = 0
		text, err := yaml.Marshal(node)
		if err != nil {
			return p, false, err
		}
		p.Patch = string(text)
	}
	for _, s := range stages {
		before, err := build(s)
		if err != nil {
			return p, false, err
		}
		t := p.Target
		kind := resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}
		hits, err := before.Select(types.Selector{
			ResId:         resid.NewResIdWithNamespace(kind, t.Name, t.Namespace),
			LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
		})
		if err != nil {
			return p, false, fmt.Errorf("its target: %w", err)
		}
		if len(hits) == 0 {
			continue
		}
		s.patches, matched = append(s.patches, p), true
		if _, err := build(s); err != nil {
			// Some of its errors quote the whole patch first.
			cause := err.Error()
			if i := strings.LastIndex(cause, "`: "); i >= 0 {
				cause = cause[i+3:]
			}
			return p, false, errors.New("kustomize cannot apply it: " + strings.Join(strings.Fields(cause), " "))
		}
	}
	return p, matched, nil
}

// identify returns as much of an object's identity as the user's YAML has.
func identify(node *yaml.Node) plan.Object {
	field := func(keys ...string) string {
		if found := find(node, keys...); found != nil {
			return found.Value
		}
		return ""
	}
	return plan.Object{
		APIVersion: field("apiVersion"), Kind: field("kind"),
		Namespace: field("metadata", "namespace"), Name: field("metadata", "name"),
	}
}

var fitsFileName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)

func (r *renderer) addResource(unit plan.Unit, object plan.Object, node *yaml.Node) error {
	switch {
	case object.APIVersion == "" || !fitsFileName.MatchString(object.Kind) || !fitsFileName.MatchString(object.Name):
		return errors.New("a resource is one object, with an apiVersion, a kind and a metadata.name")
	case object.Kind == "Secret":
		return errors.New("a Secret here would be in the repository in the clear; " +
			"use ((secret.NAME)) in the app's env or files")
	case object.Namespace == "":
		set(node, unit.Namespace, "metadata", "namespace")
	}
	if object.Kind == "PersistentVolumeClaim" {
		set(node, "disabled", "metadata", "annotations", pruneKey)
	}
	s := r.mainStage(unit.Component)
	s.manifests = append(s.manifests, manifest{manifestName(object), object, node})
	_, err := build(s)
	return err
}

// build runs kustomize on a stage's objects in the clear, as Flux will.
func build(s *stage) (resmap.ResMap, error) {
	if len(s.manifests) == 0 {
		return resmap.New(), nil
	}
	files := filesys.MakeFsInMemory()
	index := kustomization{Patches: s.patches}
	write := func(name string, node *yaml.Node) error {
		content, err := encode(node)
		return errors.Join(err, files.WriteFile("/"+name, content))
	}
	for i, m := range s.manifests {
		index.Resources = append(index.Resources, fmt.Sprintf("%d-%s", i, m.file))
		if err := write(index.Resources[i], m.node); err != nil {
			return nil, err
		}
	}
	node, err := toNode(index.complete())
	if err != nil {
		return nil, err
	}
	if err := write("kustomization.yaml", node); err != nil {
		return nil, err
	}
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
}
