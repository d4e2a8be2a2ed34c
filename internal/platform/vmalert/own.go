package vmalert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	prometheus "github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/platform/alertrule"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// A grafanaFile is one of the user's files in alerts/. Only a render checks those as Grafana does, so here a mistake
// costs no more than its rule, or its file.
type grafanaFile struct {
	Groups []struct {
		Interval string      `yaml:"interval"`
		Rules    []yaml.Node `yaml:"rules"`
	} `yaml:"groups"`
	Others map[string]yaml.Node `yaml:",inline"`
}

type grafanaRule struct {
	Title       string            `yaml:"title"`
	Paused      bool              `yaml:"isPaused"`
	For         string            `yaml:"for"`
	KeepFiring  string            `yaml:"keepFiringFor"`
	NoData      string            `yaml:"noDataState"`
	Labels      map[string]string `yaml:"labels"`
	Annotations map[string]string `yaml:"annotations"`
	Condition   string            `yaml:"condition"`
	Data        []step            `yaml:"data"`
}

func readFile(extra spec.Extra) (file grafanaFile, err error) {
	root, problems := extra.YAML()
	if problems != nil {
		return file, fmt.Errorf("line %d: %s", problems[0].Line, problems[0].Message)
	}
	return file, decode(root, &file)
}

func decode(node *yaml.Node, into any) error {
	err := node.Decode(into)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		line, _, _ := strings.Cut(mismatch.Errors[0], ":")
		return fmt.Errorf("%s is not as Grafana's provisioning files have it", line)
	}
	return err
}

// ownGroups translates the user's rules, and says which it cannot. Each gets a group of its own, since vmalert does not
// start with two alike in one.
func ownGroups(extras []spec.Extra) (groups []group, leftOut []string) {
	for _, extra := range extras {
		file, err := readFile(extra)
		if err != nil {
			leftOut = append(leftOut, fmt.Sprintf("%s: its alerts are not evaluated here: %v", extra.Path, err))
			continue
		}
		position := 0
		for _, given := range file.Groups {
			for _, node := range given.Rules {
				position++
				own := group{Name: fmt.Sprintf("%s, rule %d", extra.Path, position), Interval: given.Interval}
				if own.Rules, err = translate(&node, given.Interval); err != nil {
					leftOut = append(leftOut, fmt.Sprintf("%s:%d:%d: this alert is not evaluated here: %v",
						extra.Path, node.Line, node.Column, err))
				} else if len(own.Rules) > 0 {
					groups = append(groups, own)
				}
			}
		}
	}
	return groups, leftOut
}

// ownRouting says which files have what only Grafana's notifier reads.
func ownRouting(extras []spec.Extra) (leftOut []string) {
	for _, extra := range extras {
		file, _ := readFile(extra) // ownGroups reports a mistake
		keys := slices.DeleteFunc([]string{"contactPoints", "policies", "muteTimes", "templates"},
			func(key string) bool { return len(file.Others[key].Content) == 0 })
		if strings.Contains(extra.Content, "notification_settings:") {
			keys = append(keys, "notification_settings")
		}
		if len(keys) > 0 {
			leftOut = append(leftOut, fmt.Sprintf("%s: only a cluster uses its %s; "+
				"a server sends every alert to the receivers in monitoring.alerts", extra.Path, prose.List(keys)))
		}
	}
	return leftOut
}

