// Package vmagent defines the scraper. It has a job for every component that declares metrics, and for each that
// croft.yaml adds.
package vmagent

import (
	"fmt"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	name           = "vmagent"
	scrapeInterval = 15 * time.Second
)

// Define returns vmagent.
func Define(s *spec.Spec) plan.Definition {
	return plan.Definition{
		Local:   func(g *plan.Graph) (plan.Body, error) { return build(s, g, append(staticJobs(g), daemonJob)) },
		Cluster: func(g *plan.Graph) (plan.Body, error) { return inCluster(s, g) },
		Component: plan.Component{
			Name: name, Title: "vmagent",
			Role:      plan.MetricsScraper,
			Ports:     []plan.Port{{Name: "http", Number: 8429}},
			Volumes:   []plan.Volume{{Name: "buffer", Scratch: true}},
			Needs:     []plan.Role{plan.MetricsStore},
			Health:    &plan.Endpoint{Port: "http", Path: "/health"},
			Metrics:   &plan.Endpoint{Port: "http", Path: "/metrics"},
			Resources: plan.Resources{Memory: "256Mi"},
		},
	}
}

type config struct {
	Global struct {
		ScrapeInterval time.Duration `yaml:"scrape_interval"`
		ExternalLabels struct {
			Cluster string `yaml:"cluster"`
		} `yaml:"external_labels"`
	} `yaml:"global"`
	Jobs []job `yaml:"scrape_configs"`
}

type job struct {
	Name          string         `yaml:"job_name"`
	Scheme        string         `yaml:"scheme,omitempty"`
	Path          string         `yaml:"metrics_path"`
	Interval      time.Duration  `yaml:"scrape_interval,omitempty"`
	TokenFile     plan.Text      `yaml:"bearer_token_file,omitempty"`
	Static        []staticConfig `yaml:"static_configs,omitempty"`
	TLS           tlsConfig      `yaml:"tls_config,omitempty"`
	Discovery     []discovery    `yaml:"kubernetes_sd_configs,omitempty"`
	Relabel       []relabel      `yaml:"relabel_configs,omitempty"`
	MetricRelabel []relabel      `yaml:"metric_relabel_configs,omitempty"`
}

type staticConfig struct {
	Targets []plan.Text       `yaml:"targets"`
	Labels  map[string]string `yaml:"labels,omitempty"`
}

// daemonJob scrapes croft itself on one machine. No job in croft.yaml has a colon in its name.
var daemonJob = job{
	Name: "croft:daemon", Path: "/metrics",
	Static: []staticConfig{{Targets: []plan.Text{"((state.metrics))"}, Labels: map[string]string{"instance": "croft"}}},
}

// componentJob returns c's job, with no targets. vmagent speaks HTTP/1.1 to a port that is h2c, and most take both.
func componentJob(c *plan.Component) job {
	j := job{Name: c.Name, Path: c.Metrics.Path}
	if backend := c.Backend(c.Metrics.Port); backend.Scheme == plan.HTTPS {
		j.Scheme, j.TLS.Unverified = string(plan.HTTPS), backend.Unverified
	}
	return j
}

// staticJobs scrapes each component at its one address. The instance is its name, since a port may change.
func staticJobs(g *plan.Graph) []job {
	var jobs []job
	for _, c := range g.Components() {
		if c.Metrics == nil {
			continue
		}
		if port, _ := c.Port(c.Metrics.Port); !port.Sidecar {
			target := staticConfig{
				Targets: []plan.Text{c.Address(c.Metrics.Port)},
				Labels:  map[string]string{"instance": c.Name},
			}
			if c.EveryNode {
				target.Labels["node"] = "localhost"
			}
			j := componentJob(c)
			j.Static = []staticConfig{target}
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func build(s *spec.Spec, g *plan.Graph, jobs []job) (plan.Body, error) {
	var files []plan.File
	for i, extra := range s.Monitoring.Scrape {
		j := job{
			Name: extra.Name, Scheme: extra.Scheme, Path: extra.Path, Interval: extra.Interval,
			Static: []staticConfig{{Targets: extra.Targets}},
		}
		if extra.Token != "" {
			// In the scrape file, vmagent would expand any %{NAME} in the token.
			token := plan.File{Name: fmt.Sprintf("token-%d", i), Content: extra.Token}
			files, j.TokenFile = append(files, token), plan.Ref("files", token.Name)
		}
		jobs = append(jobs, j)
	}
	c := config{Jobs: jobs}
	c.Global.ScrapeInterval = scrapeInterval
	c.Global.ExternalLabels.Cluster = s.Name
	file, err := plan.YAMLFile("scrape.yml", c)
	return plan.Body{Workloads: []plan.Workload{{
		Program: plan.Program{Pin: "vmagent"},
		Mounts:  []plan.Mount{{Volume: "buffer", Path: "/buffer"}},
		Args: []plan.Text{
			"-httpListenAddr=((listen))",
			"-promscrape.config=((files.scrape.yml))",
			"-remoteWrite.url=" + g.Performer(plan.MetricsStore).URL() + "/api/v1/write",
			"-remoteWrite.tmpDataPath=((volumes.buffer))",
			// Without a limit, a store that stays down fills the disk.
			"-remoteWrite.maxDiskUsagePerURL=1GiB",
		},
		Files: append(files, file),
	}}}, err
}
