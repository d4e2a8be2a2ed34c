package glance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/gatus"
	"github.com/croft/croft/internal/spec"
)

func workload(t *testing.T, withGatus bool) *plan.Workload {
	t.Helper()
	s := &spec.Spec{Name: "home"}
	glance, status := Define(s), gatus.Define(s)
	status.Off = !withGatus
	app := plan.Component{Name: "my-app", Title: "my-app", App: true, Route: &plan.Route{Host: "app"}}
	g, _ := plan.NewGraph([]plan.Definition{glance, status, {Component: app}})
	body, err := glance.Local(g)
	if err != nil {
		t.Fatal(err)
	}
	return body.Main()
}

func TestFilesAreFlatIncludedAndOpenWithTheirListMarker(t *testing.T) {
	w := workload(t, true)
	included := []string{"glance.yml"}
	for _, file := range w.Files {
		for _, match := range regexp.MustCompile(`- \$include: (.*)`).FindAllStringSubmatch(string(file.Content), -1) {
			included = append(included, match[1])
		}
		if file.Name == "glance.yml" {
			continue
		}
		wellNamed := regexp.MustCompile(`^(page|widget)-[a-z-]+\.yml$`).MatchString(file.Name)
		if !wellNamed || !strings.HasPrefix(string(file.Content), "- ") {
			t.Errorf("%s starts with %.20q", file.Name, file.Content)
		}
		if references := file.Content.References(); len(references) > 0 {
			t.Errorf("%s has %v, which belong in the environment", file.Name, references)
		}
	}
	slices.Sort(included)
	if names := slices.Sorted(slices.Values(w.FileNames())); !slices.Equal(slices.Compact(included), names) {
		t.Errorf("the files are %v, and these are included: %v", names, included)
	}
}

func TestWidgetsWithoutASourceAreLeftOut(t *testing.T) {
	for _, name := range workload(t, false).FileNames() {
		if strings.Contains(name, "health") || name == "page-network.yml" {
			t.Errorf("without Gatus there is still %s", name)
		}
	}
}
