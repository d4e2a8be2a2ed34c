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
		UID: "certificate-invalid", Title: "No valid certificate",
		Query: measure.ServedCertificateValid, Limit: 1, For: "30m", Source: measure.Scraper,
		OnMachine: &Variant{
			OnlyServed: true, Severity: Critical, Subject: "Browsers refuse the certificate of {{host}}",
			Next: "It has expired, or was never issued. Run croft status --server for the cause.",
		},
	},
	{
		Group: backup, UID: "drill-failed", Title: "Drill failed",
		Query: measure.ServerDrillFailed, Above: true, For: "0s", Source: measure.Scraper,
		OnMachine: &Variant{
			Severity: Critical, Subject: "The last drill has failed, so the backups may not restore",
			Next: "Run croft run croft drill --server, which tries again and says what would not come back.",
		},
	},
	{
		Group: backup, UID: "repository-missing", Title: "Backup repository gone",
		Query: measure.ServerRepositoryMissing, Above: true, For: "1m", Source: measure.Scraper,
		OnMachine: &Variant{
			Severity: Critical, Subject: "The backups' repository is gone, so no backup can be made",
			Next: "If it is on a disk, plug that in and mount it. Then run croft status --server, which looks again.",
		},
	},
	{
		Group: backup, UID: "repository-unusable", Title: "Backup repository unusable",
		Query: measure.ServerRepositoryUnusable, Above: true, For: "1h", Source: measure.Scraper,
		OnMachine: &Variant{
			Severity: Warning, Subject: "The backups' repository cannot be read or written to",
			Next: "No backup can be made meanwhile. Run croft status --server, which looks again and says why.",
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

// ForMachine lists the rules that apply under croft up or croft serve, each with its variant's query and texts.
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
	switch {
	case !g.Has(r.Source):
		return false
	case r.Group == Watchdog:
		return g.Site.Receivers.Heartbeat != ""
	case r.Group == backup:
		return g.Site.Backup != nil
	}
	return g.Site.Served || !r.OnMachine.OnlyServed
}
