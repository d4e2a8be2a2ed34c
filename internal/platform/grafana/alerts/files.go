// Package alerts writes Grafana's alert provisioning files: the platform's rules, who receives them, and the user's
// own rules.
package alerts

import (
	"bytes"
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/alertrule"
	"github.com/croft/croft/internal/platform/measure"
	"github.com/croft/croft/internal/spec"
)

// A file is one of Grafana's provisioning files. Grafana keeps what leaves a file, until another names it for deletion.
type file struct {
	APIVersion          int            `yaml:"apiVersion"`
	Groups              []group        `yaml:"groups,omitempty"`
	DeleteRules         []deletion     `yaml:"deleteRules,omitempty"`
	ContactPoints       []contactPoint `yaml:"contactPoints,omitempty"`
	DeleteContactPoints []deletion     `yaml:"deleteContactPoints,omitempty"`
	MuteTimes           []muteTime     `yaml:"muteTimes,omitempty"`
	Policies            []route        `yaml:"policies,omitempty"`
	ResetPolicies       []int          `yaml:"resetPolicies,omitempty,flow"`
}

type deletion struct {
	Org int    `yaml:"orgId"`
	UID string `yaml:"uid"`
}

type group struct {
	Name     string `yaml:"name"`
	Folder   string `yaml:"folder"`
	Interval string `yaml:"interval"`
	Rules    []rule `yaml:"rules"`
}

type rule struct {
	UID         string            `yaml:"uid"`
	Title       string            `yaml:"title"`
	For         string            `yaml:"for"`
	NoData      string            `yaml:"noDataState"`
	OnError     string            `yaml:"execErrState"`
	Annotations map[string]string `yaml:"annotations"`
	Condition   string            `yaml:"condition"`
	Data        []query           `yaml:"data"`
}

type query struct {
	ID     string         `yaml:"refId"`
	Source string         `yaml:"datasourceUid"`
	Range  map[string]int `yaml:"relativeTimeRange,omitempty,flow"`
	Model  model          `yaml:"model"`
}

type model struct {
	Expr       string `yaml:"expr,omitempty"`
	Instant    bool   `yaml:"instant,omitempty"`
	Type       string `yaml:"type,omitempty"`
	Expression string `yaml:"expression,omitempty"`
}

const (
	// prefix keeps the platform's uids apart from the user's.
	prefix = "croft-"
	// expressions is the data source that computes on other queries' results.
	expressions = "__expr__"
	org         = 1
)

func provisioned(r alertrule.Rule) rule {
	template := func(text string) string {
		return alertrule.Fill(text, func(label string) string { return "{{ $labels." + label + " }}" })
	}
	return rule{
		UID: prefix + r.UID, Title: r.Title, For: r.For,
		// When the store is down, not every rule has to say so.
		NoData: "OK", OnError: cmp.Or(r.OnError, "KeepLast"),
		Annotations: map[string]string{"summary": template(r.Subject), "description": template(r.Next)},
		Condition:   "trouble",
		Data: []query{
			{
				ID: "value", Source: measure.MetricsUID, Range: map[string]int{"from": 600, "to": 0},
				Model: model{Expr: r.Query, Instant: true},
			},
			{ID: "trouble", Source: expressions, Model: model{Type: "math", Expression: "$value " + r.Comparison()}},
		},
	}
}

// Files returns every provisioning file by name. env is Grafana's environment.
func Files(s *spec.Spec, g *plan.Graph, env map[string]plan.Text) (map[string]string, spec.Problems, error) {
	files := map[string]*file{}
	for _, r := range alertrule.All(g) {
		f := cmp.Or(files[r.Group], &file{})
		switch files[r.Group] = f; {
		case !r.AppliesToCluster(g):
			f.DeleteRules = append(f.DeleteRules, deletion{org, prefix + r.UID})
		case f.Groups == nil:
			f.Groups = []group{{Name: r.Group, Folder: "Platform", Interval: "1m", Rules: []rule{provisioned(r)}}}
		default:
			f.Groups[0].Rules = append(f.Groups[0].Rules, provisioned(r))
		}
	}
	receivers := s.Monitoring.Alerts
	files["contact-points"] = contactPoints(receivers)
	own := readOwn(s.Extras.Alerts, receivers, env)
	files["policies"] = policies(receivers, own.policy)

	documents := own.documents
	for name, f := range files {
		f.APIVersion, documents[name+".yaml"] = 1, f
	}
	texts := map[string]string{}
	for name, document := range documents {
		var text bytes.Buffer
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if err := encoder.Encode(document); err != nil {
			return nil, nil, fmt.Errorf("encode %s: %w", name, err)
		}
		texts[name] = text.String()
	}
	return texts, own.problems, nil
}
