// Package plugin is the middleware that croft adds to Traefik, for what Traefik cannot be configured to do. croft does
// not link it: Traefik interprets these files with Yaegi, which knows Go 1.21 and its standard library.
//
// A request passes the entry step, then its route's groups step if it has one, and then the login step. The entry step
// takes the login's cookie away, so that a route gets it only by asking for it. Traefik's own forward-auth could then
// not see the cookie, and it keeps only two connections besides, so the login step asks oauth2-proxy itself.
package plugin

import (
	"context"
	"fmt"
	"net/http"
)

// Config is one middleware's settings. Its lists are text, because Traefik decodes the settings again for every route.
type Config struct {
	// Step is one of the cases in New.
	Step string
	// Address is where oauth2-proxy listens.
	Address string
	// Groups lists the groups that are admitted, with commas between them.
	Groups string
	// HomeGroups lists those that the home page admits, in the same way, if croft.yaml names any.
	HomeGroups string
	// People has a line for each person who may sign in: their name, their email address and their groups.
	People string
	// Origins has a line for each of the platform's own origins.
	Origins string
	// Script is JavaScript to add to each page.
	Script string
	// Proxies lists the networks of the trusted proxies, with commas between them.
	Proxies string
	// UserMark is the text in a backend's pages that stands for the user's name.
	UserMark string
	// Shared lists the path prefixes that are the same for everyone, with spaces between them.
	Shared string
	// Views has a line for each set of people with pages of their own: their names, ASKED=SERVED for each of their
	// paths, and * if they may also ask for the paths that are on no line.
	Views string
}

// CreateConfig is called by Traefik, which fills in the result.
func CreateConfig() *Config { return &Config{} }

// New is called by Traefik for every route that has the middleware.
func New(_ context.Context, next http.Handler, config *Config, name string) (http.Handler, error) {
	m := &middleware{config: config, next: next}
	switch config.Step {
	case "client":
		return newClientFinder(m)
	case "entry":
		return http.HandlerFunc(m.enter), nil
	case "groups":
		return http.HandlerFunc(m.limitToGroups), nil
	case "login":
		return http.HandlerFunc(m.logIn), nil
	case "script":
		return http.HandlerFunc(m.addScript), nil
	case "give-cookie":
		return http.HandlerFunc(m.giveCookie), nil
	case "login-host":
		return http.HandlerFunc(m.serveLoginHost), nil
	case "provider-sign-out":
		return http.HandlerFunc(signOutOfProvider), nil
	case "personal":
		return newPersonalPages(m), nil
	case "stand-in":
		return http.HandlerFunc(standInForUpstream), nil
	case "misdirected":
		return http.HandlerFunc(answerMisdirected), nil
	case "no-route":
		return http.HandlerFunc(answerNoRoute), nil
	}
	return nil, fmt.Errorf("the middleware %s has the unknown step %q", name, config.Step)
}

type middleware struct {
	config *Config
	next   http.Handler
}

// A contextKey names a string that one step leaves for a later one.
type contextKey string

func remember(r *http.Request, key contextKey, value string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), key, value))
}

func recall(r *http.Request, key contextKey) string {
	value, _ := r.Context().Value(key).(string)
	return value
}

func (m *middleware) enter(w http.ResponseWriter, r *http.Request) {
	if _, hasCookies := r.Header["Cookie"]; hasCookies {
		r = withholdCookies(r)
	}
	if wantsPage(r) {
		m.pass(&replacer{writer: w, request: r, replacement: backendFailure}, r)
		return
	}
	m.pass(w, r)
}

// pass hands the request on. Go's proxy panics when a client leaves in the middle of an answer, and Yaegi would log
// that as an error. Any other panic has to go on, since it is what tells the client that its answer was cut short.
func (m *middleware) pass(w http.ResponseWriter, r *http.Request) {
	defer func() {
		if r.Context().Err() != nil {
			_ = recover()
		}
	}()
	m.next.ServeHTTP(w, r)
}
