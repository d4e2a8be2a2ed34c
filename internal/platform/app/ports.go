package app

import (
	"cmp"
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// ports lists those of the app and then those of each service. Each container's begin with its key port, and go on
// with TCP, so that the first can be probed if any can.
func ports(app spec.App) (all []plan.Port) {
	for m := range app.Members() {
		var own []plan.Port
		if m.Port != 0 {
			own = []plan.Port{{Name: plan.PortName(m.Name, spec.ServicePort), Workload: m.Name, Number: m.Port}}
		}
		if m.Port != 0 && m.Name == "" {
			own[0].Name = spec.AppPort
			if app.Protocol != "http" {
				own[0].Scheme = plan.Scheme(app.Protocol)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(m.Ports)) {
			own = append(own, furtherPort(m, name))
		}
		slices.SortStableFunc(own, func(a, b plan.Port) int { return cmp.Compare(a.Protocol, b.Protocol) })
		all = append(all, own...)
	}
	return all
}

func furtherPort(m spec.Member, name string) plan.Port {
	given := m.Ports[name]
	port := plan.Port{Name: plan.PortName(m.Name, name), Workload: m.Name, Number: given.Port}
	if given.Protocol == plan.UDP.String() {
		port.Protocol = plan.UDP
	}
	if given.Expose == plan.Internal || given.Expose == plan.Edge {
		port.Publish = plan.Publish{
			Exposure: given.Expose, Number: given.PublishedNumber(), OnHostNetwork: m.Network != "",
		}
	}
	return port
}

// health returns how to tell that one of c's containers works, or nil if it has no TCP port.
func health(c *plan.Component, m spec.Member) *plan.Endpoint {
	ports := c.PortsOf(m.Name)
	if len(ports) == 0 || ports[0].Protocol != plan.TCP {
		return nil
	}
	return &plan.Endpoint{Port: ports[0].Name, Path: m.Health.Path}
}
