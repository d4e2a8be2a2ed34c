package tree

import (
	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// hasManifests reports whether the user's own manifests make a unit's pods.
func hasManifests(unit plan.Unit) bool { return unit.Package != nil && unit.Package.Manifests != "" }

// receiver returns the function that passes patches on to a component's chart or folder of manifests, or nil if it
// has neither.
func receiver(stages []*stage) func([]patch) error {
	for _, s := range stages {
		if s.external != nil {
			return func(patches []patch) error {
				s.patches = patches
				return nil
			}
		}
		for _, m := range s.manifests {
			if m.Chart {
				return func(patches []patch) error { return postRender(m.node, patches) }
			}
		}
	}
	return nil
}

func postRender(release *yaml.Node, patches []patch) error {
	var renderer struct {
		Kustomize struct {
			Patches []patch `json:"patches"`
		} `json:"kustomize"`
	}
	renderer.Kustomize.Patches = patches
	node, err := toNode(renderer)
	spec := find(release, "spec")
	renderers := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	spec.Content = append(spec.Content, text("postRenderers"), renderers)
	return err
}

// anyObject returns the start of a merge patch for every object of a kind.
func anyObject(apiVersion, kind string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	set(node, apiVersion, "apiVersion")
	set(node, kind, "kind")
	set(node, "any", "metadata", "name")
	return node
}

func (r *renderer) mergePatch(kind string, node *yaml.Node) patch {
	content, err := encode(node)
	r.fail(err)
	return patch{patchSelector{Kind: kind}, string(content[len(checkout.Header):])}
}

// packagePatches does for the objects of a chart or of the user's manifests what croft does for its own: it keeps
// their volumes, puts their pods on the app's node, and restarts those when the app's Secret or a remote changes.
func (r *renderer) packagePatches(unit plan.Unit) []patch {
	type setting struct {
		value string
		keys  []string
	}
	merge := func(apiVersion, kind string, settings ...setting) patch {
		node := anyObject(apiVersion, kind)
		for _, s := range settings {
			set(node, s.value, s.keys...)
		}
		return r.mergePatch(kind, node)
	}

	keep := setting{"disabled", []string{"metadata", "annotations", pruneKey}}
	// A Namespace among the manifests would take over croft's, and be deleted with the app.
	namespace := setting{"delete", []string{"$patch"}}
	if unit.Package != nil && unit.Package.Chart != "" {
		keep = setting{"keep", []string{"metadata", "annotations", "helm.sh/resource-policy"}}
		namespace = keep
	}
	var pod []setting
	for label, value := range kube.NodeSelector(unit.Component) {
		pod = append(pod, setting{value, []string{"spec", "template", "spec", "nodeSelector", label}})
	}
	placement := len(pod)
	podAnnotation := func(key string) []string { return []string{"spec", "template", "metadata", "annotations", key} }
	for _, secret := range r.mainStage(unit.Component).secrets {
		if secret.Name == kube.PullSecret {
			continue // the kubelet reads it afresh for each pull
		}
		if secret.reload != "" {
			pod = append(pod, setting{"true", []string{"metadata", "annotations", secret.reload}})
		}
		pod = append(pod, setting{r.checksum(secret.entries), podAnnotation(checksumKey + "-" + secret.Name)})
	}
	if inputs := r.remoteInputs(unit.Volumes); inputs != nil {
		pod = append(pod, setting{r.checksum(inputs), podAnnotation(checksumKey + ".remotes")})
	}
	if !unit.App {
		return []patch{merge("apps/v1", "Deployment", pod...)}
	}
	patches := []patch{
		merge("v1", "Namespace", namespace), merge("v1", "PersistentVolumeClaim", keep),
		merge("apps/v1", "Deployment", pod...), merge("apps/v1", "StatefulSet", pod...),
	}
	if restarts := pod[placement:]; len(restarts) > 0 {
		patches = append(patches, merge("apps/v1", "DaemonSet", restarts...))
	}
	return append(patches, r.pullPatches(unit)...)
}
