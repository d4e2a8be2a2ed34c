package rules

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts/helm"
)

func TestTheFixOfAWrongTypeFitsTheValue(t *testing.T) {
	for field, fix := range map[string]string{
		"releaseName: 12":  "Put the value in quotes.",
		`maxHistory: "12"`: "Write such a value, without quotes.",
		"dependsOn: 12":    "Correct the value.",
		"releaseName: [a]": "Correct the value.",
	} {
		f := parseFixture("-- clusters/test/all.yaml --\n@release web flux-system web\n  " + field + "\n")
		report, err := check.Run(t.Context(), f.files, []*check.Rule{schemaInvalid}, check.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if len(report.Findings) != 1 || report.Findings[0].Fix != fix {
			t.Errorf("%s: got %v, want the fix %q", field, report.Findings, fix)
		}
	}
}

func TestAVersionThatARepositoryLacksIsAWarning(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/up/index.yaml" {
			http.Error(w, "down", http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `{"entries": {"web": [{"version": "1.0.0", "urls": ["web.tgz"]}]}}`)
	}))
	defer server.Close()
	const repository = `-- clusters/test/all.yaml --
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: flux-system}
spec: {url: %q}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: flux-system}
spec:
  interval: 1h
  chart:
    spec:
      chart: web
      version: 1.0.7
      sourceRef: {kind: HelmRepository, name: charts}
`
	findings := func(path string) []check.Finding {
		files := parseFixture(fmt.Sprintf(repository, server.URL+path)).files
		report, err := check.Run(t.Context(), files, All, check.Options{Charts: &helm.Client{Cache: t.TempDir()}})
		if err != nil {
			t.Fatal(err)
		}
		return report.Findings
	}
	if found := findings("/up"); len(found) != 1 || found[0].Severity != check.Warning || found[0].Line != 14 {
		t.Errorf("got %v, want one warning at the version", found)
	}
	if found := findings("/down"); len(found) > 0 {
		t.Errorf("a repository that does not answer gives %v", found)
	}
}
