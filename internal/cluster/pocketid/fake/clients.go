package fake

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"slices"
)

// A Client is an OIDC client.
type Client struct {
	ID string `json:"id"`
	Settings
	Groups  []*Group `json:"allowedUserGroups,omitempty"`
	Secrets []Secret `json:"-"`
}

// Settings is all that an update replaces.
type Settings struct {
	Name                        string      `json:"name"`
	Description                 string      `json:"description"`
	CallbackURLs                []string    `json:"callbackURLs"`
	LogoutCallbackURLs          []string    `json:"logoutCallbackURLs"`
	LaunchURL                   *string     `json:"launchURL"`
	IsPublic                    bool        `json:"isPublic"`
	PKCEEnabled                 bool        `json:"pkceEnabled"`
	SkipConsent                 bool        `json:"skipConsent"`
	IsGroupRestricted           bool        `json:"isGroupRestricted"`
	RequiresReauthentication    bool        `json:"requiresReauthentication"`
	AccessTokenDurationMinutes  int         `json:"accessTokenDurationMinutes"`
	RefreshTokenDurationMinutes int         `json:"refreshTokenDurationMinutes"`
	RequiresPushedRequests      bool        `json:"requiresPushedAuthorizationRequests"`
	Credentials                 Credentials `json:"credentials"`
}

// Credentials are a client's other ways to prove who it is.
type Credentials struct {
	FederatedIdentities []FederatedIdentity `json:"federatedIdentities,omitempty"`
}

// A FederatedIdentity is another issuer's token that stands for a client's secret.
type FederatedIdentity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject,omitempty"`
}

// A Secret is one of a client's. The API never shows its value again.
type Secret struct {
	ID       string `json:"id"`
	Prefix   string `json:"prefix"`
	IsActive bool   `json:"isActive"`
	Value    string `json:"-"`
}

var (
	clientID = regexp.MustCompile(`^[a-zA-Z0-9._-]{2,128}$`)
	// An empty secret asks for a random one.
	clientSecret = regexp.MustCompile(`^([ -~]{16,})?$`)
)

// unmatchable has the URL patterns that are known not to compile: one with a plus sign, one with a bracket that is
// never closed, and one whose scheme is followed by what reads as a wildcard's name.
var unmatchable = regexp.MustCompile(`\+|\([^)]*$|^[^:/]*:[a-zA-Z]`)

func lacksScheme(text string) bool {
	u, err := url.Parse(text)
	return err != nil || u.Scheme == "" || u.Scheme == "javascript" || u.Scheme == "data"
}

func isBadCallback(text string) bool {
	return text != "*" && (lacksScheme(text) || unmatchable.MatchString(text))
}

// isBadLifetime allows 0, which stands for the default.
func isBadLifetime(minutes int) bool { return minutes < 0 || minutes > 365*24*60 }

func (s Settings) valid() bool {
	switch {
	case s.Name == "", exceeds(s.Name, 50), exceeds(s.Description, 150):
		return false
	case isBadLifetime(s.AccessTokenDurationMinutes), isBadLifetime(s.RefreshTokenDurationMinutes):
		return false
	case s.LaunchURL != nil && lacksScheme(*s.LaunchURL):
		return false
	}
	return !slices.ContainsFunc(slices.Concat(s.CallbackURLs, s.LogoutCallbackURLs), isBadCallback)
}

func (s *Server) onClient(h func(*http.Request, *Client) (int, any)) handler {
	return s.admin(func(r *http.Request) (int, any) {
		if i := slices.IndexFunc(s.Clients, func(c *Client) bool { return c.ID == r.PathValue("id") }); i >= 0 {
			return h(r, s.Clients[i])
		}
		return refuse(http.StatusNotFound, "not_found", "OIDC client not found")
	})
}

// listClients leaves out their groups.
func (s *Server) listClients(r *http.Request) (int, any) {
	var clients []Client
	for _, c := range s.Clients {
		clients = append(clients, Client{ID: c.ID, Settings: c.Settings})
	}
	return page(r, clients)
}

func (s *Server) createClient(r *http.Request) (int, any) {
	var in Client
	switch {
	case !bind(r, &in) || !in.valid() || in.ID != "" && !clientID.MatchString(in.ID):
		return invalid("Client")
	case slices.ContainsFunc(s.Clients, func(c *Client) bool { return c.ID == in.ID }):
		return refuse(http.StatusConflict, "client_id_already_exists", "Client ID is already in use")
	}
	c := &Client{ID: cmp.Or(in.ID, NewID())}
	c.set(in.Settings)
	s.Clients = append(s.Clients, c)
	return http.StatusCreated, c
}

func (c *Client) set(settings Settings) {
	c.Settings = settings
	c.AccessTokenDurationMinutes = cmp.Or(c.AccessTokenDurationMinutes, 60)
	c.RefreshTokenDurationMinutes = cmp.Or(c.RefreshTokenDurationMinutes, 30*24*60)
	c.PKCEEnabled = c.PKCEEnabled || c.IsPublic
	if !c.IsGroupRestricted {
		c.Groups = nil
	}
}

func updateClient(r *http.Request, c *Client) (int, any) {
	var settings Settings
	if !bind(r, &settings) || !settings.valid() {
		return invalid("Client")
	}
	c.set(settings)
	return http.StatusOK, c
}

func (s *Server) deleteClient(_ *http.Request, c *Client) (int, any) {
	s.Clients = slices.DeleteFunc(s.Clients, func(other *Client) bool { return other == c })
	return http.StatusNoContent, nil
}

// createSecret adds to those that the client has.
func createSecret(r *http.Request, c *Client) (int, any) {
	var in struct{ Secret string }
	takesSecret := !c.IsPublic && len(c.Secrets) < 20
	if !bind(r, &in) || !clientSecret.MatchString(in.Secret) || !takesSecret {
		return invalid("Secret")
	}
	value := cmp.Or(in.Secret, rand.Text())
	made := Secret{ID: NewID(), Prefix: value[:4], IsActive: true, Value: value}
	c.Secrets = append(c.Secrets, made)
	return http.StatusCreated, struct {
		Secret
		Shown string `json:"secret"`
	}{made, value}
}

func deleteSecret(r *http.Request, c *Client) (int, any) {
	i := slices.IndexFunc(c.Secrets, func(s Secret) bool { return s.ID == r.PathValue("secret") })
	if i < 0 {
		return refuse(http.StatusNotFound, "not_found", "Client secret not found")
	}
	c.Secrets = slices.Delete(c.Secrets, i, i+1)
	return http.StatusNoContent, nil
}
