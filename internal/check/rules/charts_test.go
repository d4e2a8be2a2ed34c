package rules

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

func (f fixture) hasCharts() bool { return slices.Contains(strings.Split(f.header, "\n"), "charts") }

// options has the pinned helm render a fixture's charts, if its header asks for that. Each folder at the top that has
// templates or CRDs gets a Chart.yaml.
func (f fixture) options(t *testing.T) check.Options {
	t.Helper()
	if !f.hasCharts() {
		return check.Options{}
	}
	if testing.Short() {
		t.Skip("needs helm")
	}
	for name := range f.files {
		chart, rest, _ := strings.Cut(name, "/")
		if strings.HasPrefix(rest, "templates/") || strings.HasPrefix(rest, "crds/") {
			metadata := "{apiVersion: v2, version: 1.0.0, name: " + chart + "}"
			f.files[chart+"/Chart.yaml"] = &fstest.MapFile{Data: []byte(metadata)}
		}
	}
	dir, err := programs.DefaultDir()
	if err != nil {
		t.Fatal(err)
	}
	pin := plan.Program{Pin: "helm"}
	result := programs.Cache{Dir: dir}.Obtain(t.Context(), []plan.Program{pin}, nil)[pin]
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return check.Options{Charts: &helm.Client{Program: result.Command[0], Cache: t.TempDir()}}
}
