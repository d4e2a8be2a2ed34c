# For each rule of the full example, 90 minutes of series and the alerts that fire at the end of them.
# store.load in alerts_test.go has the notation.
watchdog:
  - {case: while there are metrics, series: 'up{job="a"} 0', fires: [Alerting works]}
  - {case: once they have stopped, series: 'up{job="a"} 1 -@80'}
blind:
  - {case: when they have stopped, series: 'up{job="a"} 1 -@75', fires: [No other alert can fire]}
  - {case: when a target is only down, series: 'up{job="a"} 0'}
node-down:
  - case: one of two
    series: |
      kube_node_status_condition{node="core",condition="Ready",status="true"} 1
      kube_node_status_condition{node="core",condition="Ready",status="false"} 0
      kube_node_status_condition{node="core",condition="DiskPressure",status="true"} 0
      kube_node_status_condition{node="gate",condition="Ready",status="true"} 1 0@85
      kube_node_status_condition{node="gate",condition="Ready",status="unknown"} 0 1@85
    fires: [gate]
  - {case: a reboot, series: 'kube_node_status_condition{node="gate",condition="Ready",status="true"} 1 0@88'}
disk-space:
  - case: a disk that is mounted twice
    series: |
      node_filesystem_size_bytes{node="core",device="/dev/sda1",fstype="ext4",mountpoint="/"} 100
      node_filesystem_free_bytes{node="core",device="/dev/sda1",fstype="ext4",mountpoint="/"} 50 15@70
      node_filesystem_avail_bytes{node="core",device="/dev/sda1",fstype="ext4",mountpoint="/"} 45 10@70
      node_filesystem_size_bytes{node="core",device="/dev/sda1",fstype="ext4",mountpoint="/srv"} 100
      node_filesystem_free_bytes{node="core",device="/dev/sda1",fstype="ext4",mountpoint="/srv"} 50 15@70
      node_filesystem_avail_bytes{node="core",device="/dev/sda1",fstype="ext4",mountpoint="/srv"} 45 10@70
    fires: [/dev/sda1 on core]
  - case: a snap, which is always full, and a disk with much reserved
    series: |
      node_filesystem_size_bytes{node="core",device="/dev/loop0",fstype="squashfs"} 100
      node_filesystem_free_bytes{node="core",device="/dev/loop0",fstype="squashfs"} 0
      node_filesystem_avail_bytes{node="core",device="/dev/loop0",fstype="squashfs"} 0
      node_filesystem_size_bytes{node="core",device="/dev/sda1",fstype="ext4"} 100
      node_filesystem_free_bytes{node="core",device="/dev/sda1",fstype="ext4"} 90
      node_filesystem_avail_bytes{node="core",device="/dev/sda1",fstype="ext4"} 10
disk-inodes:
  - case: few left
    series: |
      node_filesystem_files{node="core",device="/dev/sda1",fstype="ext4"} 100
      node_filesystem_files_free{node="core",device="/dev/sda1",fstype="ext4"} 5
    fires: [/dev/sda1 on core]
  - case: a file system that does not count them
    series: |
      node_filesystem_files{node="core",device="/dev/sda1",fstype="btrfs"} 0
      node_filesystem_files_free{node="core",device="/dev/sda1",fstype="btrfs"} 0
memory:
  - case: little available
    series: |
      node_memory_MemTotal_bytes{node="core"} 100
      node_memory_MemAvailable_bytes{node="core"} 50 5@75
    fires: [core]
  - case: a short peak
    series: |
      node_memory_MemTotal_bytes{node="core"} 100
      node_memory_MemAvailable_bytes{node="core"} 50 5@85
