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

	"github.com/croft/croft/internal/local/images"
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
		Name: e.name(), Image: image.ID, IDs: e.blocks[e.unit.Name], User: image.User,
		Entrypoint: e.texts(w.Command), Args: e.texts(w.Args), Mounts: e.mounts(image.Image),
	}
	if w.User != nil {
		c.User, c.SetUser, c.Unprivileged = podman.User{UID: int(*w.User), GID: int(*w.User)}, true, *w.User != 0
	}
	defaults := map[string]string{}
	if w.CallsRoutes {
		bundle := slices.Concat(e.ca.Certificate, []byte(authority.PublicRoots()))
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

func (e *expander) mounts(image images.Image) []podman.Mount {
	var mounts []podman.Mount
	for _, mount := range e.workload.Mounts {
		folder, err := e.volumeFolder(mount.Volume)
		e.fail(err)
		mounts = append(mounts, podman.Mount{Folder: folder, Path: path.Clean(mount.Path), ReadOnly: mount.ReadOnly})
	}
	addScratch := func(name, path string) {
		folder, err := e.account.give(e.state.path(scratchDir), filepath.Join(e.name(), name))
		e.fail(err)
		mounts = append(mounts, podman.Mount{Folder: folder, Path: path})
	}
	// An image need not have a /tmp, and the init commands share theirs with the program.
	if !isMounted(mounts, "/tmp") {
		addScratch(".container-tmp", "/tmp")
	}
	for _, volume := range image.Volumes {
		holdsMount := func(m podman.Mount) bool { return isWithin(m.Path, path.Clean(volume)) }
		if !isMounted(mounts, path.Clean(volume)) && !slices.ContainsFunc(mounts, holdsMount) {
			e.warn("its image keeps data in %s, which is lost at every restart; give it a volume with that path, "+
				"or one with scratch: true if that is intended", prose.OneLine(volume))
		}
	}
	// Podman would make the folder for an owner that the container does not have, so that nobody could write there.
	if image.MissingWorkDir != "" && !isMounted(mounts, image.MissingWorkDir) {
		addScratch(".container-workdir", image.MissingWorkDir)
	}
	return mounts
}

// isMounted reports whether a path in the container lies on one of the mounts.
func isMounted(mounts []podman.Mount, path string) bool {
	return slices.ContainsFunc(mounts, func(m podman.Mount) bool { return isWithin(path, m.Path) })
}

func isWithin(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// parseSignal reads a signal as an image may give it: SIGQUIT, QUIT or 3. It returns 0 for anything else.
func parseSignal(signal string) syscall.Signal {
	if number, err := strconv.Atoi(signal); err == nil {
		return syscall.Signal(number)
	}
	return unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(signal), "SIG"))
}
