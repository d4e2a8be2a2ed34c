package local

import (
	"slices"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// servicePatience is the least time that an app waits for a service, which may in turn be waiting for the app.
const servicePatience = 20 * time.Second

// awaitServices has an app's own program start after those of its services that have a port.
func (e *expander) awaitServices(p *supervisor.Process) {
	if !e.unit.App || e.workload.Name != "" {
		return
	}
	for _, w := range e.unit.Workloads {
		if w.Name != "" && len(e.unit.PortsOf(w.Name)) > 0 {
			// With half of its time left, a service that does wait for the app can still become ready.
			p.Patience = max(p.Patience, servicePatience, w.Start/2)
			p.After = append(p.After, e.unit.WorkloadName(w.Name))
		}
	}
}

// isOnAppNetwork reports whether a container calls a workload of its own app by that workload's name and the port in
// croft.yaml, as in a cluster. A service is given its own name too, since it may pass its address on to the others.
func (e *expander) isOnAppNetwork(call plan.Call) bool {
	isAppCallingItself := e.isOwnPort(call) && e.workload.Name == ""
	return e.inContainer() && call.Component == e.unit.Name && !isAppCallingItself
}

// hostnames lists the names that a workload has inside its app. The first is the one that references stand for.
func hostnames(c *plan.Component, workload string) []string {
	if workload != "" {
		return []string{workload}
	}
	names := []string{c.Name}
	if c.Service != nil && c.Service.Name != c.Name {
		names = append(names, c.Service.Name)
	}
	return append(names, namesInCluster(c)...)
}

// appNetwork returns the network on which the app's containers reach those of its workloads that have a port.
func (e *expander) appNetwork() podman.Network {
	network := podman.Network{Name: e.unit.Name, Peers: e.edgePeer()}
	if len(e.unit.Workloads) == 1 {
		return network
	}
	for _, w := range e.unit.Workloads {
		ports := e.unit.PortsOf(w.Name)
		if len(ports) == 0 {
			continue
		}
		peer := podman.Peer{Name: e.unit.WorkloadName(w.Name), Hostnames: hostnames(e.unit.Component, w.Name)}
		for _, port := range ports {
			onMachine := e.port(e.unit.Name, port.Name)
			forward := podman.Forward{Protocol: port.Protocol, Inside: port.Number, Outside: onMachine}
			if !e.hasOwnNetwork(&w) && !slices.Contains(peer.Forwards, forward) {
				peer.Forwards = append(peer.Forwards, forward)
			}
		}
		network.Peers = append(network.Peers, peer)
	}
	return network
}

// partsOf names the processes of an app's services and jobs.
func (s desiredState) partsOf(app string) (names []string) {
	for _, p := range s.Processes {
		if p.Name != app && componentOf(p.Name) == app {
			names = append(names, p.Name)
		}
	}
	return names
}

// hasOnlyParts reports whether a row of the roster stands for an app with services or jobs, and no program of its own.
func (s desiredState) hasOnlyParts(row string) bool {
	isOwn := func(p supervisor.Process) bool { return p.Name == row }
	return !slices.ContainsFunc(s.Processes, isOwn) && len(s.partsOf(row)) > 0
}

// showServicesInApps has an app's own row count as ready only while those of its services do.
func showServicesInApps(rows health.Components) {
	for _, state := range []health.State{health.Failed, health.Starting} {
		for _, service := range rows {
			app := slices.IndexFunc(rows, func(c health.Component) bool { return c.Name == componentOf(service.Name) })
			if service.State != state || app < 0 || rows[app].State != health.Ready {
				continue
			}
			rows[app].State, rows[app].Reason = state, "waiting for "+service.Name
			if state == health.Failed {
				rows[app].Reason = "its service " + service.Name + " has failed"
			}
		}
	}
}
