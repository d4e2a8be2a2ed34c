package local

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/authority"
)

const defaultStart = 2 * time.Minute

// ingressPorts are the ports that people see in URLs.
var ingressPorts = map[plan.Role]int{plan.InternalIngress: 8443, plan.EdgeIngress: 9443}

// A machine is everything on this machine that a plan's references can stand for.
type machine struct {
	platform Platform
	state    State
	account  account
	secrets  secrets.Values
	programs map[plan.Program]programs.Result
	ports    map[string]int
	ca       authority.Pair
}

func portKey(component, port string) string { return component + "/" + port }

func (m *machine) port(component, port string) int { return m.ports[portKey(component, port)] }

// portWishes covers the apps that do not run here too: another may still be given their address.
func portWishes(p *plan.Plan) []portWish {
	deaf := map[string]bool{}
	for _, unit := range p.Units {
		for _, port := range unit.Ports {
			deaf[portKey(unit.Name, port.Name)] = !slices.Contains(unit.Wiring[port.Workload].PassedPorts, port.Name)
		}
	}
	var wishes []portWish
	for _, c := range p.Declared() {
		for i, port := range c.Ports {
			wish := portWish{Key: portKey(c.Name, port.Name), Owner: c.Name, From: firstBackendPort}
			switch {
			case c.Off || port.Sidecar || !c.App && !p.Has(c.Name):
				continue
			case deaf[wish.Key]:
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

// compile makes the order for everything that can run here. A component that cannot is left out of the graph, so that
// nothing routes to it, probes it or links to it.
func (m *machine) compile() (order, error) {
	unavailable := map[string]string{}
	for {
		p, err := plan.New(m.platform.Definitions, plan.Local, slices.Collect(maps.Keys(unavailable))...)
		if err != nil {
			return order{}, err
		}
		known := len(unavailable)
		for _, unit := range p.Units {
			if err := m.lacks(p, unit); err != nil {
				unavailable[unit.Name] = err.Error()
			}
		}
		if len(unavailable) == known {
			return m.order(p, unavailable)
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
	if unit.Main() == nil || !unit.Optional {
		return nil
	}
	if err := m.programs[unit.Main().Program].Err; err != nil {
		return err
	}
	for _, port := range unit.Ports {
		if m.port(unit.Name, port.Name) == 0 {
			return fmt.Errorf("port %d cannot be had; pass ((port)) or ((listen)) to the program, and croft will choose another", port.Number)
		}
	}
	_, err := (&expander{machine: m, plan: p, unit: unit}).process()
	return err
}

func (m *machine) order(p *plan.Plan, unavailable map[string]string) (order, error) {
	o := order{Secrets: m.secrets}
	running := map[string]health.Component{}
	for _, unit := range p.Units {
		e := &expander{machine: m, plan: p, unit: unit}
		if c := unit.Collector; c != nil {
			o.Sink = &logs.Sink{URL: e.text(c.URL), Script: c.Script, Function: c.Function}
			o.LogStore = p.Performer(plan.LogStore).Name
		}
		if unit.Main() != nil {
			process, _ := e.process() // e keeps the error
			o.Processes, running[unit.Name] = append(o.Processes, process), e.listing()
		}
		if e.err != nil {
			return o, fmt.Errorf("%s: %w", unit.Name, e.err)
		}
	}
	for _, c := range p.Declared() {
		switch {
		case running[c.Name].Name != "":
			o.Roster = append(o.Roster, running[c.Name])
		case unavailable[c.Name] != "":
			o.Roster = append(o.Roster, health.Component{Name: c.Name, State: health.Unavailable, Reason: unavailable[c.Name]})
		case c.App && !p.Has(c.Name):
			o.Roster = append(o.Roster, health.Component{Name: c.Name, State: health.ClusterOnly, Reason: "it has no local key in croft.yaml"})
		}
	}
	return o, nil
}

func (e *expander) listing() health.Component {
	c := health.Component{Name: e.unit.Name, Ports: map[string]int{}}
	if e.unit.Route != nil {
		c.URL = e.text("((url))")
	}
	for _, port := range e.unit.Ports {
		if !port.Sidecar {
			c.Ports[port.Name] = e.port(c.Name, port.Name)
		}
	}
	return c
}

func (e *expander) process() (supervisor.Process, error) {
	w, program := e.unit.Main(), e.programs[e.unit.Main().Program]
	env := e.environment()
	p := supervisor.Process{
		Name:    e.unit.Name,
		Needs:   e.plan.Needs(e.unit.Component),
		Watcher: e.unit.Watcher,
		Path:    cmp.Or(env["PATH"], searchPath(program.Bin)),
		Dir:     e.state.path(homeDir, e.unit.Name),
		Folder:  e.state.path(configDir, e.unit.Name),
		Files:   e.files(),
		Start:   cmp.Or(w.Start, defaultStart),
		Stop:    cmp.Or(unix.SignalNum(string(w.Stop)), syscall.SIGTERM),
		Abort:   cmp.Or(unix.SignalNum(string(w.Abort)), syscall.SIGKILL),
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		p.Env = append(p.Env, name+"="+env[name])
	}
	// A command of the user's own is written with the folder of croft.yaml in mind.
	if program.Command == nil && e.account.obstacle(e.platform.Dir) == "" {
		p.Dir = e.platform.Dir
	}
	command := func(words []plan.Text) []string {
		if len(words) == 0 {
			return nil
		}
		argv := e.texts(words)
		path, err := e.account.findCommand(argv[0], p.Path, e.platform.Dir)
		e.fail(err)
		return append([]string{path}, argv[1:]...)
	}
	steps := func(steps []plan.Step) (out []supervisor.Step) {
		for _, step := range steps {
			out = append(out, supervisor.Step{Command: command(step.Command), Stdin: e.text(step.Stdin)})
		}
		return out
	}

	if p.Command = command(w.Command); p.Command == nil {
		p.Command = program.Command
	}
	p.Command = slices.Concat(p.Command, e.texts(w.Args))
	p.Init, p.Setup = steps(w.Init), steps(w.Setup)
	if probe := e.unit.Readiness(w); probe != nil {
		p.Probe = supervisor.Probe{Address: address(e.port(p.Name, probe.Port)), Path: probe.Path, Command: command(probe.Command)}
	}
	if zone := e.zone(); zone != "" {
		p.Probe.Certificate = supervisor.Certificate{
			Address: address(e.port(p.Name, e.unit.Ports[0].Name)), Name: p.Name + "." + zone, Authority: e.state.CA(),
		}
	}
	return p, e.err
}

// zone returns the domain whose hosts the unit serves, or "" if it is no ingress.
func (e *expander) zone() string {
	return map[plan.Role]string{
		plan.InternalIngress: e.platform.Internal + "." + e.platform.Domain,
		plan.EdgeIngress:     e.platform.Domain,
	}[e.unit.Role]
}

func (e *expander) files() []supervisor.File {
	var files []supervisor.File
	for _, file := range e.unit.Main().Files {
		files = append(files, supervisor.File{Path: file.Name, Content: append([]byte(e.quoted(file.Content, file.Quoting)), file.Binary...), Live: file.Live})
	}
	if e.unit.Main().CallsRoutes {
		files = append(files, supervisor.File{Path: authorityFile, Content: e.ca.Certificate})
	}
	if e.zone() == "" {
		return files
	}
	pair, err := e.state.certificate(e.ca, e.unit.Name, "*."+e.zone(), time.Now())
	e.fail(err)
	return append(files, supervisor.File{Path: certificateFile, Content: pair.Certificate}, supervisor.File{Path: keyFile, Content: pair.Key})
}
