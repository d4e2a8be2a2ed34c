package cloudnativepg

import (
	"os"
	"strings"
	"testing"
)

// appVersions holds the operator that a version of the chart installs, which is the appVersion in its Chart.yaml.
var appVersions = map[string]string{"0.29.0": "1.30.0"}

func TestTheLabRunsTheOperatorThatTheChartInstalls(t *testing.T) {
	operator := appVersions[chartVersion]
	if operator == "" {
		t.Fatalf("put the appVersion of the chart %s in appVersions, and move the lab to it", chartVersion)
	}
	for file, want := range map[string]string{
		"e2e/lab/fixtures/go.mod":    "github.com/cloudnative-pg/cloudnative-pg v" + operator + " ",
		"e2e/lab/config/images.yaml": "ghcr.io/cloudnative-pg/cloudnative-pg:" + operator + "\n",
		"e2e/lab/flux.go":            "releases/cnpg-" + operator + ".yaml",
		"docs/contributing/lab.md":   "| " + operator + " |",
	} {
		content, err := os.ReadFile("../../../" + file)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(content), want) {
			t.Errorf("the chart %s installs %s, but %s lacks %q", chartVersion, operator, file, want)
		}
	}
}
