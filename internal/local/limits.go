package local

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/local/cgroup"
	"github.com/croft/croft/internal/prose"
)

// limits returns what croft.yaml lets a server's workload use. The amounts that a cluster takes for granted are left
// out, since one machine has no scheduler to inform.
func (e *expander) limits() (limits cgroup.Limits) {
	resources := e.workload.Resources
	if e.workload.Name == "" {
		resources = e.unit.Resources
	}
	if !e.plan.Site.Served {
		return limits
	}
	if resources.Memory != "" && (e.unit.App || resources.MemoryIsChosen) {
		memory, err := resource.ParseQuantity(resources.Memory)
		e.fail(err)
		limits.Memory = memory.Value()
	}
	if resources.CPU != "" {
		cpu, err := resource.ParseQuantity(resources.CPU)
		e.fail(err)
		// In a cluster, a program that names no amount asks for 10m. Here it has the weight 100.
		limits.Weight = min(cpu.MilliValue()*10, 10000)
	}
	return limits
}

// limitWarnings says whose resources do not hold.
func (d *daemon) limitWarnings() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var limited []string
	for _, p := range d.desired.Processes {
		if p.Limits != (cgroup.Limits{}) {
			limited = append(limited, p.Name)
		}
	}
	if d.whyNoLimits == nil || len(limited) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the resources of %s do not hold: %v", prose.List(limited), d.whyNoLimits)}
}