crash-loop:
  - case: at the longest back-off
    series: |
      kube_pod_info{namespace="notes",pod="a"} 1
      kube_pod_container_status_restarts_total{namespace="notes",pod="a",container="c"} 200 201@52 202@58 203@63 204@69 205@74 206@80 207@85
    fires: [notes/a]
  - case: old restarts, a few at the start, and a pod that has been replaced
    series: |
      kube_pod_info{namespace="notes",pod="a"} 1
      kube_pod_container_status_restarts_total{namespace="notes",pod="a",container="c"} 200
      kube_pod_info{namespace="notes",pod="b"} 1@70
      kube_pod_container_status_restarts_total{namespace="notes",pod="b",container="c"} 0@70 2@71
      kube_pod_info{namespace="notes",pod="gone"} 1 -@78
      kube_pod_container_status_restarts_total{namespace="notes",pod="gone",container="c"} 0 9@75 -@78
pod-unready:
  - case: one that cannot be scheduled, and one whose probe fails
    series: |
      kube_pod_info{namespace="notes",pod="a"} 1
      kube_pod_status_phase{namespace="notes",pod="a",phase="Pending"} 1
      kube_pod_status_phase{namespace="notes",pod="a",phase="Running"} 0
      kube_pod_info{namespace="notes",pod="b"} 1
      kube_pod_status_phase{namespace="notes",pod="b",phase="Running"} 1
      kube_pod_status_ready{namespace="notes",pod="b",condition="true"} 1 0@70
    fires: [notes/a, notes/b]
  - case: a job's run that waits for its turn, and the pod of a Job that no schedule owns
    series: |
      kube_pod_info{namespace="notes",pod="a",created_by_kind="Job",created_by_name="tidy-1"} 1
      kube_pod_status_phase{namespace="notes",pod="a",phase="Pending"} 1
      kube_job_owner{namespace="notes",job_name="tidy-1",owner_kind="CronJob",owner_name="tidy"} 1
      kube_pod_info{namespace="notes",pod="b",created_by_kind="Job",created_by_name="backup"} 1
      kube_pod_status_phase{namespace="notes",pod="b",phase="Pending"} 1
      kube_job_owner{namespace="notes",job_name="backup",owner_kind="Backup",owner_name="nightly"} 1
    fires: [notes/b]
  - case: one that is ready, and a job that has finished
    series: |
      kube_pod_info{namespace="notes",pod="a"} 1
      kube_pod_status_phase{namespace="notes",pod="a",phase="Running"} 1
      kube_pod_status_ready{namespace="notes",pod="a",condition="true"} 1
      kube_pod_info{namespace="notes",pod="job"} 1
      kube_pod_status_phase{namespace="notes",pod="job",phase="Running"} 0
      kube_pod_status_phase{namespace="notes",pod="job",phase="Succeeded"} 1
      kube_pod_status_ready{namespace="notes",pod="job",condition="true"} 0
job-failed:
  - case: a first run, beside another job that succeeds
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_job_created{namespace="notes",job_name="a-1"} NOW-2
      kube_job_failed{namespace="notes",job_name="a-1",condition="true"} 1
      kube_job_failed{namespace="notes",job_name="a-1",condition="false"} 0
      kube_cronjob_info{namespace="notes",cronjob="b"} 1
      kube_job_owner{namespace="notes",job_name="b-1",owner_kind="CronJob",owner_name="b"} 1
      kube_job_created{namespace="notes",job_name="b-1"} NOW-1
      kube_job_complete{namespace="notes",job_name="b-1",condition="true"} 1
      kube_job_complete{namespace="notes",job_name="b-1",condition="false"} 0
    fires: [notes/a]
  - case: a failure after a success, while the next run goes on
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_job_created{namespace="notes",job_name="a-1"} NOW-48
      kube_job_complete{namespace="notes",job_name="a-1",condition="true"} 1
      kube_job_complete{namespace="notes",job_name="a-1",condition="false"} 0
      kube_job_owner{namespace="notes",job_name="a-2",owner_kind="CronJob",owner_name="a"} 1
      kube_job_created{namespace="notes",job_name="a-2"} NOW-24
      kube_job_failed{namespace="notes",job_name="a-2",condition="true"} 1
      kube_job_failed{namespace="notes",job_name="a-2",condition="false"} 0
      kube_job_owner{namespace="notes",job_name="a-3",owner_kind="CronJob",owner_name="a"} 1
      kube_job_created{namespace="notes",job_name="a-3"} NOW-1
    fires: [notes/a]
  - case: a success by croft run after a failure
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_job_created{namespace="notes",job_name="a-1"} NOW-5
      kube_job_failed{namespace="notes",job_name="a-1",condition="true"} 1
      kube_job_failed{namespace="notes",job_name="a-1",condition="false"} 0
      kube_job_owner{namespace="notes",job_name="a-run-x",owner_kind="CronJob",owner_name="a"} 1@86
      kube_job_created{namespace="notes",job_name="a-run-x"} NOW-0.1@86
      kube_job_complete{namespace="notes",job_name="a-run-x",condition="true"} 1@86
      kube_job_complete{namespace="notes",job_name="a-run-x",condition="false"} 0@86
  - case: a job that has never run, and one that has been removed
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="b-1",owner_kind="CronJob",owner_name="b"} 1
      kube_job_created{namespace="notes",job_name="b-1"} NOW-5
      kube_job_failed{namespace="notes",job_name="b-1",condition="true"} 1
      kube_job_failed{namespace="notes",job_name="b-1",condition="false"} 0
