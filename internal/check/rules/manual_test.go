package rules

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/check"
)

var update = flag.Bool("update", false, "rewrite the manual's page of rules")

// code fits the words of a rule's plain text that Markdown would take for its own.
var code = regexp.MustCompile("\"?\\$\\{\\{ x \\}\\}|[^\\s(]*[$*_<\\\\]\\S*[^\\s.,;)]|\\$")

func TestManualListsEveryRule(t *testing.T) {
	const path = "../../../docs/check-rules.md"
	var page strings.Builder
	page.WriteString("# The rules of check\n\n")
	page.WriteString("<!-- Generated from internal/check/rules: go test ./internal/check/rules -update -->\n\n")
	page.WriteString("`croft explain RULE` prints the same. [croft check](check.md) says how to ignore a finding.\n")
	shared := []struct{ title, text string }{{"Errors in doubt", check.DoubtDoc}, {"What charts may make", evidenceDoc}}
	for _, rule := range All {
		doc := rule.Doc
		var links []string
		for _, s := range shared {
			if before, after, found := strings.Cut(doc, s.text); found {
				anchor := strings.ReplaceAll(strings.ToLower(s.title), " ", "-")
				doc, links = before+after, append(links, fmt.Sprintf("[%s](#%s)", s.title, anchor))
			}
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", rule.Name, code.ReplaceAllString(rule.Summary+"\n\n"+doc, "`$0`"))
		if len(links) > 0 {
			fmt.Fprintf(&page, "See also %s.\n", strings.Join(links, " and "))
		}
	}
	for _, s := range shared {
		fmt.Fprintf(&page, "\n## %s\n\nThis holds for each rule that links here.%s\n", s.title, s.text)
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := os.ReadFile(path)
	if diff := cmp.Diff(page.String(), string(written)); diff != "" {
		t.Errorf("%s is stale; run go test ./internal/check/rules -update (-want +got):\n%s", path, diff)
	}
}

func TestManualsConfigurationLoads(t *testing.T) {
	page, _ := os.ReadFile("../../../docs/check.md")
	_, example, _ := strings.Cut(string(page), ".croftcheck\nversion: 1")
	example, _, _ = strings.Cut(example, "```")
	files := fstest.MapFS{check.ConfigName: {Data: []byte("version: 1" + example)}, "clusters/live/README": {}}
	report, err := check.Run(t.Context(), files, All, check.Options{})
	if err != nil || !slices.Equal(report.Clusters, []string{"clusters/live"}) {
		t.Errorf("got %+v, %v", report, err)
	}
}
