package rendered

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	sopsjson "github.com/getsops/sops/v3/stores/json"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

const (
	fluxSystem    = "flux-system"
	substituteKey = "kustomize.toolkit.fluxcd.io/substitute"
	pruneKey      = "kustomize.toolkit.fluxcd.io/prune"
)

type reference struct{ Kind, Name, Key string }

// A stage is a Flux Kustomization.
type stage struct {
	name string
	Spec struct {
		SourceRef             reference
		Path, TargetNamespace string
		Prune, Wait           bool
		DependsOn             []reference
		Decryption            *struct {
			Provider  string
			SecretRef reference
		}
		PostBuild        *struct{ SubstituteFrom []reference }
		HealthCheckExprs []struct{ APIVersion, Kind, Current, InProgress, Failed string }
		Patches          []types.Patch
	}
	// after holds every stage that is ready before this one starts. It is nil until the stage is reconciled.
	after map[string]bool
}

// A reconciler does what kustomize-controller does, in the same order and with the same libraries.
type reconciler struct {
	*cluster
	artifact filesys.FileSystem
	key      sopsage.ParsedIdentities
}

// reconcile applies flux/, and then the named stages or else all of them, each after those that it depends on.
func reconcile(t tester, files repository, clusterKey string, only ...string) *cluster {
	t.Helper()
	r := reconciler{
		cluster:  &cluster{t: t, files: files, stages: map[string]*stage{}, byID: map[string]*object{}},
		artifact: filesys.MakeFsInMemory(),
	}
	check(t, r.key.Import(clusterKey))
	for name, content := range files {
		check(t, r.artifact.WriteFile("/"+name, content))
	}
	entry := &stage{name: fluxSystem, after: map[string]bool{}}
	entry.Spec.Path = "./flux"
	r.apply(entry)
	for _, o := range r.all("Kustomization") {
		s := as[stage](t, o)
		s.name, r.stages[o.Name] = o.Name, &s
	}
	if own := r.stages[fluxSystem]; own == nil || own.Spec.Path != entry.Spec.Path || own.Spec.PostBuild != nil {
		t.Fatalf("flux/ does not keep itself applied as it is: %+v", own)
	}
	r.stages[fluxSystem].after = entry.after
	if only == nil {
		only = slices.Sorted(maps.Keys(r.stages))
	}
	for _, name := range only {
		r.reach(name, nil)
	}
	return r.cluster
}

func (r reconciler) reach(name string, waiting []string) *stage {
	s := r.stages[name]
	switch {
	case s == nil:
		r.t.Fatalf("%v waits for the Kustomization %s, which does not exist", waiting, name)
		return nil
	case slices.Contains(waiting, name):
		r.t.Fatalf("dependsOn has a loop: %v, %s", waiting, name)
	case s.after != nil:
		return s
	}
	after := map[string]bool{fluxSystem: true}
	for _, dependency := range s.Spec.DependsOn {
		maps.Copy(after, r.reach(dependency.Name, append(waiting, name)).after)
		after[dependency.Name] = true
	}
	s.after = after
	if source := s.Spec.SourceRef; source.Name == fluxSystem {
		r.apply(s)
	} else {
		r.need(name, source.Kind, fluxSystem, source.Name)
	}
	return s
}

func (r reconciler) apply(s *stage) {
	variables := r.variables(s)
	for _, res := range r.build(s) {
		id := s.name + ": " + res.CurId().String()
		if res.Field("sops") != nil {
			if d := s.Spec.Decryption; d == nil || d.Provider != "sops" || d.SecretRef.Name != "sops-age" {
				r.t.Fatalf("%s is encrypted, and its Kustomization has no key", id)
			}
			check(r.t, wrap(id, decrypt(res, r.key)))
		} else if res.GetKind() == "Secret" {
			r.t.Errorf("%s is not encrypted", id)
		}
		optedOut := res.GetAnnotations()[substituteKey] == "disabled" || res.GetLabels()[substituteKey] == "disabled"
		if len(variables) > 0 && !optedOut {
			check(r.t, wrap(id, substitute(res, variables)))
		}
		// Substituted or not, every object is written as YAML once more on its way to the API server.
		text, err := res.AsYAML()
		check(r.t, wrap(id, err))
		text, err = yaml.YAMLToJSON(text)
		check(r.t, wrap(id, err))
		r.create(s.name, text)
	}
}

