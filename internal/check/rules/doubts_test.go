package rules

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/croft/croft/internal/check"
)

// A file that git-crypt has encrypted is binary, and so cannot be in an archive.
func TestGitCryptIsAnErrorOnlyWhereFluxIsGivenTheCheckout(t *testing.T) {
	const repository = `-- clusters/test/flux-system/gotk-sync.yaml --
apiVersion: source.toolkit.fluxcd.io/v1
kind: %[1]s
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: "%[2]s://example.test/fleet"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 10m, prune: true, path: ./clusters/test, sourceRef: {kind: %[1]s, name: flux-system}}
-- clusters/test/kustomization.yaml --
resources: [flux-system/gotk-sync.yaml, secret.yaml]
`
	for _, test := range []struct{ kind, scheme, want string }{
		{"GitRepository", "https", `error build-failed "."`},
		{"OCIRepository", "oci", `warning build-failed "unless OCIRepository .*, which is packed outside Flux"`},
	} {
		t.Run(test.kind, func(t *testing.T) {
			header := "want clusters/test/secret.yaml:1 " + test.want + "\n"
			f := parseFixture(header + fmt.Sprintf(repository, test.kind, test.scheme))
			f.files["clusters/test/secret.yaml"] = &fstest.MapFile{Data: []byte("\x00GITCRYPT\x00\x9f\x01\xfe")}
			f.check(t, f.expectations())
		})
	}
}

func TestADoubtOverARootEndsWhenItIsNamed(t *testing.T) {
	f := parseFixture(`bare
-- examples/small/flux-system/gotk-sync.yaml --
` + strings.Replace(syncFile, "clusters/test", "examples/small", 1) + `-- examples/small/apps.yaml --
@kustomization apps ./empty
  dependsOn: [{name: storage}]
-- empty/README --
`)
	only := func(entries ...string) check.Finding {
		report, err := check.Run(t.Context(), f.files, All, check.Options{Entries: entries})
		if err != nil || len(report.Findings) != 1 {
			t.Fatalf("got %+v, %v", report, err)
		}
		return report.Findings[0]
	}
	guess, sure := only(), only("examples/small")
	if guess.Severity != check.Warning || sure.Severity != check.Error {
		t.Errorf("got a %s, and with an entry a %s", guess.Severity, sure.Severity)
	}
	if guess.Message != sure.Message+", unless examples/small is not in use as a cluster (it is in examples/)" {
		t.Errorf("got the message %q", guess.Message)
	}
	if guess.Fix != sure.Fix+" If examples/small is in use, give --entry for it and for each other cluster." {
		t.Errorf("got the fix %q", guess.Fix)
	}
}

func TestTheRemoteEntriesOfAFileAreSkippedAsOne(t *testing.T) {
	report := parseFixture(`-- clusters/test/apps.yaml --
@kustomization crds ./crds
-- crds/kustomization.yaml --
resources:
  - https://example.test/a.yaml
  - https://example.test/b.yaml
  - more
-- crds/more/kustomization.yaml --
resources: ["https://example.test/c.yaml"]
`).check(t, nil)
	var places []string
	for _, s := range report.Skipped {
		places = append(places, fmt.Sprintf("%s:%d", s.File, s.Line))
	}
	if got := strings.Join(places, " "); got != "crds/kustomization.yaml:2 crds/more/kustomization.yaml:1" {
		t.Errorf("got %s", got)
	}
}
