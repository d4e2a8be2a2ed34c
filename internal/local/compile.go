package local

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/authority"
)

// ingressPorts are the ports that people see in URLs.
var ingressPorts = map[plan.Role]int{plan.InternalIngress: 8443, plan.EdgeIngress: 9443}

// A machine is everything on this machine that a plan's references can stand for.
type machine struct {
	platform Platform
	// wanted is the plan before anything is found to be unavailable.
	wanted   *plan.Plan
	state    State
	account  account
	secrets  secrets.Values
	programs map[plan.Program]programs.Result
	// images holds each image by the name that the plan has for it.
	images map[string]*wantedImage
	blocks idBlocks
	// blockErrors says, by app, why it cannot have the ids that it needs.
	blockErrors map[string]error
	ports       map[string]int
	ca          authority.Pair
	// data is the record as it was before this up.
	data dataRecord
}

func portKey(component, port string) string { return component + "/" + port }

// callersKey names the second way in to a container's port, which is the one that other apps take.
func callersKey(component, port string) string { return portKey(component, port) + "/callers" }

func (m *machine) port(component, port string) int { return m.ports[portKey(component, port)] }

// listener returns the workload that is to listen on a port, or nil if its component does not run here.
func (m *machine) listener(component string, port plan.Port) (*plan.Workload, plan.Wiring) {
	for _, unit := range m.wanted.Units {
		if unit.Name == component {
			return unit.Workload(port.Workload), unit.Wiring[port.Workload]
		}
	}
	return nil, plan.Wiring{}
}

// portWishes covers the apps that do not run here too: another may still be given their address.
func (m *machine) portWishes() []portWish {
	var wishes []portWish
	for _, c := range m.wanted.Declared() {
		if c.Off || !c.App && !m.wanted.Has(c.Name) {
			continue
		}
		for i, port := range c.Ports {
			owner := c.WorkloadName(port.Workload)
			wish := portWish{Key: portKey(c.Name, port.Name), Owner: owner, From: firstBackendPort}
			switch w, wiring := m.listener(c.Name, port); {
			case port.Sidecar:
				continue
			case w != nil && isContainer(w):
				wishes = append(wishes, portWish{Key: callersKey(c.Name, port.Name), Owner: owner, From: wish.From})
			case w != nil && !slices.Contains(wiring.PassedPorts, port.Name):
				// A program that is not told its port listens where it would in a container.
				wish.From, wish.Exact = port.Number, true
			case i == 0:
				wish.From = cmp.Or(ingressPorts[c.Role], wish.From)
			}
			wishes = append(wishes, wish)
		}
	}
	return wishes
}

// compile turns everything that can run here into processes. A component that cannot is left out of the graph, so that
// nothing routes or links to it. The status page goes on listing it.
func (m *machine) compile() (desiredState, error) {
	var absent []string
	for _, c := range m.wanted.Declared() {
		if !m.wanted.Has(c.Name) {
			absent = append(absent, c.Name)
		}
	}
	unavailable := map[string]string{}
	for {
		without := slices.AppendSeq(slices.Clone(absent), maps.Keys(unavailable))
		p, err := m.platform.Platform.Plan(plan.Local, without...)
		if err != nil {
			return desiredState{}, err
		}
		known := len(unavailable)
		for _, unit := range p.Units {
			if err := m.lacks(p, unit); err != nil {
				unavailable[unit.Name] = err.Error()
			}
		}
		if len(unavailable) == known {
			return m.desiredState(p, unavailable)
		}
	}
}

// lacks says what keeps a unit from running here.
func (m *machine) lacks(p *plan.Plan, unit plan.Unit) error {
	var commands []string
	for _, secret := range unit.Reads {
		if m.secrets[secret.Name] == "" {
			commands = append(commands, m.platform.Croft+" secrets set "+secret.Name+" --local")
		}
	}
	if len(commands) > 0 {
		return fmt.Errorf("it reads a secret that is not set; run: %s", strings.Join(commands, "; "))
	}
	if !unit.Optional {
		return nil
	}
	for i := range unit.Workloads {
		w := &unit.Workloads[i]
		if err := m.programs[w.Program].Err; err != nil {
			return err
		}
		for _, port := range unit.PortsOf(w.Name) {
			if m.port(unit.Name, port.Name) == 0 {
				return fmt.Errorf("port %d cannot be had; "+
					"pass ((port)) or ((listen)) to the program, and croft will choose another", port.Number)
			}
		}
		if _, err := m.expander(p, unit, w).process(); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) desiredState(p *plan.Plan, unavailable map[string]string) (desiredState, error) {
	desired := desiredState{Secrets: m.secrets, FrontPages: map[string]string{}}
	running := map[string]health.Components{}
	for _, unit := range p.Units {
		if unit.NeedsFrontPageProbe() {
			desired.FrontPages[unit.Name] = "http://" + address(m.port(unit.Name, unit.Route.Port)) + "/"
		}
		if c := unit.Collector; c != nil {
			e := m.expander(p, unit, nil)
			desired.Sink = &logs.Sink{URL: e.text(c.URL), Script: c.Script, Function: c.Function}
			desired.LogStore = p.Performer(plan.LogStore).Name
			if e.err != nil {
				return desired, fmt.Errorf("%s: %w", unit.Name, e.err)
			}
		}
		for i := range unit.Workloads {
			e := m.expander(p, unit, &unit.Workloads[i])
			process, err := e.process()
			if err != nil {
				return desired, fmt.Errorf("%s: %w", e.name(), err)
			}
			desired.warnings = append(desired.warnings, e.warnings...)
			desired.Processes = append(desired.Processes, process)
			if e.workload.IsJob() {
				desired.Jobs = append(desired.Jobs, e.job())
			} else {
				running[unit.Name] = append(running[unit.Name], e.listing())
			}
		}
		if running[unit.Name] == nil && len(unit.Jobs()) > 0 {
			running[unit.Name] = health.Components{{Name: unit.Name}}
		}
	}
	for _, d := range m.platform.Definitions {
		row := health.Component{Name: d.Name}
		switch {
		case running[d.Name] != nil:
			desired.Roster = append(desired.Roster, running[d.Name]...)
			continue
		case unavailable[d.Name] != "":
			row.State, row.Reason = health.Unavailable, unavailable[d.Name]
		case d.App && d.Local == nil:
			row.State, row.Reason = health.ClusterOnly, d.WhyNotLocal
		case d.App && !p.Has(d.Name):
			row.State, row.Reason = health.Stopped, "croft up was given other apps; name this one too, or none"
		default:
			continue
		}
		desired.Roster = append(desired.Roster, row)
	}
	return desired, nil
}

// listing returns the workload's row in the status, without its state.
func (e *expander) listing() health.Component {
	c := health.Component{Name: e.name(), Ports: map[string]int{}}
	for _, port := range e.unit.PortsOf(e.workload.Name) {
		if !port.Sidecar {
			c.Ports[port.Name] = e.port(e.unit.Name, port.Name)
		}
	}
	if e.unit.Route != nil && e.workload.Name == "" {
		c.URL = e.text("((url))")
	}
	return c
}
