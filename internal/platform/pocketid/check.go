package pocketid

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const maxUserName = 50

// emailDomain is the end of an address that Pocket ID's validator accepts.
var emailDomain = regexp.MustCompile(`@([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)+[A-Za-z]([A-Za-z0-9-]*[A-Za-z])?$`)

// check finds what croft.yaml allows and Pocket ID's API would refuse.
func check(s *spec.Spec, report plan.Report) {
	for username, user := range s.Users {
		if len(username) > maxUserName {
			report(spec.Path{"users", username},
				fmt.Sprintf("Pocket ID takes a user name of at most %d characters; shorten it", maxUserName))
		}
		if user.Email != "" && !emailDomain.MatchString(user.Email) {
			report(spec.Path{"users", username, "email"},
				"Pocket ID takes only an address with a whole domain, such as kim@example.com")
		}
		for _, group := range user.Groups {
			if len(group) == 1 {
				report(spec.Path{"users", username, "groups"},
					"Pocket ID takes no group name of one character; lengthen "+strconv.Quote(group))
			}
		}
	}
	for appName, app := range s.Apps {
		if app.OIDC == nil {
			continue
		}
		for _, callback := range app.OIDC.Callback {
			if fault := callbackFault(callback); fault != "" {
				report(spec.Path{"apps", appName, "oidc", "callback"},
					fmt.Sprintf("Pocket ID would refuse %q: %s", callback, fault))
			}
		}
		if len(appName) == 1 {
			report(spec.Path{"apps", appName},
				"Pocket ID takes no client name of one character; give the app a longer name")
		}
	}
}
