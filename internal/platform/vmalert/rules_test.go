package vmalert_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/platform"
)

// hasGap finds what a label that a rule's series lacks leaves in a text.
var hasGap = regexp.MustCompile(`^[ ,]|  | \.|\. --|\{\{|NaN`)

func TestEachRuleFiresWhenItShouldAndOnlyThen(t *testing.T) {
	text, err := os.ReadFile("testdata/cases.yaml")
	must(t, err)
	var cases []struct {
		Case, Series string
		Fires        []string
		// Unscraped leaves out the target that every other case has.
		Unscraped bool
	}
	must(t, yaml.Unmarshal(text, &cases))
	groups := groupsOf(t, platform.Server(parse(t, receivers+backups)))
	var trials []trial
	for i, c := range cases {
		if !c.Unscraped {
			c.Series += "\nup{job=\"dex\",instance=\"dex\"} 1"
			cases[i].Fires = append(cases[i].Fires, "Watchdog: Alerting works")
		}
		trials = append(trials, trial{c.Series, groups})
	}

	hasFired := map[any]bool{}
	for i, rules := range evaluate(t, trials) {
		if got, want := summaries(t, rules), slices.Sorted(slices.Values(cases[i].Fires)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", cases[i].Case, got, want)
		}
		for _, rule := range rules {
			for _, alert := range rule.Alerts {
				hasFired[rule.Name] = true
				next := alert.Annotations["description"]
				if len(next) < 30 || hasGap.MatchString(next) || alert.Labels["severity"] == "" {
					t.Errorf("%s has the labels %v, and says %q", rule.Name, alert.Labels, next)
				}
				isOfApp := strings.Contains(alert.Annotations["summary"], "wiki")
				if isOfApp != (alert.Labels["app"] == "wiki") {
					t.Errorf("%s has the labels %v", rule.Name, alert.Labels)
				}
			}
		}
	}
	for _, rule := range groups[0].Rules {
		if !hasFired[rule["alert"]] {
			t.Errorf("no case fires %s", rule["alert"])
		}
	}
}
