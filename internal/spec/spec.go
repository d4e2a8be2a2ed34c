// Package spec reads croft.yaml.
package spec

import (
	"time"

	"github.com/croft/croft/internal/plan"
)

// FileName is the name of the file in a platform's folder.
const FileName = "croft.yaml"

// The two groups whose members may pass the login.
const (
	Administrators = "administrators"
	Users          = "users"
)

// Spec is a croft.yaml with its defaults filled in.
type Spec struct {
	Version      int                  `yaml:"version"`
	Name         string               `yaml:"name"`
	Domain       plan.Text            `yaml:"domain"`
	Internal     plan.Text            `yaml:"internal"`
	Nodes        map[string]Node      `yaml:"nodes"`
	Mesh         Mesh                 `yaml:"mesh"`
	Users        map[string]User      `yaml:"users"`
	Git          *Git                 `yaml:"git"`
	Auth         Auth                 `yaml:"auth"`
	Ingress      Ingress              `yaml:"ingress"`
	Certificates *Certificates        `yaml:"certificates"`
	Secrets      Secrets              `yaml:"secrets"`
	Postgres     Postgres             `yaml:"postgres"`
	Monitoring   Monitoring           `yaml:"monitoring"`
	Status       Status               `yaml:"status"`
	Backup       *Backup              `yaml:"backup"`
	Remotes      map[string]Remote    `yaml:"remotes"`
	Components   map[string]Component `yaml:"components"`
	Apps         map[string]App       `yaml:"apps"`
	Patches      map[string][]Patch   `yaml:"patches"`
	Versions     map[string]string    `yaml:"versions"`

	// UserOrder is the users' names as the file orders them.
	UserOrder []string `yaml:"-"`
}

// Server returns the name of the node that runs the Kubernetes server.
func (s *Spec) Server() string {
	for name, node := range s.Nodes {
		if node.Server {
			return name
		}
	}
	return ""
}

// IngressNode returns the name of the node that runs both ingresses.
func (s *Spec) IngressNode() string {
	for name, node := range s.Nodes {
		if node.Public != "" {
			return name
		}
	}
	return s.Server()
}

// Node is one machine.
type Node struct {
	Mesh   plan.Text `yaml:"mesh"`
	Public plan.Text `yaml:"public"`
	Bind   plan.Text `yaml:"bind"`
	Server bool      `yaml:"server"`
}

// Mesh describes the private network between the nodes.
type Mesh struct {
	Interface string `yaml:"interface"`
	Port      int    `yaml:"port"`
}

// User is a person who can sign in.
type User struct {
	Email  string   `yaml:"email"`
	Groups []string `yaml:"groups"`
}

// Git is where the rendered repository is pushed.
type Git struct {
	URL    string `yaml:"url"`
	Branch string `yaml:"branch"`
}

// Auth chooses the identity provider.
type Auth struct {
	Provider Provider `yaml:"provider"`
}

// Provider is an identity provider.
type Provider string

// The identity providers.
const (
	PocketID Provider = "pocket-id"
	Dex      Provider = "dex"
)

// Ingress holds what both ingresses share.
type Ingress struct {
	RateLimit RateLimit `yaml:"rateLimit"`
}

// RateLimit bounds the requests from one address to one route.
type RateLimit struct {
	Average int `yaml:"average"`
	Burst   int `yaml:"burst"`
}

// Certificates asks for ACME certificates instead of a private CA.
type Certificates struct {
	Email string `yaml:"email"`
	DNS   string `yaml:"dns"`
}

// Secrets chooses where a cluster's secrets are kept.
type Secrets struct {
	Store       string `yaml:"store"`
	Address     string `yaml:"address"`
	Project     string `yaml:"project"`
	Environment string `yaml:"environment"`
}

// Postgres is the shared database.
type Postgres struct {
	Node    string   `yaml:"node"`
	Size    Quantity `yaml:"size"`
	Image   string   `yaml:"image"`
	Preload []string `yaml:"preload"`
}

// Quantity is an amount in Kubernetes' notation, such as 10Gi or 500m.
type Quantity string

// Monitoring configures metrics, logs and alerts.
type Monitoring struct {
	Metrics Store       `yaml:"metrics"`
	Logs    Store       `yaml:"logs"`
	Alerts  Alerts      `yaml:"alerts"`
	Scrape  []ScrapeJob `yaml:"scrape"`
}

// Store says how much the metrics or the logs store keeps.
type Store struct {
	Retention string   `yaml:"retention"`
	Size      Quantity `yaml:"size"`
}

// Alerts names the receivers of alerts.
type Alerts struct {
	Slack     plan.Text `yaml:"slack"`
	Heartbeat plan.Text `yaml:"heartbeat"`
}

// ScrapeJob is a source of metrics besides the platform and its apps.
type ScrapeJob struct {
	Name     string        `yaml:"name"`
	Targets  []plan.Text   `yaml:"targets"`
	Scheme   string        `yaml:"scheme"`
	Path     string        `yaml:"path"`
	Interval time.Duration `yaml:"interval"`
	Token    plan.Text     `yaml:"token"`
}

// Status configures the status page.
type Status struct {
	Interval  time.Duration `yaml:"interval"`
	Endpoints []Endpoint    `yaml:"endpoints"`
}

// Endpoint is something that the status page watches besides the platform and its apps.
type Endpoint struct {
	Name       string               `yaml:"name"`
	URL        plan.Text            `yaml:"url"`
	Headers    map[string]plan.Text `yaml:"headers"`
	Conditions []string             `yaml:"conditions"`
	Interval   time.Duration        `yaml:"interval"`
}

// Backup is the S3 bucket that snapshots go to.
type Backup struct {
	Endpoint string    `yaml:"endpoint"`
	Bucket   string    `yaml:"bucket"`
	KeyID    plan.Text `yaml:"keyID"`
	Key      plan.Text `yaml:"key"`
	Keep     Keep      `yaml:"keep"`
}

// Keep is how many snapshots of each age are kept.
type Keep struct {
	Daily   int `yaml:"daily"`
	Weekly  int `yaml:"weekly"`
	Monthly int `yaml:"monthly"`
}

// Remote is an rclone remote, which croft wraps in crypt.
type Remote struct {
	Type    string               `yaml:"type"`
	Options map[string]plan.Text `yaml:"options"`
	Files   Access               `yaml:"files"`
}

// Access is what the file manager may do with a remote.
type Access string

// The kinds of access.
const (
	ReadWrite Access = "read-write"
	ReadOnly  Access = "read-only"
	Hidden    Access = "hidden"
)

// Component moves, sizes or turns off a part of the platform.
type Component struct {
	Enabled   *bool     `yaml:"enabled"`
	Node      string    `yaml:"node"`
	Resources Resources `yaml:"resources"`
}

// Resources is what a workload may use.
type Resources struct {
	Memory Quantity `yaml:"memory"`
	CPU    Quantity `yaml:"cpu"`
}

// Patch is a kustomize patch.
type Patch struct {
	Target *PatchTarget `yaml:"target"`
	Patch  string       `yaml:"patch"`
}

// PatchTarget selects the objects that a patch applies to.
type PatchTarget struct {
	Group              string `yaml:"group"`
	Version            string `yaml:"version"`
	Kind               string `yaml:"kind"`
	Name               string `yaml:"name"`
	Namespace          string `yaml:"namespace"`
	LabelSelector      string `yaml:"labelSelector"`
	AnnotationSelector string `yaml:"annotationSelector"`
}
