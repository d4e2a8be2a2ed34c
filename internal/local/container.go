package local

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// fillContainer has p run the workload's image, as a cluster would.
func (e *expander) fillContainer(p *supervisor.Process) {
	w, image := e.workload, e.images[e.workload.Program.Image]
	if err := cmp.Or(image.err, e.blockErrors[e.unit.Name]); err != nil {
		e.fail(err)
		return
	}
	c := &podman.Container{
		Name: e.name(), Image: image.ID, IDs: e.blocks[e.unit.Name], User: image.User,
		Entrypoint: e.texts(w.Command), Args: e.texts(w.Args), Mounts: e.mounts(),
	}
	if w.User != nil {
		c.User, c.SetUser, c.Unprivileged = podman.User{UID: int(*w.User), GID: int(*w.User)}, true, *w.User != 0
	}
	defaults := map[string]string{}
	if w.CallsRoutes {
		c.Files = append(c.Files, podman.File{Path: plan.AuthorityFile, Content: e.ca.Certificate})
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
	for _, port := range e.unit.PortsOf(w.Name) {
		c.Ports = append(c.Ports, podman.Port{
			Inside:   port.Number,
			Platform: e.port(e.unit.Name, port.Name),
			Callers:  e.ports[callersKey(e.unit.Name, port.Name)],
		})
	}
	if probe := e.unit.Readiness(w); probe != nil {
		p.Probe.InsidePort = e.declaredPort(plan.Call{Component: e.unit.Name, Port: probe.Port}).Number
	}
	e.connect(c)
	p.Container, p.Stop = c, cmp.Or(p.Stop, parseSignal(image.StopSignal))
}

func (e *expander) mounts() []podman.Mount {
	var mounts []podman.Mount
	for _, mount := range e.workload.Mounts {
		folder, err := e.volumeFolder(mount.Volume)
		e.fail(err)
		mounts = append(mounts, podman.Mount{Folder: folder, Path: path.Clean(mount.Path), ReadOnly: mount.ReadOnly})
	}
	// An image need not have a /tmp, and the init commands share theirs with the program.
	if !slices.ContainsFunc(mounts, func(m podman.Mount) bool { return m.Path == "/tmp" }) {
		folder, err := e.account.give(e.state.path(scratchDir), filepath.Join(e.name(), ".container-tmp"))
		e.fail(err)
		mounts = append(mounts, podman.Mount{Folder: folder, Path: "/tmp"})
	}
	return mounts
}

// parseSignal reads a signal as an image may give it: SIGQUIT, QUIT or 3. It returns 0 for anything else.
func parseSignal(signal string) syscall.Signal {
	if number, err := strconv.Atoi(signal); err == nil {
		return syscall.Signal(number)
	}
	return unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(signal), "SIG"))
}
