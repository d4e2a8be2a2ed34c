package scaffold

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/spec"
)

// A manager is one of Renovate's regex managers. Renovate's regular expressions are RE2, as Go's are.
type manager struct {
	ManagerFilePatterns  []string
	MatchStringsStrategy string
	MatchStrings         []string
	DatasourceTemplate   string
	PackageNameTemplate  string
}

type dependency struct{ Datasource, Registry, Package, Version, Digest string }

// extract follows the recursive strategy: each pattern searches what the one before matched, and their groups add up.
func (m manager) extract(text string, patterns []string, groups map[string]string) []dependency {
	if len(patterns) == 0 {
		name := groups["depName"]
		if m.PackageNameTemplate != "" {
			placeholder := regexp.MustCompile(`{{{\w+}}}`)
			name = placeholder.ReplaceAllStringFunc(m.PackageNameTemplate, func(field string) string {
				return groups[strings.Trim(field, "{}")]
			})
		}
		return []dependency{{
			m.DatasourceTemplate, groups["registryUrl"], name, groups["currentValue"], groups["currentDigest"],
		}}
	}
	var found []dependency
	pattern := regexp.MustCompile(patterns[0])
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		inner := maps.Clone(groups)
		for i, name := range pattern.SubexpNames() {
			inner[name] = match[i]
		}
		found = append(found, m.extract(match[0], patterns[1:], inner)...)
	}
	return found
}

// dependencies returns what Renovate would find in a croft.yaml.
func dependencies(t *testing.T, text []byte) []dependency {
	t.Helper()
	var config struct{ CustomManagers []manager }
	check(t, json.Unmarshal(content(t, "renovate.json"), &config))
	var found []dependency
	for _, m := range config.CustomManagers {
		equal(t, "recursive", m.MatchStringsStrategy)
		if regexp.MustCompile(strings.Trim(m.ManagerFilePatterns[0], "/")).MatchString(spec.FileName) {
			found = append(found, m.extract(string(text), m.MatchStrings, map[string]string{})...)
		}
	}
	return found
}

func TestRenovateReadsEveryForm(t *testing.T) {
	text, err := os.ReadFile("testdata/forms.yaml")
	check(t, err)
	_, err = spec.Parse(text, "testdata")
	check(t, err)
	equal(t, []dependency{
		{"docker", "", "ghcr.io/example/postgres", "17.5-0.4.3", ""},
		{"docker", "", "nginx", "1.29.1", ""},
		{"docker", "", "registry.example.com:5000/team/web", "v2", "sha256:" + strings.Repeat("a", 64)},
		{"helm", "https://charts.example.com/stable", "podinfo", "6.9.1", ""},
		{"helm", "https://charts.example.org", "wiki", "6.9.1", ""},
		{"docker", "", "registry.example.com/charts/notes", "v1.2.3-rc.1", ""},
		{"go", "", "example.com/team/web/v2", "v2.0.1", ""},
	}, dependencies(t, text))
}

func TestRenovateFindsWhatCroftReads(t *testing.T) {
	full, err := os.ReadFile("../../spec/testdata/full.yaml")
	check(t, err)
	for _, text := range [][]byte{spec.Starter(), full} {
		s, err := spec.Parse(text, t.TempDir())
		check(t, err)
		var want, got []string
		for _, app := range s.Apps {
			want = append(want, app.Image)
			if app.Local != nil {
				want = append(want, app.Local.Go)
			}
		}
		separators := map[string]string{"docker": ":", "go": "@"}
		for _, d := range dependencies(t, text) {
			got = append(got, d.Package+separators[d.Datasource]+d.Version)
		}
		slices.Sort(want)
		slices.Sort(got)
		equal(t, want, got)
	}
}
