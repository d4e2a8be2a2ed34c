package tree

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// A writer collects the files.
type writer struct {
	*renderer
	files []checkout.File
	// contents waits for the content of each file that is being encoded, by the file's index.
	contents map[int]func() ([]byte, error)
	// used holds the variables that some stage substitutes.
	used map[string]bool
}

func (r *renderer) write() []checkout.File {
	w := &writer{renderer: r, contents: map[int]func() ([]byte, error){}, used: map[string]bool{}}
	homes := map[string][]*yaml.Node{}
	for _, s := range r.stages {
		homes[s.home] = append(homes[s.home], w.stage(s))
	}
	substitutions := w.substitutions()
	homes[substitutions.home] = []*yaml.Node{w.stage(substitutions)}

	tops := map[string][]string{}
	for _, home := range slices.Sorted(maps.Keys(homes)) {
		w.put(home+"/ks.yaml", homes[home]...)
		top, rest, _ := strings.Cut(home, "/")
		tops[top] = append(tops[top], rest+"/ks.yaml")
	}
	entry := []string{"sync.yaml"}
	for _, top := range slices.Sorted(maps.Keys(tops)) {
		w.put(top+"/kustomization.yaml", w.node(kustomization{Resources: tops[top]}.complete()))
		entry = append(entry, "../"+top)
	}
	w.put("flux/kustomization.yaml", w.node(kustomization{Resources: entry}.complete()))
	w.put(Entry, w.flux(kube.FluxSource, fluxSpec{Path: "./flux", Prune: true}))
	for i, wait := range w.contents {
		var err error
		w.files[i].Content, err = wait()
		w.fail(err)
	}
	return w.files
}

// put adds a file, and starts to encode it on another core. No two files share a node, and none changes afterwards.
func (w *writer) put(path string, documents ...*yaml.Node) {
	content := sync.OnceValues(func() ([]byte, error) { return encode(documents...) })
	w.contents[len(w.files)] = content
	w.files = append(w.files, checkout.File{Path: path})
	go func() { _, _ = content() }() // write reads the results
}

func (w *writer) node(value any) *yaml.Node {
	node, err := toNode(value)
	w.fail(err)
	return cmp.Or(node, &yaml.Node{})
}

func (w *writer) substitutions() *stage {
	secret := stageSecret{SecretObject: plan.SecretObject{Namespace: kube.FluxNamespace, Name: kube.FluxValues}}
	for _, name := range slices.Sorted(maps.Keys(w.used)) {
		if w.roots[name] == "" {
			secret.entries = append(secret.entries, entry{name, mark{kind: variableMark, name: name}.String()})
		}
	}
	s := w.ownStage(kube.SubstitutionsStage)
	s.sealed = []stageSecret{secret}
	w.addRoots(s)
	w.recordAuthority(s)
	return s
}