job-stuck:
  - case: an image that cannot be pulled
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_pod_info{namespace="notes",pod="a-1-p",created_by_kind="Job",created_by_name="a-1"} 1
      kube_pod_created{namespace="notes",pod="a-1-p"} NOW-1
      kube_pod_status_phase{namespace="notes",pod="a-1-p",phase="Pending"} 1
    fires: [notes/a]
  - case: a run that hangs while the next is overdue
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_pod_info{namespace="notes",pod="a-1-p",created_by_kind="Job",created_by_name="a-1"} 1
      kube_pod_created{namespace="notes",pod="a-1-p"} NOW-28
      kube_pod_status_phase{namespace="notes",pod="a-1-p",phase="Running"} 1
      kube_cronjob_next_schedule_time{namespace="notes",cronjob="a"} NOW-4
    fires: [notes/a]
  - case: a long run, and one that waits for it
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-run-x",owner_kind="CronJob",owner_name="a"} 1
      kube_pod_info{namespace="notes",pod="a-run-x-p",created_by_kind="Job",created_by_name="a-run-x"} 1
      kube_pod_created{namespace="notes",pod="a-run-x-p"} NOW-2
      kube_pod_status_phase{namespace="notes",pod="a-run-x-p",phase="Running"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_pod_info{namespace="notes",pod="a-1-p",created_by_kind="Job",created_by_name="a-1"} 1
      kube_pod_created{namespace="notes",pod="a-1-p"} NOW-1
      kube_pod_status_phase{namespace="notes",pod="a-1-p",phase="Pending"} 1
      kube_cronjob_next_schedule_time{namespace="notes",cronjob="a"} NOW-0.5
  - case: a slow pull, and a job that is not due
    series: |
      kube_cronjob_info{namespace="notes",cronjob="a"} 1
      kube_job_owner{namespace="notes",job_name="a-1",owner_kind="CronJob",owner_name="a"} 1
      kube_pod_info{namespace="notes",pod="a-1-p",created_by_kind="Job",created_by_name="a-1"} 1
      kube_pod_created{namespace="notes",pod="a-1-p"} NOW-0.2
      kube_pod_status_phase{namespace="notes",pod="a-1-p",phase="Pending"} 1
      kube_cronjob_info{namespace="notes",cronjob="b"} 1
      kube_cronjob_next_schedule_time{namespace="notes",cronjob="b"} NOW+700
volume-space:
  - case: nearly full
    series: |
      kubelet_volume_stats_used_bytes{namespace="notes",persistentvolumeclaim="data"} 80
      kubelet_volume_stats_available_bytes{namespace="notes",persistentvolumeclaim="data"} 10
    fires: [notes/data]
  - case: with a fifth left
    series: |
      kubelet_volume_stats_used_bytes{namespace="notes",persistentvolumeclaim="data"} 80
      kubelet_volume_stats_available_bytes{namespace="notes",persistentvolumeclaim="data"} 20
flux:
  - case: one that fails and tries again, and one that no controller has seen
    series: |
      gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name="notes",ready="False"} 1 -@80 1@85
      gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name="notes",ready="Unknown"} 1@80 -@85
      gotk_resource_info{customresource_kind="HelmRelease",namespace="wiki",name="wiki"} 1
    fires: [HelmRelease wiki, Kustomization notes]
  - case: one that is ready, one that is suspended, and a rollout
    series: |
      gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name="a",ready="True"} 1
      gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name="b",ready="False",suspended="true"} 1
      gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name="c",ready="True"} 1 -@82
      gotk_resource_info{customresource_kind="Kustomization",namespace="flux-system",name="c",ready="Unknown"} 1@82
