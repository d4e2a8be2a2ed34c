package spec

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/croft/croft/internal/plan"
)

// FileName is the name of the file in a platform's folder.
const FileName = "croft.yaml"

// The two groups whose members always pass the login.
const (
	Administrators = "administrators"
	Users          = "users"
)

// Spec is a croft.yaml with its defaults filled in.
type Spec struct {
	Version      int                     `yaml:"version" required:"true" min:"1" max:"1" doc:"The version of this file's format."`
	Name         string                  `yaml:"name" form:"label" default:"croft" doc:"The name of the platform, and the cluster label on its metrics."`
	Domain       plan.Text               `yaml:"domain" required:"true" form:"domain" refs:"whole" doc:"The domain that every hostname ends in."`
	Internal     plan.Text               `yaml:"internal" form:"label" refs:"whole" default:"in" doc:"Private hosts are HOST.INTERNAL.DOMAIN."`
	Timezone     string                  `yaml:"timezone" form:"timezone" doc:"TZ for every app, and the zone of every schedule, backups included. Unset, UTC."`
	Nodes        map[string]Node         `yaml:"nodes" required:"true" names:"label" doc:"The machines, by name."`
	Mesh         Mesh                    `yaml:"mesh" doc:"The private network between the nodes, which you set up yourself."`
	Users        map[string]User         `yaml:"users" required:"true" names:"user" doc:"The people who can sign in, by user name. At least one is in administrators."`
	Git          *Git                    `yaml:"git" doc:"Where the rendered repository is pushed. A cluster needs it."`
	Auth         Auth                    `yaml:"auth" doc:"Signing in."`
	Ingress      Ingress                 `yaml:"ingress" doc:"What both ingresses share."`
	Certificates *Certificates           `yaml:"certificates" doc:"Certificates from ACME. Without this, a private CA issues them."`
	Secrets      Secrets                 `yaml:"secrets" doc:"Where a cluster's secrets are kept."`
	Postgres     Postgres                `yaml:"postgres" doc:"The shared database."`
	Monitoring   Monitoring              `yaml:"monitoring" doc:"Metrics, logs and alerts."`
	Status       Status                  `yaml:"status" doc:"The status page."`
	Home         Home                    `yaml:"home" doc:"The home page."`
	Backup       *Backup                 `yaml:"backup" doc:"Where snapshots go. croft up does not use it."`
	Remotes      map[string]Remote       `yaml:"remotes" names:"label" doc:"rclone remotes, by name. Each is wrapped in rclone's crypt."`
	Folders      map[string]SharedFolder `yaml:"folders" names:"app" doc:"Folders that several apps can mount, by name. Each has one of host and nfs."`
	Registries   map[string]Registry     `yaml:"registries" names:"registry" doc:"Logins for private images, by the registry's host."`
	Components   map[string]Component    `yaml:"components" names:"component" doc:"Moves, sizes, restricts or turns off parts of the platform, by name."`
	Up           Up                      `yaml:"up" doc:"How croft up runs the apps."`
	Apps         map[string]App          `yaml:"apps" names:"app" doc:"Your apps, by name. Each has one of image, chart, manifests and upstream, or only local, or only jobs."`
	Patches      map[string][]Patch      `yaml:"patches" names:"component" doc:"Kustomize patches, by the name of a component or an app."`
	Versions     map[string]string       `yaml:"versions" names:"component" form:"version" doc:"Versions to run instead of the pinned ones, by component."`

	// UserOrder is the users' names as the file orders them.
	UserOrder []string `yaml:"-"`
	// Extras holds the files in the folders beside croft.yaml.
	Extras Extras `yaml:"-"`
}

// Up holds the settings of croft up.
type Up struct {
	Images bool `yaml:"images" doc:"true runs each app that has an image and no local in a container."`
}

