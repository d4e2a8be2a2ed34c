package spec

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
)

// App is one of the user's apps.
type App struct {
	Image     string               `yaml:"image"`
	Chart     *Chart               `yaml:"chart"`
	Manifests string               `yaml:"manifests"`
	Local     *Local               `yaml:"local"`
	Node      string               `yaml:"node"`
	Port      int                  `yaml:"port"`
	Host      string               `yaml:"host"`
	Expose    plan.Exposure        `yaml:"expose"`
	Login     plan.Login           `yaml:"login"`
	Open      []string             `yaml:"open"`
	Groups    []string             `yaml:"groups"`
	OIDC      *OIDC                `yaml:"oidc"`
	Command   []plan.Text          `yaml:"command"`
	Args      []plan.Text          `yaml:"args"`
	Init      [][]plan.Text        `yaml:"init"`
	Env       map[string]plan.Text `yaml:"env"`
	Files     map[string]File      `yaml:"files"`
	User      *UID                 `yaml:"user"`
	Resources Resources            `yaml:"resources"`
	Health    Health               `yaml:"health"`
	Database  *Database            `yaml:"database"`
	Volumes   map[string]Volume    `yaml:"volumes"`
	Calls     []string             `yaml:"calls"`
	Metrics   string               `yaml:"metrics"`
}

// Chart is an app that comes as a Helm chart.
type Chart struct {
	Repository string    `yaml:"repository"`
	Name       string    `yaml:"name"`
	Version    string    `yaml:"version"`
	Values     yaml.Node `yaml:"values"`
}

// Local says how croft up runs an app. Exactly one field is set.
type Local struct {
	Go      string      `yaml:"go"`
	Command []plan.Text `yaml:"command"`
}

// OIDC describes an app that signs people in itself.
type OIDC struct {
	Callback []string `yaml:"callback"`
}

// File is a file that an app reads. Content is filled in either way.
type File struct {
	From    string    `yaml:"from"`
	Content plan.Text `yaml:"-"`
}

// UID is a user id; root is 0.
type UID int64

// Health says how to tell that an app is ready. Without a path, its port only has to accept a connection.
type Health struct {
	Path  string        `yaml:"path"`
	Start time.Duration `yaml:"start"`
}

// Database is an app's database on the shared PostgreSQL.
type Database struct {
	Extensions []string `yaml:"extensions"`
}

// Volume is a folder that an app writes to.
type Volume struct {
	Path    string       `yaml:"path"`
	Size    Quantity     `yaml:"size"`
	Remote  string       `yaml:"remote"`
	Host    string       `yaml:"host"`
	Scratch bool         `yaml:"scratch"`
	Backup  VolumeBackup `yaml:"backup"`
}

// VolumeBackup says what of a volume is left out of backups.
type VolumeBackup struct {
	Off     bool     `yaml:"-"`
	Exclude []string `yaml:"exclude"`
}
