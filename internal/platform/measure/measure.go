// Package measure holds the queries that alerts, dashboards and widgets share, so that all three agree.
//
// Each gives a value for every subject, well or not. No result therefore means that its source is missing.
package measure

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// The uids of Grafana's data sources, and the types of their plugins.
const (
	MetricsUID  = "victoriametrics"
	MetricsType = "prometheus"
	LogsUID     = "victorialogs"
	LogsType    = "victoriametrics-logs-datasource"
)

// The components that measures come from.
const (
	NodeExporter = "node-exporter"
	KubeState    = "kube-state-metrics"
	CertManager  = "cert-manager"
	Postgres     = "postgres"
	Scraper      = "vmagent"
)

// PodLogs is the uid of the dashboard of logs, and ErrorLevels its level for errors.
const (
	PodLogs     = "croft-pod-logs"
	ErrorLevels = "error|fatal"
)

const disks = `{fstype!~"tmpfs|ramfs|devtmpfs|overlay|squashfs|iso9660|nsfs|fuse.*"}`

// By node. A share runs from 0 to 1.
const (
	NodeReady     = `max by (node) (kube_node_status_condition{condition="Ready",status="true"})`
	NodeReachable = `max by (node) (up{job=~"node-exporter|kubelet"})`
	NodeCPU       = `1 - avg by (node) (rate(node_cpu_seconds_total{mode="idle"}[2m]))`
	NodeMemory    = `max by (node) (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)`
	NodeUptime    = `max by (node) (time() - node_boot_time_seconds)`
	// DiskSpace and DiskInodes are by device too. Space is as df has it, which leaves out what is reserved for root.
	DiskSpace = `max by (node, device) (1 - node_filesystem_avail_bytes` + disks +
		` / (node_filesystem_size_bytes - node_filesystem_free_bytes + node_filesystem_avail_bytes))`
	DiskInodes = `max by (node, device) (1 - node_filesystem_files_free` + disks + ` / (node_filesystem_files > 0))`
	Egress     = `max by (ip) (croft_egress_ip_info)`
)

// By namespace and pod. A pod that has finished is not unready, and nor is a job's, which may wait for its turn.
const (
	PodUnready = `max by (namespace, pod) (kube_pod_status_phase{phase=~"Pending|Running|Unknown"}` +
		` unless on (namespace, pod) kube_pod_status_ready{condition="true"} == 1` +
		` unless on (namespace, pod) (kube_pod_info{created_by_kind="Job"} and on (namespace, created_by_name)` +
		` label_move(kube_job_owner{owner_kind="CronJob"}, "job_name", "created_by_name")))` +
		` or 0 * max by (namespace, pod) (kube_pod_info)`
	// A container that has restarted has two series for a while, and the rate of the old one outlives it.
	PodMemory = `sum by (namespace, pod) ` +
		`(max by (namespace, pod, container) (container_memory_working_set_bytes{container!=""}))`
	PodCPU = `sum by (namespace, pod) (rate(container_cpu_usage_seconds_total{container!=""}[2m])` +
		` and container_cpu_usage_seconds_total{container!=""})`
)

// Of the rest of the platform.
const (
	VolumeSpace = `max by (namespace, persistentvolumeclaim) ` +
		`(kubelet_volume_stats_used_bytes / (kubelet_volume_stats_used_bytes + kubelet_volume_stats_available_bytes))`
	// FluxUnready passes over what is suspended.
	FluxUnready = `max by (customresource_kind, namespace, name) ` +
		`(gotk_resource_info{ready!="True",suspended!="true"} or 0 * gotk_resource_info)`
	CertificateDays = `min by (namespace, name) (certmanager_certificate_expiration_timestamp_seconds - time()) / 86400`
	DatabaseUp      = `max(cnpg_collector_up) or 0 * count(up)`
	// TenantConnections is the share of its limit that each tenant uses.
	TenantConnections = `max by (role) (cnpg_tenant_connections / cnpg_tenant_connection_limit)`
	TargetUp          = `min by (job, instance) (up)`
)

// BackupFailures counts the jobs that failed in the last 12 hours. K8up has no series for them before the first.
func BackupFailures() string {
	return `sum by (namespace, jobType) (` + Increase("k8up_jobs_failed_counter", "12h") + ` or 0 * k8up_jobs_total)`
}

// Requests is the rate of the requests that reach a backend, with a service label that a person can read. A selector
// narrows it.
func Requests(selector string) string {
	return Named(Rate("traefik_service_requests_total{"+selector+"}", "2m"))
}

// Named takes Traefik's port and provider off the service label.
func Named(query string) string {
	return fmt.Sprintf(`label_replace(%s, "service", "$1", "service", "(.+?)(?:-[a-z0-9]+@kubernetes|@.*)")`, query)
}

// Never is the age of a backup that does not exist.
const Never = 1_000_000

// BackupHours is the age of the newest snapshot in each namespace that has data to keep.
func BackupHours(g *plan.Graph) string {
	var expected []string
	for _, c := range g.BackedUp() {
		expected = append(expected, fmt.Sprintf(`label_set(vector(%d), "namespace", %q)`, Never, c.Namespace))
	}
	// This leaves out the snapshots of an app that is gone, which only grow older.
	return fmt.Sprintf(`(time() - max by (namespace) (k8up_snapshot_timestamp_seconds)) / 3600 + 0 * (%s) or %[1]s`,
		strings.Join(expected, " or "))
}