func wrap(what string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (r reconciler) build(s *stage) []*resource.Resource {
	folder := path.Join("/", s.Spec.Path)
	file := path.Join(folder, "kustomization.yaml")
	var index types.Kustomization
	if text := r.files[file[1:]]; text != nil {
		check(r.t, wrap(file, yaml.UnmarshalStrict(text, &index)))
	} else {
		for _, name := range slices.Sorted(maps.Keys(r.files)) {
			if inside, ok := strings.CutPrefix("/"+name, folder+"/"); ok && path.Ext(name) == ".yaml" {
				index.Resources = append(index.Resources, inside)
			}
		}
		if index.Resources == nil {
			r.t.Fatalf("%s: there is nothing at %s", s.name, s.Spec.Path)
		}
	}
	if s.Spec.TargetNamespace != "" {
		index.Namespace = s.Spec.TargetNamespace
	}
	index.Patches = append(index.Patches, s.Spec.Patches...)
	if len(index.Resources) == 0 {
		index.BuildMetadata = []string{types.OriginAnnotations} // as Flux does, since kustomize refuses an empty file
	}
	text, err := yaml.Marshal(index)
	check(r.t, err)
	check(r.t, r.artifact.WriteFile(file, text))
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(r.artifact, folder)
	check(r.t, wrap("build "+s.name, err))
	return built.Resources()
}

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

func (r reconciler) variables(s *stage) map[string]string {
	if s.Spec.PostBuild == nil {
		return nil
	}
	variables := map[string]string{}
	for _, source := range s.Spec.PostBuild.SubstituteFrom {
		for name, value := range r.need(s.name, source.Kind, fluxSystem, source.Name).data(r.t) {
			if !variableName.MatchString(name) {
				r.t.Fatalf("%s: Flux refuses the variable name %q", s.name, name)
			}
			variables[name] = strings.ReplaceAll(value, "\n", "")
		}
	}
	return variables
}

// substitute fails unless strict and lenient substitution agree.
func substitute(res *resource.Resource, variables map[string]string) error {
	text, err := res.AsYAML()
	if err != nil {
		return err
	}
	strict, err := envsubst.Eval(string(text), func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
	if err != nil {
		return err
	}
	lenient, err := envsubst.Eval(string(text), func(name string) (string, bool) { return variables[name], true })
	if err != nil {
		return err
	}
	if strict != lenient {
		return fmt.Errorf("strict substitution gives\n%s\nand lenient\n%s", strict, lenient)
	}
	if text, err = yaml.YAMLToJSON([]byte(strict)); err != nil {
		return err
	}
	return res.UnmarshalJSON(text)
}

// decrypt checks no MAC. Neither does Flux, since kustomize has reordered the keys by now.
func decrypt(res *resource.Resource, key sopsage.ParsedIdentities) error {
	text, err := res.MarshalJSON()
	if err != nil {
		return err
	}
	var store sopsjson.Store
	document, err := store.LoadEncryptedFile(text)
	if err != nil {
		return err
	}
	dataKey, err := openDataKey(document.Metadata, key)
	if err != nil {
		return err
	}
	if _, err := document.Decrypt(dataKey, aes.NewCipher()); err != nil {
		return err
	}
	if text, err = store.EmitPlainFile(document.Branches); err != nil {
		return err
	}
	return res.UnmarshalJSON(text)
}

// openDataKey tries one key. Left to itself, SOPS would find the operator's too.
func openDataKey(metadata sops.Metadata, key sopsage.ParsedIdentities) (dataKey []byte, err error) {
	for _, member := range slices.Concat(metadata.KeyGroups...) {
		master := sopsage.MasterKey{EncryptedKey: string(member.EncryptedDataKey())}
		key.ApplyToMasterKey(&master)
		if dataKey, err = master.Decrypt(); err == nil {
			break
		}
	}
	return dataKey, err
}

// data returns the entries of a Secret or a ConfigMap.
func (o *object) data(t tester) map[string]string {
	data := map[string]string{}
	var binary map[string][]byte
	if o.Kind == "Secret" {
		secret := as[corev1.Secret](t, o)
		binary = secret.Data
		maps.Copy(data, secret.StringData)
	} else {
		configMap := as[corev1.ConfigMap](t, o)
		binary = configMap.BinaryData
		maps.Copy(data, configMap.Data)
	}
	for key, value := range binary {
		data[key] = string(value)
	}
	return data
}
