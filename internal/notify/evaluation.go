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
	// startTime is how long a server may fail to start before that is an alert.
	startTime = 2 * time.Minute
	// A gap of suspendTime between two steps means that the machine has slept, or that its clock has been set.
	suspendTime = 3 * time.Minute
)

// An evaluation is what has been seen of vmalert's work since this process started or the machine woke.
type evaluation struct {
	observed time.Time
	// While no rule is evaluated, outage says why, and outageSince since when.
	outage      string
	outageSince time.Time
	// startFailure says why the server has not started, if that is the outage's cause.
	startFailure string
	// sightedSince is since when rules have been evaluated, over metrics that are there. It is zero while they are not.
	sightedSince time.Time
	// failing holds the names of the rules that are not evaluated.
	failing map[string]bool
	// active holds, by fingerprint, since when each alert that is pending or firing has had its cause.
	active map[string]time.Time
}

func (e *evaluation) observe(rules []Rule, fetchErr error, startFailure string, now time.Time) {
	if now.Sub(e.observed).Abs() >= suspendTime {
		*e = evaluation{}
	}
	e.observed, e.failing, e.active = now, map[string]bool{}, map[string]time.Time{}
	var evaluates, hasErrors, lacksMetrics bool
	for _, r := range rules {
		if r.LastError == "" && now.Sub(r.LastEvaluation) < outageTime {
			evaluates = true
		} else {
			e.failing[r.Name] = true
		}
		for _, a := range r.Alerts {
			e.active[alert{Labels: a.Labels}.fingerprint()] = a.ActiveAt
		}
		hasErrors = hasErrors || r.LastError != ""
		lacksMetrics = lacksMetrics || r.Name == plan.NoMetricsAlert && len(r.Alerts) > 0
	}
	hasJustStarted := e.startFailure != "" && startFailure == ""
	if e.outage == "" || hasJustStarted {
		e.outageSince = now
	}
	e.startFailure = startFailure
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
	_, isActive := e.active[a.fingerprint()]
	return hasSettled && !e.failing[a.name()] && !isActive
}

// alert returns the alert that no rule can raise, and whether it fires.
func (e *evaluation) alert(now time.Time) (own alert, fires bool) {
	name, patience := "Alerting down", outageTime
	summary := e.outage + ", so no other alert can fire"
	next := "Run croft status --server, and look at vmalert and victoria-metrics."
	if e.startFailure != "" {
		name, patience = "Server down", startTime
		summary = "The server could not start: " + e.startFailure
		next = "No app runs, and no backup is made. It keeps trying; once the cause is mended, " +
			"sudo systemctl restart croft tries at once."
	}
	own = alert{
		Labels:      map[string]string{"alertname": name, "severity": "critical"},
		Annotations: map[string]string{"summary": summary, "description": next},
		StartsAt:    e.outageSince, EndsAt: now.Add(2 * StepInterval),
	}
	return own, e.outage != "" && now.Sub(e.outageSince) >= patience
}
