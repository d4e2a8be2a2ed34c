package rules

import (
	"testing"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
)

func TestOnlyAFieldThatShapesPodsMakesThemUnknowable(t *testing.T) {
	patch := func(text string) string { return `postRenderers: [{kustomize: {patches: [{patch: "` + text + `"}]}}]` }
	setAt := func(path string) string { return "valuesFrom: [{kind: Secret, name: s, targetPath: " + path + "}]" }
	for _, test := range []struct {
		field    string
		knowable bool
	}{
		{patch("{metadata: {name: exporter, annotations: {report: strategy}}}"), true},
		{patch("[{op: add, path: /metadata/annotations/support, value: x}]"), true},
		{patch("{spec: {strategy: {type: Recreate}}}"), false},
		{patch("[{op: remove, path: /spec/template/spec/containers/0/ports}]"), false},
		{patch("[{op: add, path: /spec/a, value: {hostNetwork: true}}]"), false},
		{patch("${PATCH}"), false},
		{patch("{"), false},
		{setAt("exporter.token"), true},
		{setAt("service.nodePort"), false},
	} {
		f := parseFixture("-- clusters/test/web.yaml --\n@release web default web\n  " + test.field + "\n")
		repository, err := check.Build(t.Context(), f.files, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := charts.ReleasesOf(repository.Clusters[0], nil)[0].PodsKnowable(); got != test.knowable {
			t.Errorf("%s: got %t", test.field, got)
		}
	}
}
