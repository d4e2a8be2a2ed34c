package local

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets/authority"
)

// fillContainer has p run the workload's image, as a cluster would.
func (e *expander) fillContainer(p *supervisor.Process) {
	w, image := e.workload, e.images[e.workload.Program.Image]
	if err := cmp.Or(image.err, e.blockErrors[e.unit.Name]); err != nil {
		e.fail(err)
		return
	}
	if image.UnknownUser != "" && w.User == nil {
		e.fail(fmt.Errorf("its image starts as %q, and has no such account; give the app a user", image.UnknownUser))
		return
	}
	c := &podman.Container{
		Name: e.name(), Image: image.ID, IDs: e.containerIDs(), Network: e.appNetwork(), Ports: e.ownPorts(),
		Entrypoint: e.texts(w.Command), Args: e.texts(w.Args), Dir: e.text(w.Dir),
	}
	c.Mounts = e.mounts(image.Image, c.Dir)
	e.grant(c)
	defaults := map[string]string{}
	if w.CallsRoutes && len(e.ownRoots()) > 0 {
		bundle := slices.Concat(e.ownRoots(), []byte(authority.PublicRoots()))
		c.Files = append(c.Files, podman.File{Path: plan.AuthorityFile, Content: bundle})
		for _, name := range plan.AuthorityVariables {
			defaults[name] = plan.AuthorityFile
		}
	}
	c.Env = e.variables(defaults)
	for _, file := range w.Files {
		c.Files = append(c.Files, podman.File{Path: plan.ContainerPath(file.Name), Content: e.content(file)})
	}
	for _, file := range c.Files {
		if slices.ContainsFunc(c.Mounts, func(m podman.Mount) bool { return m.Path == file.Path }) {
			e.fail(fmt.Errorf("a file and a volume would both be at %s; give one another path", file.Path))
		}
	}
	for _, step := range w.Init {
		p.Init = append(p.Init, supervisor.Step{Command: e.texts(step.Command)})
	}
	if probe := e.unit.Readiness(w); probe != nil && e.hasOwnNetwork(w) {
		p.Probe.InsidePort = e.declaredPort(plan.Call{Component: e.unit.Name, Port: probe.Port}).Number
	}
	e.connect(c)
	if e.plan.Site.Served {
		e.connectOutside(c)
	}
	p.Container, p.Stop = c, cmp.Or(p.Stop, parseSignal(image.StopSignal))
}

// userOf returns whom one of the unit's containers starts as.
func (e *expander) userOf(w *plan.Workload) podman.User {
	return startingUser(*w, e.images[w.Program.Image].User)
}

func startingUser(w plan.Workload, imageUser podman.User) podman.User {
	if w.User == nil {
		return imageUser
	}
	return podman.User{UID: int(*w.User), GID: int(*cmp.Or(w.Group, w.User))}
}

// grant gives a container its user, and what its workload asks for beyond an ordinary one.
func (e *expander) grant(c *podman.Container) {
	w := e.workload
	c.User, c.SetUser, c.Unprivileged = e.userOf(w), w.User != nil, w.User != nil && *w.User != 0
	for _, group := range w.ExtraGroups {
		c.Groups = append(c.Groups, int(group))
	}
	c.Capabilities = w.Capabilities
	if powerless := podman.Powerless(w.Capabilities); len(powerless) > 0 {
		e.warn("rootless Podman cannot really grant %s; the program starts, and the kernel refuses what needs that",
			prose.List(powerless))
	}
	if w.Shm != "" {
		size, err := resource.ParseQuantity(w.Shm)
		e.fail(err)
		c.Shm = size.Value()
	}
	if e.plan.Site.Served {
		e.addRealDevices(c)
		e.checkKeptIDs()
	} else {
		e.addDevices(c)
	}
}

// ownPorts lists the ports of a container, without one that only repeats another in order to publish it.
func (e *expander) ownPorts() (ports []podman.Port) {
	for _, declared := range e.unit.PortsOf(e.workload.Name) {
		port := podman.Port{
			Protocol: declared.Protocol,
			Inside:   declared.Number,
			Platform: e.port(e.unit.Name, declared.Name),
			Callers:  e.portForCallers(e.unit.Component, declared),
		}
		if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// parseSignal reads a signal as an image may give it: SIGQUIT, QUIT or 3. It returns 0 for anything else.
func parseSignal(signal string) syscall.Signal {
	if number, err := strconv.Atoi(signal); err == nil {
		return syscall.Signal(number)
	}
	return unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(signal), "SIG"))
}
