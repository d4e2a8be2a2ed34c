package fake

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Group is a user group.
type Group struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	FriendlyName string `json:"friendlyName"`
}

// A User is an account.
type User struct {
	ID string `json:"id"`
	Profile
	Groups []*Group `json:"userGroups"`
}

// A Profile is all that an update replaces.
type Profile struct {
	Username      string  `json:"username"`
	Email         *string `json:"email"`
	EmailVerified bool    `json:"emailVerified"`
	FirstName     string  `json:"firstName"`
	LastName      string  `json:"lastName"`
	DisplayName   string  `json:"displayName"`
	IsAdmin       bool    `json:"isAdmin"`
	Locale        *string `json:"locale"`
	Disabled      bool    `json:"disabled"`
}

type token struct {
	user    *User
	expires time.Time
}

var (
	uuid     = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	username = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9_.@-]{0,48}[a-zA-Z0-9])?$`)
	email    = regexp.MustCompile(
		`^[^@ .]+(\.[^@ .]+)*@([a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?\.)+[a-zA-Z]([a-zA-Z0-9-]*[a-zA-Z])?$`)
)

func (s *Server) createGroup(r *http.Request) (int, any) {
	g := &Group{}
	switch {
	case !bind(r, g) || len(g.Name) < 2 || exceeds(g.Name, 255):
		return invalid("Name")
	case len(g.FriendlyName) < 2 || exceeds(g.FriendlyName, 50):
		return invalid("FriendlyName")
	case slices.ContainsFunc(s.Groups, func(other *Group) bool { return other.Name == g.Name }):
		return inUse("Name")
	}
	g.ID, s.Groups = NewID(), append(s.Groups, g)
	return http.StatusCreated, g
}

// groups passes over an ID that no group has.
func (s *Server) groups(ids []string) []*Group {
	all := append([]*Group{}, s.Groups...)
	return slices.DeleteFunc(all, func(g *Group) bool { return !slices.Contains(ids, g.ID) })
}

// isMalformed reports whether PostgreSQL would fail on an ID.
func isMalformed(id string) bool { return !uuid.MatchString(id) }

func (s *Server) user(id string) *User {
	if i := slices.IndexFunc(s.Users, func(u *User) bool { return u.ID == id }); i >= 0 {
		return s.Users[i]
	}
	return nil
}

func (s *Server) setGroups(r *http.Request, into *[]*Group, answer any) (int, any) {
	var in struct{ UserGroupIDs []string }
	if !bind(r, &in) || in.UserGroupIDs == nil {
		return invalid("UserGroupIds")
	}
	if slices.ContainsFunc(in.UserGroupIDs, isMalformed) {
		return internalError()
	}
	*into = s.groups(in.UserGroupIDs)
	return http.StatusOK, answer
}

func (s *Server) onUser(h func(*http.Request, *User) (int, any)) handler {
	return s.admin(func(r *http.Request) (int, any) {
		if isMalformed(r.PathValue("id")) {
			return internalError()
		}
		if u := s.user(r.PathValue("id")); u != nil {
			return h(r, u)
		}
		return refuse(http.StatusNotFound, "user_not_found", "User not found")
	})
}

// checkProfile returns a status of 0 if the user with an ID can have p.
func (s *Server) checkProfile(id string, p Profile) (int, any) {
	switch {
	case !username.MatchString(p.Username):
		return invalid("Username")
	case exceeds(p.FirstName, 50), exceeds(p.LastName, 50), exceeds(p.DisplayName, 100):
		return invalid("Name")
	case p.Email == nil && s.RequireEmail, p.Email != nil && !email.MatchString(*p.Email):
		return invalid("Email")
	}
	for _, other := range s.Users {
		switch {
		case other.ID == id:
		case p.Email != nil && other.Email != nil && *other.Email == *p.Email:
			return inUse("Email")
		case strings.EqualFold(other.Username, p.Username):
			return inUse("Username")
		}
	}
	return 0, nil
}

func (s *Server) createUser(r *http.Request) (int, any) {
	var in struct {
		ID string
		Profile
		UserGroupIDs []string
	}
	if !bind(r, &in) || in.ID != "" && !uuid.MatchString(in.ID) {
		return invalid("Id")
	}
	if status, refusal := s.checkProfile("", in.Profile); status != 0 {
		return status, refusal
	}
	if s.user(in.ID) != nil || slices.ContainsFunc(in.UserGroupIDs, isMalformed) {
		return internalError()
	}
	u := &User{cmp.Or(in.ID, NewID()), in.Profile, s.groups(in.UserGroupIDs)}
	s.Users = append(s.Users, u)
	return http.StatusCreated, u
}

func (s *Server) updateUser(r *http.Request, u *User) (int, any) {
	var p Profile
	if !bind(r, &p) {
		return invalid("Body")
	}
	if status, refusal := s.checkProfile(u.ID, p); status != 0 {
		return status, refusal
	}
	u.Profile = p
	return http.StatusOK, u
}

// checkSetup succeeds for as long as anyone could make themselves the first administrator.
func (s *Server) checkSetup(*http.Request) (int, any) {
	if slices.ContainsFunc(s.Users, func(u *User) bool { return u.ID != staticUser }) {
		return refuse(http.StatusNotFound, "setup_not_available", "Not found")
	}
	return http.StatusNoContent, nil
}

// LongCode is the length of the only one-time codes that Pocket ID's page sends on, unless it may send email.
const LongCode = 12

func (s *Server) createToken(r *http.Request, u *User) (int, any) {
	var in struct{ TTL string }
	bound := bind(r, &in)
	life, err := time.ParseDuration(cmp.Or(in.TTL, "0s"))
	life = cmp.Or(life, 15*time.Minute)
	if !bound || err != nil || life <= time.Second || life > 31*24*time.Hour {
		return invalid("Ttl")
	}
	code := rand.Text()[:LongCode]
	if life <= 15*time.Minute {
		code = code[:6]
	}
	s.tokens[code] = token{u, time.Now().Add(life)}
	return http.StatusCreated, map[string]string{"token": code}
}

func (s *Server) redeem(r *http.Request) (int, any) {
	t := s.tokens[r.PathValue("token")]
	if time.Now().After(t.expires) {
		return refuse(http.StatusUnauthorized, "token_invalid_or_expired", "Token is invalid or expired")
	}
	if t.user.Disabled {
		return userDisabled()
	}
	delete(s.tokens, r.PathValue("token"))
	return http.StatusOK, t.user
}
