// Package oauth2proxy defines the login in front of the internal hosts. The ingress asks it about every request: it
// answers 202 with the user's identity, or sends the browser to the identity provider. It proxies nothing itself.
package oauth2proxy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const (
	name     = "oauth2-proxy"
	callback = "/oauth2/callback"
)

// Define returns oauth2-proxy.
func Define(s *spec.Spec) plan.Definition {
	build := func(portWarning string) func(*plan.Graph) (plan.Body, error) {
		return func(*plan.Graph) (plan.Body, error) {
			proxy := workload(s)
			proxy.Args = append(proxy.Args, logFormat(portWarning))
			return plan.Body{Workloads: []plan.Workload{proxy}}, nil
		}
	}
	// A cluster's internal hosts have no port, and so draw no false warning.
	return plan.Definition{Local: build(plan.DiscardedLine), Cluster: build(usualLine), Component: plan.Component{
		Name: name, Title: "oauth2-proxy", Namespace: "auth",
		Node:    s.IngressNode(),
		Role:    plan.LoginGate,
		Ports:   []plan.Port{{Name: "http", Number: 4180}, {Name: "metrics", Number: 44180}},
		Route:   &plan.Route{Host: "sso", Exposure: plan.Internal, Port: "http", Login: plan.NoLogin},
		Client:  &plan.OIDCClient{Callbacks: []string{callback}},
		Secrets: []plan.Secret{plan.RandomSecret(name, "COOKIE", plan.Token)},
		// It exits unless it can fetch the provider's discovery document, which it does by its hostname.
		Needs:     []plan.Role{plan.IdentityProvider, plan.EdgeIngress, plan.InternalIngress, plan.NameServer},
		Health:    &plan.Endpoint{Port: "http", Path: "/ping"},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "128Mi"},
	}}
}

func workload(s *spec.Spec) plan.Workload {
	// A session is only a signed cookie. This list is checked on every request, so that taking someone out of
	// croft.yaml, or out of the groups that sign in, does not have to wait for their cookie to expire.
	var members strings.Builder
	for _, user := range s.UserOrder {
		if s.Users[user].In(s.SignInGroups()...) {
			members.WriteString(s.Users[user].Email + "\n")
		}
	}
	proxy := plan.Workload{
		Program:     plan.Program{Pin: "oauth2-proxy"},
		CallsRoutes: true,
		Files:       []plan.File{{Name: "members", Content: plan.Literal(members.String())}},
		Env: map[string]plan.Text{
			"OAUTH2_PROXY_CLIENT_SECRET":     "((oidc.clientSecret))",
			"OAUTH2_PROXY_COOKIE_SECRET":     "((random.COOKIE))",
			"OAUTH2_PROXY_OIDC_ISSUER_URL":   "((oidc.issuer))",
			"OAUTH2_PROXY_REDIRECT_URL":      "((url))" + callback,
			"OAUTH2_PROXY_COOKIE_DOMAINS":    ".((internal.domain))",
			"OAUTH2_PROXY_WHITELIST_DOMAINS": ".((internal.domain))((internal.port))",
		},
		Args: []plan.Text{
			"--http-address=((listen))",
			"--metrics-address=((ports.metrics.listen))",
			"--reverse-proxy",
			"--upstream=static://202",
			"--set-xauthrequest",

			"--provider=oidc",
			"--client-id=((oidc.clientID))",
			"--scope=openid email profile groups",
			"--code-challenge-method=S256",
			"--insecure-oidc-skip-nonce=false",
			"--skip-provider-button",
			// The default, "force", makes the provider show a consent page.
			"--approval-prompt=auto",

			"--authenticated-emails-file=((files.members))",

			"--cookie-name=" + cookieName(s),
			"--cookie-samesite=lax",
			"--cookie-expire=24h",
			"--session-cookie-minimal",
			// With a single CSRF cookie, a second tab that starts to sign in breaks the first.
			"--cookie-csrf-per-request",
			"--cookie-csrf-per-request-limit=8",

			// It would log every request to every host, and the authorization codes.
			"--request-logging=false",
			"--footer=-",
		},
	}
	for _, group := range s.SignInGroups() {
		proxy.Args = append(proxy.Args, plan.Literal("--allowed-group="+group))
	}
	return proxy
}

// cookieName changes, which ends every session, when anyone joins or leaves a group that gives more than the login
// itself. A cookie holds its user's groups, and its signature covers its name.
func cookieName(s *spec.Spec) plan.Text {
	var privileges []string
	for _, user := range s.UserOrder {
		for _, group := range s.Users[user].Groups {
			if group != spec.Users {
				privileges = append(privileges, user+" "+group)
			}
		}
	}
	slices.Sort(privileges)
	return plan.Text(fmt.Sprintf("__Secure-sso-%.4x", sha256.Sum256(fmt.Append(nil, s.Name, privileges))))
}
