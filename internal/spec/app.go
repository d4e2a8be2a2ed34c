package spec

import (
	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
)

// App is one of the user's apps.
type App struct {
	Title       string `yaml:"title" form:"caption" doc:"Its name on the home page. Unset, the app's name."`
	Description string `yaml:"description" form:"caption" doc:"A line about it on the home page."`
	Container
	Listener
	Chart     *Chart             `yaml:"chart" doc:"The Helm chart."`
	Manifests string             `yaml:"manifests" form:"relative" doc:"A folder of Kubernetes manifests."`
	Upstream  *Upstream          `yaml:"upstream" doc:"A server that croft does not run, such as a NAS. It gets a host, the login and a probe."`
	Node      string             `yaml:"node" form:"label" doc:"The node that it runs on, with its services and jobs. Unset, the server."`
	Service   *PackageService    `yaml:"service" doc:"For a chart or manifests, the Service that leads to port."`
	Protocol  string             `yaml:"protocol" choices:"http h2c https" doc:"What it speaks on port. gRPC without TLS is h2c. Unset, http."`
	Host      string             `yaml:"host" form:"host" doc:"Its hostname. Unset, the app's name."`
	Hosts     []string           `yaml:"hosts" form:"host" filled:"true" single:"true" doc:"Instead of host, several hostnames. The first is the one in links and in ((url))."`
	Expose    plan.Exposure      `yaml:"expose" choices:"internal edge none" default:"internal" doc:"The ingress that serves it: on the mesh, on the internet or neither. Without a port, none."`
	Login     plan.Login         `yaml:"login" choices:"proxy oidc none" default:"proxy" doc:"Who signs people in: a proxy in front, the app itself or nobody. An edge app must say oidc or none."`
	Open      []string           `yaml:"open" form:"prefix" doc:"Paths that skip the proxy's login, such as a mobile client's API."`
	Groups    []string           `yaml:"groups" form:"group" filled:"true" doc:"The groups that may sign in. Unset, administrators and users."`
	OIDC      *OIDC              `yaml:"oidc" doc:"Its OIDC client, for login: oidc."`
	Database  *Database          `yaml:"database" doc:"Gives it a database of its own on the shared PostgreSQL."`
	Calls     []string           `yaml:"calls" form:"label" doc:"Apps that it calls without a reference saying so, such as those set up in its own UI. It gets their port and their ports."`
	Metrics   string             `yaml:"metrics" form:"path" doc:"Where it serves Prometheus metrics, on its port."`
	Services  map[string]Service `yaml:"services" names:"member" doc:"More containers of the app, by name. They share its secrets, database and volumes."`
	Jobs      map[string]Job     `yaml:"jobs" names:"member" doc:"Commands that run on a schedule, by name."`
}

// Upstream is a server that croft does not run.
type Upstream struct {
	URL    string `yaml:"url" required:"true" form:"server" doc:"Its address, with no path."`
	Verify bool   `yaml:"verify" default:"true" doc:"false accepts any certificate at an https address, such as a NAS's own."`
}

// Chart is an app that comes as a Helm chart.
type Chart struct {
	Repository string    `yaml:"repository" required:"true" form:"repository" doc:"The repository that holds it."`
	Name       string    `yaml:"name" required:"true" form:"word" doc:"Its name there."`
	Version    string    `yaml:"version" required:"true" form:"semver" doc:"Its version."`
	Values     yaml.Node `yaml:"values" refs:"app" doc:"Its values, whose strings may hold references."`
}

// PackageService is a Kubernetes Service that an app's chart or manifests make.
type PackageService struct {
	Name string `yaml:"name" form:"label" doc:"Its name. Unset, the app's."`
	Port int    `yaml:"port" min:"1" max:"65535" doc:"Its port. Unset, the app's."`
}

// OIDC describes an app that signs people in itself.
type OIDC struct {
	Callback []string `yaml:"callback" required:"true" form:"callback" single:"true" doc:"Where the provider sends people back to: paths on the app's own host, or whole URLs for mobile apps."`
	PKCE     bool     `yaml:"pkce" default:"true" doc:"false lets an app that cannot use PKCE sign people in under croft up. A server and a cluster refuse it."`
}
