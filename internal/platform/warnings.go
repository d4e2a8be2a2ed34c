package platform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Warnings lists what s asks for that is less safe than it looks.
func Warnings(s *spec.Spec) []string {
	g, _ := plan.NewGraph(Definitions(s)) // Check reports the mistakes
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(s.Apps)) {
		app := s.Apps[name]
		if outsiders := outsiders(s, app); len(outsiders) > 0 {
			warnings = append(warnings, fmt.Sprintf(
				"Dex cannot limit an OIDC client to groups, so %s can sign in to %s unless the app checks the groups claim",
				strings.Join(outsiders, ", "), name))
		}
		for at, text := range app.Texts() {
			parts, _ := g.Resolve(name, text)
			secret := slices.ContainsFunc(parts, func(part plan.Part) bool { return part.Kind == plan.SecretValue })
			if secret && slices.Contains([]string{"command", "args", "init", "local"}, at[0]) {
				warnings = append(warnings, fmt.Sprintf(
					"apps.%s.%s puts a secret in an argument list, where ps shows it to everyone on the machine; pass it in env or a file", name, at))
			}
		}
	}
	return warnings
}

// outsiders lists the users whom an app does not admit and the provider does.
func outsiders(s *spec.Spec, app spec.App) []string {
	if s.Auth.Provider != spec.Dex || app.Login != plan.OIDCLogin {
		return nil
	}
	allowed := app.Groups
	if len(allowed) == 0 {
		allowed = []string{spec.Administrators, spec.Users}
	}
	return slices.DeleteFunc(slices.Clone(s.UserOrder), func(user string) bool { return s.Users[user].In(allowed...) })
}
