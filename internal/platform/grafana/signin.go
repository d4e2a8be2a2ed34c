package grafana

import (
	"fmt"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// SessionMinutes is how long a session lasts. Grafana asks about a person's role only as they sign in, and no setting
// recalls a session, so this is how long a removed or demoted person's cookie can be made to work.
const SessionMinutes = 60

// FreeAccountsCommand lets people in whose name or address an earlier account has. Grafana knows an account by its
// subject, refuses a second one with the same name or address, and sets both again at each sign-in. Its
// oauth_allow_insecure_email_lookup would instead give the account, with its permissions, to the address's next owner.
const FreeAccountsCommand = `kubectl -n postgres exec postgres-1 -c postgres -- psql grafana -c ` +
	`"UPDATE \"user\" SET login = 'former:' || id, email = 'former:' || id WHERE id IN (SELECT user_id FROM user_auth)"`

// roleMapping returns the JMESPath expression that gives a token's owner their role, or none. Both croft.yaml and the
// token have to grant it, since Pocket ID's tokens have the former groups from a push until the next bootstrap.
func roleMapping(s *spec.Spec, route *plan.Route) string {
	var administrators, viewers []string
	for _, name := range s.UserOrder {
		if user := s.Users[name]; s.MayOpen(user, route) {
			viewers = append(viewers, name)
			if user.In(spec.Administrators) {
				administrators = append(administrators, name)
			}
		}
	}
	return grant("Admin", administrators, []string{spec.Administrators}) + " || " +
		grant("Viewer", viewers, spec.AdmittedGroups(route))
}

// grant returns an expression that is the role for those of the users whose token has one of the groups. The names of
// users and groups have no character that JMESPath, Helm or an INI file would read as its own.
func grant(role string, users, groups []string) string {
	var memberships []string
	for _, group := range groups {
		memberships = append(memberships, fmt.Sprintf("contains(groups[*], '%s')", group))
	}
	// With no users the list holds only an empty name, which nobody has.
	return fmt.Sprintf("contains(['%s'], preferred_username) && (%s) && '%s'",
		strings.Join(users, "', '"), strings.Join(memberships, " || "), role)
}
