// Package infisicaltest is a stand-in for an Infisical server, which is too large to run in the tests. It keeps the
// behaviour of the routes that croft calls, as Infisical's routers, services and error handler define it: what is
// checked in which order, what is trimmed or left out, and the shape of each error.
package infisicaltest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The server's one project, and its one machine identity, which may do everything until told otherwise.
const (
	Project      = "home"
	Environment  = "prod"
	ClientID     = "5d1e0c0a-client-id"
	ClientSecret = "9f3b7c1e-client-secret"

	projectID = "0b5e6f52-project-id"
	// lockoutThreshold is the default number of failed logins that locks an identity.
	lockoutThreshold = 3
)

// An Action is something that the identity can be denied in a folder.
type Action string

// The actions. CreateFolder is checked against the parent of the new folder.
const (
	Describe     Action = "describeSecret on secrets"
	ReadValue    Action = "readValue on secrets"
	Create       Action = "create on secrets"
	Edit         Action = "edit on secrets"
	CreateFolder Action = "create on secret-folders"
)

// A Server listens on loopback until the test ends. Keys are given as paths, such as /infra/postgres/PASSWORD.
type Server struct {
	URL string

	mu       sync.Mutex
	folders  map[string]bool
	values   map[string]string
	denied   map[string][]Action
	guarded  map[string]bool
	rotated  map[string]bool
	pending  map[string]string
	masks    bool
	requests []string
	hook     func(http.ResponseWriter, *http.Request) bool
	// tokens says of each whether it is still good.
	tokens   map[string]bool
	failures int
	// After every allowance requests, one is turned away.
	allowance, spent int
	retryAfter       string
}

