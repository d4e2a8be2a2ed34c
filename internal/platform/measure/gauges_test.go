package measure_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/grafana/dashboards"
	"github.com/croft/croft/internal/platform/measure"
)

// grow has a counter scraped every 15 seconds from one time to another, starting at a value and rising steadily.
func (s *store) grow(series string, first, perSecond float64, from, to int64) {
	for at := s.ago(from) + 7; at < s.ago(to); at += 15 {
		fmt.Fprintf(&s.samples, "%s %f %d\n", series, first+perSecond*float64(at-s.ago(from)), at*1000)
	}
}

// gauges has each line's series scraped with its value for the last ten minutes.
func (s *store) gauges(lines string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		line = strings.TrimSpace(line)
		var value int64
		space := strings.LastIndex(line, " ")
		_, err := fmt.Sscan(line[space:], &value)
		must(s.t, err)
		s.hold(line[:space], value, 10, 0)
	}
}

// panelQueries returns the queries of the platform's dashboards by "dashboard/panel", with every variable at All.
func panelQueries(t *testing.T) map[string][]string {
	t.Helper()
	g, _ := plan.NewGraph(nil)
	files, err := dashboards.Platform(g, nil)
	must(t, err)
	variables := strings.NewReplacer("$__rate_interval", "2m", "$__range", "1h",
		"$namespace", ".*", "$pod", ".*", "$node", ".*", "$job", ".*")
	queries := map[string][]string{}
	for _, file := range files {
		var board struct {
			Panels []struct {
				Title   string
				Targets []struct{ Expr string }
			}
		}
		must(t, json.Unmarshal([]byte(file.JSON), &board))
		for _, panel := range board.Panels {
			for _, target := range panel.Targets {
				key := file.Name + "/" + panel.Title
				queries[key] = append(queries[key], variables.Replace(target.Expr))
			}
		}
	}
	return queries
}

func (s *store) feedNode() {
	s.gauges(`
		kube_node_status_condition{node="n",condition="Ready",status="true"} 1
		kube_node_status_condition{node="n",condition="Ready",status="false"} 0
		kube_node_status_condition{node="lost",condition="Ready",status="true"} 0
		up{job="kubelet",node="n"} 1
		up{job="node-exporter",node="n"} 0
		node_memory_MemTotal_bytes{node="n"} 1000
		node_memory_MemAvailable_bytes{node="n"} 250
		node_load5{node="n"} 3
		node_filesystem_size_bytes{node="n",device="sda",fstype="ext4"} 1050
		node_filesystem_free_bytes{node="n",device="sda",fstype="ext4"} 450
		node_filesystem_avail_bytes{node="n",device="sda",fstype="ext4"} 400
		node_filesystem_files{node="n",device="sda",fstype="ext4"} 100
		node_filesystem_files_free{node="n",device="sda",fstype="ext4"} 90
		node_filesystem_size_bytes{node="n",device="tmpfs",fstype="tmpfs"} 10
		node_filesystem_free_bytes{node="n",device="tmpfs",fstype="tmpfs"} 0
		node_filesystem_avail_bytes{node="n",device="tmpfs",fstype="tmpfs"} 0`)
	s.hold(`node_boot_time_seconds{node="n"}`, s.ago(120), 10, 0)
	s.grow(`node_cpu_seconds_total{node="n",cpu="0",mode="idle"}`, 5000, 0.5, 10, 0)
	s.grow(`node_cpu_seconds_total{node="n",cpu="1",mode="idle"}`, 5000, 1, 10, 0)
	s.grow(`node_cpu_seconds_total{node="n",cpu="0",mode="user"}`, 5000, 0.5, 10, 0)
	for i, counter := range []string{
		"disk_read_bytes", "disk_written_bytes", "network_receive_bytes", "network_transmit_bytes",
		"network_receive_errs", "network_transmit_errs",
	} {
		// The scraper meets these counters a minute ago, when they are already high.
		s.grow("node_"+counter+`_total{node="n",device="d"}`, 1e6, float64(i+1), 1, 0)
	}
}

