package pocketid

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
)

// A user has every field that an update would otherwise reset.
type user struct {
	ID string `json:"id"`
	account
	FirstName   string  `json:"firstName"`
	LastName    string  `json:"lastName"`
	DisplayName string  `json:"displayName"`
	Locale      *string `json:"locale"`
	Groups      []group `json:"userGroups,omitempty"`
}

// An account is the part of a user that croft.yaml decides.
type account struct {
	Username      string `json:"username"`
	Email         string `json:"email,omitempty"`
	EmailVerified bool   `json:"emailVerified"`
	IsAdmin       bool   `json:"isAdmin"`
	Disabled      bool   `json:"disabled"`
}

// ownID starts the ID of every user that croft makes. A random UUID has a 4 in place of the 8.
const ownID = "c20f7000-0000-8"

// userID is also the subject that apps know a user by. It follows from the name, so it outlives the database.
func userID(name string) string {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	return ownID + sum[:3] + "-8" + sum[3:6] + "-" + sum[6:18]
}

func (u user) own() bool { return strings.HasPrefix(u.ID, ownID) }

func (c *comparison) compareUsers(ctx context.Context, want Directory) error {
	found, err := list[user](ctx, c.API, "/users")
	if err != nil {
		return err
	}
	// Those who leave, or give up an address, come first: no two users can have one.
	for _, u := range found {
		if u.own() {
			c.release(u, want.Users)
		}
	}
	for _, wanted := range want.Users {
		c.compareUser(wanted, found)
	}
	return nil
}

func (c *comparison) release(u user, wanted []plan.User) {
	stays := slices.ContainsFunc(wanted, func(w plan.User) bool { return userID(w.Name) == u.ID })
	if !stays && !u.Disabled {
		u.Disabled = true
		c.add("the user "+u.Username, "is no longer in croft.yaml", "disabled", c.putUser(u))
	}
	takesAddress := func(w plan.User) bool { return userID(w.Name) != u.ID && strings.EqualFold(w.Email, u.Email) }
	taker := slices.IndexFunc(wanted, takesAddress)
	if taker < 0 {
		return
	}
	u.Email = ""
	released := change{
		subject: "the address of " + u.Username, fault: "is now another user's", verb: "released", apply: c.putUser(u),
	}
	if !stays {
		released.hint = fmt.Sprintf("; if %s is their new name, their passkeys stay with the old one, so run: "+
			"croft users link %[1]s", wanted[taker].Name)
	}
	c.changes = append(c.changes, released)
}

func (c *comparison) putUser(u user) func(context.Context) error {
	return func(ctx context.Context) error { return c.call(ctx, http.MethodPut, "/users/"+u.ID, u, nil) }
}

func (c *comparison) compareUser(wanted plan.User, found []user) {
	id, subject := userID(wanted.Name), "the user "+wanted.Name
	for _, other := range found {
		clashes := strings.EqualFold(other.Username, wanted.Name) || strings.EqualFold(other.Email, wanted.Email)
		if !other.own() && clashes {
			c.add(subject, fmt.Sprintf("has the name or address of %s, whom croft did not make; "+
				"change either, in croft.yaml or in Pocket ID", other.Username), "", nil)
			return
		}
	}
	// oauth2-proxy refuses an address that is not verified.
	want := account{Username: wanted.Name, Email: wanted.Email, EmailVerified: true, IsAdmin: wanted.Admin}
	i := slices.IndexFunc(found, func(u user) bool { return u.ID == id })
	if i < 0 {
		c.add(subject, "is missing", "created", func(ctx context.Context) error {
			return c.call(ctx, http.MethodPost, "/users", struct {
				user
				groupIDs
			}{user{ID: id, account: want, FirstName: wanted.Name, DisplayName: wanted.Name}, c.ids(wanted.Groups)}, nil)
		})
		return
	}
	u := found[i]
	// The groups come first, so that nobody is enabled with those that they once had.
	if !sameGroups(u.Groups, wanted.Groups) {
		c.add(subject, "is in other groups", "set the groups of", func(ctx context.Context) error {
			return c.call(ctx, http.MethodPut, "/users/"+id+"/user-groups", c.ids(wanted.Groups), nil)
		})
	}
	if u.account != want {
		fault, verb := "has another name, address or role", "updated"
		if u.Disabled {
			fault, verb = "is disabled", "enabled"
		}
		u.account = want
		c.add(subject, fault, verb, c.putUser(u))
	}
}

const (
	// MaxLinkLife is the longest that Pocket ID lets a link last.
	MaxLinkLife = 31 * 24 * time.Hour
	// shortCodeLife is the longest life for which Pocket ID makes a short code, which its own page does not accept.
	shortCodeLife = 15 * time.Minute
)

// LinkLife returns how long a link has to last in order to work, given how long it should.
func LinkLife(wanted time.Duration) time.Duration {
	if wanted <= shortCodeLife {
		return shortCodeLife + time.Minute
	}
	return wanted
}

// ErrNoUser means that Pocket ID does not have a user, or has disabled them.
var ErrNoUser = errors.New("the user is missing or disabled")

// Link returns the path, on Pocket ID's route, that signs a user in once. It lasts for [LinkLife].
func (a API) Link(ctx context.Context, name string, life time.Duration) (string, error) {
	var u user
	err := a.call(ctx, http.MethodGet, "/users/"+userID(name), nil, &u)
	if refusal, ok := errors.AsType[*refusalError](err); ok && refusal.status == http.StatusNotFound || u.Disabled {
		return "", ErrNoUser
	}
	if err != nil {
		return "", err
	}
	var answer struct{ Token string }
	request := map[string]string{"ttl": LinkLife(life).String()}
	err = a.call(ctx, http.MethodPost, "/users/"+u.ID+"/one-time-access-token", request, &answer)
	return "/lc/" + answer.Token, err
}
