package tree

import (
	_ "embed"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

//go:embed job_wait.sh
var waitScript string

// waitProgram has an image that is built on BusyBox, and that every node has already. A job's own may have no shell.
const waitProgram = "node-exporter"

// awaitPeers has a job's pod wait until it can reach what it calls. A program that keeps running is started again if
// its first connection is refused, but a job would fail at every run.
func (p *pod) awaitPeers() {
	addresses := p.peerAddresses()
	if len(addresses) == 0 {
		return
	}
	image, err := programs.Image(waitProgram)
	p.fail(err)
	if unit, runs := p.units[waitProgram]; runs {
		image = programs.WithTag(image, unit.Version)
	}
	p.spec.InitContainers = slices.Insert(p.spec.InitContainers, 0, corev1.Container{
		Name: p.name + "-wait", Image: p.image(image),
		Command:   []string{"sh", "-c", p.forKubelet(waitScript), "wait"},
		Args:      addresses,
		Resources: requirements(plan.Resources{Memory: "32Mi"}),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	})
}

// peerAddresses returns a host and then a TCP port for each pod that the workload may call through a network policy.
func (p *pod) peerAddresses() (addresses []string) {
	if p.workload.HostNetwork {
		return nil // it has no address of its own for a policy to learn
	}
	seen := map[string]bool{}
	for _, call := range p.unit.Wiring[p.workload.Name].Reaches {
		callee, runs := p.units[call.Component]
		if !runs || callee.OnHost() {
			continue
		}
		port, _ := callee.Port(call.Port)
		if peer := callee.WorkloadName(port.Workload); port.Protocol == plan.TCP && !seen[peer] {
			seen[peer] = true
			host := plan.Part{Kind: plan.InsideHost, Component: callee.Name, Name: port.Name}
			number := kube.Service(callee.Component, port).Port
			addresses = append(addresses, p.value(p.unit, p.workload, host), strconv.Itoa(number))
		}
	}
	return addresses
}