// User is a person who can sign in.
type User struct {
	Email  string   `yaml:"email" required:"true" form:"email" doc:"Their address, which no other user has."`
	Groups []string `yaml:"groups" form:"group" doc:"Their groups. Members of administrators, users and the groups in auth.groups pass the login. The groups of an app or a component say who reaches it."`
}

// In reports whether u is in any of the groups.
func (u User) In(groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(u.Groups, group) })
}

// Git is where the rendered repository is pushed.
type Git struct {
	URL    string    `yaml:"url" required:"true" form:"git" doc:"The repository. git@host:path is read as ssh://git@host/path."`
	Branch string    `yaml:"branch" form:"branch" default:"main" doc:"The branch that the cluster follows."`
	Token  plan.Text `yaml:"token" refs:"credential" doc:"For a private repository at an https URL, a token that can read it. An ssh URL gets a deploy key."`
}

// Registry is the login for a registry of images.
type Registry struct {
	User     plan.Text `yaml:"user" required:"true" refs:"whole" form:"line" doc:"The user's name."`
	Password plan.Text `yaml:"password" required:"true" refs:"credential" doc:"Their password, or a token."`
}

// Infisical is the secrets store that is not the default.
const Infisical = "infisical"

// Secrets chooses where a cluster's secrets are kept.
type Secrets struct {
	Store       string `yaml:"store" choices:"sops infisical" default:"sops" doc:"The store. Infisical needs address, project and environment."`
	Address     string `yaml:"address" form:"url" doc:"The Infisical server."`
	Project     string `yaml:"project" form:"word" doc:"The Infisical project."`
	Environment string `yaml:"environment" form:"word" doc:"The Infisical environment."`
}

// Postgres is the shared database.
type Postgres struct {
	Node    string   `yaml:"node" form:"label" doc:"The node that holds its data. Unset, the server."`
	Size    Quantity `yaml:"size" form:"bytes" default:"10Gi" doc:"The size of its volume."`
	Image   string   `yaml:"image" form:"image" doc:"An image to run instead, for extensions that the usual one lacks."`
	Preload []string `yaml:"preload" form:"extension" doc:"Libraries for shared_preload_libraries."`
}

// Quantity is an amount in Kubernetes' notation, such as 10Gi or 500m.
type Quantity string

// Monitoring configures metrics, logs and alerts.
type Monitoring struct {
	Metrics Store       `yaml:"metrics" defaults:"retention=30d" doc:"The metrics store."`
	Logs    Store       `yaml:"logs" defaults:"retention=14d" doc:"The logs store."`
	Alerts  Alerts      `yaml:"alerts" doc:"Who receives alerts."`
	Scrape  []ScrapeJob `yaml:"scrape" doc:"Sources of metrics besides the platform and its apps."`
}

// Store says how much the metrics or the logs store keeps.
type Store struct {
	Retention string   `yaml:"retention" form:"retention" doc:"How long data is kept."`
	Size      Quantity `yaml:"size" form:"bytes" default:"10Gi" doc:"The size of its volume."`
}

// Home configures the home page.
type Home struct {
	Env map[string]plan.Text `yaml:"env" names:"capitals" refs:"watch" doc:"Variables for Glance, which the files in widgets/ can use."`
}

// ScrapeJob is a source of metrics besides the platform and its apps.
type ScrapeJob struct {
	Name     string        `yaml:"name" required:"true" form:"word" doc:"The job label, which no other job has."`
	Targets  []plan.Text   `yaml:"targets" required:"true" form:"target" refs:"watch" doc:"What to scrape."`
	Scheme   string        `yaml:"scheme" choices:"http https" default:"http" doc:"How to connect."`
	Path     string        `yaml:"path" form:"path" default:"/metrics" doc:"Where the targets serve metrics."`
	Interval time.Duration `yaml:"interval" doc:"The time between scrapes. Unset, as for the platform's own."`
	Token    plan.Text     `yaml:"token" refs:"credential" doc:"A bearer token."`
}

