package local

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

const defaultStart = 2 * time.Minute

// An ingress's certificate and key are among its files, so that a new one restarts it or, on a server, reloads it. So
// is the authority among those of a program that has to trust it.
const (
	authorityFile   = "tls/authority.crt"
	certificateFile = "tls/server.crt"
	keyFile         = "tls/server.key"
)

// process returns how the supervisor is to run the workload.
func (e *expander) process() (supervisor.Process, error) {
	p := supervisor.Process{
		Name:    e.name(),
		Needs:   e.plan.Needs(e.unit.Component),
		Watcher: e.unit.Watcher,
		Folder:  e.state.path(configDir, e.name()),
		Start:   cmp.Or(e.workload.Start, defaultStart),
		Stop:    unix.SignalNum(string(e.workload.Stop)),
		Abort:   cmp.Or(unix.SignalNum(string(e.workload.Abort)), syscall.SIGKILL),
	}
	if e.lacksProgram() {
		return p, nil
	}
	if probe := e.unit.Readiness(e.workload); probe != nil {
		port, _ := e.unit.Port(probe.Port)
		p.Probe = supervisor.Probe{
			Address: address(e.port(e.unit.Name, probe.Port)), Scheme: string(port.Scheme), Path: probe.Path,
		}
	}
	if e.inContainer() {
		e.fillContainer(&p)
	} else {
		e.fillCommand(&p)
		e.warnOfHostsAlone()
	}
	e.awaitServices(&p)
	e.reportStandIns()
	p.Limits = e.limits()
	p.Stop = cmp.Or(p.Stop, syscall.SIGTERM)
	return p, e.err
}

// fillCommand has p run a program on this machine.
func (e *expander) fillCommand(p *supervisor.Process) {
	w, program := e.workload, e.programs[e.workload.Program]
	p.Env, p.Files = e.variables(e.defaultVariables()), e.files()
	p.Path = cmp.Or(e.text(w.Env["PATH"]), searchPath(program.Bin))
	p.Dir = e.state.path(homeDir, e.name())
	// A command of the user's own is written with the folder of croft.yaml in mind.
	if program.Command == nil && !e.state.Server && e.account.obstacle(e.platform.Dir) == "" {
		p.Dir = e.platform.Dir
	}
	p.Dir = cmp.Or(e.text(w.Dir), p.Dir)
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
	if audit := e.unit.Audit; audit != nil && w.Name == "" {
		path, err := e.account.findCommand(audit.Command[0], p.Path, e.platform.Dir)
		e.fail(err)
		p.Audit = &supervisor.Step{Command: append([]string{path}, audit.Command[1:]...), Stdin: audit.Stdin}
	}
	if probe := e.unit.Readiness(w); probe != nil {
		p.Probe.Command = command(probe.Command)
	}
	p.BindsLowPorts = e.hasEntrance()
	// A server has to become ready with no network and before ACME has answered, so there the status shakes hands.
	if zone := e.zone(); zone != "" && !e.state.Server {
		p.Probe.Certificate = supervisor.Certificate{
			Address:   address(e.port(e.unit.Name, e.unit.Ports[0].Name)),
			Name:      e.unit.Name + "." + zone,
			Authority: e.state.CA(),
		}
	}
	p.Reclaim = e.foldersToReclaim()
}

// zone returns the domain whose hosts the unit serves, or "" if it is no ingress.
func (e *expander) zone() string {
	site := e.plan.Site
	return string(map[plan.Role]plan.Text{
		plan.InternalIngress: site.Internal + "." + site.Domain,
		plan.EdgeIngress:     site.Domain,
	}[e.unit.Role])
}

func (e *expander) files() []supervisor.File {
	var files []supervisor.File
	for _, file := range e.workload.Files {
		files = append(files, supervisor.File{Path: file.Name, Content: e.content(file), Live: file.Live})
	}
	if e.workload.CallsRoutes {
		files = append(files, supervisor.File{Path: authorityFile, Content: e.ownRoots()})
	}
	// An ingress reads its certificate again when its routes are written, so those have to come last.
	return append(e.certificateFiles(), files...)
}

// certificateFiles returns an ingress's certificate and key, unless it obtains its own.
func (e *expander) certificateFiles() []supervisor.File {
	exposure := plan.Internal
	if e.unit.Role == plan.EdgeIngress {
		exposure = plan.Edge
	}
	if e.zone() == "" || e.plan.Site.ServesFromACME(exposure) {
		return nil
	}
	pair, err := e.state.certificate(e.ca, e.unit.Name, "*."+e.zone(), time.Now(), e.hostsBeyondWildcard()...)
	e.fail(err)
	return []supervisor.File{
		{Path: certificateFile, Content: pair.Certificate, Live: e.state.Server},
		{Path: keyFile, Content: pair.Key, Live: e.state.Server},
	}
}

// defaultVariables are all that a program gets besides its own: an inherited proxy or CA bundle would break it.
func (e *expander) defaultVariables() map[string]string {
	home, err := e.account.give(e.state.path(homeDir), e.name())
	e.fail(err)
	tmp, err := e.account.give(e.state.path(scratchDir), filepath.Join(e.name(), ".tmp"))
	e.fail(err)
	env := map[string]string{"HOME": home, "TMPDIR": tmp, "LANG": "C.UTF-8"}
	if e.workload.CallsRoutes {
		proxy := "http://" + address(e.ports[proxyKey])
		env["HTTPS_PROXY"], env["https_proxy"], env["NODE_USE_ENV_PROXY"] = proxy, proxy, "1"
		env["SSL_CERT_FILE"], env["REQUESTS_CA_BUNDLE"] = e.state.trustBundle(), e.state.trustBundle()
		env["NODE_EXTRA_CA_CERTS"] = e.state.path(configDir, e.name(), authorityFile)
	}
	return env
}

// searchPath is the caller's PATH, behind the program's own folder.
func searchPath(bin string) string {
	folders := append([]string{bin}, filepath.SplitList(os.Getenv("PATH"))...)
	folders = append(folders, "/usr/bin", "/bin")
	return strings.Join(slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }), ":")
}