certificate:
  - case: one with ten days left, and one that was never issued
    series: |
      certmanager_certificate_expiration_timestamp_seconds{namespace="traefik-edge",name="a"} NOW+240
      certmanager_certificate_expiration_timestamp_seconds{namespace="traefik-edge",name="b"} 0
    fires: [traefik-edge/a, traefik-edge/b]
  - {case: one that is due for renewal, series: 'certmanager_certificate_expiration_timestamp_seconds{namespace="traefik-edge",name="a"} NOW+700'}
database:
  - {case: it does not answer its exporter, series: "up{job=\"a\"} 1\ncnpg_collector_up 1 0@86", fires: [PostgreSQL]}
  - {case: its pod is gone, series: "up{job=\"a\"} 1\ncnpg_collector_up 1 -@80", fires: [PostgreSQL]}
  - {case: a restart, series: "up{job=\"a\"} 1\ncnpg_collector_up 1 0@88 1@89"}
  - {case: when nothing at all is scraped, series: "up{job=\"a\"} 1 -@70\ncnpg_collector_up 1 -@70"}
connections:
  - case: one tenant of two
    series: |
      cnpg_tenant_connection_limit{role="leaky"} 50
      cnpg_tenant_connections{role="leaky"} 10 50@80
      cnpg_tenant_connection_limit{role="quiet"} 50
      cnpg_tenant_connections{role="quiet"} 40
    fires: [leaky]
  - case: a short burst
    series: |
      cnpg_tenant_connection_limit{role="busy"} 50
      cnpg_tenant_connections{role="busy"} 10 50@88
logs-undelivered:
  - case: one node keeps trying
    series: |
      fluentbit_output_retries_total{name="http.0",node="gate"} 0 8@75 30@78 70@81 120@84 190@87 260@90
      fluentbit_output_retries_total{name="http.0",node="core"} 0
    fires: [gate]
  - case: it keeps trying after a restart
    series: 'fluentbit_output_retries_total{name="http.0",node="gate"} 0 8@75 30@78 2@81 9@84 30@87 70@90'
    fires: [gate]
  - {case: the store restarts, series: 'fluentbit_output_retries_total{name="http.0",node="gate"} 0 8@84 12@85'}
  - {case: an outage is over, series: 'fluentbit_output_retries_total{name="http.0",node="gate"} 0 8@60 300@70 900@80'}
logs-lost:
  - case: the buffer is full
    series: 'fluentbit_output_dropped_records_total{name="http.0",node="gate"} 0 44961@85'
    fires: [gate]
  - {case: over an hour ago, series: 'fluentbit_output_dropped_records_total{name="http.0",node="gate"} 0 44961@20'}
  - {case: none ever, series: 'fluentbit_output_dropped_records_total{name="http.0",node="gate"} 0'}
target:
  - {case: down for long, series: 'up{job="gatus",instance="gatus-1"} 1 0@70', fires: [gatus at gatus-1]}
  - {case: down for a moment, series: 'up{job="gatus",instance="gatus-1"} 1 0@85'}
unreachable:
  - case: neither port answers
    series: |
      up{job="kubelet",node="gate"} 1 0@85
      up{job="node-exporter",node="gate"} 1 0@85
    fires: [gate]
  - case: only the exporter is down
    series: |
      up{job="kubelet",node="gate"} 1
      up{job="node-exporter",node="gate"} 0
