package dex

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// warnOfOutsiders finds the users whom an app with a login of its own does not admit, and Dex does.
func warnOfOutsiders(s *spec.Spec, report plan.Report) {
	for appName, app := range s.Apps {
		if app.Login != plan.OIDCLogin {
			continue
		}
		allowed := app.Groups
		if len(allowed) == 0 {
			allowed = spec.DefaultGroups()
		}
		isAllowed := func(user string) bool { return s.Users[user].In(allowed...) }
		if outsiders := slices.DeleteFunc(slices.Clone(s.UserOrder), isAllowed); len(outsiders) > 0 {
			report(spec.Path{"apps", appName}, fmt.Sprintf("Dex cannot limit an OIDC client to groups, "+
				"so %s can sign in to %s unless the app checks the groups claim",
				strings.Join(outsiders, ", "), appName))
		}
	}
}
