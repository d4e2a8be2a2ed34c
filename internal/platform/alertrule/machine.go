package alertrule

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
)

const whyDown = "Run croft status {{flag}} for the cause, and croft logs {{component}} {{flag}} for its last lines."

// onlyOnMachine stand where a cluster has its rules for pods, nodes and the database.
var onlyOnMachine = []Rule{
	{
		UID: "app-down", Title: "App down",
		Query: measure.ComponentUp(`app!=""`), Limit: 1, For: "2m", Source: measure.Scraper,
		OnMachine: &Variant{Severity: Critical, Subject: "{{app}} is down", Next: whyDown},
	},
	{
		UID: "component-down", Title: "Component down",
		Query: measure.ComponentUp(`app=""`), Limit: 1, For: "2m", Source: measure.Scraper,
		OnMachine: &Variant{
			Severity: Critical, Subject: "{{component}}, a part of the platform, is down", Next: whyDown,
		},
	},
	{
		UID: "still-stopped", Title: "Stopped too long",
		Query: measure.ComponentWaiting, Above: true, For: "1h", Source: measure.Scraper,
		OnMachine: &Variant{
			Severity: Warning, Subject: "{{component}} has been stopped or starting for over an hour",
			Next: "Run croft status {{flag}}, which says what it waits for. " +
				"After a restore that was cut short, run that again.",
		},
	},
	{
		UID: "rule-failing", Title: "Rule failing",
		Query: measure.RuleErrors, Above: true, For: "15m", Source: measure.Scraper,
		OnMachine: &Variant{
			Severity: Warning, Subject: "The alert {{rule}} cannot be evaluated",
			Next: "It cannot fire until that is mended. Run croft status {{flag}} for the error.",
		},
	},
}

// ForMachine lists the rules that apply under croft up or croft serve, each with the query and the texts of its variant.
func ForMachine(g *plan.Graph) (rules []Rule) {
	for _, r := range slices.Concat(All(g), onlyOnMachine) {
		variant := r.OnMachine
		if variant == nil {
			continue
		}
		r.Query, r.Source = cmp.Or(variant.Query, r.Query), cmp.Or(variant.Source, r.Source)
		r.Subject, r.Next = variant.Subject, variant.Next
		if r.appliesToMachine(g) {
			rules = append(rules, r)
		}
	}
	return rules
}

func (r Rule) appliesToMachine(g *plan.Graph) bool {
	switch r.Group {
	case Watchdog:
		return g.Site.Receivers.Heartbeat != ""
	case backup:
		return g.Site.Backup != nil
	}
	return g.Has(r.Source)
}
