package measure

// On one machine croft's daemon reports the components and their jobs, by component and, for an app's, by app.

// ComponentUp is 0 for a component that does not work, among those that a selector matches. The daemon has no verdict
// on one that is starting, or that it has stopped on purpose. The last verdict then stands, so that a restart neither
// raises an alert nor ends one.
func ComponentUp(selector string) string {
	return `min by (component, app) (last_over_time(croft_component_up{` + selector + `}[1h]))` +
		` and on (component, app) croft_component_waiting`
}

const restartsSinceStart = `croft_component_restarts_total`

const (
	// ComponentWaiting is 1 while the daemon has no verdict.
	ComponentWaiting = `max by (component, app) (croft_component_waiting)`
	// ComponentRestarts counts the crashes of the last 30 minutes, since the component was last started on purpose.
	ComponentRestarts = `max by (component, app) ` +
		`((increase(` + restartsSinceStart + `[30m]) <= ` + restartsSinceStart + `) or ` + restartsSinceStart + `)`

	// ScheduledJobFailed and ScheduledJobStuck are [JobFailed] and [JobStuck], by the job's name too.
	ScheduledJobFailed = `max by (component, app, name) (croft_job_failed)`
	ScheduledJobStuck  = `max by (component, app, name) (croft_job_stuck)`
)

// ServedCertificateDays is what is left of each certificate of an ingress, by its first host. Traefik goes on reporting
// one that it has replaced, so the newest counts.
const ServedCertificateDays = `(max by (job, host) (label_replace(` +
	`label_replace(traefik_tls_certs_not_after, "host", "$1", "sans", "([^,]*).*"), "host", "$1", "cn", "(.+)"))` +
	` - time()) / 86400`

// RuleErrors counts how often vmalert could not evaluate each rule, in the last ten minutes.
const RuleErrors = `sum by (rule) ` +
	`(label_move(increase(vmalert_alerting_rules_errors_total[10m]), "alertname", "rule"))`
