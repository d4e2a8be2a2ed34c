package vmalert_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

const (
	soil = `soil{bed="beans"} 50 5@5
soil{bed="roses"} 20
soil{bed="cress"} 90`
	namesBed = `noDataState: OK, annotations: {summary: "{{ $labels.bed }}"}`
)

func query(model string) string {
	return "{refId: A, datasourceUid: victoriametrics, relativeTimeRange: {from: 1800, to: 0}, model: {" + model + "}}"
}

func expression(id, model string) string {
	return "{refId: " + id + ", datasourceUid: __expr__, model: {" + model + "}}"
}

func math(text string) string {
	return expression("C", fmt.Sprintf("type: math, expression: %q", text))
}

func threshold(of, evaluator string) string {
	return expression("C", "type: threshold, expression: "+of+", conditions: [{evaluator: {"+evaluator+"}}]")
}

func reduce(reducer string) string {
	return expression("B", "type: reduce, expression: A, reducer: "+reducer)
}

var instant, ranged = query("expr: soil, instant: true"), query("expr: soil")

// garden returns a file with a rule that has some keys and steps, the last of which is its condition.
func garden(keys string, steps ...string) string {
	condition, _, _ := strings.Cut(strings.TrimPrefix(steps[len(steps)-1], "{refId: "), ",")
	return fmt.Sprintf("apiVersion: 1\ngroups:\n- name: garden\n  folder: Garden\n  interval: 1m\n  rules:\n"+
		"  - {uid: dry, title: Dry, condition: %s, data: [%s], %s}\n", condition, strings.Join(steps, ", "), keys)
}

func serverWith(t *testing.T, file string) plan.Platform {
	t.Helper()
	s := parse(t, "")
	s.Extras.Alerts = []spec.Extra{{Path: "alerts/garden.yaml", Name: "garden.yaml", Content: file}}
	return platform.Server(s)
}

func TestTheUsersRulesFireAsTheyWouldInGrafana(t *testing.T) {
	absent := query("expr: 'rain # none', instant: true")
	cases := []struct{ file, want string }{
		{garden(namesBed, instant, math("$A < 10")), "Dry: beans"},
		{garden(namesBed, instant, math("10 > ${A} || $A / 100 >= 0.9")), "Dry: beans, Dry: cress"},
		{garden(namesBed, instant, math("$A > 10 && -$A > -(25 + 5)")), "Dry: roses"},
		{garden(namesBed, instant, math("$A - 20")), "Dry: beans, Dry: cress"},
		{garden(namesBed, query("expr: ((soil)) > bool 50, instant: true")), "Dry: cress"},
		{garden(namesBed, instant, reduce("last"), threshold("B", "type: gt, params: [20]")), "Dry: cress"},
		{garden(namesBed, instant, threshold("A", "type: within_range, params: [5, 90]")), "Dry: roses"},
		{garden(namesBed, instant, threshold("A", "type: outside_range_included, params: [5, 95]")), "Dry: beans"},
		{garden(namesBed, ranged, reduce("last"), math("$B < 10")), "Dry: beans"},
		{garden(namesBed, ranged, reduce("max"), math("$B == 50")), "Dry: beans"},
		{garden(namesBed, strings.Replace(instant, "to: 0", "to: 1200", 1), math("$A == 50")), "Dry: beans"},
		{garden(namesBed+", isPaused: true", instant, math("$A < 10")), ""},
		{garden("noDataState: OK", absent, math("$A < 10")), ""},
		{garden("noDataState: Alerting", absent, math("$A < 10")), "Dry: Dry"},
		{garden("for: 1h", absent, math("$A < 10")), "Rule without data: The alert Dry has no data"},
		{
			garden(`annotations: {summary: "{{ $values.A.Labels.bed }} is at {{ humanize $values.A.Value }}"}`,
				instant, math("$A < 10")),
			"Dry: beans is at 5",
		},
		{
			garden(`annotations: {summary: "((url)) {{ graphLink . }}"}`, instant, math("$A < 10")),
			"Dry: ((url)) {{ graphLink . }}",
		},
	}
	var trials []trial
	for _, c := range cases {
		server := serverWith(t, c.file)
		if warnings := platform.LocalWarnings(server); strings.Contains(fmt.Sprint(warnings), "garden") {
			t.Errorf("%s: %s", c.file, warnings)
		}
		trials = append(trials, trial{soil, groupsOf(t, server)[1:]})
	}
	for i, rules := range evaluate(t, trials) {
		if got := strings.Join(summaries(t, rules), ", "); got != cases[i].want {
			t.Errorf("%s: got %q, want %q", cases[i].file, got, cases[i].want)
		}
	}
}

func TestARuleThatCannotBeTranslatedIsNamedWithTheReason(t *testing.T) {
	const rule = "alerts/garden.yaml:7:5: this alert is not evaluated here: "
	isDry := math("$A < 10")
	second, logs := strings.Replace(instant, "refId: A", "refId: B", 1), strings.Replace(instant, "metrics", "logs", 1)
	for file, want := range map[string]string{
		garden(namesBed, logs, isDry):                                       rule + `it queries "victorialogs"`,
		garden(namesBed, instant, second, math("$A < $B")):                  rule + "it has more than one query",
		garden(namesBed, ranged, isDry):                                     rule + "its query A is over a range",
		garden(namesBed, ranged, reduce("count"), math("$B < 1")):           rule + "only Grafana can evaluate",
		garden(namesBed, instant, expression("C", "type: sql")):             rule + "only Grafana can evaluate its sql",
		garden(namesBed, instant, math("abs($A) < 1")):                      rule + "its math has more than",
		garden(namesBed, instant, math("$A ** 2 < 1")):                      rule + "its math has more than",
		garden(namesBed, instant, math("$C")):                               rule + "its expressions go round",
		garden(namesBed, instant, math("$D > 1")):                           rule + `it has no query or expression "D"`,
		garden(namesBed, instant, math("2 > 1")):                            rule + "its condition reads no query",
		garden(namesBed, instant, threshold("A", "type: gt")):               rule + "its threshold C needs",
		garden(namesBed, query("expr: 'rate(a[$__range])', instant: true")): rule + "its query A has a variable",
		garden("for: soon", instant, isDry):                                 rule + `"soon" is no duration`,
		garden("labels: {team: $TEAM}", instant, isDry):                     rule + "it uses $TEAM",
		garden("labels: [team]", instant, isDry):                            rule + "line 7 is not as",
		"apiVersion: 1\ngroups: [\n":                                        "alerts/garden.yaml: its alerts are not",
		"apiVersion: 1\npolicies: [{receiver: phone}]\n":                    "only a cluster uses its policies",
	} {
		server := serverWith(t, file)
		warnings := platform.LocalWarnings(server)
		if !slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, want) }) {
			t.Errorf("%s: got %q, want %q", file, warnings, want)
		}
		if groups := groupsOf(t, server); len(groups) != 1 {
			t.Errorf("%s: vmalert is given %v", file, groups[1:])
		}
	}
}
