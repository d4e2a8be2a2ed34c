package notify

import (
	"time"

	"github.com/croft/croft/internal/plan"
)

const (
	// settleTime is how long metrics take to be scraped, stored and evaluated again after an outage. Until then a rule
	// finds nothing, whatever is wrong.
	settleTime = 3 * time.Minute
	// outageTime is how long rules may go unevaluated before that is an alert.
	outageTime = 5 * time.Minute
	// A gap of suspendTime between two steps means that the machine has slept, or that its clock has been set.
	suspendTime = 3 * time.Minute
)

// An evaluation is what has been seen of vmalert's work since this process started or the machine woke.
type evaluation struct {
	observed time.Time
	// While no rule is evaluated, outage says why, and outageSince since when.
	outage      string
	outageSince time.Time
	// sightedSince is since when rules have been evaluated, over metrics that are there. It is zero while they are not.
	sightedSince time.Time
	// failing holds the names of the rules that are not evaluated, and active the fingerprints of the alerts that are
	// pending or firing.
	failing, active map[string]bool
}

func (e *evaluation) observe(rules []Rule, fetchErr error, now time.Time) {
	if now.Sub(e.observed).Abs() >= suspendTime {
		*e = evaluation{}
	}
	e.observed, e.failing, e.active = now, map[string]bool{}, map[string]bool{}
	var evaluates, hasErrors, lacksMetrics bool
	for _, r := range rules {
		if r.LastError == "" && now.Sub(r.LastEvaluation) < outageTime {
			evaluates = true
		} else {
			e.failing[r.Name] = true
		}
		for _, a := range r.Alerts {
			e.active[alert{Labels: a.Labels}.fingerprint()] = true
		}
		hasErrors = hasErrors || r.LastError != ""
		lacksMetrics = lacksMetrics || r.Name == plan.NoMetricsAlert && len(r.Alerts) > 0
	}
	if e.outage == "" {
		e.outageSince = now
	}
	switch {
	case fetchErr != nil:
		e.outage = "vmalert does not answer"
	case evaluates:
		e.outage = ""
	case hasErrors:
		e.outage = "vmalert cannot query victoria-metrics"
	default:
		e.outage = "vmalert evaluates no rule"
	}
	if e.outage != "" || lacksMetrics {
		e.sightedSince = time.Time{}
	} else if e.sightedSince.IsZero() {
		e.sightedSince = now
	}
}

// confirmsEnd reports whether an alert that has stopped firing has done so because its cause is gone. It also stops
// while it is pending again after a restart, and while its rule has nothing to look at.
func (e *evaluation) confirmsEnd(a alert, now time.Time) bool {
	hasSettled := !e.sightedSince.IsZero() && now.Sub(e.sightedSince) >= settleTime
	return hasSettled && !e.failing[a.name()] && !e.active[a.fingerprint()]
}

// alert returns the one alert that no rule can raise, and whether it fires.
func (e *evaluation) alert(now time.Time) (own alert, fires bool) {
	own = alert{
		Labels: map[string]string{"alertname": "Alerting down", "severity": "critical"},
		Annotations: map[string]string{
			"summary":     e.outage + ", so no other alert can fire",
			"description": "Run croft status --server, and look at vmalert and victoria-metrics.",
		},
		StartsAt: e.outageSince, EndsAt: now.Add(2 * StepInterval),
	}
	return own, e.outage != "" && now.Sub(e.outageSince) >= outageTime
}
