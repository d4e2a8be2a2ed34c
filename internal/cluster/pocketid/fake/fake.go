// Package fake stands in for Pocket ID in tests. It follows the handlers, validation and errors of v2.14.0 for the
// calls that it has, and keeps everything in memory. Nobody can sign in with a passkey.
package fake

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// A Server is one Pocket ID. Its fields may be read and changed between requests.
type Server struct {
	Groups  []*Group
	Users   []*User
	Clients []*Client
	// RequireEmail is REQUIRE_USER_EMAIL.
	RequireEmail bool
	// Limited is how many of the next calls the rate limiter refuses, each for RetryAfter seconds.
	Limited, RetryAfter int
	// DatabaseDown fails every call that needs the database. The health check does not.
	DatabaseDown bool

	key    string
	tokens map[string]token
	mu     sync.Mutex
	mux    *http.ServeMux
}

// A handler returns a status and a body.
type handler func(*http.Request) (int, any)

// New returns an empty Pocket ID, given its APP_URL and STATIC_API_KEY.
func New(url, key string) *Server {
	s := &Server{key: key, RequireEmail: true, tokens: map[string]token{}, mux: http.NewServeMux()}
	for pattern, h := range map[string]handler{
		"GET /healthz": func(*http.Request) (int, any) { return http.StatusNoContent, nil },
		"GET /.well-known/openid-configuration": func(*http.Request) (int, any) {
			return http.StatusOK, discovery(url)
		},
		"GET /api/signup/setup":                   s.withDatabase(s.checkSetup),
		"POST /api/one-time-access-token/{token}": s.withDatabase(s.redeem),

		"GET /api/user-groups":  s.admin(func(r *http.Request) (int, any) { return page(r, s.Groups) }),
		"POST /api/user-groups": s.admin(s.createGroup),

		"GET /api/users": s.admin(func(r *http.Request) (int, any) {
			return page(r, s.Users)
		}),
		"POST /api/users": s.admin(s.createUser),
		"GET /api/users/{id}": s.onUser(func(_ *http.Request, u *User) (int, any) {
			return http.StatusOK, u
		}),
		"PUT /api/users/{id}": s.onUser(s.updateUser),
		"PUT /api/users/{id}/user-groups": s.onUser(func(r *http.Request, u *User) (int, any) {
			return s.setGroups(r, &u.Groups, u)
		}),
		"POST /api/users/{id}/one-time-access-token": s.onUser(s.createToken),

		"GET /api/oidc/clients":  s.admin(s.listClients),
		"POST /api/oidc/clients": s.admin(s.createClient),
		"GET /api/oidc/clients/{id}": s.onClient(func(_ *http.Request, c *Client) (int, any) {
			return http.StatusOK, c
		}),
		"PUT /api/oidc/clients/{id}":    s.onClient(updateClient),
		"DELETE /api/oidc/clients/{id}": s.onClient(s.deleteClient),
		"PUT /api/oidc/clients/{id}/allowed-user-groups": s.onClient(func(r *http.Request, c *Client) (int, any) {
			return s.setGroups(r, &c.Groups, c)
		}),
		"GET /api/oidc/clients/{id}/secrets": s.onClient(func(_ *http.Request, c *Client) (int, any) {
			return http.StatusOK, append([]Secret{}, c.Secrets...)
		}),
		"POST /api/oidc/clients/{id}/secrets":            s.onClient(createSecret),
		"DELETE /api/oidc/clients/{id}/secrets/{secret}": s.onClient(deleteSecret),
	} {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.answer(w, r, h) })
	}
	return s
}

// ServeHTTP routes by the decoded path, so an encoded slash is a slash.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	r.URL.RawPath = ""
	s.mux.ServeHTTP(w, r)
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, h handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Limited > 0 {
		s.Limited--
		w.Header().Set("Retry-After", strconv.Itoa(s.RetryAfter))
		h = func(*http.Request) (int, any) {
			return refuse(http.StatusTooManyRequests, "rate_limited", "Too many requests")
		}
	}
	status, body := h(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if body != nil {
		_ = json.NewEncoder(w).Encode(body) // the caller has gone
	}
}

func discovery(url string) map[string]any {
	return map[string]any{
		"issuer": url, "authorization_endpoint": url + "/authorize", "token_endpoint": url + "/api/oidc/token",
		"userinfo_endpoint": url + "/api/oidc/userinfo", "jwks_uri": url + "/.well-known/jwks.json",
		"code_challenge_methods_supported": []string{"plain", "S256"},
	}
}

// staticUser is the ID of the administrator that the key acts as, who is made on its first use.
const staticUser = "00000000-0000-0000-0000-000000000000"

func (s *Server) admin(h handler) handler {
	return func(r *http.Request) (int, any) {
		// Whatever keeps it from finding the key's user is answered alike.
		if r.Header.Get("X-API-Key") != s.key || s.DatabaseDown {
			return refuse(http.StatusUnauthorized, "not_signed_in", "You are not signed in")
		}
		switch caller := s.StaticUser(); {
		case caller.Disabled:
			return userDisabled()
		case !caller.IsAdmin:
			return refuse(http.StatusForbidden, "forbidden", "You don't have permission to perform this action")
		}
		return h(r)
	}
}

// StaticUser returns the user whom the key acts as, and makes them if they are missing.
func (s *Server) StaticUser() *User {
	if s.user(staticUser) == nil {
		profile := Profile{Username: "static-api-user-" + rand.Text()[:6], IsAdmin: true}
		s.Users = append(s.Users, &User{ID: staticUser, Profile: profile, Groups: []*Group{}})
	}
	return s.user(staticUser)
}

func (s *Server) withDatabase(h handler) handler {
	return func(r *http.Request) (int, any) {
		if s.DatabaseDown {
			return internalError()
		}
		return h(r)
	}
}

func internalError() (int, any) {
	return refuse(http.StatusInternalServerError, "internal_error", "Something went wrong")
}

func userDisabled() (int, any) {
	return refuse(http.StatusForbidden, "user_disabled", "User account is disabled")
}

func refuse(status int, code, message string) (int, any) {
	return status, map[string]string{"error": message, "code": code, "request_id": NewID()}
}

func invalid(field string) (int, any) {
	return refuse(http.StatusBadRequest, "validation_failed", field+" is invalid")
}

func inUse(field string) (int, any) {
	return refuse(http.StatusConflict, "already_in_use", field+" is already in use")
}

func bind(r *http.Request, into any) bool {
	isJSON := strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
	return isJSON && json.NewDecoder(r.Body).Decode(into) == nil
}

// exceeds counts characters, as the validator does.
func exceeds(text string, limit int) bool { return utf8.RuneCountInString(text) > limit }

// NewID returns a random UUID.
func NewID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// page repeats the last page for any that is past the end.
func page[T any](r *http.Request, all []T) (int, any) {
	number, _ := strconv.Atoi(r.FormValue("pagination[page]"))
	limit, _ := strconv.Atoi(r.FormValue("pagination[limit]"))
	limit = min(cmp.Or(max(limit, 0), 20), 100)
	pages := max(1, (len(all)+limit-1)/limit)
	number = min(max(number, 1), pages)
	return http.StatusOK, map[string]any{
		"data": all[(number-1)*limit : min(number*limit, len(all))],
		"pagination": map[string]int{
			"totalPages": pages, "totalItems": len(all), "currentPage": number, "itemsPerPage": limit,
		},
	}
}
