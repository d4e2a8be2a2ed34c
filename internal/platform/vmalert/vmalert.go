// Package vmalert defines what evaluates the alerts on one machine, where there is no Grafana. On a server it hands
// those that fire to croft's daemon, which sends them.
package vmalert

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
	"github.com/croft/croft/internal/spec"
)

const program = "vmalert"

// sources are the components without which there is nothing to evaluate.
var sources = []string{"victoria-metrics", measure.Scraper}

// Define returns vmalert. It is off if one of its sources is.
func Define(s *spec.Spec) plan.Definition {
	d := plan.Definition{
		Local: func(g *plan.Graph) (plan.Body, error) { return build(s, g) },
		Component: plan.Component{
			Name: freeName(s), Title: program,
			Role:    plan.AlertEvaluator,
			Off:     slices.ContainsFunc(sources, func(source string) bool { return isOff(s, source) }),
			Ports:   []plan.Port{{Name: "http", Number: 8880}},
			Needs:   []plan.Role{plan.MetricsStore},
			Health:  &plan.Endpoint{Port: "http", Path: "/health"},
			Metrics: &plan.Endpoint{Port: "http", Path: "/metrics"},
		},
	}
	d.CheckServer = func(report plan.Report) { checkServer(s, report) }
	d.WarnLocal = func(g *plan.Graph, report plan.Report) { warn(s, g, report) }
	return d
}

// freeName gives way to an app or a scrape job named vmalert, which croft.yaml has always allowed.
func freeName(s *spec.Spec) string {
	for name := program; ; name = "croft-" + name {
		_, isApp := s.Apps[name]
		isJob := slices.ContainsFunc(s.Monitoring.Scrape, func(job spec.ScrapeJob) bool { return job.Name == name })
		if !isApp && !isJob {
			return name
		}
	}
}

func isOff(s *spec.Spec, component string) bool {
	enabled := s.Components[component].Enabled
	return enabled != nil && !*enabled
}

func build(s *spec.Spec, g *plan.Graph) (plan.Body, error) {
	own, _ := ownGroups(s.Extras.Alerts) // warn reports what is left out
	rules, err := plan.YAMLFile("rules.yml", ruleFile{append([]group{platformGroup(g)}, own...)})
	store := g.Performer(plan.MetricsStore)
	notifier := plan.Text("-notifier.blackhole")
	if g.Site.Served {
		notifier = "-notifier.url=((state.alerts))"
	}
	return plan.Body{Workloads: []plan.Workload{{
		Program: plan.Program{Pin: program},
		// -rule is a list of patterns, which a comma or a bracket in the folder's path would turn into other ones.
		Dir: "((files../))",
		Args: []plan.Text{
			"-httpListenAddr=((listen))",
			"-rule=" + plan.Literal(rules.Name),
			"-datasource.url=" + store.URL(),
			notifier,
			// The store keeps since when each alert has been pending, so that a restart does not begin its delay again.
			"-remoteWrite.url=" + store.URL(),
			"-remoteRead.url=" + store.URL(),
			"-remoteWrite.concurrency=1",
			"-remoteWrite.maxQueueSize=10000",
			// This is how long the store keeps a new sample from queries.
			"-rule.evalDelay=5s",
			"-group.maxStartDelay=" + interval,
			// A mistake in one of the user's rules then fails that rule, and not the program.
			"-rule.validateExpressions=false",
			"-rule.validateTemplates=false",
			"-disableAlertgroupLabel",
			"-external.label=cluster=" + plan.Literal(s.Name),
			// The store's route leads on to vmalert's pages.
			"-external.url=" + plan.As(store.Name, "((url))"),
		},
		Files: []plan.File{rules},
	}}}, err
}

// checkServer refuses a server that has receivers, and would never tell them anything.
func checkServer(s *spec.Spec, report plan.Report) {
	if s.Monitoring.Alerts.Receivers() == (plan.Receivers{}) {
		return
	}
	for _, name := range append([]string{freeName(s)}, sources...) {
		if isOff(s, name) {
			report(spec.Path{"components", name, "enabled"}, fmt.Sprintf(
				"without %s a server has no alerts to send; turn it on, or take out monitoring.alerts", name))
		}
	}
}

// warn says which alerts this machine does not have, though croft.yaml and its files might suggest that it does.
func warn(s *spec.Spec, g *plan.Graph, report plan.Report) {
	if g.Running(plan.AlertEvaluator) == nil {
		return
	}
	at := spec.Path{"monitoring", "alerts"}
	_, leftOut := ownGroups(s.Extras.Alerts)
	if g.Site.Served {
		leftOut = append(leftOut, ownRouting(s.Extras.Alerts)...)
	}
	for _, message := range leftOut {
		report(at, message)
	}
	if len(s.Monitoring.Alerts.Env) > 0 && g.Site.Served {
		report(at, "only a cluster uses monitoring.alerts.env, which is Grafana's")
	}
	if g.Site.Receivers.AlertsAnyone() && !g.Has(measure.NodeExporter) {
		report(at, "there are no alerts about disks and memory while "+measure.NodeExporter+" is turned off")
	}
	if !g.Has(measure.Scraper) {
		report(at, "there are no alerts while "+measure.Scraper+" is turned off")
	}
}
