package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/check"
)

// outcome checks an archive. It returns a line for each cluster, each finding and each thing that was not checked.
func outcome(t *testing.T, archive string, entries ...string) string {
	t.Helper()
	report, err := check.Run(t.Context(), parseFixture(archive).files, All, check.Options{Entries: entries})
	if err != nil {
		return err.Error()
	}
	lines := []string{"clusters: " + strings.Join(report.Clusters, " ") + "."}
	for _, f := range report.Findings {
		lines = append(lines, string(f.Severity)+": "+f.Message+" | "+f.Fix)
	}
	for _, s := range report.Skipped {
		lines = append(lines, "skipped "+s.Subject+": "+s.Reason)
	}
	return strings.Join(lines, "\n")
}

// expect checks that a text has some parts, and none of those that start with an exclamation mark.
func expect(t *testing.T, got string, parts ...string) {
	t.Helper()
	isWrong := func(part string) bool {
		part, isUnwanted := strings.CutPrefix(part, "!")
		return strings.Contains(got, part) == isUnwanted
	}
	if i := slices.IndexFunc(parts, isWrong); i >= 0 {
		t.Errorf("want %q in:\n%s", parts[i], got)
	}
}

const (
	clusterWithMistake = `-- clusters/test/apps.yaml --
@kustomization apps ./empty
  dependsOn: [{name: storage}]
-- empty/README --
`
	ourRemote = `-- .git/config --
[remote "origin"]
	url = https://git.example.test/fleet
`
)

func instanceFile(file, repository, folder string) string {
	return "-- " + file + ` --
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux, namespace: flux-system}
spec:
  distribution: {version: 2.x, registry: ghcr.io/fluxcd}
  sync: {kind: GitRepository, ref: refs/heads/main, url: "https://git.example.test/` + repository +
		`", path: "` + folder + "\"}\n"
}

func TestAnEntryMayBeTheFolderThatDeclaresARoot(t *testing.T) {
	const found = "error: Kustomization flux-system/apps depends on"
	expect(t, outcome(t, clusterWithMistake, "clusters/test/flux-system"), "clusters: clusters/test.", found)
	expect(t, outcome(t, clusterWithMistake, "clusters/test/flux-system", "clusters/test"), "clusters: clusters/test.")

	unfilled := "bare\n-- clusters/test/flux-system/gotk-sync.yaml --\n" + clusterWithMistake
	expect(t, outcome(t, unfilled, "clusters/test/flux-system"), "clusters: clusters/test.", found)

	operated := "bare\n" + clusterWithMistake + instanceFile("start/flux.yaml", "fleet", "clusters/test")
	expect(t, outcome(t, operated, "start"), "clusters: clusters/test.", found)
	withChild := operated + "-- start/more.yaml --\n@kustomization more ./empty\n"
	expect(t, outcome(t, withChild, "start"), "clusters: start.")
}

func TestEntriesListTheClustersThatTheyLeaveOut(t *testing.T) {
	const fleet = clusterWithMistake + "-- clusters/edge/apps.yaml --\n@kustomization sensors ./empty\n"
	const leftOut = ": it looks like a cluster too"
	expect(t, outcome(t, fleet), "it has no sync file of its own, and clusters/test has one", "!"+leftOut)
	expect(t, outcome(t, fleet, "clusters/test"), "clusters/edge"+leftOut, "!clusters/test"+leftOut)
	expect(t, outcome(t, fleet, "clusters/edge"), "clusters/test"+leftOut, "!clusters/edge"+leftOut)
	expect(t, outcome(t, fleet, "clusters/edge", "clusters/test"), "!"+leftOut)
}

func TestARootWhoseFolderIsMissing(t *testing.T) {
	const (
		typo   = `clusters/tst does not exist (did you mean "clusters/test"?)`
		listed = "which is not a folder of this checkout"
		apps   = "-- clusters/test/apps.yaml --\n@kustomization apps ./empty\n-- empty/README --\n"
		alone  = "bare\n" + apps
		file   = "start/flux.yaml"
	)
	for name, test := range map[string]struct{ archive, want string }{
		"a typo":          {alone + instanceFile(file, "fleet", "clusters/tst"), "error: " + typo + " |"},
		"a renamed one":   {alone + ourRemote + instanceFile(file, "fleet", "site"), "error: site does not exist |"},
		"with no remote":  {alone + instanceFile(file, "fleet", "site"), listed},
		"of another":      {alone + ourRemote + instanceFile(file, "other", "site"), listed},
		"an example":      {alone + ourRemote + instanceFile("examples/flux.yaml", "fleet", "site"), listed},
		"to be filled in": {alone + ourRemote + instanceFile(file, "fleet", "clusters/NAME"), listed},
		"applied by Flux": {
			alone + ourRemote + instanceFile("clusters/test/flux.yaml", "fleet", "site"),
			"error: site does not exist |",
		},
		"beside a live root": {
			apps + instanceFile(file, "fleet", "clusters/tst"), "warning: " + typo + ", unless this root is not in use",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := outcome(t, test.archive)
			expect(t, got, test.want)
			if test.want == listed {
				expect(t, got, "!does not exist")
			}
		})
	}
	expect(t, outcome(t, alone+instanceFile(file, "fleet", "clusters/tst"), "clusters/test"), "error: "+typo)
}

func TestADoubtSaysWhatWouldSettleIt(t *testing.T) {
	const account = "-- clusters/test/a.yaml --\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}\n"
	expect(t, outcome(t, "bare\n"+account, "clusters/test"), "warning: ", "To be sure, commit the root")

	renamed := strings.Replace(ourRemote, "fleet", "home", 1) + "-- clusters/test/a.yaml --\n@kustomization a ./gone\n"
	expect(t, outcome(t, renamed),
		"it is the repository git.example.test/fleet, and the checkout's remote is git.example.test/home)")
}

func TestTheWaysToDeclareWhatIsOutside(t *testing.T) {
	const repository = `-- clusters/test/all.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cert-manager, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: cert-manager, sourceRef: {kind: HelmRepository, name: jetstack}}}
  values: {crds: {enabled: true}}
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: own}
spec: {selfSigned: {}}
-- .croftcheck --
`
	const late, sourceless = "which installs its CRD", "uses HelmRepository default/jetstack"
	for item, want := range map[string][]string{
		"kind: Secret, name: other": {late, sourceless, "[{kind: CustomResourceDefinition, name: cert-manager.io}]"},

		"kind: CustomResourceDefinition, name: cert-manager.io":                {"!" + late, sourceless},
		"kind: CustomResourceDefinition, name: clusterissuers.cert-manager.io": {"!" + late, sourceless},
		"kind: CustomResourceDefinition, name: issuers.cert-manager.io":        {late},
		"kind: CRD, name: cert-manager.io":                                     {"!" + late, sourceless},

		"kind: helmrepository, name: jetstack":          {late, "!" + sourceless},
		"kind: helmrepositories, name: jetstack":        {late, "!" + sourceless},
		"kind: HelmRepository, name: default/jetstack":  {late, "!" + sourceless},
		"kind: HelmRepository, name: other/jetstack":    {sourceless},
		"kind: HelmRepository, name: a/b, namespace: c": {".croftcheck:2: it declares nothing"},
		"kind: HelmRepsitory, name: jetstack":           {sourceless, `(did you mean "HelmRepository"?)`},
	} {
		t.Run(item, func(t *testing.T) {
			expect(t, outcome(t, repository+"version: 1\noutside: [{"+item+"}]\n"), want...)
		})
	}
	expect(t, outcome(t, repository+"outside: []\n"), `.croftcheck:1: needs the line "version: 1"`)
}
