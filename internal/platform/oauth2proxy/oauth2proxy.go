// Package oauth2proxy defines the login in front of the internal hosts. The ingress asks it about every request: it
// answers 202 with the user's identity, or sends the browser to the identity provider. It proxies nothing itself.
package oauth2proxy

import (
	"maps"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

const (
	name     = "oauth2-proxy"
	callback = "/oauth2/callback"
	// cookie is the name of the session's cookie, which its signature covers.
	cookie = "__Secure-sso-session"
)

// Define returns oauth2-proxy.
func Define(s *spec.Spec) plan.Definition {
	build := func(portWarning string) func(*plan.Graph) (plan.Body, error) {
		return func(g *plan.Graph) (plan.Body, error) {
			proxy := workload(s, g)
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
		Secrets: []plan.Secret{secrets.SessionKey},
		// It calls the provider by its hostname.
		Needs:     []plan.Role{plan.IdentityProvider, plan.EdgeIngress, plan.InternalIngress, plan.NameServer},
		Health:    &plan.Endpoint{Port: "http", Path: "/ping"},
		Metrics:   &plan.Endpoint{Port: "metrics", Path: "/metrics"},
		Resources: plan.Resources{Memory: "128Mi"},
	}}
}

func workload(s *spec.Spec, g *plan.Graph) plan.Workload {
	// The provider may still know someone whom croft.yaml no longer lets in.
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

			"--cookie-name=" + cookieName(s, g.Site),
			"--cookie-samesite=lax",
			"--cookie-expire=24h",
			"--session-cookie-minimal",
			// With a single CSRF cookie, a second tab that starts to sign in breaks the first.
			"--cookie-csrf-per-request",
			"--cookie-csrf-per-request-limit=20",

			// It would log every request to every host, and the authorization codes.
			"--request-logging=false",
			"--footer=-",
		},
	}
	maps.Copy(proxy.Env, endpoints(g.Performer(plan.IdentityProvider).Issuer))
	for _, group := range s.SignInGroups() {
		proxy.Args = append(proxy.Args, plan.Literal("--allowed-group="+group))
	}
	return proxy
}

// cookieName stays the same, so that a new session takes the place of an ended one in the browser. Platforms on one
// machine share their domain, and are told apart by their names.
func cookieName(s *spec.Spec, site plan.Site) plan.Text {
	if site.Rehearsal {
		return plan.Literal(cookie + "-" + s.Name)
	}
	return cookie
}

// endpoints names the provider's, since a discovered one cannot be given max_age. With that, Pocket ID asks for the
// passkey unless it has just seen it. Its own session would otherwise sign a signed-out browser straight back in.
// Dex keeps no session.
func endpoints(issuer *plan.Issuer) map[string]plan.Text {
	at := func(path string) plan.Text { return "((oidc.issuer))" + plan.Literal(path) }
	return map[string]plan.Text{
		"OAUTH2_PROXY_SKIP_OIDC_DISCOVERY": "true",
		"OAUTH2_PROXY_LOGIN_URL":           at(issuer.Authorize + "?max_age=60"),
		"OAUTH2_PROXY_REDEEM_URL":          at(issuer.Token),
		"OAUTH2_PROXY_PROFILE_URL":         at(issuer.UserInfo),
		"OAUTH2_PROXY_OIDC_JWKS_URL":       at(issuer.Keys),
	}
}
