package fluxbuild

import (
	"regexp"
	"strings"
	"testing"
)

// Each mistake is made in a base, under an overlay, so that kustomize wraps its error as it does in a real tree.
func TestErrorsAreInPlainWords(t *testing.T) {
	const objects = `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: web}, stringData: {a: hunter2}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {template: {spec: {containers: [{name: a}]}}}}
`
	const base = "resources: [objects.yaml]\n"
	dump := regexp.MustCompile(
		`[{}]|map\[|\[no[A-Z]|internal\.config|resid|[a-z]Node|Go (struct|value)|/artifact|err=|hunter2|\\n`)
	const top, entry = "base/kustomization.yaml:1", "base/kustomization.yaml:2"
	for _, c := range []struct{ kustomization, extra, place, want string }{
		{
			base + "configMapGenerator: [{name: a, behavior: merge}]",
			"",
			entry,
			"ConfigMap a does not exist; cannot merge or replace",
		},
		{
			base + "secretGenerator: [{name: login, namespace: web}]",
			"",
			entry,
			"Secret web/login exists; can not use behavior",
		},
		{base + "configMapGenerator: [{name: a, literals: [a=1, a=2]}]", "", entry, "repeats the key"},
		{
			base + "patches: [{path: extra.yaml}]",
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: b}}",
			entry,
			`patch "Deployment b"`,
		},
		{
			base + "patches: [{path: extra.yaml}]",
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, " +
				"spec: {template: {spec: {containers: {a: b}}}}}",
			entry,
			"expected a list but got a map",
		},
		{base + `patches: [{patch: '[{"op": "remove", "path": "/a"}]'}]`, "", entry, "the patch has no target"},
		{
			base + `patches: [{patch: '[{"op": "remove", "path": "/a"}]', target: {kind: Secret}}]`,
			"",
			entry,
			"nonexistent key: a",
		},
		{base + "patches: [{target: {kind: Secret}}]", "", entry, "must specify one of patch and path"},
		{
			base + `patchesJson6902: [{patch: '[{"op": "remove", "path": "/a"}]'}]`,
			"",
			entry,
			"the patch has no target",
		},
		{
			base + "patchesStrategicMerge: [extra.yaml]",
			"{kind: Secret, stringData: {a: hunter2}}",
			entry,
			"missing metadata.name",
		},
		{
			base + "patches: [{path: extra.yaml}]",
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {template: [hunter2]}}",
			entry,
			"wrong node kind",
		},
		{
			base + "replacements: [{source: {kind: Pod}, targets: [{select: {kind: Secret}}]}]",
			"",
			entry,
			"nothing selected by Pod",
		},
		{
			base + "replacements: [{source: {kind: Secret, fieldPath: a.b}, targets: [{select: {kind: Secret}}]}]",
			"",
			entry,
			"is missing for replacement source Secret",
		},
		{
			base + "vars: [{name: A, objref: {apiVersion: v1, kind: Secret, name: login}, fieldref: {fieldPath: a.b}}]",
			"",
			entry,
			"in var 'A' not found",
		},
		{base + "replicas: [{name: none, count: 1}]", "", entry, "with name none does not match"},
		{base + "helmCharts: [{name: a}]", "", entry, "--enable-helm"},
		{
			base + "transformers: [extra.yaml]",
			"{apiVersion: example.test/v1, kind: Mine, metadata: {name: a}}",
			entry,
			"external plugin 'Mine'",
		},
		{base + "namespace: [a]", "", entry, "namespace must be a string, but is a list"},
		{base + "kind: Other", "", top, "kind should be Kustomization or Component"},
		{
			base + "transformers: [extra.yaml]",
			"{apiVersion: builtin, kind: Mine, metadata: {name: a}}",
			top,
			"unable to load builtin Mine",
		},
		{"resources: objects.yaml", "", top, "resources must be a list, but is a string"},
		{"[a]", "", top, "kustomize cannot read this file"},
		{
			"resources: [extra.yaml]",
			"{apiVersion: v1, kind: List, items: [{kind: Secret, stringData: {a: hunter2}}]}",
			"base/extra.yaml:1",
			"has no metadata.name",
		},
		{
			"resources: [extra.yaml]\ncommonLabels: {a: b}",
			"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  selector: [hunter2]",
			"base/extra.yaml:5",
			"of object Deployment a: expected sequence or mapping node",
		},
	} {
		got := problemsIn(t, map[string]string{
			"top/kustomization.yaml":  "{resources: [../base], commonAnnotations: {a: b}}",
			"base/kustomization.yaml": c.kustomization,
			"base/objects.yaml":       objects,
			"base/extra.yaml":         c.extra,
		})
		isOneFinding := strings.HasPrefix(got, c.place+": ") && !strings.Contains(got, "\n")
		if !isOneFinding || !strings.Contains(got, c.want) || dump.MatchString(got) {
			t.Errorf("%s\n got: %s\nwant: %s: %s", c.kustomization, got, c.place, c.want)
		}
	}
}
