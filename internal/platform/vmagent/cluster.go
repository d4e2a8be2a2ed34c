package vmagent

import (
	"strconv"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount/"

type discovery struct {
	Role       string `yaml:"role"`
	Namespaces struct {
		Names []string `yaml:"names"`
	} `yaml:"namespaces,omitempty"`
}

type relabel struct {
	Action string   `yaml:"action,omitempty"`
	From   []string `yaml:"source_labels,flow"`
	Regex  string   `yaml:"regex,omitempty"`
	To     string   `yaml:"target_label,omitempty"`
}

type tlsConfig struct {
	CAFile     string `yaml:"ca_file,omitempty"`
	Unverified bool   `yaml:"insecure_skip_verify,omitempty"`
}

func keep(label, regex string) relabel {
	return relabel{Action: "keep", From: []string{label}, Regex: regex}
}
func copyLabel(from, to string) relabel { return relabel{From: []string{from}, To: to} }

// inCluster finds every target through the API, so that no address has to be written down.
func inCluster(s *spec.Spec, g *plan.Graph) (plan.Body, error) {
	kubelet := nodeJob("kubelet", "/metrics")
	// The rest is large, and in k3s includes the whole control plane's.
	kubelet.MetricRelabel = []relabel{keep("__name__", "kubelet_volume_stats_.*|"+kube.K3sCertificateMetric)}
	jobs := []job{kubelet, nodeJob("cadvisor", "/metrics/cadvisor")}
	var calls []plan.Call
	for _, c := range g.Components() {
		if c.Metrics == nil {
			continue
		}
		jobs = append(jobs, podJob(c))
		if c.Name != name {
			calls = append(calls, plan.Call{Component: c.Name, Port: c.Metrics.Port})
		}
	}
	body, err := build(s, g, jobs)
	body.Calls = calls
	body.Main().Rules = []plan.Rule{
		{Resources: []string{"nodes", "pods"}, Verbs: []string{"get", "list", "watch"}},
		// nodes/proxy would also allow running commands in any container.
		{Resources: []string{"nodes/metrics"}, Verbs: []string{"get"}},
	}
	return body, err
}

// nodeJob scrapes each kubelet directly, on its own port.
func nodeJob(name, path string) job {
	const node = "__meta_kubernetes_node_name"
	return job{
		Name: name, Scheme: "https", Path: path,
		TokenFile: serviceAccount + "token", TLS: tlsConfig{CAFile: serviceAccount + "ca.crt"},
		Discovery: []discovery{{Role: "node"}},
		Relabel:   []relabel{copyLabel(node, "node"), copyLabel(node, "instance")},
	}
}

// podJob adds no namespace or pod label, which would hide those of a program that reports on other pods.
func podJob(c *plan.Component) job {
	const node = "__meta_kubernetes_pod_node_name"
	pods := discovery{Role: "pod"}
	pods.Namespaces.Names = []string{c.Namespace}
	port, _ := c.Port(c.Metrics.Port)
	j := componentJob(c)
	j.Discovery = []discovery{pods}
	j.Relabel = []relabel{
		keep("__meta_kubernetes_pod_container_port_number", strconv.Itoa(port.Number)),
		keep("__meta_kubernetes_pod_phase", "Running"),
	}
	if len(c.ServiceWorkloads) > 0 {
		// A service may have a port of the same number.
		j.Relabel = append(j.Relabel, keep("__meta_kubernetes_pod_container_name", kube.ObjectName(c, port.Workload)))
	}
	if c.EveryNode {
		j.Relabel = append(j.Relabel, copyLabel(node, "node"), copyLabel(node, "instance"))
	} else {
		j.Relabel = append(j.Relabel, copyLabel("__meta_kubernetes_pod_name", "instance"))
	}
	return j
}
