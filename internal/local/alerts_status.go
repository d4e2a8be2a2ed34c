package local

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/notify"
	"github.com/croft/croft/internal/plan"
)

// noteAlerting tells the daemon what it needs for its metrics, and where to ask for the alerts.
func (s *desiredState) noteAlerting(g *plan.Graph) {
	for _, c := range g.Declared() {
		if c.App {
			s.Apps = append(s.Apps, c.Name)
		}
	}
	evaluator := g.Running(plan.AlertEvaluator)
	if evaluator == nil {
		return
	}
	s.Evaluator = evaluator.Name
	for _, role := range []plan.Role{plan.MetricsStore, plan.MetricsScraper} {
		if c := g.Running(role); c != nil {
			s.EvaluatorNeeds = append(s.EvaluatorNeeds, c.Name)
		}
	}
}

// addAlerts adds the alerts that are firing to a status, and the rules that cannot.
func (d *daemon) addAlerts(ctx context.Context, status *Status) {
	d.mu.Lock()
	evaluator, sources := d.desired.Evaluator, d.desired.EvaluatorNeeds
	d.mu.Unlock()
	rowOf := func(name string) health.Component {
		i := slices.IndexFunc(status.Components, func(c health.Component) bool { return c.Name == name })
		if i < 0 {
			return health.Component{}
		}
		return status.Components[i]
	}
	isNotReady := func(name string) bool { return rowOf(name).State != health.Ready }
	// Their own rows say what is wrong with them.
	if isNotReady(evaluator) || slices.ContainsFunc(sources, isNotReady) {
		return
	}
	rules, err := notify.FetchRules(ctx, "http://"+address(rowOf(evaluator).Ports["http"]))
	if err != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s does not say which alerts fire: %v", evaluator, err))
	}
	for _, rule := range rules {
		if rule.LastError != "" {
			status.Warnings = append(status.Warnings,
				fmt.Sprintf("the alert %q cannot be evaluated: %s", rule.Name, causeOf(rule.LastError)))
		}
		status.Alerts = append(status.Alerts, firingAlerts(rule)...)
	}
	slices.SortFunc(status.Alerts, func(a, b health.Alert) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Summary, b.Summary))
	})
}

// causeOf returns the store's own words from vmalert's error, which repeats the query several times before them.
func causeOf(message string) string {
	_, body, _ := strings.Cut(message, "Response body ")
	var answer struct{ Error string }
	if json.Unmarshal([]byte(body), &answer) != nil {
		return message
	}
	return cmp.Or(answer.Error, message)
}

// firingAlerts leaves out the watchdog, which is of no interest to a person.
func firingAlerts(rule notify.Rule) (alerts []health.Alert) {
	for _, alert := range rule.Alerts {
		if alert.State == "firing" && rule.Name != plan.WatchdogAlert {
			alerts = append(alerts, health.Alert{
				Name: rule.Name, Severity: alert.Labels["severity"], App: alert.Labels["app"], Since: alert.ActiveAt,
				Summary: alert.Annotations["summary"], Description: alert.Annotations["description"],
			})
		}
	}
	return alerts
}
