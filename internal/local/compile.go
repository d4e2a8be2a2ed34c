package local

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/authority"
)

// A machine is everything on this machine that a plan's references can stand for.
type machine struct {
	platform Platform
	// wanted is the plan before anything is found to be unavailable.
	wanted  *plan.Plan
	state   State
	account account
	// cache is the folder of the programs.
	cache    string
	secrets  secrets.Values
	programs map[plan.Program]programs.Result
	// images holds each image by the name that the plan has for it.
	images map[string]*wantedImage
	// ids are those that the engine has, and blocks says whose they are.
	ids    podman.IDs
	blocks idBlocks
	// blockErrors says, by app, why it cannot have the ids that it needs.
	blockErrors map[string]error
	ports       map[string]int
	ca          authority.Pair
	// data is the record as it was before this up.
	data dataRecord
	// places holds what a server has found at the paths in croft.yaml, and firewall is nil unless it has one.
	places   map[string]podman.Place
	firewall *Firewall
	// resumes is [Options.Resume].
	resumes bool
	// mappings and ownerWarnings are set by [machine.checkOwners].
	mappings      placeMappings
	ownerWarnings []string
}

// setCommand spells the command that sets a local secret.
func (m *machine) setCommand(secret string) string {
	return m.platform.Croft + " secrets set " + secret + " " + m.state.Flag()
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
			commands = append(commands, m.setCommand(secret.Name))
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
				return errPortTaken(unit.Component, port)
			}
		}
		if _, err := m.expander(p, unit, w).process(); err != nil && w.Name != "" {
			return fmt.Errorf("%s: %w", unit.WorkloadName(w.Name), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// errPortTaken is for a process that is not told its port, and cannot have the one in croft.yaml.
func errPortTaken(c *plan.Component, port plan.Port) error {
	references, program := "((port)) or ((listen))", "the program"
	if first := c.PortsOf(port.Workload)[0]; port.Name != first.Name {
		references = "((ports." + port.ShortName() + "))"
	}
	if port.Workload != "" {
		program = c.WorkloadName(port.Workload)
	}
	return fmt.Errorf("port %d cannot be had; pass %s to %s, and croft will choose another",
		port.Number, references, program)
}

func (m *machine) desiredState(p *plan.Plan, unavailable map[string]string) (desiredState, error) {
	desired := desiredState{Secrets: m.secrets, FrontPages: map[string]string{}}
	desired.Entrances, desired.Hosts = entrancesOf(p), servedHosts(p)
	running, warnedPlaces := map[string]health.Components{}, map[string]bool{}
	for _, unit := range p.Units {
		if unit.Upstream() != nil {
			running[unit.Name] = health.Components{m.expander(p, unit, nil).addUpstream(&desired)}
			continue
		}
		if unit.NeedsFrontPageProbe() {
			port, _ := unit.Port(unit.Route.Port)
			page := supervisor.PageAt(string(port.Scheme), address(m.port(unit.Name, port.Name)), "/")
			desired.FrontPages[unit.Name] = page.URL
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
			for _, warning := range e.placeWarnings {
				if !warnedPlaces[warning.place] {
					desired.warnings, warnedPlaces[warning.place] = append(desired.warnings, warning.text), true
				}
			}
			desired.Processes = append(desired.Processes, process)
			publications, _ := e.publications()
			desired.Published = append(desired.Published, publications...)
			desired.Passages = append(desired.Passages, e.passages...)
			if e.workload.IsJob() {
				desired.Jobs = append(desired.Jobs, e.job())
			} else {
				running[unit.Name] = append(running[unit.Name], e.listing())
			}
		}
		if unit.App && unit.Main() == nil && len(unit.Workloads) > 0 {
			running[unit.Name] = slices.Insert(running[unit.Name], 0, health.Component{Name: unit.Name})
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
	m.addDuties(&desired)
	desired.noteAlerting(m.wanted.Graph)
	var err error
	desired.Notifier, err = m.notifierConfig()
	return desired, err
}

// listing returns the workload's row in the status, without its state.
func (e *expander) listing() health.Component {
	c := health.Component{Name: e.name(), Ports: map[string]int{}}
	for _, port := range e.unit.PortsOf(e.workload.Name) {
		if !port.Sidecar {
			c.Ports[port.ShortName()] = e.port(e.unit.Name, port.Name)
		}
	}
	_, c.Published = e.publications()
	if e.unit.Route != nil && e.workload.Name == "" {
		c.URL, c.OtherURLs = e.urls()
	}
	return c
}
