package tree

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// A stage is one Flux Kustomization and what it applies.
type stage struct {
	name string
	// component is nil for the tree's own stages.
	component *plan.Component
	// home is the folder with its ks.yaml, and folder the one below that with its objects.
	home, folder string
	phase        phase

	manifests []manifest
	// secrets holds all its Secrets, and sealed those that are encrypted in the tree.
	secrets, sealed []stageSecret
	patches         []patch
	// external takes the objects from a folder that croft does not write.
	external *plan.Folder
	// verbatim forbids substitution.
	verbatim bool
	// readsRoots is set if it needs the variables in the ConfigMap of roots.
	readsRoots bool
	// annotations go on all of its objects.
	annotations map[string]string
	// ready holds health expressions by API version and kind.
	ready   map[[2]string]string
	timeout time.Duration

	defines []string
	// after names components, all of whose stages come first.
	after     []string
	dependsOn map[string]bool
	// aside and awaitsTrust are those of [plan.Stage].
	aside, awaitsTrust bool
	// readyExpr holds, for some of dependsOn, what ready means.
	readyExpr map[string]string
}

// pruneKey, set to disabled, has Flux leave an object in the cluster when it or its Kustomization leaves the tree.
const pruneKey = "kustomize.toolkit.fluxcd.io/prune"

// A phase orders a component's stages.
type phase int

const (
	early phase = iota
	main
	late
)

// A manifest is an object in the clear.
type manifest struct {
	// file is relative to the stage's folder.
	file string
	plan.Object
	node *yaml.Node
}

func (r *renderer) newStage(s *stage) *stage {
	if existing := r.byName[s.name]; existing != nil {
		return existing
	}
	s.ready, s.dependsOn, s.timeout = map[[2]string]string{}, map[string]bool{}, 5*time.Minute
	r.stages, r.byName[s.name] = append(r.stages, s), s
	return s
}

// ownStage returns one of the stages that belong to no component.
func (r *renderer) ownStage(name string) *stage {
	return r.newStage(&stage{name: name, home: "infra/" + name, folder: "app"})
}

// stageOf returns a component's stage, or its main one if name is empty. A dot joins the two names, since no
// component's name has one.
func (r *renderer) stageOf(c *plan.Component, name string, when phase) *stage {
	s := &stage{name: c.Name, component: c, home: "infra/" + c.Name, folder: "app", phase: main}
	if c.App {
		s.home = path.Join("nodes", c.Node+".k8s", c.Name)
	}
	if name != "" {
		s.name, s.folder, s.phase = c.Name+"."+name, name, when
	}
	return r.newStage(s)
}

// keepVerbatim forbids substitution, and moves the stage to where such files are.
func (s *stage) keepVerbatim() { s.home, s.verbatim = "config/"+s.component.Name, true }

func (r *renderer) mainStage(c *plan.Component) *stage { return r.stageOf(c, "", main) }

func (r *renderer) addStage(unit plan.Unit, planned plan.Stage) {
	when := late
	if planned.Early {
		when = early
	}
	s := r.stageOf(r.Plan.Component(cmp.Or(planned.For, unit.Name)), planned.Name, when)
	s.defines = append(s.defines, planned.Defines...)
	s.aside, s.awaitsTrust = s.aside || planned.Aside, s.awaitsTrust || planned.AwaitsTrust
	if planned.Verbatim {
		s.keepVerbatim()
	}
	if planned.Folder != nil {
		s.external = planned.Folder
	}
	if s.component != unit.Component && s.phase != main {
		s.after = append(s.after, unit.Name)
	}
	for _, object := range planned.Objects {
		text, err := object.Text()
		r.fail(err)
		r.addJSON(s, "", object, r.expandObject(unit, text))
	}
	for _, secret := range planned.Secrets {
		sealed := stageSecret{SecretObject: secret}
		for _, file := range secret.Data {
			sealed.entries = append(sealed.entries, entry{file.Name, r.expand(unit, nil, file.Content, file.Quoting)})
		}
		r.addSecret(s, sealed)
	}
}

// add adds an object of the tree's own, whose strings are final and not Text. file may be empty.
func (r *renderer) add(s *stage, file string, object plan.Object) {
	text, err := object.JSON()
	r.fail(err)
	r.addJSON(s, file, object, string(text))
}

func (r *renderer) addJSON(s *stage, file string, object plan.Object, text string) {
	node, err := parseObject(text)
	if err != nil {
		r.fail(err)
		return
	}
	if object.Keep {
		set(node, "disabled", "metadata", "annotations", pruneKey)
	}
	r.followPrivateCA(object, node)
	if object.Ready != "" {
		s.ready[[2]string{object.APIVersion, object.Kind}] = object.Ready
	}
	if object.Chart {
		s.timeout = 15 * time.Minute
	}
	if image := find(node, "spec", object.ImageField); object.ImageField != "" && image != nil {
		image.Value = r.image(image.Value)
	}
	s.manifests = append(s.manifests, manifest{cmp.Or(file, manifestName(object)), object, node})
}

func manifestName(object plan.Object) string {
	return strings.ToLower(object.Kind) + "-" + object.Name + ".yaml"
}

// image records that the tree names an image, and returns it with its digest if that is locked.
func (r *renderer) image(name string) string {
	r.images[name] = true
	return r.lock.Apply(name)
}

// deriveDependsOn says for each stage which others must be ready first.
func (r *renderer) deriveDependsOn() {
	stagesOf, definers := map[string][]*stage{}, map[string]*stage{}
	for _, s := range r.stages {
		if s.component != nil && !s.aside {
			stagesOf[s.component.Name] = append(stagesOf[s.component.Name], s)
		}
		for _, group := range s.defines {
			definers[group] = s
		}
	}
	for _, s := range r.stages {
		if s.component == nil {
			continue
		}
		s.dependsOn[kube.PoliciesStage] = true
		for _, sibling := range stagesOf[s.component.Name] {
			if sibling.phase == s.phase-1 {
				s.dependsOn[sibling.name] = true
			}
		}
		if s.awaitsTrust {
			s.after = append(s.after, s.component.Name)
			r.awaitTrust(s)
		}
		if s.phase == main {
			s.after = append(s.after, r.Plan.Needs(s.component)...)
		}
		for _, name := range s.after {
			last := slices.MaxFunc(stagesOf[name], func(a, b *stage) int { return cmp.Compare(a.phase, b.phase) })
			s.dependsOn[last.name] = true
		}
		for _, m := range s.manifests {
			if group, _, _ := strings.Cut(m.APIVersion, "/"); definers[group] != nil && definers[group] != s {
				s.dependsOn[definers[group].name] = true
			}
		}
	}
	r.byName[kube.PoliciesStage].dependsOn[kube.NamespacesStage] = true
}
