package glance

import "github.com/croft/croft/internal/spec"

// Name is the component's name.
const Name = name

// homeGroups returns the groups of the route, which admits everyone who signs in.
func homeGroups(s *spec.Spec) []string {
	if len(s.Auth.Groups) == 0 {
		return nil
	}
	return s.SignInGroups()
}
