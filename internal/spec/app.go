package spec

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
)

// App is one of the user's apps.
type App struct {
	Image     string               `yaml:"image" form:"image" doc:"The container image."`
	Chart     *Chart               `yaml:"chart" doc:"The Helm chart."`
	Manifests string               `yaml:"manifests" form:"relative" doc:"A folder of Kubernetes manifests."`
	Local     *Local               `yaml:"local" doc:"How croft up runs it without its image: one of go and command. false keeps it out of croft up."`
	Node      string               `yaml:"node" form:"label" doc:"The node that it runs on. Unset, the server."`
	Port      int                  `yaml:"port" min:"1" max:"65535" doc:"The port that it listens on."`
	Service   *Service             `yaml:"service" doc:"For a chart or manifests, the Service that leads to port."`
	Host      string               `yaml:"host" form:"label" doc:"The first label of its hostname. Unset, the app's name."`
	Expose    plan.Exposure        `yaml:"expose" choices:"internal edge none" default:"internal" doc:"The ingress that serves it: on the mesh, on the internet or neither. Without a port, none."`
	Login     plan.Login           `yaml:"login" choices:"proxy oidc none" default:"proxy" doc:"Who signs people in: a proxy in front, the app itself or nobody. An edge app must say oidc or none."`
	Open      []string             `yaml:"open" form:"prefix" doc:"Paths that skip the proxy's login, such as a mobile client's API."`
	Groups    []string             `yaml:"groups" form:"group" filled:"true" doc:"The groups that may sign in. Unset, administrators and users."`
	OIDC      *OIDC                `yaml:"oidc" doc:"Its OIDC client, for login: oidc."`
	Command   []plan.Text          `yaml:"command" refs:"app" doc:"Replaces the image's entrypoint. It is for the container only."`
	Args      []plan.Text          `yaml:"args" refs:"app" doc:"Arguments, in the container and under croft up."`
	Init      [][]plan.Text        `yaml:"init" refs:"app" single:"true" filled:"true" doc:"Commands that run before it starts, each a list of words."`
	Env       map[string]plan.Text `yaml:"env" names:"variable" refs:"app" doc:"Environment variables. A value arrives as typed. A chart or manifests find them in the Secret APP-env."`
	Files     map[string]File      `yaml:"files" names:"file" doc:"Files that it reads, inline or from another file. Both may hold references. ((files.NAME)) takes the base name or the whole key."`
	User      *UID                 `yaml:"user" doc:"The user that it runs as, who also owns its volumes and runs their backups."`
	Resources Resources            `yaml:"resources" doc:"What it may use."`
	Health    Health               `yaml:"health" doc:"How to tell that it is ready. Without a path, its port only has to accept a connection."`
	Database  *Database            `yaml:"database" doc:"Gives it a database of its own on the shared PostgreSQL."`
	Volumes   map[string]Volume    `yaml:"volumes" names:"label" doc:"Folders that it writes to, by name. Each has at most one of size, remote, host and scratch."`
	Backup    AppBackup            `yaml:"backup" doc:"How backups get a consistent copy of what it changes all the time, such as an SQLite file."`
	Calls     []string             `yaml:"calls" form:"label" doc:"Apps that it calls without a reference saying so, such as those set up in its own UI."`
	Metrics   string               `yaml:"metrics" form:"path" doc:"Where it serves Prometheus metrics, on its port."`
}

// Chart is an app that comes as a Helm chart.
type Chart struct {
	Repository string    `yaml:"repository" required:"true" form:"repository" doc:"The repository that holds it."`
	Name       string    `yaml:"name" required:"true" form:"word" doc:"Its name there."`
	Version    string    `yaml:"version" required:"true" form:"semver" doc:"Its version."`
	Values     yaml.Node `yaml:"values" refs:"app" doc:"Its values, whose strings may hold references."`
}

// Service is a Kubernetes Service that an app's chart or manifests make.
type Service struct {
	Name string `yaml:"name" form:"label" doc:"Its name. Unset, the app's."`
	Port int    `yaml:"port" min:"1" max:"65535" doc:"Its port. Unset, the app's."`
}

// Local says how croft up runs an app. Exactly one field is set.
type Local struct {
	// Off is set by local: false.
	Off     bool        `yaml:"-"`
	Go      string      `yaml:"go" form:"go" doc:"A Go program, which is built and then run with args."`
	Command []plan.Text `yaml:"command" refs:"app" filled:"true" doc:"A command on this machine, which is run followed by args."`
}

// OIDC describes an app that signs people in itself.
type OIDC struct {
	Callback []string `yaml:"callback" required:"true" form:"callback" single:"true" doc:"Where the provider sends people back to: paths on the app's own host, or whole URLs for mobile apps."`
	PKCE     bool     `yaml:"pkce" default:"true" doc:"false lets an app that cannot use PKCE sign people in under croft up. A cluster refuses it."`
}

// File is a file that an app reads. Content is filled in either way.
type File struct {
	From    string    `yaml:"from" required:"true" form:"relative" doc:"The text file that holds the content."`
	Content plan.Text `yaml:"-"`
}

// UID is a user id; root is 0.
type UID int64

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

// Volume is a folder that an app writes to.
type Volume struct {
	Path    string       `yaml:"path" form:"absolute" doc:"Where it is mounted. An app with an image needs this."`
	Size    Quantity     `yaml:"size" form:"bytes" doc:"The size of a volume on the app's node. With none of size, remote, host and scratch, 1Gi."`
	Remote  string       `yaml:"remote" form:"label" doc:"The remote that holds it."`
	Host    string       `yaml:"host" form:"absolute" doc:"An existing folder on the app's node."`
	Scratch bool         `yaml:"scratch" doc:"true makes it temporary."`
	Backup  VolumeBackup `yaml:"backup" doc:"Whether backups cover it. Unset, they cover a volume with a size, and not a host folder. They never cover a remote or scratch volume."`
}

// BackedUp reports whether backups cover the volume.
func (v Volume) BackedUp() bool { return !v.Backup.Off && !v.Scratch && v.Remote == "" }

// VolumeBackup says what of a volume is left out of backups.
type VolumeBackup struct {
	Off     bool     `yaml:"-"`
	Exclude []string `yaml:"exclude" form:"pattern" doc:"What backups leave out, as restic's patterns. One that starts with / counts from the top of the volume."`
}
