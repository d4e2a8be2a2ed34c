// Package supervisor keeps a set of processes running. It starts them in dependency order, restarts what crashes,
// stops them in reverse, and leaves none behind even if it is killed itself. A process is a child of this one, or a
// container. The supervisor knows nothing of what either is for.
package supervisor

import (
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/cgroup"
	"github.com/croft/croft/internal/local/podman"
)

// A Process is everything needed to run one program.
type Process struct {
	Name string
	// Needs names the processes that must be ready before each start. They are stopped after this one.
	Needs []string
	// After names those that are given Patience to become ready before each start. They may be waiting for this one,
	// so it starts even if they do not. They too are stopped after it.
	After    []string      `json:",omitempty"`
	Patience time.Duration `json:",omitempty"`
	// Watcher puts the first start after the other processes', and the stop before theirs.
	Watcher bool

	// Container, if set, runs in place of Command, and each step runs in a container like it. It has its own variables
	// and files.
	Container *podman.Container `json:",omitempty"`
	// Reclaim lists folders that a container may have used. They are given back to the process's user before each
	// start.
	Reclaim []string `json:",omitempty"`

	// AsSupervisor runs Command under the supervisor's own user, whichever the others have.
	AsSupervisor bool `json:",omitempty"`
	// BindsLowPorts passes on root's right to listen on ports below 1024, if the supervisor is root.
	BindsLowPorts bool `json:",omitempty"`

	Command []string
	Env     []string
	// Path is the PATH variable. It is apart from Env because it differs from shell to shell, and that is no reason
	// to restart.
	Path string
	Dir  string
	// Files are written under Folder, which holds nothing else.
	Folder string
	Files  []File

	// Init runs before each start; Setup once Probe passes, before the process counts as ready.
	Init, Setup []Step
	Probe       Probe
	// Audit is for a client to run, and the supervisor only keeps it.
	Audit *Step
	// Limits hold for the program, if the supervisor has cgroups.
	Limits cgroup.Limits `json:",omitzero"`
	// Start is how long Probe may take to pass.
	Start time.Duration
	// Stop asks the process group to finish. Abort is sent when it does not, and when the supervisor dies.
	Stop, Abort syscall.Signal
}

// A File is written before its process starts.
type File struct {
	// Path is relative to the process's Folder.
	Path    string
	Content []byte
	// Live marks a file that the program watches.
	Live bool
}

// A Step is a command that runs to completion.
type Step struct {
	Command []string
	Stdin   string
}

// A Probe tells whether a process works. With no Address, it passes once the process has stayed up for a moment.
type Probe struct {
	// Address must accept a connection.
	Address string
	// InsidePort is the container's port that Address leads to, and must accept one too.
	InsidePort int `json:",omitempty"`
	// Scheme is "h2c" or "https" for an Address that does not speak plain HTTP/1.1.
	Scheme string `json:",omitempty"`
	// Path, if set, must then answer a GET with a status below 400, and Command must succeed.
	Path    string
	Command []string
	// Certificate is checked too, if it has an Address.
	Certificate Certificate
}

// A Certificate is what a process must show at Address: one for Name that is valid now, from the authority in a file.
type Certificate struct {
	Address, Name, Authority string
}

// Status describes one process.
type Status struct {
	State health.State
	PID   int
	// Reason is the first cause of a state other than Ready.
	Reason string
	// Restarts counts the starts that followed a crash, since the process was last started on purpose.
	Restarts int
	// Looping marks a process that keeps crashing, even while it is Ready between two crashes.
	Looping bool
}

// change says what it takes to get from one version of a process to the next.
type change int

const (
	nothing change = iota
	refresh        // rewrite the live files, rewire a container, probe again and repeat the setup
	restart
)

func compare(old, next Process) change {
	old.Path, next.Path = "", ""
	switch {
	case reflect.DeepEqual(old, next):
		return nothing
	case reflect.DeepEqual(old.fixedAtStart(), next.fixedAtStart()):
		return refresh
	}
	return restart
}

// Equal reports whether two versions of a process would run alike.
func (p Process) Equal(other Process) bool { return compare(p, other) == nothing }

// fixedAtStart returns what of p the running program has taken in for good.
func (p Process) fixedAtStart() Process {
	p.Needs, p.Setup, p.Audit, p.Probe, p.Start = nil, nil, nil, Probe{}, 0
	p.After, p.Patience = nil, 0
	if p.Container != nil {
		p.Container = new(p.Container.FixedAtStart())
	}
	p.Files = slices.Clone(p.Files)
	for i := range p.Files {
		if p.Files[i].Live {
			p.Files[i].Content = nil
		}
	}
	return p
}
