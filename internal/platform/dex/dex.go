// Package dex defines Dex as the identity provider. It knows croft.yaml's users, with generated passwords, and has
// a client for each component that declares one.
package dex

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const name, title = "dex", "Dex"

// Define returns Dex, or only its name where Pocket ID is the provider.
func Define(s *spec.Spec) plan.Definition {
	if s.Auth.Provider != spec.Dex {
		return plan.Definition{Component: plan.Component{Name: name, Title: title}}
	}
	var secrets []plan.Secret
	for _, user := range s.UserOrder {
		secrets = append(secrets, plan.UserPassword(user), passwordHash(user))
	}
	// Dex does not start unless the pages that it is given are all that its version has. That is tested only for the
	// commit that runs on this machine, so the image keeps its own.
	local, cluster := build(s, webFolder, webFiles()), build(s, "", nil)
	d := plan.Definition{Local: local, Cluster: cluster, Component: plan.Component{
		Name: name, Title: title,
		Node:   s.IngressNode(),
		Role:   plan.IdentityProvider,
		Issuer: &plan.Issuer{Authorize: "/auth", Token: "/token", UserInfo: "/userinfo", Keys: "/keys"},
		Ports:  []plan.Port{{Name: "http", Number: 5556}, {Name: "metrics", Number: 5558}},
		Route:  &plan.Route{Host: "auth", Exposure: plan.Edge, Port: "http", Login: plan.NoLogin, Script: pageScript},
		// It holds the signing keys, so tokens outlive a restart.
		Database:  &plan.Database{Connections: 15}, // its pool has 5
		Secrets:   secrets,
		Health:    &plan.Endpoint{Port: "http", Path: "/healthz"},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "128Mi"},
	}}
	d.Warn = func(_ *plan.Graph, report plan.Report) { warnOfOutsiders(s, report) }
	return d
}

func passwordHash(user string) plan.Secret {
	return plan.Secret{Name: "bcrypt/" + user, Recipe: plan.Bcrypt, From: plan.UserPassword(user).Name}
}

func build(s *spec.Spec, pagesFolder plan.Text, pages []plan.File) plan.Build {
	return func(g *plan.Graph) (plan.Body, error) {
		c := configure(s, g)
		c.Frontend.Dir = pagesFolder
		file, err := plan.YAMLFile("dex.yaml", c)
		return plan.Body{Workloads: []plan.Workload{{
			Program: plan.Program{Pin: "dex"},
			Args:    []plan.Text{"serve", "((files.dex.yaml))"},
			Env:     map[string]plan.Text{"DEX_EXPAND_ENV": "false"},
			Files:   append(slices.Clone(pages), file),
		}}}, err
	}
}

type config struct {
	Issuer  plan.Text `yaml:"issuer"`
	Storage struct {
		Type   string   `yaml:"type"`
		Config database `yaml:"config"`
	} `yaml:"storage"`
	Web       listener `yaml:"web"`
	Telemetry listener `yaml:"telemetry"`
	Frontend  struct {
		Issuer string    `yaml:"issuer"`
		Dir    plan.Text `yaml:"dir,omitempty"`
	} `yaml:"frontend"`
	OAuth2 struct {
		SkipApprovalScreen bool `yaml:"skipApprovalScreen"`
		PKCE               struct {
			Enforce bool     `yaml:"enforce"`
			Methods []string `yaml:"codeChallengeMethodsSupported"`
		} `yaml:"pkce"`
	} `yaml:"oauth2"`
	EnablePasswordDB bool     `yaml:"enablePasswordDB"`
	StaticPasswords  []user   `yaml:"staticPasswords"`
	StaticClients    []client `yaml:"staticClients"`
}

type database struct {
	Host     plan.Text   `yaml:"host"`
	Port     plan.Number `yaml:"port"`
	Database plan.Text   `yaml:"database"`
	User     plan.Text   `yaml:"user"`
	Password plan.Text   `yaml:"password"`
	SSL      struct {
		Mode string `yaml:"mode"`
	} `yaml:"ssl"`
}

type listener struct {
	HTTP plan.Text `yaml:"http"`
}

type user struct {
	UserID            string    `yaml:"userID"`
	Username          string    `yaml:"username"`
	PreferredUsername string    `yaml:"preferredUsername"`
	Email             string    `yaml:"email"`
	Groups            []string  `yaml:"groups,omitempty"`
	Hash              plan.Text `yaml:"hash"`
}

type client struct {
	ID           plan.Text   `yaml:"id"`
	Name         string      `yaml:"name"`
	Secret       plan.Text   `yaml:"secret"`
	RedirectURIs []plan.Text `yaml:"redirectURIs"`
}

func configure(s *spec.Spec, g *plan.Graph) config {
	c := config{
		Issuer:           "((url))",
		Web:              listener{"((listen))"},
		Telemetry:        listener{"((ports.metrics.listen))"},
		EnablePasswordDB: true,
	}
	c.Storage.Type = "postgres"
	c.Storage.Config = database{
		Host: "((database.host))", Port: "((database.port))", Database: "((database.name))",
		User: "((database.user))", Password: "((database.password))",
	}
	c.Storage.Config.SSL.Mode = "disable"
	c.Frontend.Issuer = s.Name
	c.OAuth2.SkipApprovalScreen = true
	c.OAuth2.PKCE.Enforce, c.OAuth2.PKCE.Methods = true, []string{"S256"}

	for _, name := range s.UserOrder {
		c.StaticPasswords = append(c.StaticPasswords, user{
			UserID: name, Username: name, PreferredUsername: name,
			Email: s.Users[name].Email, Groups: s.Users[name].Groups, Hash: passwordHash(name).Ref(),
		})
	}
	for _, other := range g.Components() {
		if other.Client == nil {
			continue
		}
		if other.Client.WithoutPKCE && g.Site.Rehearsal {
			// Dex demands PKCE of all clients or of none. It still checks it for those that use it.
			c.OAuth2.PKCE.Enforce = false
		}
		entry := client{
			ID:     plan.As(other.Name, "((oidc.clientID))"),
			Name:   other.Title,
			Secret: plan.As(other.Name, "((oidc.clientSecret))"),
		}
		for _, callback := range other.Client.Callbacks {
			if !strings.HasPrefix(callback, "/") {
				entry.RedirectURIs = append(entry.RedirectURIs, plan.Literal(callback))
				continue
			}
			for _, url := range other.Route.URLs() {
				entry.RedirectURIs = append(entry.RedirectURIs, url+plan.Literal(callback))
			}
		}
		c.StaticClients = append(c.StaticClients, entry)
	}
	return c
}
