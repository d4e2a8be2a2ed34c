package fluxbuild

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func problemsIn(tb testing.TB, files map[string]string) string {
	tb.Helper()
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	checkout, err := Open(fsys)
	if err != nil {
		tb.Fatal(err)
	}
	repository, err := Build(checkout, Options{Entries: []string{"top"}})
	if err != nil {
		tb.Fatal(err)
	}
	var problems []string
	for _, k := range repository.Clusters[0].Kustomizations {
		for _, problem := range k.Problems {
			problems = append(problems, problem.At.Position().String()+": "+problem.Message)
		}
		for _, o := range k.Objects {
			if at := o.Get("metadata", "name").Position(); at.File == "" {
				tb.Errorf("%s has no position", o.ID)
			}
		}
	}
	return strings.Join(problems, "\n")
}

func TestLimits(t *testing.T) {
	doubling := map[string]string{
		"top/kustomization.yaml":     "resources: [../level0]",
		"level40/kustomization.yaml": "resources: []",
	}
	for i := range 40 {
		file := fmt.Sprintf("level%d/kustomization.yaml", i)
		doubling[file] = fmt.Sprintf("resources: [../level%d, ../level%[1]d]", i+1)
	}
	const object = "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n"
	var keys, stairs strings.Builder
	for i := range maxKeys + 1 {
		fmt.Fprintf(&keys, " k%d: v\n", i)
	}
	for i := range maxNesting {
		fmt.Fprintf(&stairs, "%*sa:\n", i+1, "")
	}
	for want, files := range map[string]map[string]string{
		"again more than 2000 times": doubling,
		"top/a.yaml:1: the YAML cannot be read: the file is larger than 32 MiB": {
			"top/a.yaml": strings.Repeat("#", maxFileSize+1),
		},
		"inside its own anchor": {"top/a.yaml": "\xff\xfe&\x00a\x00 \x00[\x00*\x00a\x00]\x00"},
		"top/kustomization.yaml:1: the YAML cannot be read: an alias": {
			"top/kustomization.yaml": `patches: [{patch: "\u0026a [*a]"}]`,
		},
		"top/a.yaml:5: the YAML cannot be read: it is nested more than 500 deep": {
			"top/a.yaml": object + " " + strings.Repeat("{a: ", 9000) + strings.Repeat("}", 9000),
		},
		"top/a.yaml:503: the YAML cannot be read: it is nested more than 500 deep": {
			"top/a.yaml": object + stairs.String(),
		},
		"top/a.yaml:5: the YAML cannot be read: a map has more than 10000 keys": {
			"top/a.yaml": object + keys.String(),
		},
		"top/a.yaml:15: the YAML cannot be read: mapping values": {
			"top/a.yaml": strings.Repeat(object+"---\n", 2) + object + " a: b: c\n d: e\n",
		},
		"exceeded max depth": {"top/a.yaml": "a: " + strings.Repeat("[", 20000)},
	} {
		if got := problemsIn(t, files); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzBuild looks for a manifest or a kustomization that crashes a build, or leaves an object without a position.
func FuzzBuild(f *testing.F) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
	f.Add("resources: [a.yaml]", namespace)
	f.Add("{resources: [a.yaml], namePrefix: x, patches: [{path: a.yaml}]}", "{kind: List, items: ["+namespace+"]}")
	f.Add("configMapGenerator: [{name: a, envs: [a.yaml]}]", "A=${B}")
	f.Add("resources: [a.yaml]", "&a {<<: *a}")
	f.Add("resources: [a.yaml]", "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, "+
		"metadata: {name: b, namespace: flux-system}, "+
		"spec: {path: top, sourceRef: {kind: GitRepository, name: flux-system}, "+
		"namePrefix: '${A:1:-9}', postBuild: {substitute: {A: b}}}}")
	f.Fuzz(func(t *testing.T, kustomization, manifest string) {
		problemsIn(t, map[string]string{"top/kustomization.yaml": kustomization, "top/a.yaml": manifest})
	})
}