// New starts a server with an empty environment.
func New(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{
		folders:   map[string]bool{"/": true},
		values:    map[string]string{},
		denied:    map[string][]Action{},
		guarded:   map[string]bool{},
		rotated:   map[string]bool{},
		pending:   map[string]string{},
		tokens:    map[string]bool{},
		allowance: -1,
	}
	mux := http.NewServeMux()
	mux.Handle("POST /api/v1/auth/universal-auth/login", s.route(s.login))
	mux.Handle("GET /api/v1/projects/slug/{slug}", s.route(s.signedIn(s.project)))
	mux.Handle("POST /api/v2/folders", s.route(s.signedIn(s.createFolder)))
	mux.Handle("GET /api/v4/secrets", s.route(s.signedIn(s.list)))
	mux.Handle("POST /api/v4/secrets/batch", s.route(s.signedIn(s.write)))
	mux.Handle("PATCH /api/v4/secrets/batch", s.route(s.signedIn(s.write)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		hook := s.hook
		s.mu.Unlock()
		if hook == nil || !hook(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Set enters a value as the console does, making its folder if need be.
func (s *Server) Set(key, value string) {
	s.locked(func() { s.makeFolders(path.Dir(key)); s.values[key] = trim(value) })
}

// Delete removes a key, and leaves its folder.
func (s *Server) Delete(key string) { s.locked(func() { delete(s.values, key) }) }

// Values returns every key's value, as stored.
func (s *Server) Values() (values map[string]string) {
	s.locked(func() { values = maps.Clone(s.values) })
	return values
}

// HasFolder reports whether a folder exists.
func (s *Server) HasFolder(folder string) (exists bool) {
	s.locked(func() { exists = s.folders[folder] })
	return exists
}

// Requests returns the method and path of each request since the last call.
func (s *Server) Requests() (requests []string) {
	s.locked(func() { requests, s.requests = s.requests, nil })
	return requests
}

// Deny sets what the identity may not do in a folder.
func (s *Server) Deny(folder string, actions ...Action) {
	s.locked(func() { s.denied[folder] = actions })
}

// MaskValues makes a listing hide a value that may not be read, where it would otherwise fail.
func (s *Server) MaskValues() { s.locked(func() { s.masks = true }) }

// Rotate hands a key to a secret rotation, after which writes to it succeed and change nothing.
func (s *Server) Rotate(key string) { s.locked(func() { s.rotated[key] = true }) }

// RequireApproval puts a folder under a change policy that machine identities do not bypass.
func (s *Server) RequireApproval(folder string) { s.locked(func() { s.guarded[folder] = true }) }

// Approve merges the changes that were held.
func (s *Server) Approve() { s.locked(func() { maps.Copy(s.values, s.pending); clear(s.pending) }) }

// ExpireTokens ends the life of every token given out so far.
func (s *Server) ExpireTokens() {
	s.locked(func() {
		for token := range s.tokens {
			s.tokens[token] = false
		}
	})
}

// RevokeTokens forgets every token given out so far.
func (s *Server) RevokeTokens() { s.locked(func() { clear(s.tokens) }) }

// FailedLogins counts the wrong client secrets since the last right one.
func (s *Server) FailedLogins() (failures int) {
	s.locked(func() { failures = s.failures })
	return failures
}

// Limit turns one request away with a Retry-After header whenever allowance others have been let through. The refusal
// itself starts the next window, so that no test depends on a clock.
func (s *Server) Limit(allowance int, retryAfter string) {
	s.locked(func() { s.allowance, s.spent, s.retryAfter = allowance, 0, retryAfter })
}

// Intercept shows each request to hook first, which returns true if it has answered, as a proxy might.
func (s *Server) Intercept(hook func(http.ResponseWriter, *http.Request) bool) {
	s.locked(func() { s.hook = hook })
}

type object = map[string]any

// A failure is an answer other than 200.
type failure struct {
	RequestID string `json:"reqId"`
	Status    int    `json:"statusCode"`
	Kind      string `json:"error"`
	Message   any    `json:"message"`
}

func fail(status int, kind, format string, args ...any) *failure {
	return &failure{Status: status, Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// invalid is a schema's complaint, whose message is a list.
func invalid(message string, place ...any) *failure {
	return &failure{
		Status:  http.StatusUnprocessableEntity,
		Kind:    "ValidationFailure",
		Message: []object{{"code": "custom", "path": place, "message": message}},
	}
}

// A handler returns the answer's body, which may be a *failure.
type handler func(*http.Request) any

func (s *Server) route(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var answer any
		if s.spent == s.allowance {
			s.spent = 0
			w.Header().Set("Retry-After", s.retryAfter)
			answer = fail(http.StatusTooManyRequests, "RateLimitExceeded",
				"Rate limit exceeded. Please try again in %s seconds", s.retryAfter)
		} else {
			s.spent++
			answer = handle(r)
		}
		w.Header().Set("Content-Type", "application/json")
		if f, ok := answer.(*failure); ok {
			f.RequestID = "req-test"
			w.WriteHeader(f.Status)
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	})
}

func decode(r *http.Request, body any) *failure {
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(body) != nil {
		return invalid("Expected object")
	}
	return nil
}

func (s *Server) login(r *http.Request) any {
	var body struct {
		ID     string `json:"clientId"`
		Secret string `json:"clientSecret"`
	}
	switch f := decode(r, &body); {
	case f != nil:
		return f
	case body.ID != ClientID:
		return fail(http.StatusUnauthorized, "UnauthorizedError", "Invalid credentials")
	case s.failures >= lockoutThreshold:
		return fail(http.StatusUnauthorized, "UnauthorizedError",
			"This identity auth method is temporarily locked, please try again later")
	case body.Secret != ClientSecret:
		s.failures++
		return fail(http.StatusUnauthorized, "UnauthorizedError", "Invalid credentials")
	}
	token := "token-" + rand.Text()
	s.failures, s.tokens[token] = 0, true
	return object{"accessToken": token, "expiresIn": 7200, "accessTokenMaxTTL": 7200, "tokenType": "Bearer"}
}

func (s *Server) signedIn(next handler) handler {
	return func(r *http.Request) any {
		switch good, known := s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]; {
		case !known:
			return fail(http.StatusUnauthorized, "UnauthorizedError", "No identity access token found")
		case !good:
			return fail(http.StatusForbidden, "TokenError", "Your token has expired. Please re-authenticate.")
		}
		return next(r)
	}
}

func (s *Server) may(action Action, folder string) bool {
	return !slices.Contains(s.denied[folder], action)
}

func forbidden(action Action) *failure {
	return fail(http.StatusForbidden, "PermissionDenied", "You are not allowed to %s", action)
}