pods-cut-off:
  - case: the routes are gone, and both nodes answer on the mesh
    series: |
      up{job="kubelet",node="core"} 1
      up{job="kubelet",node="gate"} 1
      up{job="log-collector",node="core"} 1
      up{job="log-collector",node="gate"} 1 0@80
      kube_pod_info{namespace="log-collector",pod="p",node="gate"} 1
      kube_pod_status_ready{namespace="log-collector",pod="p",condition="true"} 1
      kube_pod_status_ready{namespace="log-collector",pod="p",condition="false"} 0
    fires: [gate]
  - case: kube-state-metrics is among the pods that cannot be reached
    series: |
      up{job="kubelet",node="core"} 1
      up{job="kubelet",node="gate"} 1
      up{job="log-collector",node="gate"} 1 0@80
    fires: [gate]
  - case: the routes came back with a restart of k3s
    series: |
      up{job="kubelet",node="core"} 1
      up{job="kubelet",node="gate"} 1
      up{job="log-collector",node="gate"} 1 0@86 1@88
  - case: the only node
    series: |
      up{job="kubelet",node="core"} 1
      up{job="node-exporter",node="core"} 1
      up{job="log-collector",node="core"} 0
  - case: a node that is off
    series: |
      up{job="kubelet",node="core"} 1
      up{job="kubelet",node="gate"} 0
      up{job="log-collector",node="gate"} 0
  - case: a collector that has crashed
    series: |
      up{job="kubelet",node="core"} 1
      up{job="kubelet",node="gate"} 1
      up{job="log-collector",node="gate"} 0
      kube_pod_info{namespace="log-collector",pod="p",node="gate"} 1
      kube_pod_status_ready{namespace="log-collector",pod="p",condition="true"} 0
k3s-certificate:
  - case: by k3s's own metric on a node with no timer, and by the timer's on one whose kubelet is gone
    series: |
      k3s_certificate_expiration_seconds{node="core",subject="CN=system:admin",usages="ClientAuth"} 1728000
      k3s_certificate_expiration_seconds{node="core",subject="CN=core",usages="ServerAuth"} 25920000
      croft_k3s_certificate_expiration_timestamp_seconds{node="gate"} NOW-48
    fires: [core, gate]
  - case: one that is due for renewal, and an authority, which no restart renews
    series: |
      croft_k3s_certificate_expiration_timestamp_seconds{node="core"} NOW+1900
      k3s_certificate_expiration_seconds{node="core",subject="CN=core",usages="ServerAuth"} 6840000
      k3s_certificate_expiration_seconds{node="core",subject="CN=k3s-server-ca@1",usages="CertSign"} 86400
backup-failed:
  - case: the first failure, which is the counter's first value
    series: |
      k8up_jobs_total{namespace="links",jobType="backup"} 7 8@80
      k8up_jobs_failed_counter{namespace="links",jobType="backup"} 1@80
    fires: [backup in links]
  - {case: only successes, series: 'k8up_jobs_total{namespace="links",jobType="backup"} 7 8@80'}
backup-old:
  - case: one that is old, and one with no series
    series: |
      k8up_snapshot_timestamp_seconds{namespace="postgres",name="a"} NOW-27
      k8up_snapshot_timestamp_seconds{namespace="links",name="b"} NOW-3
    fires: [open-webui, postgres]
  - {case: no series at all, series: "", fires: [links, open-webui, postgres]}
  - case: older snapshots beside new ones, and those of an app that is gone
    series: |
      k8up_snapshot_timestamp_seconds{namespace="postgres",name="a"} NOW-49
      k8up_snapshot_timestamp_seconds{namespace="postgres",name="b"} NOW-25
      k8up_snapshot_timestamp_seconds{namespace="links",name="c"} NOW-3
      k8up_snapshot_timestamp_seconds{namespace="open-webui",name="d"} NOW-3
      k8up_snapshot_timestamp_seconds{namespace="gone",name="e"} NOW-900
