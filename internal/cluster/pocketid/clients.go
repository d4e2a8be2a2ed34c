package pocketid

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A Client is an OIDC client as it should be.
type Client struct {
	ID, Name, Secret string
	// Home is where Pocket ID's own list of apps leads, if anywhere.
	Home              string
	Callbacks, Groups []string
}

// A client has every field that an update would otherwise reset.
type client struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	registration
	Callbacks []string `json:"callbackURLs"`

	LogoutCallbacks     []string `json:"logoutCallbackURLs"`
	Reauthenticate      bool     `json:"requiresReauthentication"`
	PushedRequests      bool     `json:"requiresPushedAuthorizationRequests"`
	AccessTokenMinutes  int      `json:"accessTokenDurationMinutes"`
	RefreshTokenMinutes int      `json:"refreshTokenDurationMinutes"`
	Credentials         struct {
		FederatedIdentities json.RawMessage `json:"federatedIdentities,omitempty"`
	} `json:"credentials"`
	Groups []group `json:"allowedUserGroups,omitempty"`
}

// A registration is, with the callbacks and groups, the part of a client that croft.yaml decides.
type registration struct {
	Name        string `json:"name"`
	Home        string `json:"launchURL,omitempty"`
	Public      bool   `json:"isPublic"`
	PKCE        bool   `json:"pkceEnabled"`
	Restricted  bool   `json:"isGroupRestricted"`
	SkipConsent bool   `json:"skipConsent"`
}

type secret struct {
	ID string
}

// ownDescription starts the description of every client that croft makes.
const ownDescription = "Managed by croft"

// describe says which value one of a client's secrets has, since Pocket ID shows only four characters of it. Anyone can
// read a description, but not the secret's random ID, without which this gives nothing away.
func describe(s secret, value string) string {
	return fmt.Sprintf("%s (%.6x)", ownDescription, sha256.Sum256([]byte(s.ID+value)))
}

func (k client) own() bool { return strings.HasPrefix(k.Description, ownDescription) }

func clientPath(id string) string { return "/oidc/clients/" + id }

func (c *comparison) compareClients(ctx context.Context, want Directory) error {
	found, err := list[client](ctx, c.API, "/oidc/clients")
	if err != nil {
		return err
	}
	for _, k := range found {
		if k.own() && !slices.ContainsFunc(want.Clients, func(w Client) bool { return w.ID == k.ID }) {
			c.add("the client "+k.ID, "is no longer in croft.yaml", "deleted", func(ctx context.Context) error {
				return c.call(ctx, http.MethodDelete, clientPath(k.ID), nil, nil)
			})
		}
	}
	for _, wanted := range want.Clients {
		switch i := slices.IndexFunc(found, func(k client) bool { return k.ID == wanted.ID }); {
		case i < 0:
			c.add("the client "+wanted.ID, "is missing", "created", func(ctx context.Context) error {
				return c.createClient(ctx, wanted)
			})
		case !found[i].own():
			c.add("the client "+wanted.ID, "is one that croft did not make; "+
				"delete it in Pocket ID, or rename the app", "", nil)
		default:
			if err := c.compareClient(ctx, wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxClientName is less than the name of an app or of the platform may have.
const maxClientName = 50

// withSettings returns k with the settings that it should have.
func (w Client) withSettings(k client) client {
	name := fmt.Sprintf("%.*s", maxClientName, w.Name) // in characters, as Pocket ID counts
	k.registration = registration{Name: name, Home: w.Home, PKCE: true, Restricted: true, SkipConsent: true}
	k.Callbacks = w.Callbacks
	return k
}

func (c *comparison) createClient(ctx context.Context, wanted Client) error {
	k := wanted.withSettings(client{ID: wanted.ID, Description: ownDescription})
	if err := c.call(ctx, http.MethodPost, "/oidc/clients", k, nil); err != nil {
		return err
	}
	if err := c.admit(ctx, wanted); err != nil {
		return err
	}
	return c.replaceSecrets(ctx, k, nil, wanted.Secret)
}

func (c *comparison) compareClient(ctx context.Context, wanted Client) error {
	subject, path := "the client "+wanted.ID, clientPath(wanted.ID)
	var found client
	var secrets []secret
	if err := c.call(ctx, http.MethodGet, path, nil, &found); err != nil {
		return err
	}
	if err := c.call(ctx, http.MethodGet, path+"/secrets", nil, &secrets); err != nil {
		return err
	}
	k := wanted.withSettings(found)
	if k.registration != found.registration || !slices.Equal(k.Callbacks, found.Callbacks) {
		c.add(subject, "has other settings", "updated", func(ctx context.Context) error {
			return c.call(ctx, http.MethodPut, path, k, nil)
		})
	}
	if !sameGroups(found.Groups, wanted.Groups) {
		c.add(subject, "admits other groups", "set the groups of", func(ctx context.Context) error {
			return c.admit(ctx, wanted)
		})
	}
	if len(secrets) != 1 || found.Description != describe(secrets[0], wanted.Secret) {
		c.add(subject, "has another secret", "replaced the secret of", func(ctx context.Context) error {
			return c.replaceSecrets(ctx, k, secrets, wanted.Secret)
		})
	}
	return nil
}

func (c *comparison) admit(ctx context.Context, wanted Client) error {
	return c.call(ctx, http.MethodPut, clientPath(wanted.ID)+"/allowed-user-groups", c.ids(wanted.Groups), nil)
}

// replaceSecrets deletes first, because a client can have only so many.
func (c *comparison) replaceSecrets(ctx context.Context, k client, old []secret, value string) error {
	path := clientPath(k.ID)
	for _, s := range old {
		if err := c.call(ctx, http.MethodDelete, path+"/secrets/"+s.ID, nil, nil); err != nil {
			return err
		}
	}
	var made secret
	if err := c.call(ctx, http.MethodPost, path+"/secrets", map[string]string{"secret": value}, &made); err != nil {
		return err
	}
	k.Description = describe(made, value)
	return c.call(ctx, http.MethodPut, path, k, nil)
}