// feedPods gives the pod p a container that has just restarted, and has two exporters report it.
func (s *store) feedPods() {
	const pod = `namespace="a",pod="p"`
	for _, exporter := range []string{"old", "new"} {
		s.gauges(strings.ReplaceAll(`
			kube_pod_info{POD,uid="u"} 1
			kube_pod_status_phase{POD,phase="Running"} 1
			kube_pod_status_phase{POD,phase="Pending"} 0
			kube_pod_status_ready{POD,condition="true"} 0
			kube_pod_container_resource_limits{POD,container="c",resource="memory"} 400
			kube_pod_container_status_last_terminated_reason{POD,container="c",reason="OOMKilled"} 1`,
			"POD", fmt.Sprintf("%s,instance=%q", pod, exporter)))
	}
	s.gauges(strings.ReplaceAll(`
		container_memory_working_set_bytes{POD,node="n",container="c",id="old"} 100
		container_memory_working_set_bytes{POD,node="n",container="c",id="new"} 300
		container_memory_working_set_bytes{POD,node="n",container="side"} 50
		container_memory_working_set_bytes{POD,node="n"} 350
		kubelet_volume_stats_used_bytes{namespace="a",persistentvolumeclaim="v"} 29
		kubelet_volume_stats_available_bytes{namespace="a",persistentvolumeclaim="v"} 71`, "POD", pod))
	restarts := "kube_pod_container_status_restarts_total{" + pod + `,uid="u",container="c"}`
	s.hold(restarts, 4, 90, 20)
	s.hold(restarts, 7, 20, 0)
	s.hold("kube_pod_container_state_started{"+pod+`,container="c"}`, s.ago(1), 1, 0)
	s.grow("container_cpu_usage_seconds_total{"+pod+`,container="c",id="old"}`, 50, 1, 10, 1)
	s.grow("container_cpu_usage_seconds_total{"+pod+`,container="c",id="new"}`, 0, 0.25, 1, 0)
	s.grow("container_cpu_usage_seconds_total{"+pod+"}", 50, 0.25, 10, 0)
	s.grow("container_network_receive_bytes_total{"+pod+`,interface="eth0"}`, 1e6, 10, 10, 0)
	s.grow("container_network_transmit_bytes_total{"+pod+`,interface="eth0"}`, 1e6, 20, 10, 0)
}

func (s *store) feedIngress() {
	const job, entry = `job="traefik-edge",instance="i"`, `job="traefik-edge",instance="i",entrypoint="websecure"`
	s.hold("process_start_time_seconds{"+job+"}", s.ago(20), 20, 0)
	s.hold("up{"+job+"}", 1, 20, 0)
	s.hold("traefik_open_connections{"+entry+"}", 6, 20, 0)
	s.hold("traefik_tls_certs_not_after{"+job+`,cn="x"}`, s.now+30*86400+60, 20, 0)
	for series, perSecond := range map[string]float64{
		"entrypoint_requests_total{" + entry + `,code="200"}`:                  7,
		"entrypoint_requests_total{" + entry + `,code="429"}`:                  1,
		"entrypoint_requests_total{" + entry + `,code="502"}`:                  2,
		"entrypoint_requests_total{" + job + `,entrypoint="admin",code="200"}`: 5,
		"entrypoint_requests_bytes_total{" + entry + "}":                       100,
		"entrypoint_responses_bytes_total{" + entry + "}":                      900,
		"service_requests_total{" + job + `,service="s@file",code="200"}`:      4,
		"service_request_duration_seconds_count{" + job + `,service="s@file"}`: 4,
		"service_request_duration_seconds_sum{" + job + `,service="s@file"}`:   1,
	} {
		s.grow("traefik_"+series, 0, perSecond, 20, 0)
	}
}

