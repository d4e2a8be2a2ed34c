package spec

import (
	"slices"

	"github.com/croft/croft/internal/plan"
)

// DefaultGroups lists the groups that a route admits when it names none.
func DefaultGroups() []string { return []string{Administrators, Users} }

// AdmittedGroups lists the groups that a route with a login admits.
func AdmittedGroups(route *plan.Route) []string {
	if len(route.Groups) == 0 {
		return DefaultGroups()
	}
	return slices.Clone(route.Groups)
}

// SignInGroups lists the groups whose members pass the login: the default ones, and then those of auth.groups.
func (s *Spec) SignInGroups() []string {
	groups := DefaultGroups()
	for _, group := range s.Auth.Groups {
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

// MayOpen reports whether croft.yaml lets a user open a route.
func (s *Spec) MayOpen(user User, route *plan.Route) bool {
	switch route.Login {
	case plan.NoLogin:
		return true
	case plan.ProxyLogin:
		return user.In(s.SignInGroups()...) && user.In(AdmittedGroups(route)...)
	default:
		return user.In(AdmittedGroups(route)...)
	}
}
