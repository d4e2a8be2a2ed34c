package local

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/plan"
)

// watchdogRule always fires, and is of no interest to a person.
const watchdogRule = "Watchdog"

// An evaluatedRule is what vmalert's API says of a rule.
type evaluatedRule struct {
	Name, LastError string
	Alerts          []struct {
		State       string
		ActiveAt    time.Time
		Labels      struct{ Severity, App string }
		Annotations struct{ Summary, Description string }
	}
}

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
	rules, err := fetchRules(ctx, rowOf(evaluator).Ports["http"])
	if err != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s does not say which alerts fire: %v", evaluator, err))
	}
	for _, rule := range rules {
		if rule.LastError != "" {
			status.Warnings = append(status.Warnings,
				fmt.Sprintf("the alert %q cannot be evaluated: %s", rule.Name, causeOf(rule.LastError)))
		}
		status.Alerts = append(status.Alerts, rule.firing()...)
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

func (r evaluatedRule) firing() (alerts []health.Alert) {
	for _, alert := range r.Alerts {
		if alert.State == "firing" && r.Name != watchdogRule {
			alerts = append(alerts, health.Alert{
				Name: r.Name, Severity: alert.Labels.Severity, App: alert.Labels.App, Since: alert.ActiveAt,
				Summary: alert.Annotations.Summary, Description: alert.Annotations.Description,
			})
		}
	}
	return alerts
}

func fetchRules(ctx context.Context, port int) (rules []evaluatedRule, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address(port)+"/api/v1/rules", nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Groups []struct{ Rules []evaluatedRule }
		}
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	for _, group := range answer.Data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules, err
}