// translate returns the rule that stands for one of Grafana's, and another if that reports a lack of data apart.
func translate(node *yaml.Node, interval string) ([]rule, error) {
	var given grafanaRule
	if err := decode(node, &given); err != nil || given.Paused {
		return nil, err
	}
	if err := given.check(interval); err != nil {
		return nil, err
	}
	pipeline := pipeline{steps: given.Data}
	condition, err := pipeline.condition(given.Condition)
	if err != nil {
		return nil, err
	}
	own := rule{Query: condition, For: given.For, KeepFiring: given.KeepFiring}
	if err := own.describe(given); err != nil {
		return nil, err
	}
	noData := "absent" + enclose(pipeline.query.Model.Query)
	switch given.NoData {
	case "OK", "KeepLast":
		return []rule{own}, nil
	case "Alerting":
		own.Query = fmt.Sprintf("(%s) or %s", own.Query, noData)
		return []rule{own}, nil
	}
	return []rule{own, {
		// Unlike Grafana, this waits: a platform that has just started has no data for any rule.
		Alert: "Rule without data", Query: noData, For: "5m",
		Labels: map[string]string{"severity": string(alertrule.Warning), "rule": verbatim(own.Alert)},
		Annotations: map[string]string{
			"summary":     "The alert {{ $labels.rule }} has no data",
			"description": "Its query finds no series. If that is as it should be, give it noDataState: OK.",
		},
	}}, nil
}

// check finds what would keep vmalert from starting.
func (r grafanaRule) check(interval string) error {
	if every, err := prometheus.ParseDuration(interval); err != nil || every == 0 {
		return errors.New("its group needs an interval, such as 1m")
	}
	for _, duration := range []string{r.For, r.KeepFiring} {
		if _, err := prometheus.ParseDuration(cmp.Or(duration, "0s")); err != nil {
			return fmt.Errorf("%q is no duration, such as 5m", duration)
		}
	}
	if _, named := r.Labels["__name__"]; named {
		return errors.New("it has a label __name__")
	}
	if r.Title == "" {
		return errors.New("it has no title")
	}
	return nil
}

// describe gives r its name, labels and annotations.
func (r *rule) describe(given grafanaRule) (err error) {
	if r.Alert, err = withoutVariables(given.Title); err != nil {
		return err
	}
	r.Labels = map[string]string{"severity": string(alertrule.Warning)}
	for _, name := range slices.Sorted(maps.Keys(given.Labels)) {
		text, err := withoutVariables(given.Labels[name])
		if err != nil {
			return err
		}
		if r.Labels[name], err = translateTemplate(text); err != nil {
			return fmt.Errorf("its label %s: %w", name, err)
		}
	}
	r.Annotations = map[string]string{"summary": verbatim(r.Alert)}
	for name, text := range given.Annotations {
		// A message that shows its template is better than no alert.
		if r.Annotations[name], err = translateTemplate(text); err != nil {
			r.Annotations[name] = verbatim(text)
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$(?:\$|\{\w+\}|\w+)`)

// withoutVariables returns a text as Grafana reads it, if that does not depend on Grafana's environment.
func withoutVariables(text string) (string, error) {
	for _, use := range variable.FindAllString(text, -1) {
		if use != "$$" {
			return "", fmt.Errorf("it uses %s, which only Grafana fills in", use)
		}
	}
	return strings.ReplaceAll(text, "$$", "$"), nil
}

// sharedFunctions are those that the templates of both Grafana and vmalert have.
const sharedFunctions = "args externalURL humanize humanize1024 humanizeDuration humanizePercentage " +
	"humanizeTimestamp match parseDuration pathPrefix reReplaceAll safeHtml stripDomain stripPort title toLower " +
	"toTime toUpper"

var stepResult = regexp.MustCompile(`\$values\.\w+(?:\.Value|\.Labels)?`)

// translateTemplate gives every step's value as the alert's, which is the one that its condition compares.
func translateTemplate(text string) (string, error) {
	text = stepResult.ReplaceAllStringFunc(text, func(use string) string {
		if strings.HasSuffix(use, ".Labels") {
			return "$labels"
		}
		return "$value"
	})
	functions := template.FuncMap{}
	for name := range strings.FieldsSeq(sharedFunctions) {
		functions[name] = func() string { return "" } // parsing needs only the names
	}
	const variables = "{{ $labels := 0 }}{{ $value := 0 }}"
	if _, err := template.New("line").Funcs(functions).Parse(variables + text); err != nil {
		return "", errors.New("vmalert cannot read its template")
	}
	return text, nil
}

// verbatim returns the template that prints a text as it is.
func verbatim(text string) string { return strings.ReplaceAll(text, "{{", `{{ "{{" }}`) }
