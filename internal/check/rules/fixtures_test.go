package rules

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/croft/croft/internal/check"
)

// A fixture is a repository in a txtar archive. A finding is expected by a comment at the end of its line:
//
//	name: web # want error rule-name "regular expression for the message"
//
// Any other finding fails the test. The archive's header may have these lines:
//
//	want FILE:LINE error rule-name "..."   a finding on a line that cannot hold a comment
//	skipped "..."                          a regular expression for some "subject: reason" that is not checked
//	counts 1 4 12                          how many clusters, Kustomizations and objects were built
//	charts                                 renders the charts, which are folders at the top, with the real helm
//	bare                                   leaves out the sync file that otherwise applies clusters/test
//
// A line "- old text" with "+ new text" after it mends the mistake, and then there must be no finding at all. In
// either, \n is a line break.
//
// A file whose name ends in " -> TARGET" is a symbolic link.
type fixture struct {
	header string
	files  fstest.MapFS
}

const syncFile = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: "ssh://git@git.example.test/fleet", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec:
  interval: 10m
  path: ./clusters/test
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
`

// shorthand is "@kustomization NAME PATH", which stands for a Flux Kustomization as far as the inside of its spec.
var shorthand = regexp.MustCompile(`(?m)^@kustomization (\S+) (\S+)(.*)$`)

const expansion = `---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: $1, namespace: flux-system}
spec:
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  path: $2$3`

// releaseShorthand is "@release NAME NAMESPACE CHART", which does the same for a HelmRelease.
var releaseShorthand = regexp.MustCompile(`(?m)^@release (\S+) (\S+) (\S+)$`)

const releaseExpansion = `---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: $1, namespace: $2}
spec:
  interval: 1h
  chart: {spec: {chart: ./$3, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}`

func parseFixture(text string) fixture {
	archive := txtar.Parse([]byte(text))
	f := fixture{string(archive.Comment), fstest.MapFS{}}
	if !slices.Contains(strings.Split(f.header, "\n"), "bare") {
		f.files["clusters/test/flux-system/gotk-sync.yaml"] = &fstest.MapFile{Data: []byte(syncFile)}
	}
	for _, file := range archive.Files {
		if name, target, isLink := strings.Cut(file.Name, " -> "); isLink {
			f.files[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		} else {
			data := shorthand.ReplaceAll(file.Data, []byte(expansion))
			f.files[name] = &fstest.MapFile{Data: releaseShorthand.ReplaceAll(data, []byte(releaseExpansion))}
		}
	}
	return f
}

type expectation struct {
	place, kind string
	message     *regexp.Regexp
}

var (
	wantComment = regexp.MustCompile(`# want (\w+ [\w-]+) "((?:[^"\\]|\\.)*)"`)
	wantHeader  = regexp.MustCompile(`(?m)^want (\S+:\d+) (\w+ [\w-]+) "(.*)"$`)
	wantSkipped = regexp.MustCompile(`(?m)^skipped "(.*)"$`)
	mend        = regexp.MustCompile(`(?m)^- (.*)\n\+ ?(.*)$`)
)

// expectations takes the marks out of the files, so that no rule reads them.
func (f fixture) expectations() []expectation {
	var wanted []expectation
	for _, match := range wantHeader.FindAllStringSubmatch(f.header, -1) {
		wanted = append(wanted, expectation{match[1], match[2], regexp.MustCompile(match[3])})
	}
	for name, file := range f.files {
		lines := strings.Split(string(file.Data), "\n")
		for i, line := range lines {
			for _, match := range wantComment.FindAllStringSubmatch(line, -1) {
				place := fmt.Sprintf("%s:%d", name, i+1)
				wanted = append(wanted, expectation{place, match[1], regexp.MustCompile(match[2])})
				lines[i] = strings.TrimRight(wantComment.ReplaceAllString(line, ""), " ")
			}
		}
		file.Data = []byte(strings.Join(lines, "\n"))
	}
	return wanted
}

