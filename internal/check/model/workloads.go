package model

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Workload is an object that runs pods.
type Workload struct {
	*fluxbuild.Object
	// template has the pods' metadata and spec.
	template fluxbuild.Value
}

var templatePaths = map[string][]string{
	"Pod":              nil,
	"Deployment.apps":  {"spec", "template"},
	"StatefulSet.apps": {"spec", "template"},
	"DaemonSet.apps":   {"spec", "template"},
	"ReplicaSet.apps":  {"spec", "template"},
	"Job.batch":        {"spec", "template"},
	"CronJob.batch":    {"spec", "jobTemplate", "spec", "template"},
}

func workloadsOf(c *fluxbuild.Cluster) []Workload {
	var workloads []Workload
	for _, o := range c.Objects {
		if path, ok := templatePaths[o.Type]; ok {
			workloads = append(workloads, Workload{o, o.Get(path...)})
		}
	}
	return workloads
}

func (w Workload) pod() fluxbuild.Value { return w.template.Get("spec") }

// containers lists the init containers too.
func (w Workload) containers() []fluxbuild.Value {
	return slices.Concat(w.pod().Get("initContainers").Items(), w.pod().Get("containers").Items())
}