// Status configures the status page.
type Status struct {
	Interval  time.Duration `yaml:"interval" default:"30s" doc:"The time between probes. Apps and the platform's own parts are probed at least every 10s."`
	Endpoints []Endpoint    `yaml:"endpoints" doc:"What to watch besides the platform and its apps."`
}

// Endpoint is something that the status page watches besides the platform and its apps.
type Endpoint struct {
	Name       string               `yaml:"name" required:"true" form:"title" doc:"Its name on the page, which no other endpoint has."`
	URL        plan.Text            `yaml:"url" required:"true" form:"probe" refs:"watch" doc:"What to probe."`
	Headers    map[string]plan.Text `yaml:"headers" names:"header" refs:"watch" doc:"Request headers."`
	Conditions []string             `yaml:"conditions" form:"condition" doc:"What must hold. Unset, [STATUS] == 200 for HTTP and [CONNECTED] == true for the rest."`
	Interval   time.Duration        `yaml:"interval" doc:"The time between probes. Unset, status.interval."`
}

// Keep is how many snapshots of each age are kept.
type Keep struct {
	Daily   int `yaml:"daily" min:"1" default:"14" doc:"Daily snapshots."`
	Weekly  int `yaml:"weekly" default:"8" doc:"Weekly snapshots."`
	Monthly int `yaml:"monthly" default:"6" doc:"Monthly snapshots."`
}

// DefaultKeep is what croft up keeps.
var DefaultKeep = Keep{Daily: 14, Weekly: 8, Monthly: 6}

// Component moves, sizes, restricts or turns off a part of the platform.
type Component struct {
	Enabled   *bool     `yaml:"enabled" doc:"false turns it off."`
	Node      string    `yaml:"node" form:"label" doc:"The node that it runs on."`
	Host      string    `yaml:"host" form:"label" doc:"The first label of its hostname, instead of the usual one."`
	Resources Resources `yaml:"resources" doc:"What it may use."`
	Groups    []string  `yaml:"groups" form:"group" filled:"true" doc:"The groups that may open it, instead of the usual ones. Only for a component that has a login."`
}

// Resources is what a workload may use.
type Resources struct {
	Memory Quantity `yaml:"memory" form:"bytes" doc:"Memory."`
	CPU    Quantity `yaml:"cpu" form:"cpu" doc:"Processor time."`
}

// Doubt says why the amount of processor time is probably not what was meant. It is "" if it may be.
func (r Resources) Doubt() string {
	const mostCores = 64
	if cores, err := strconv.ParseFloat(string(r.CPU), 64); err != nil || cores <= mostCores {
		return ""
	}
	return fmt.Sprintf("asks for %s cores, and a cluster starts no pod on a node with fewer; "+
		"for thousandths of one, write %[1]sm", r.CPU)
}

// Patch is a kustomize patch, or an object to add.
type Patch struct {
	Target   *PatchTarget `yaml:"target" doc:"The objects to patch. Unset, the one that the patch names."`
	Patch    string       `yaml:"patch" doc:"A strategic merge patch or a JSON patch, as text."`
	Resource string       `yaml:"resource" doc:"Instead of a patch, a whole object to add, such as a CronJob, as text."`
}

// PatchTarget selects the objects that a patch applies to.
type PatchTarget struct {
	Group              string `yaml:"group" form:"line" doc:"Their API group."`
	Version            string `yaml:"version" form:"line" doc:"Their API version."`
	Kind               string `yaml:"kind" form:"line" doc:"Their kind."`
	Name               string `yaml:"name" form:"line" doc:"Their name, as a regular expression."`
	Namespace          string `yaml:"namespace" form:"line" doc:"Their namespace."`
	LabelSelector      string `yaml:"labelSelector" form:"line" doc:"A selector on their labels."`
	AnnotationSelector string `yaml:"annotationSelector" form:"line" doc:"A selector on their annotations."`
}