func (f fixture) check(t *testing.T, wanted []expectation) *check.Report {
	t.Helper()
	report, err := check.Run(t.Context(), f.files, All, f.options(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range report.Findings {
		place, kind := fmt.Sprintf("%s:%d", found.File, found.Line), string(found.Severity)+" "+found.Rule
		i := slices.IndexFunc(wanted, func(e expectation) bool {
			return e.place == place && e.kind == kind && e.message.MatchString(found.Message)
		})
		if i < 0 {
			t.Errorf("unexpected: %s: %s: %s\n\t%s", place, kind, found.Message, found.Source)
			continue
		}
		wanted = slices.Delete(wanted, i, i+1)
		if found.Fix == "" {
			t.Errorf("%s: %s has no fix", place, kind)
		}
	}
	for _, e := range wanted {
		t.Errorf("missing: %s: %s %q", e.place, e.kind, e.message)
	}
	return report
}

// runFixture checks an archive, and then its mended form. It returns the rules that it expects to fire.
func runFixture(t *testing.T, file string) (fired []string, mended bool) {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	header, body := string(archive.Comment), string(txtar.Format(&txtar.Archive{Files: archive.Files}))
	f := parseFixture(header + body)
	wanted := f.expectations()
	for _, e := range wanted {
		fired = append(fired, strings.Fields(e.kind)[1])
	}
	report := f.check(t, wanted)
	for _, match := range wantSkipped.FindAllStringSubmatch(header, -1) {
		pattern := regexp.MustCompile(match[1])
		fits := func(s check.Skip) bool { return pattern.MatchString(s.Subject + ": " + s.Reason) }
		if !slices.ContainsFunc(report.Skipped, fits) {
			t.Errorf("nothing like %q among the skipped: %v", match[1], report.Skipped)
		}
	}
	counts := fmt.Sprintf("counts %d %d %d\n", len(report.Clusters), report.Kustomizations, report.Objects)
	if regexp.MustCompile(`(?m)^counts `).MatchString(header) && !strings.Contains(header, counts) {
		t.Errorf("got %s", counts)
	}
	mends := mend.FindAllStringSubmatch(header, -1)
	if len(mends) == 0 {
		return fired, false
	}
	body = regexp.MustCompile(` *`+wantComment.String()).ReplaceAllString(body, "")
	for _, match := range mends {
		old, with := strings.ReplaceAll(match[1], `\n`, "\n"), strings.ReplaceAll(match[2], `\n`, "\n")
		if !strings.Contains(body, old) {
			t.Fatalf("nothing to mend: %q", old)
		}
		body = strings.ReplaceAll(body, old, with)
	}
	t.Run("mended", func(t *testing.T) { parseFixture(header+body).check(t, nil) })
	return fired, true
}

// Each rule has testdata/rules/NAME.txtar, which it fails and whose near miss it passes. NAME.*.txtar are further
// cases.
func TestRules(t *testing.T) {
	for _, rule := range All {
		t.Run(rule.Name, func(t *testing.T) {
			if rule.Summary == "" || rule.Doc == "" {
				t.Error("the rule has no documentation")
			}
			fired, mended := runFixture(t, "testdata/rules/"+rule.Name+".txtar")
			if !slices.Contains(fired, rule.Name) || !mended {
				t.Error("the fixture must expect the rule, and mend the mistake")
			}
			others, _ := filepath.Glob("testdata/rules/" + rule.Name + ".*.txtar")
			for _, file := range others {
				t.Run(strings.Split(filepath.Base(file), ".")[1], func(t *testing.T) { runFixture(t, file) })
			}
		})
	}
}

// The shapes are repositories that work, and that have tripped other checkers.
func TestShapes(t *testing.T) {
	files, _ := filepath.Glob("testdata/shapes/*.txtar")
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			// A shape that is clean only because nothing was built would prove nothing.
			if content, _ := os.ReadFile(file); !bytes.Contains(content, []byte("\ncounts ")) {
				t.Error("the fixture must say how much is built")
			}
			runFixture(t, file)
		})
	}
}
