package alertrule

import (
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
)

// The groups, which are also the names of the files.
const (
	Watchdog   = "watchdog"
	nodeHealth = "node-health"
	kubernetes = "kubernetes"
	mesh       = "mesh"
	backup     = "backup"
)

const (
	onNode = "{{node}}"
	onDisk = "{{device}} on {{node}}"
	onPod  = "{{namespace}}/{{pod}}"
	onJob  = "{{namespace}}/{{cronjob}}"
	freeUp = "On {{node}}, find what grew with du -x /var/lib/rancher/k3s/storage, " +
		"and free images with k3s crictl rmi --prune. The kubelet evicts pods at 95%."
)

// All lists the rules of a cluster, whether or not they apply to this one.
func All(g *plan.Graph) []Rule {
	return []Rule{
		{
			Group: Watchdog, UID: "watchdog", Title: plan.WatchdogAlert,
			Query: `count(up)`, Above: true, For: "0s", Source: measure.Scraper,
			Subject: "Alerting works",
			Next: "Nothing to do. This always fires, " +
				"and the heartbeat stops if Grafana, its database or the metrics do.",
			OnError: "OK",
			OnMachine: &Variant{
				Severity: NoSeverity, Subject: "Alerting works",
				Next: "Nothing to do. This always fires, and the heartbeat stops if the server or its metrics do.",
			},
		},
		{
			Group: kubernetes, UID: "blind", Title: plan.NoMetricsAlert,
			Query: `count(up) or vector(0)`, Limit: 1, For: "5m", Source: measure.Scraper,
			Subject: "No other alert can fire",
			Next: "Run croft status, and look at vmagent, victoria-metrics and postgres, " +
				"without which Grafana cannot query.",
			OnError: "Alerting",
			OnMachine: &Variant{
				Severity: Critical, Subject: "Nothing is measured, so no other alert can fire",
				Next: "Run croft status {{flag}}, and look at vmagent and victoria-metrics.",
			},
		},
		{
			Group: nodeHealth, UID: "node-down", Title: "Node down",
			Query: measure.NodeReady, Limit: 1, For: "3m", Source: measure.KubeState,
			Subject: onNode,
			Next: "Check that {{node}} is on, and read journalctl --unit 'k3s*' there. " +
				"Its apps stay down until it is back.",
		},
		{
			Group: nodeHealth, UID: "disk-space", Title: "Disk running out",
			Query: measure.DiskSpace, Above: true, Limit: 0.85, For: "10m", Source: measure.NodeExporter,
			Subject: onDisk, Next: freeUp,
			OnMachine: &Variant{
				Severity: Warning, Subject: "The disk {{device}} is {{percent}} full",
				Next: "Find where it is mounted with df, and what grew there with du -x. " +
					"Apps and the database stop when their disk is full.",
			},
		},
		{
			Group: nodeHealth, UID: "disk-inodes", Title: "Inodes running out",
			Query: measure.DiskInodes, Above: true, Limit: 0.85, For: "10m", Source: measure.NodeExporter,
			Subject: onDisk,
			Next:    "On {{node}}, find the folder with the most files with du --inodes -x /var/lib, and clear it out.",
			OnMachine: &Variant{
				Severity: Warning, Subject: "The disk {{device}} has used {{percent}} of its inodes",
				Next: "Find the folder with the most files with du --inodes -x, and clear it out.",
			},
		},
		{
			Group: nodeHealth, UID: "memory", Title: "Memory running out",
			Query: measure.NodeMemory, Above: true, Limit: 0.9, For: "10m", Source: measure.NodeExporter,
			Subject: onNode,
			Next: "Find the largest pods of {{node}} in the Nodes dashboard, " +
				"and lower their resources.memory or move one to another node.",
			OnMachine: &Variant{
				Severity: Warning, Subject: "{{percent}} of the memory is in use",
				Next: "Find the largest programs with top -o RES, and stop or limit one before the kernel does.",
			},
		},
		{
			Group: kubernetes, UID: "crash-loop", Title: "Crash loop",
			Query: measure.PodRestarts("30m"), Above: true, Limit: 3, For: "5m", Source: measure.KubeState,
			Subject: onPod, Next: "Run croft status for the cause, and read its last lines in the Pod logs dashboard.",
			OnMachine: &Variant{
				Query: measure.ComponentRestarts, Source: measure.Scraper,
				Severity: Warning, Subject: "{{component}} keeps crashing",
				Next: "It was started again {{value}} times in 30 minutes. " +
					"Run croft logs {{component}} {{flag}} for its last lines.",
			},
		},
		{
			Group: kubernetes, UID: "pod-unready", Title: "Pod not ready",
			Query: measure.PodUnready, Above: true, For: "15m", Source: measure.KubeState,
			Subject: onPod, Next: "Run croft status, which says what it waits for.",
		},
		{
			Group: kubernetes, UID: "job-failed", Title: "Job failed",
			Query: measure.JobFailed(), Above: true, For: "0s", Source: measure.KubeState,
			Subject: onJob,
			Next: "Run croft status for the cause, and read its output in the Pod logs dashboard. " +
				"This ends with its next success, for which croft run need not wait.",
			OnMachine: &Variant{
				Query: measure.ScheduledJobFailed, Source: measure.Scraper,
				Severity: Warning, Subject: "The job {{component}}.{{name}} has failed",
				Next: "Run croft logs {{component}}.{{name}} {{flag}} for the cause. " +
					"This ends with its next success; to try now, run croft run {{component}} {{name}} {{flag}}.",
			},
		},
		{
			Group: kubernetes, UID: "job-stuck", Title: "Job stuck",
			Query: measure.JobStuck(), Above: true, For: "5m", Source: measure.KubeState,
			Subject: onJob,
			Next: "A run cannot start, or goes on while the next is hours overdue. " +
				"Run croft status for the cause. Once that is mended, croft run APP JOB replaces a run that " +
				"cannot start. A timeout on the job ends a run that hangs.",
			OnMachine: &Variant{
				Query: measure.ScheduledJobStuck, Source: measure.Scraper,
				Severity: Warning, Subject: "The job {{component}}.{{name}} is stuck",
				Next: "A run goes on while the next is hours overdue. Run croft logs {{component}}.{{name}} {{flag}} " +
					"to see where. A timeout on the job ends a run that hangs.",
			},
		},
		{
			Group: kubernetes, UID: "volume-space", Title: "Volume filling",
			Query: measure.VolumeSpace, Above: true, Limit: 0.85, For: "10m", Source: measure.Scraper,
			Subject: "{{namespace}}/{{persistentvolumeclaim}}",
			Next:    "Delete what the app no longer needs, or free its node's disk, which all of k3s's volumes share.",
		},
		{
			Group: kubernetes, UID: "flux", Title: "Flux not ready",
			Query: measure.FluxUnready, Above: true, For: "15m", Source: measure.KubeState,
			Subject: "{{customresource_kind}} {{name}}",
			Next: "Run croft status for the first cause; the others only wait for it. " +
				"Then correct or revert the last commit.",
		},
		{
			Group: kubernetes, UID: "certificate", Title: "Certificate near expiry",
			Query: measure.CertificateDays, Limit: 14, For: "1h", Source: measure.CertManager,
			Subject: "{{namespace}}/{{name}}",
			Next: "Run kubectl describe certificate --namespace {{namespace}} {{name}}. " +
				"With ACME, the usual cause is an expired DNS token, or a name that does not lead to port 80.",
			OnMachine: &Variant{
				Query: measure.ServedCertificateDays, Source: measure.Scraper, OnlyServed: true,
				Severity: Warning, Subject: "The certificate for {{host}} has {{value}} days left",
				Next: "It should have been renewed by now. Run croft status --server. " +
					"With ACME, the usual cause is an expired DNS token, or a name that does not lead here.",
			},
		},
		{
			Group: kubernetes, UID: "database", Title: "Database down",
			Query: measure.DatabaseUp, Limit: 1, For: "2m", Source: measure.Postgres,
			Subject: "PostgreSQL",
			Next: "Nobody can sign in until it is back. Run croft status and croft logs postgres, " +
				"and check its node's disk. If it is ready, look at victoria-metrics.",
			// Grafana reads its data sources from this database, so the query fails with it.
			OnError: "Alerting",
		},
		{
			Group: kubernetes, UID: "connections", Title: "Database connections running out",
			Query: measure.TenantConnections, Above: true, Limit: 0.9, For: "5m", Source: measure.Postgres,
			Subject: "{{role}}",
			Next: "At its limit, PostgreSQL refuses it more. " +
				"Raise the app's database.connections, or restart it if it leaks them.",
		},
		logsUndelivered,
		logsLost,
		{
			Group: kubernetes, UID: "target", Title: "Scrape failing",
			Query: measure.TargetUp, Limit: 1, For: "15m", Source: measure.Scraper,
			Subject: "{{job}} at {{instance}}",
			Next: "Its alerts cannot fire. Run croft status; " +
				"for a job of your own, check its address in monitoring.scrape.",
			OnMachine: &Variant{
				Severity: Warning, Subject: "No metrics come from {{job}} at {{instance}}",
				Next: "Its alerts cannot fire. Run croft status {{flag}}; " +
					"for a job of your own, check its address in monitoring.scrape.",
			},
		},
		{
			Group: mesh, UID: "unreachable", Title: "Node unreachable",
			Query: measure.NodeReachable, Limit: 1, For: "3m", Source: measure.Scraper,
			Subject: onNode,
			Next: "Nothing answers at the mesh address of {{node}}. " +
				"If the machine is on, restart its mesh, and check that its key has not expired.",
		},
		{
			Group: mesh, UID: "pods-cut-off", Title: "Pods cut off",
			Query: measure.PodsCutOff, Above: true, For: "5m", Source: measure.PodOnEveryNode,
			Subject: onNode,
			Next: "{{node}} answers on the mesh, but pods on the server cannot reach its pods. " +
				"Run sudo systemctl restart 'k3s*' there and on the server, which brings flannel's routes back. " +
				"If it lasts, check that the mesh passes UDP port 8472.",
		},
		{
			Group: nodeHealth, UID: "k3s-certificate", Title: "k3s certificate near expiry",
			Query: measure.K3sCertificateDays, Limit: 30, For: "1h", Source: measure.Scraper,
			Subject: onNode,
			Next: "On {{node}}, run sudo systemctl restart 'k3s*', which renews it while pods keep running, " +
				"and see why the timer did not with journalctl --unit croft-renew. " +
				"Then run croft status, which says how to copy your kubeconfig again.",
		},
		{
			Group: backup, UID: "backup-failed", Title: "Backup failed",
			Query: measure.BackupFailures(), Above: true, For: "0s", Source: measure.Scraper,
			Subject: "{{jobType}} in {{namespace}}",
			Next: "Read the job's output in the Pod logs dashboard, " +
				"and once that is put right, run croft backup now.",
			OnMachine: &Variant{
				Query: measure.ServerBackupFailed, Source: measure.Scraper,
				Severity: Warning, Subject: "The nightly backup has failed",
				Next: "Run croft logs croft.backup --server for the cause. " +
					"Once that is put right, run croft run croft backup --server.",
			},
		},
		{
			Group: backup, UID: "backup-old", Title: "Backup too old",
			Query: measure.BackupHours(g), Above: true, Limit: 26, For: "30m", Source: measure.KubeState,
			Subject: "{{namespace}}",
			Next: "It has no snapshot from the last 26 hours. " +
				"Run croft backup now, which makes one or says why it cannot.",
			OnMachine: &Variant{
				Query: measure.ServerBackupHours, Source: measure.Scraper,
				Severity: Critical, Subject: "There is no good backup from the last 26 hours",
				Next: "Run croft backup now --server, which makes one or says why it cannot.",
			},
		},
	}
}
