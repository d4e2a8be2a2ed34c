package check

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

// A workload is an object that runs pods.
type workload struct {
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

func workloadsOf(c *fluxbuild.Cluster) []workload {
	var workloads []workload
	for _, o := range c.Objects {
		if path, ok := templatePaths[o.Type]; ok {
			workloads = append(workloads, workload{o, o.Get(path...)})
		}
	}
	return workloads
}

func (w workload) pod() fluxbuild.Value { return w.template.Get("spec") }

// containers lists the init containers too.
func (w workload) containers() []fluxbuild.Value {
	return slices.Concat(w.pod().Get("initContainers").Items(), w.pod().Get("containers").Items())
}

// beside returns the ID of another object in an object's namespace.
func beside(o *fluxbuild.Object, objectType, name string) fluxbuild.ID {
	return fluxbuild.ID{Target: o.Target, Type: objectType, Namespace: o.Namespace, Name: name}
}
