package plan

import (
	"cmp"
	"fmt"
	"slices"
)

// A Unit is a component, its body, and what is derived from the two.
type Unit struct {
	*Component
	Body
	// Reads lists the secrets that the body refers to, by name.
	Reads []Secret
	// Reaches lists the other components' ports that any part of the body connects to.
	Reaches []Call
	// Wiring holds what is derived for each workload, by the workload's name.
	Wiring map[string]Wiring
}

// Wiring is what a target has to connect one workload to.
type Wiring struct {
	// Reads lists the secrets that the workload refers to, by name.
	Reads []Secret
	// Reaches lists the ports that the workload may connect to: those whose address it is given, those that its
	// component calls, and those of its component's other workloads.
	Reaches []Call
	// PassedPorts names the workload's own ports whose numbers are passed to its program, so that a target may choose
	// them. On any other port, the program listens at [Port.Number].
	PassedPorts []string
}

// A Call is a connection to one port of a component.
type Call struct {
	Component, Port string
}

// Readiness returns the probe that says when one of the unit's workloads is ready, or nil if it has none. The
// component's Health counts for the workload that has its port.
func (u Unit) Readiness(w *Workload) *Probe {
	if w.Ready != nil || u.Health == nil {
		return w.Ready
	}
	if port, _ := u.Port(u.Health.Port); port.Workload != w.Name {
		return nil
	}
	return &Probe{Endpoint: *u.Health}
}

func (g *Graph) buildUnit(c *Component, build Build) (Unit, error) {
	body, err := build(g)
	if err != nil {
		return Unit{}, err
	}
	unit := Unit{Component: c, Body: body, Wiring: map[string]Wiring{}}
	if err := unit.checkWorkloads(); err != nil {
		return Unit{}, err
	}
	shared, err := g.wire(c, nil, body.sharedTexts())
	if err != nil {
		return Unit{}, err
	}
	declared := g.declaredCalls(unit)
	reads, referenced := shared.Reads, shared.Reaches
	for i := range body.Workloads {
		w := &body.Workloads[i]
		wiring, err := g.wire(c, w, w.texts())
		if err != nil {
			return Unit{}, err
		}
		reads, referenced = slices.Concat(reads, wiring.Reads), slices.Concat(referenced, wiring.Reaches)
		wiring.Reaches = sortCalls(slices.Concat(wiring.Reaches, declared, c.siblingCalls(w)))
		unit.Wiring[w.Name] = wiring
	}
	referenced = slices.DeleteFunc(referenced, func(call Call) bool { return call.Component == c.Name })
	unit.Reads, unit.Reaches = sortSecrets(reads), sortCalls(slices.Concat(declared, referenced))
	return unit, nil
}

// checkWorkloads finds a name in the unit that leads to no workload or volume, or to two.
func (u Unit) checkWorkloads() error {
	seen := map[string]bool{}
	for _, w := range u.Workloads {
		name := u.WorkloadName(w.Name)
		if seen[w.Name] {
			return fmt.Errorf("two workloads are named %s", name)
		}
		seen[w.Name] = true
		for i, mount := range w.Mounts {
			if _, ok := u.Volume(mount.Volume); !ok {
				return fmt.Errorf("%s mounts the volume %q, which is not declared", name, mount.Volume)
			}
			if slices.ContainsFunc(w.Mounts[:i], func(m Mount) bool { return m.Volume == mount.Volume }) {
				return fmt.Errorf("%s mounts the volume %q twice", name, mount.Volume)
			}
		}
	}
	for _, port := range u.Ports {
		// Where there are no workloads, a chart or an operator makes what listens.
		madeElsewhere := len(u.Workloads) == 0 && port.Workload == ""
		if !madeElsewhere && !seen[port.Workload] {
			return fmt.Errorf("the port %q belongs to %s, which is missing", port.Name, u.WorkloadName(port.Workload))
		}
	}
	return nil
}

// wire derives what the references in texts ask for. The reader is nil for texts that belong to no workload.
func (g *Graph) wire(c *Component, reader *Workload, texts []Text) (Wiring, error) {
	var wiring Wiring
	for _, text := range texts {
		parts, err := g.ResolveFor(c, reader, text)
		if err != nil {
			return Wiring{}, err
		}
		for _, part := range parts {
			switch {
			case part.Kind == SecretValue:
				wiring.Reads = append(wiring.Reads, part.Secret)
			case part.Kind == InsideHost, g.isFurtherPort(part):
				wiring.Reaches = append(wiring.Reaches, Call{part.Component, part.Name})
			case part.Kind == PortNumber && reader != nil && part.Component == c.Name:
				if port, _ := c.Port(part.Name); port.Workload == reader.Name {
					wiring.PassedPorts = append(wiring.PassedPorts, part.Name)
				}
			}
		}
	}
	slices.Sort(wiring.PassedPorts)
	wiring.Reads, wiring.PassedPorts = sortSecrets(wiring.Reads), slices.Compact(wiring.PassedPorts)
	return wiring, nil
}

// declaredCalls lists the calls of a unit that no reference has to show.
func (g *Graph) declaredCalls(unit Unit) []Call {
	calls := slices.Clone(unit.Body.Calls)
	for _, name := range unit.Component.Calls {
		callee := g.byName[name]
		ports := callee.Ports[:1]
		if callee.App {
			ports = callee.PortsOf("") // nothing says which of them is meant
		}
		for _, port := range ports {
			calls = append(calls, Call{name, port.Name})
		}
	}
	// A tenant may learn the server's address some other way than by a reference, as its own manifests do.
	if server := g.Running(DatabaseServer); unit.Database != nil && server != nil {
		calls = append(calls, Call{server.Name, server.Ports[0].Name})
	}
	return calls
}

// siblingCalls lists the ports of c's workloads other than w.
func (c *Component) siblingCalls(w *Workload) []Call {
	var calls []Call
	for _, port := range c.Ports {
		if port.Workload != w.Name {
			calls = append(calls, Call{c.Name, port.Name})
		}
	}
	return calls
}

// sortCalls sorts calls by component and then by port, and drops the repeats.
func sortCalls(calls []Call) []Call {
	slices.SortFunc(calls, func(a, b Call) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Port, b.Port))
	})
	return slices.Compact(calls)
}
