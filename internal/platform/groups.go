package platform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/glance"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

// hasLogin reports whether c has a route that admits people by their groups.
func hasLogin(c *plan.Component) bool { return c.Route != nil && c.Route.Login != plan.NoLogin }

// checkComponentGroups refuses groups for a component that could not heed them.
func checkComponentGroups(s *spec.Spec, definitions []plan.Definition, report func(spec.Path, string)) {
	var withLogin []string
	for _, d := range definitions {
		if !d.App && hasLogin(&d.Component) {
			withLogin = append(withLogin, d.Name)
		}
	}
	for _, d := range definitions {
		if d.App || len(s.Components[d.Name].Groups) == 0 || hasLogin(&d.Component) {
			continue
		}
		cause := d.Name + " has no route"
		if d.Route != nil {
			cause = d.Name + " is part of signing in, which everyone must reach (auth.groups says who signs in)"
		}
		report(spec.Path{"components", d.Name, "groups"},
			fmt.Sprintf("has no effect, since %s; it is for %s", cause, strings.Join(withLogin, ", ")))
	}
}

// warnOfUsersWithoutAccess finds the users whom nothing admits but the home page, which then has nothing to offer.
func warnOfUsersWithoutAccess(s *spec.Spec, definitions []plan.Definition, report plan.Report) {
	for _, name := range s.UserOrder {
		user := s.Users[name]
		admitsUser := func(d plan.Definition) bool {
			return !d.Off && d.Name != glance.Name && hasLogin(&d.Component) && s.MayOpen(user, d.Route)
		}
		if !slices.ContainsFunc(definitions, admitsUser) {
			report(spec.Path{"users", name}, fmt.Sprintf("%s can reach nothing that has a login: %s",
				name, whyNoAccess(s, name)))
		}
	}
}

func whyNoAccess(s *spec.Spec, name string) string {
	user := s.Users[name]
	groups := strings.Join(user.Groups, " or ")
	switch {
	case len(user.Groups) == 0:
		return "they are in no group; put them in users, or in a group of auth.groups"
	case user.In(s.SignInGroups()...):
		return fmt.Sprintf("no app or component admits %s; name the group in the groups of one", groups)
	}
	for _, group := range user.Groups {
		if meant, found := suggest.Closest(group, s.Auth.Groups); found {
			return fmt.Sprintf("auth.groups does not list %s (did you mean %q?)", group, meant)
		}
	}
	return fmt.Sprintf("auth.groups does not list %s; list the group there, or put them in users", groups)
}