// stage writes a stage's folder, and returns its Flux Kustomization.
func (w *writer) stage(s *stage) *yaml.Node {
	folder := path.Join(s.home, s.folder)
	spec := fluxSpec{Path: "./" + folder, Prune: true, Wait: true, Timeout: fmt.Sprintf("%.0fm", s.timeout.Minutes())}
	if len(s.sealed) > 0 {
		spec.Decryption = &decryption{Provider: "sops", SecretRef: reference{Name: kube.FluxKey}}
	}
	kinds := slices.SortedFunc(maps.Keys(s.ready), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	for _, kind := range kinds {
		spec.HealthCheckExprs = append(spec.HealthCheckExprs, healthExpression{
			APIVersion: kind[0], Kind: kind[1], Current: s.ready[kind],
		})
	}

	switch folder := s.external; {
	case folder == nil:
		if w.folder(s) {
			spec.PostBuild = &postBuild{SubstituteFrom: []reference{{Kind: "Secret", Name: kube.FluxValues}}}
			s.dependsOn[kube.SubstitutionsStage] = true
		}
		if s.readsRoots {
			roots := reference{Kind: "ConfigMap", Name: rootsConfigMap}
			spec.PostBuild.SubstituteFrom = append(spec.PostBuild.SubstituteFrom, roots)
		}
	case folder.Source == "":
		spec.Path, spec.TargetNamespace, spec.Patches = "./"+folder.Path, s.component.Namespace, s.patches
		spec.Decryption = &decryption{Provider: "sops", SecretRef: reference{Name: kube.FluxKey}}
	default:
		// Deleting a CRD would delete every object of its kind.
		spec.Path, spec.SourceRef.Name, spec.Patches, spec.Prune = "./"+folder.Path, folder.Source, s.patches, false
	}
	for _, name := range slices.Sorted(maps.Keys(s.dependsOn)) {
		spec.DependsOn = append(spec.DependsOn, dependency{Name: name, ReadyExpr: s.readyExpr[name]})
	}
	if s.annotations != nil {
		spec.CommonMetadata = &commonMetadata{s.annotations}
	}
	return w.flux(s.name, spec)
}

// folder writes a stage's objects, and reports whether they need substitution. If they do not, Flux leaves their
// dollars alone, so those are not escaped.
func (w *writer) folder(s *stage) (substituted bool) {
	folder := path.Join(s.home, s.folder)
	index := kustomization{Resources: []string{}, Patches: s.patches}
	for _, secret := range s.sealed {
		index.Resources = append(index.Resources, secret.file())
		w.files = append(w.files, w.seal(path.Join(folder, secret.file()), secret))
	}
	documents := map[string]*yaml.Node{}
	for _, m := range s.manifests {
		if documents[m.file] != nil {
			w.fail(fmt.Errorf("%s would hold two objects of the kind %s named %s", folder, m.Kind, m.Name))
		}
		index.Resources, documents[m.file] = append(index.Resources, m.file), m.node
	}
	slices.Sort(index.Resources)
	documents["kustomization.yaml"] = w.node(index.complete())

	if s.readsRoots {
		substituted = true
		for _, variable := range marksIn(w.bundle) {
			w.used[variable.name] = true
		}
	}

	// Only what ends up in an object is substituted.
	objects := slices.Collect(maps.Values(documents))
	objects = slices.DeleteFunc(objects, func(node *yaml.Node) bool { return node == documents["kustomization.yaml"] })
	if patches := find(documents["kustomization.yaml"], "patches"); patches != nil {
		for _, patch := range patches.Content {
			text := find(patch, "patch")
			if w.hidden.Replace(text.Value) != text.Value {
				// Kustomize reads the patch before Flux substitutes, and a variable's braces would end a flow mapping.
				block, err := inBlockStyle(text.Value)
				w.fail(err)
				text.Value = block
			}
			objects = append(objects, text)
		}
	}
	for _, node := range objects {
		rewrite(node, func(text string) string {
			if i := strings.IndexFunc(text, unprintable); i >= 0 {
				w.fail(fmt.Errorf("%s: Flux cannot carry the character %U in an object; "+
					"take it out, or supply that value as a ((secret.NAME))",
					s.name, []rune(text[i:])[0]))
			}
			if !s.verbatim {
				text = w.hidden.Replace(text)
			}
			substituted = substituted || strings.Contains(text, "\x00")
			return text
		})
	}
	if substituted && s.verbatim {
		w.fail(fmt.Errorf("%s needs a substitution, and may have none", s.name))
	}
	for _, node := range objects {
		if substituted {
			rewrite(node, func(text string) string { return forFlux(text, func(name string) { w.used[name] = true }) })
		} else if node.Kind == yaml.MappingNode && w.namesVariable(node) {
			// This tells a reader, and croft check, that the placeholder is meant as it stands.
			set(node, "disabled", "metadata", "annotations", substituteMarker)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(documents)) {
		w.put(path.Join(folder, file), documents[file])
	}
	return substituted
}

func (w *writer) flux(name string, spec fluxSpec) *yaml.Node {
	spec.Interval, spec.RetryInterval = "30m", "30s"
	spec.SourceRef = reference{Kind: "GitRepository", Name: cmp.Or(spec.SourceRef.Name, kube.FluxSource)}
	text, err := plan.Object{
		APIVersion: "kustomize.toolkit.fluxcd.io/v1", Kind: "Kustomization",
		Namespace: kube.FluxNamespace, Name: name, Spec: spec,
	}.JSON()
	w.fail(err)
	node, err := parseObject(string(text))
	w.fail(err)
	return cmp.Or(node, &yaml.Node{})
}

const substituteMarker = "kustomize.toolkit.fluxcd.io/substitute"

// namesVariable reports whether an object has text that looks like a placeholder for one of the cluster's variables.
func (w *writer) namesVariable(node *yaml.Node) bool {
	for _, rest := range strings.Split(node.Value, "${")[1:] {
		for name := range w.variables {
			if strings.HasPrefix(rest, name) {
				return true
			}
		}
	}
	return slices.ContainsFunc(node.Content, w.namesVariable)
}
