package kube

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/plan"
)

// PlatformUser is the uid of the platform's own programs, most of whose images would run as root, and of the jobs that
// back up their files.
const PlatformUser = 65532

// NameLabel is the label whose value, on a workload's pods, is its [ObjectName].
const NameLabel = "app.kubernetes.io/name"

// ObjectName is the name of the Deployment, the Secret and the ConfigMap of one of c's workloads.
func ObjectName(c *plan.Component, workload string) string {
	if workload == "" {
		return c.Name
	}
	return c.Name + "-" + workload
}

// PodLabels returns the labels that select the pods of one of c's workloads, and no other's.
func PodLabels(c *plan.Component, workload string) map[string]string {
	return map[string]string{NameLabel: ObjectName(c, workload)}
}

// NodeSelector returns the labels of c's node.
func NodeSelector(c *plan.Component) map[string]string {
	return map[string]string{"kubernetes.io/hostname": c.Node}
}

// Service returns the Service that leads to one of c's ports. That of a workload with a name has just that name, at
// which the component's other workloads find it.
func Service(c *plan.Component, port plan.Port) plan.Service {
	switch {
	case port.Workload != "":
		return plan.Service{Name: port.Workload, Port: port.Number}
	case c.Service == nil:
		return plan.Service{Name: c.Name, Port: port.Number}
	case port == c.Ports[0]:
		return *c.Service
	}
	return plan.Service{Name: c.Service.Name, Port: port.Number}
}

// Requirements returns a container's requests and limits. Memory is the limit, and a quarter of it is requested, since
// most programs idle far below their peak and a small node could not otherwise hold them all. CPU is only requested:
// a limit would slow a program down while the node has time to spare.
func Requirements(r plan.Resources) (requests, limits map[string]string) {
	memory := cmp.Or(r.Memory, "512Mi")
	limit := resource.MustParse(memory) // croft.yaml's amounts are checked as it is read
	quarter := fmt.Sprintf("%dMi", limit.Value()/4>>20)
	return map[string]string{"cpu": cmp.Or(r.CPU, "10m"), "memory": quarter}, map[string]string{"memory": memory}
}
