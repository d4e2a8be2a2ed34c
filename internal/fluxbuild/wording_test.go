package fluxbuild

import (
	"regexp"
	"testing"
)

// Each mistake is made in a base, under an overlay, so that kustomize wraps its error as it does in a real tree.
func TestErrorsAreInPlainWords(t *testing.T) {
	const objects = `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: web}, stringData: {a: hunter2}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {template: {spec: {containers: [{name: a}]}}}}
`
	const base = "resources: [objects.yaml]\n"
	dump := regexp.MustCompile(`[{}]|map\[|\[no[A-Z]|internal\.config|resid|Go (struct|value)|/artifact|err=|hunter2|\\n`)
	for _, c := range []struct{ kustomization, extra, want string }{
		{base + "configMapGenerator: [{name: a, behavior: merge}]", "", ""},
		{base + "secretGenerator: [{name: login, namespace: web}]", "", ""},
		{base + "configMapGenerator: [{name: a, literals: [a=1, a=2]}]", "", ""},
		{base + "patches: [{path: extra.yaml}]", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: b}}", ""},
		{base + "patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: b}}'}]", "", ""},
		{base + `patches: [{patch: '[{"op": "remove", "path": "/a"}]'}]`, "", ""},
		{base + `patches: [{patch: '[{"op": "remove", "path": "/a"}]', target: {kind: Secret}}]`, "", ""},
		{base + `patches: [{patch: '[{"op": "remove", "path": "/a"}]', target: {name: '('}}]`, "", ""},
		{base + "patches: [{target: {kind: Secret}}]", "", ""},
		{base + "patchesJson6902: [{patch: '[{op: remove, path: /a}]'}]", "", ""},
		{base + "patchesStrategicMerge: [extra.yaml]", "{kind: Secret, stringData: {a: hunter2}}", ""},
		{
			base + "patches: [{path: extra.yaml}]",
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {template: {spec: {containers: {a: b}}}}}", "",
		},
		{base + "replacements: [{source: {kind: Pod}, targets: [{select: {kind: Secret}}]}]", "", ""},
		{base + "replacements: [{source: {kind: Secret, fieldPath: a.b}, targets: [{select: {kind: Secret}}]}]", "", ""},
		{base + "replacements: [{source: {kind: Secret}, targets: [{select: {kind: Secret}, fieldPaths: [a.b]}]}]", "", ""},
		{base + "vars: [{name: A, objref: {apiVersion: v1, kind: Secret, name: login}, fieldref: {fieldPath: a.b}}]", "", ""},
		{base + "replicas: [{name: none, count: 1}]", "", ""},
		{base + "helmCharts: [{name: a}]", "", ""},
		{base + "transformers: [extra.yaml]", "{apiVersion: example.test/v1, kind: Mine, metadata: {name: a}}", ""},
		{base + "transformers: [extra.yaml]", "{apiVersion: builtin, kind: Mine, metadata: {name: a}}", ""},
		{base + "configurations: [extra.yaml]", "nameReference: a", ""},
		{base + "kind: Other", "", ""},
		{base + "namespace: [a]", "", ""},
		{"resources: objects.yaml", "", ""},
		{"[a]", "", ""},
		{"kind: Kustomization", "", ""},
		{"resources: [extra.yaml]", "{apiVersion: v1, kind: List, items: [{kind: Secret, stringData: {a: hunter2}}]}", ""},
		{
			"resources: [extra.yaml]\nimages: [{name: a, newTag: b}]\ncommonLabels: {a: b}",
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {selector: [hunter2]}}", "",
		},
		{
			"resources: [extra.yaml]",
			"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{envFrom: [{secretRef: hunter2}]}]}}", "",
		},
	} {
		got := problemsIn(t, map[string]string{
			"top/kustomization.yaml":  "{resources: [../base], commonAnnotations: {a: b}}",
			"base/kustomization.yaml": c.kustomization,
			"base/objects.yaml":       objects,
			"base/extra.yaml":         c.extra,
		})
		if got != c.want || dump.MatchString(got) {
			t.Errorf("%s\n got: %s\nwant: %s", c.kustomization, got, c.want)
		}
	}
}
