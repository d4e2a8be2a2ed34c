package tree

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// dockerHubKey is the one under which the kubelet looks for Docker Hub's login.
const dockerHubKey = "https://index.docker.io/v1/"

// A login is an entry of Docker's config.json.
type login struct {
	Username plan.Text `json:"username"`
	Password plan.Text `json:"password"`
}

// needLogin notes that a unit pulls from a host, and reports whether there is a login for it.
func (r *renderer) needLogin(unit plan.Unit, host string) bool {
	registry, found := r.Plan.Site.RegistryAt(host)
	if !found {
		return false
	}
	if host == imagename.DockerHub || host == "index.docker.io" {
		host = dockerHubKey
	}
	if r.logins[unit.Name] == nil {
		r.logins[unit.Name] = map[string]plan.Registry{}
	}
	r.logins[unit.Name][host] = registry
	return true
}

// pullSecrets returns what a pod of the unit needs to pull an image, or the one that a patch puts in its place.
func (r *renderer) pullSecrets(unit plan.Unit, image string) []corev1.LocalObjectReference {
	needed := r.needLogin(unit, imagename.Split(image).Registry())
	for _, registry := range r.Plan.Site.Registries {
		namesHost := func(patch plan.Patch) bool { return strings.Contains(patch.Text, registry.Host+"/") }
		if slices.ContainsFunc(unit.Patches, namesHost) {
			r.needLogin(unit, registry.Host)
			needed = true
		}
	}
	if !needed {
		return nil
	}
	return []corev1.LocalObjectReference{{Name: kube.PullSecret}}
}

// addLogins gives a unit the Secret with the logins that it needs. Its workloads and stages must have been added.
func (r *renderer) addLogins(unit plan.Unit) {
	if len(r.Plan.Site.Registries) == 0 {
		return
	}
	for _, s := range r.stages {
		if s.component == unit.Component {
			r.referToLogins(unit, s)
		}
	}
	if unit.Package != nil {
		// Only its chart or manifests know which images it has.
		for _, registry := range r.Plan.Site.Registries {
			r.needLogin(unit, registry.Host)
			if imagename.IsDockerHub(registry.Host) {
				r.needLogin(unit, imagename.DockerHub)
			}
		}
	}
	if len(r.logins[unit.Name]) == 0 {
		return
	}
	auths := map[string]login{}
	for key, registry := range r.logins[unit.Name] {
		auths[key] = login{registry.User, registry.Password}
	}
	config, err := json.Marshal(map[string]map[string]login{"auths": auths})
	r.fail(err)
	r.addSecret(r.mainStage(unit.Component), stageSecret{
		SecretObject: plan.SecretObject{
			Namespace: unit.Namespace, Name: kube.PullSecret, Type: string(corev1.SecretTypeDockerConfigJson),
		},
		entries: []entry{{corev1.DockerConfigJsonKey, r.expand(unit, nil, plan.Text(config), plan.JSONString)}},
	})
}

// referToLogins names the Secret in those of a stage's objects that pull something, and are no workloads.
func (r *renderer) referToLogins(unit plan.Unit, s *stage) {
	for _, m := range s.manifests {
		switch {
		case m.ImageField != "":
			if r.pullSecrets(unit, find(m.node, "spec", m.ImageField).Value) != nil {
				setPullSecret(find(m.node, "spec"))
			}
		case m.Kind == "HelmRepository" && unit.App:
			address, err := url.Parse(find(m.node, "spec", "url").Value)
			if isRegistry := err == nil && address.Scheme == "oci"; isRegistry && r.needLogin(unit, address.Host) {
				set(m.node, kube.PullSecret, "spec", "secretRef", "name")
			}
		}
	}
}

// setPullSecret adds the Secret to the spec of a pod, or of what has the same field.
func setPullSecret(spec *yaml.Node) {
	reference := &yaml.Node{Kind: yaml.MappingNode}
	set(reference, kube.PullSecret, "name")
	references := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{reference}}
	spec.Content = append(spec.Content, text("imagePullSecrets"), references)
}

// pullPatches adds the Secret to the pods of a chart or of manifests, beside any that they name. A Job is left out,
// since its pod cannot be changed once it exists.
func (r *renderer) pullPatches(unit plan.Unit) (patches []patch) {
	if unit.Package == nil || len(r.logins[unit.Name]) == 0 {
		return nil
	}
	add := func(apiVersion, kind string, podSpec ...string) {
		node := anyObject(apiVersion, kind)
		parent := node
		for _, key := range podSpec {
			child := &yaml.Node{Kind: yaml.MappingNode}
			parent.Content, parent = append(parent.Content, text(key), child), child
		}
		setPullSecret(parent)
		patches = append(patches, r.mergePatch(kind, node))
	}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		add("apps/v1", kind, "spec", "template", "spec")
	}
	add("batch/v1", "CronJob", "spec", "jobTemplate", "spec", "template", "spec")
	return patches
}

// LoginUsers names, by a registry's host, the components whose namespaces get its login.
func (c Cluster) LoginUsers() map[string][]string {
	users := map[string][]string{}
	if len(c.Plan.Site.Registries) == 0 {
		return users
	}
	r, _ := c.arrange(noVault{}, nil) // a render reports the error
	for _, unit := range c.Plan.Units {
		for _, registry := range r.logins[unit.Name] {
			users[registry.Host] = slices.Compact(append(users[registry.Host], unit.Name))
		}
	}
	return users
}

// unusedLogins has a sentence for each login that nothing in the cluster needs.
func (c Cluster) unusedLogins() (sentences []string) {
	users := c.LoginUsers()
	for _, registry := range c.Plan.Site.Registries {
		if len(users[registry.Host]) == 0 {
			sentences = append(sentences, "registries has "+registry.Host+", from which the cluster pulls no image; "+
				"write the host as the images' names have it, with any port")
		}
	}
	return sentences
}
