package vmalert

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/alertrule"
)

// interval is the time between two evaluations of the platform's rules, and between two scrapes.
const interval = "15s"

type ruleFile struct {
	Groups []group `yaml:"groups"`
}

type group struct {
	Name     string `yaml:"name"`
	Interval string `yaml:"interval"`
	// Aligned would have each evaluation look up to an interval into the past.
	Aligned bool   `yaml:"eval_alignment"`
	Rules   []rule `yaml:"rules"`
}

type rule struct {
	Alert       string            `yaml:"alert"`
	Query       string            `yaml:"expr"`
	For         string            `yaml:"for,omitempty"`
	KeepFiring  string            `yaml:"keep_firing_for,omitempty"`
	Labels      map[string]string `yaml:"labels"`
	Annotations map[string]string `yaml:"annotations"`
}

func platformGroup(g *plan.Graph) group {
	flag := "--local"
	if g.Site.Served {
		flag = "--server"
	}
	placeholder := func(name string) string {
		switch name {
		case "flag":
			return flag
		case "value":
			return `{{ printf "%.0f" $value }}`
		case "percent":
			return `{{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }}`
		}
		return "{{ $labels." + name + " }}"
	}
	platform := group{Name: "Platform", Interval: interval}
	for _, r := range alertrule.ForMachine(g) {
		platform.Rules = append(platform.Rules, rule{
			Alert: r.Title, Query: fmt.Sprintf("(%s) %s", r.Query, r.Comparison()), For: r.For,
			Labels: map[string]string{"severity": string(r.OnMachine.Severity)},
			Annotations: map[string]string{
				"summary": alertrule.Fill(r.Subject, placeholder), "description": alertrule.Fill(r.Next, placeholder),
			},
		})
	}
	return platform
}
