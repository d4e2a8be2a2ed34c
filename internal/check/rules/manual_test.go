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
	for _, rule := range All {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", rule.Name, code.ReplaceAllString(rule.Summary+"\n\n"+rule.Doc, "`$0`"))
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
