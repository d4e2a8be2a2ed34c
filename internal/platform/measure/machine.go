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

	// ScheduledJobFailed is [JobFailed], by the job's name too. It leaves out what [ServerBackupFailed] and
	// [ServerDrillFailed] report.
	ScheduledJobFailed = `max by (component, app, name) (croft_job_failed unless ` + backupJob +
		` unless (` + drillJob + ` and on () croft_backup_drill_failed == 1))`
	// ScheduledJobStuck is [JobStuck], by the job's name too.
	ScheduledJobStuck = `max by (component, app, name) (croft_job_stuck)`
)

const (
	backupJob = `croft_job_failed{component="croft",app="",name="backup"}`
	drillJob  = `croft_job_failed{component="croft",app="",name="drill"}`
)

// Of a server's backups.
const (
	ServerBackupFailed = `max(` + backupJob + `)`
	// ServerBackupHours is the age of the last good backup. None is owed from before the server had its repository.
	ServerBackupHours       = `(time() - max({__name__=~"croft_backup_(last_good|since)_timestamp_seconds"})) / 3600`
	ServerDrillFailed       = `max(croft_backup_drill_failed)`
	ServerRepositoryMissing = `max(croft_backup_repository_missing)`
	// ServerRepositoryUnusable is 1 while the repository cannot be made, read or written to, unless it is missing.
	ServerRepositoryUnusable = `max(croft_backup_repository_unusable)`
)

// Of the certificates that a server shows, by host. The window bridges a restart of its ingress.
const (
	ServedCertificateDays = `(min by (host) (last_over_time(croft_certificate_expiry_timestamp_seconds[5m]))` +
		` - time()) / 86400`
	ServedCertificateValid = `min by (host) (last_over_time(croft_certificate_valid[5m]))`
)

// RuleErrors counts how often vmalert could not evaluate each rule, in the last ten minutes.
const RuleErrors = `sum by (rule) ` +
	`(label_move(increase(vmalert_alerting_rules_errors_total[10m]), "alertname", "rule"))`