func TestEveryPanelAndGaugeGivesTheKnownValue(t *testing.T) {
	s := newStore(t)
	s.feedNode()
	s.feedPods()
	s.feedIngress()
	s.gauges(`
		gotk_resource_info{name="broken",ready="False"} 1
		gotk_resource_info{name="paused",ready="False",suspended="true"} 1
		gotk_resource_info{name="fine",ready="True"} 1
		cnpg_collector_up 1
		cnpg_tenant_connections{role="r"} 9
		cnpg_tenant_connection_limit{role="r"} 20`)
	s.hold(`certmanager_certificate_expiration_timestamp_seconds{namespace="a",name="c"}`, s.now+45*43200, 10, 0)
	s.hold(`k8up_snapshot_timestamp_seconds{namespace="kept",name="older"}`, s.ago(30*60), 10, 0)
	s.hold(`k8up_snapshot_timestamp_seconds{namespace="kept",name="newer"}`, s.ago(6*60), 10, 0)
	s.hold(`k8up_snapshot_timestamp_seconds{namespace="removed",name="last"}`, s.ago(90*60), 10, 0)
	s.load()

	// Each query's results are added up. The timelines repeat these queries and the alerts'.
	want := map[string][]float64{
		"cluster/Nodes down": {1}, "cluster/Pods not ready": {1}, "cluster/Restarts in the last hour": {3},
		"cluster/Flux objects not ready": {1}, "cluster/Fullest disk": {0.6},
		"cluster/Days left on a certificate": {22}, "cluster/Processor": {0.25}, "cluster/Memory": {0.75},
		"cluster/Restarts in this time": {3}, "cluster/Fullest volumes": {0.29},

		"nodes/Down": {1}, "nodes/Unreachable": {0}, "nodes/Since the last boot": {7200},
		"nodes/Busiest processor": {0.25}, "nodes/Fullest memory": {0.75}, "nodes/Fullest disk": {0.6},
		"nodes/Processor": {0.25}, "nodes/Memory": {0.75}, "nodes/Load for each core": {1.5},
		"nodes/Largest pods": {350}, "nodes/Disk space": {0.6},
		"nodes/Disk traffic": {1, 2}, "nodes/Network traffic": {3, 4}, "nodes/Network errors": {5, 6},

		"namespaces/Pods not ready": {1}, "namespaces/Restarts in the last hour": {3},
		"namespaces/Closest to a memory limit": {0.75}, "namespaces/Pods running": {1},
		"namespaces/Cores in use": {0.25}, "namespaces/Memory in use": {350}, "namespaces/Cores": {0.25},
		"namespaces/Memory": {350}, "namespaces/Volumes": {0.29}, "namespaces/Closest to their memory limits": {0.75},

		"pods/Not ready": {1}, "pods/Restarts in the last hour": {3}, "pods/Last killed for memory": {1},
		"pods/Closest to a memory limit": {0.75}, "pods/Since the last start": {60}, "pods/Memory in use": {350},
		"pods/Memory, of its limit": {0.75}, "pods/Memory": {350}, "pods/Cores": {0.25},
		"pods/Network traffic": {10, 20},

		"ingress/Ingresses down": {0}, "ingress/Failing": {0.2}, "ingress/Rate limited": {1}, "ingress/Requests": {10},
		"ingress/Open connections": {6}, "ingress/Days left on a certificate": {30},
		"ingress/Requests by answer": {10}, "ingress/Requests by service": {4},
		"ingress/Time to answer, on average": {0.25}, "ingress/Traffic": {100, 900},
	}
	for panel, queries := range panelQueries(t) {
		if strings.HasSuffix(panel, "/What is wrong, and since when") {
			continue
		}
		if len(want[panel]) != len(queries) {
			t.Errorf("%s has %d queries, and this test knows %d values", panel, len(queries), len(want[panel]))
			continue
		}
		for i, query := range queries {
			s.expect(panel, "sum("+query+")", want[panel][i])
		}
	}

	backedUp := func(name string) plan.Definition {
		return plan.Definition{Component: plan.Component{Name: name, Volumes: []plan.Volume{{Backup: true}}}}
	}
	g, _ := plan.NewGraph([]plan.Definition{backedUp("kept"), backedUp("new")})
	s.expect("BackupHours", "sum("+measure.BackupHours(g)+")", 6+measure.Never)
	s.expect("CertificateDays", measure.CertificateDays, 22.5)
	s.expect("DiskInodes", measure.DiskInodes, 0.1)
	s.expect("DatabaseUp", measure.DatabaseUp, 1)
	s.expect("TenantConnections", measure.TenantConnections, 0.45)
}
