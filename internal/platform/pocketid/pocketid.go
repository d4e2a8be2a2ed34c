// Package pocketid defines Pocket ID as the identity provider, where people sign in with a passkey. It keeps its users
// and clients in its database, so they are in the plan as a directory, for bootstrap to create.
package pocketid

import (
	"fmt"
	"strconv"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	name  = "pocket-id"
	title = "Pocket ID"
	// maxAppName is the longest name that it starts with.
	maxAppName = 30
)

// SessionMinutes is how long Pocket ID's own session lasts. Nothing in its API ends one, and one can add a passkey, so
// it is little more than the time that this takes.
const SessionMinutes = 15

// Define returns Pocket ID, or only its name where Dex is the provider.
func Define(s *spec.Spec) plan.Definition {
	if s.Auth.Provider == spec.Dex {
		return plan.Definition{Component: plan.Component{Name: name, Title: title}}
	}
	directory := &plan.Directory{
		Name:     s.Name,
		Key:      plan.RandomSecret(name, "API_KEY", plan.Token),
		Admitted: spec.DefaultGroups(),
		SignIn:   s.SignInGroups(),
	}
	for _, username := range s.UserOrder {
		user := s.Users[username]
		directory.Users = append(directory.Users, plan.User{
			Name: username, Email: user.Email, Groups: user.Groups, Admin: user.In(spec.Administrators),
		})
	}
	build := func(*plan.Graph) (plan.Body, error) {
		return plan.Body{
			Workloads: []plan.Workload{workload(s)},
			Stages:    []plan.Stage{{Objects: []plan.Object{marker()}}},
		}, nil
	}
	d := plan.Definition{Cluster: build, Component: plan.Component{
		Name: name, Title: title, Summary: "Your account and passkeys",
		Node: s.IngressNode(),
		// A second instance on the same database exits.
		Alone: true,
		Role:  plan.IdentityProvider,
		Issuer: &plan.Issuer{
			Authorize: "/authorize", Token: "/api/oidc/token", UserInfo: "/api/oidc/userinfo",
			Keys: "/.well-known/jwks.json",
		},
		Ports: []plan.Port{{Name: "http", Number: 1411}},
		Route: &plan.Route{
			Host: "auth", Exposure: plan.Edge, Port: "http", Login: plan.NoLogin,
			// While there is no user, the setup path makes any caller an administrator. That is so before the first
			// bootstrap, and again if the database is ever lost.
			Late: true, Refused: "/api/signup/setup",
		},
		Database:  &plan.Database{Connections: 20},
		Directory: directory,
		Secrets: []plan.Secret{
			directory.Key,
			plan.RandomSecret(name, "ENCRYPTION_KEY", plan.Token).
				FixedBecause("the signing keys in Pocket ID's database are encrypted with it"),
		},
		Health:    &plan.Endpoint{Port: "http", Path: "/healthz"},
		Resources: plan.Resources{Memory: "256Mi"},
	}}
	d.CheckCluster = func(report plan.Report) { check(s, report) }
	return d
}

func workload(s *spec.Spec) plan.Workload {
	return plan.Workload{
		Program: plan.Program{Pin: name},
		Env: map[string]plan.Text{
			"APP_URL":     "((url))",
			"PORT":        "((port))",
			"TRUST_PROXY": "((ingress.sources))",
			// Its pool would otherwise grow with the node's processors, and past its role's limit.
			"DB_CONNECTION_STRING": "((database.url))&pool_max_conns=15",
			"ENCRYPTION_KEY":       "((random.ENCRYPTION_KEY))",
			"STATIC_API_KEY":       "((random.API_KEY))",
			// Pictures and logos go there too, so it needs no volume.
			"FILE_BACKEND": "database",
			// It makes this file's folder at every start.
			"GEOLITE_DB_PATH": "/tmp/GeoLite2-City.mmdb",
			// The port for other replicas, of which there are none.
			"ACTORS_HOST": "127.0.0.1",

			// It logs each request's path, and a one-time link's code is in that: at info, and at warn if the
			// rate limiter has refused the request, which leaves the link unspent.
			"LOG_LEVEL": "error",

			"ANALYTICS_DISABLED":     "true",
			"VERSION_CHECK_DISABLED": "true",

			// Without this, it ignores the variables below.
			"UI_CONFIG_DISABLED": "true",
			"APP_NAME":           plan.Literal(s.Name[:min(len(s.Name), maxAppName)]),
			"SESSION_DURATION":   plan.Literal(strconv.Itoa(SessionMinutes)),
			// Apps know people by user name and address, so nobody may choose their own.
			"ALLOW_OWN_ACCOUNT_EDIT": "false",
			"ALLOW_USER_SIGNUPS":     "disabled",
			// An address can pass to another user only once the first has none.
			"REQUIRE_USER_EMAIL": "false",
		},
	}
}

// marker keeps the main stage from being ready, and so the route from being applied, until bootstrap has made the
// users.
func marker() plan.Object {
	return plan.Object{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: name, Name: kube.ProvisionedMarker,
		Fields: struct {
			Data map[string]string `json:"data"`
		}{map[string]string{
			"about": "The route waits until croft bootstrap has made the users, and has said so here.",
		}},
		// The expression is asked of every ConfigMap in the stage.
		Ready: fmt.Sprintf("metadata.name != '%s' || '%s' in data", kube.ProvisionedMarker, kube.ProvisionedKey),
	}
}
