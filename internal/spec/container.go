package spec

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/croft/croft/internal/plan"
)

// Container holds the keys that an app, a service and a job all have.
type Container struct {
	Image        string               `yaml:"image" form:"image" doc:"The container image."`
	Local        *Local               `yaml:"local" doc:"How croft up runs it without its image: one of go and command. false keeps an app out of croft up."`
	Command      []plan.Text          `yaml:"command" refs:"app" doc:"Replaces the image's entrypoint. It is for the container only, except in a job."`
	Args         []plan.Text          `yaml:"args" refs:"app" doc:"Arguments, in the container and under croft up."`
	Init         [][]plan.Text        `yaml:"init" refs:"app" single:"true" filled:"true" doc:"Commands that run before it starts, each a list of words."`
	Workdir      string               `yaml:"workdir" form:"workdir" doc:"The folder that it starts in. It is for the container only."`
	Env          map[string]plan.Text `yaml:"env" names:"variable" refs:"app" doc:"Environment variables. A value arrives as typed. A chart or manifests find them in the Secret APP-env."`
	Files        map[string]File      `yaml:"files" names:"file" doc:"Files that it reads, inline or from another file. Both may hold references. ((files.NAME)) takes the base name or the whole key."`
	Volumes      map[string]Volume    `yaml:"volumes" names:"label" doc:"What it mounts, by name. Each has at most one of size, remote, host, folder and scratch. One name is one volume in all of an app's containers."`
	User         *Account             `yaml:"user" doc:"The user that it runs as, who also owns its volumes. A user alone has the group with the same number."`
	ExtraGroups  []int                `yaml:"extraGroups" filled:"true" single:"true" doc:"More group ids, such as the one that may open a device."`
	Capabilities []string             `yaml:"capabilities" form:"capability" filled:"true" single:"true" doc:"Linux capabilities that it needs."`
	Devices      []Device             `yaml:"devices" form:"device" filled:"true" single:"true" doc:"Devices of its node, or folders of them. croft up gives it stand-ins."`
	Network      string               `yaml:"network" choices:"host" doc:"host gives it its node's network, as discovery on the LAN needs. croft up gives it an ordinary one."`
	Shm          Quantity             `yaml:"shm" form:"bytes" doc:"The size of /dev/shm, which counts towards its memory. Unset, 64Mi."`
	Resources    Resources            `yaml:"resources" doc:"What it may use."`
}

// Listener holds the keys that an app and a service have, and a job does not.
type Listener struct {
	Port   int             `yaml:"port" min:"1" max:"65535" doc:"The port that it listens on."`
	Ports  map[string]Port `yaml:"ports" names:"port" doc:"More ports, by name, for other apps or to publish. A number alone is a TCP port that is not published."`
	Health Health          `yaml:"health" doc:"How to tell that it is ready. Without a path, its port only has to accept a connection."`
	Backup AppBackup       `yaml:"backup" doc:"How backups get a consistent copy of what it changes all the time, such as an SQLite file."`
}

// Service is one more long-running container of an app.
type Service struct {
	Container
	Listener
}

// Job is a container of an app that runs on a schedule. Its Env and Volumes are nil only if they are not written.
type Job struct {
	Schedule string        `yaml:"schedule" required:"true" form:"schedule" doc:"When it runs, in the platform's timezone."`
	Timeout  time.Duration `yaml:"timeout" doc:"How long a run may take before it is ended as failed. Unset, as long as it likes."`
	Container
}

// A Member is one of an app's containers.
type Member struct {
	// Name is empty for the app's own container.
	Name string
	// At leads to its keys from those of the app.
	At Path
	Container
	// Listener is empty for a job.
	Listener
	// Job is nil for any other container.
	Job *Job
}

// Members yields the app's own keys, and then its services and its jobs by name, each as it is written.
func (a App) Members() iter.Seq[Member] {
	members := []Member{{Container: a.Container, Listener: a.Listener}}
	for _, name := range slices.Sorted(maps.Keys(a.Services)) {
		service := a.Services[name]
		members = append(members, Member{name, Path{"services", name}, service.Container, service.Listener, nil})
	}
	for _, name := range slices.Sorted(maps.Keys(a.Jobs)) {
		job := a.Jobs[name]
		members = append(members, Member{name, Path{"jobs", name}, job.Container, Listener{}, &job})
	}
	return slices.Values(members)
}

// HasProgram reports whether the container says what to run, on either target.
func (c Container) HasProgram() bool { return c.Image != "" || c.Local != nil && !c.Local.Off }

// The names that the key port gives to the port of an app and of a service.
const (
	AppPort     = "http"
	ServicePort = "main"
)

// Port is one of a container's further ports.
type Port struct {
	Port      int           `yaml:"port" required:"true" min:"1" max:"65535" doc:"The port that the container listens on."`
	Protocol  string        `yaml:"protocol" choices:"tcp udp" default:"tcp" doc:"Its protocol."`
	Expose    plan.Exposure `yaml:"expose" choices:"internal edge none" default:"none" doc:"Where it is published, with no login: on the mesh, on the internet or nowhere."`
	Published int           `yaml:"published" min:"1" max:"65535" doc:"The number that it is published under. Unset, the same."`
}

// PublishedNumber returns the port that clients outside the platform connect to, if the port is published.
func (p Port) PublishedNumber() int { return cmp.Or(p.Published, p.Port) }

// Local says how croft up runs an app. Exactly one field is set.
type Local struct {
	// Off is set by local: false.
	Off     bool        `yaml:"-"`
	Go      string      `yaml:"go" form:"go" doc:"A Go program, which is built and then run with args."`
	Command []plan.Text `yaml:"command" refs:"app" filled:"true" doc:"A command on this machine, which is run followed by args."`
}

// File is a file that an app reads. Content is filled in either way.
type File struct {
	From    string    `yaml:"from" required:"true" form:"relative" doc:"The text file that holds the content."`
	Content plan.Text `yaml:"-"`
}

// Account is the ids that a container runs as; root is 0.
type Account struct{ UID, GID int64 }

// Health says how to tell that an app is ready. Without a path, its port only has to accept a connection.
type Health struct {
	Path  string        `yaml:"path" form:"path" doc:"A path that answers once the app is ready."`
	Start time.Duration `yaml:"start" doc:"How long a slow starter may take."`
}

// AppBackup says how backups get a consistent copy of an app's own data.
type AppBackup struct {
	Dump []plan.Text `yaml:"dump" refs:"app" filled:"true" doc:"A command that runs in its container at each backup, and writes a consistent dump to standard output."`
	Load []plan.Text `yaml:"load" refs:"app" filled:"true" doc:"A command that runs in its container in a restore, and reads that dump from standard input."`
	Stop bool        `yaml:"stop" doc:"true stops it while its volumes are read, instead of a dump. A cluster refuses it."`
}
