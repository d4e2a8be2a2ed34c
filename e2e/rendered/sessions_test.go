package rendered

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/jmespath-community/go-jmespath"

	"github.com/croft/croft/internal/secrets"
)

const withPeople = `version: 1
domain: example.com
nodes: {core: {mesh: 100.64.0.11}}
auth: {groups: [family]}
users:
  ann: {email: ann@example.com, groups: [administrators]}
  kim: {email: kim@example.com, groups: [users]}
  lee: {email: lee@example.com, groups: [family]}
`

// roleOf evaluates Grafana's mapping for a token, with the library that Grafana has for that.
func (c *cluster) roleOf(user string, groups ...string) string {
	token, err := json.Marshal(map[string]any{"preferred_username": user, "groups": groups})
	check(c.t, err)
	var claims any
	check(c.t, json.Unmarshal(token, &claims))
	result, err := jmespath.Search(c.grafana().Settings["auth.generic_oauth"]["role_attribute_path"], claims)
	check(c.t, err)
	role, _ := result.(string)
	return role
}

func TestGrafanaGivesOnlyARoleThatBothTheFileAndTheTokenGrant(t *testing.T) {
	usual := shared(t, withPeople)
	forFamily := deploy(t, withPeople+"components: {grafana: {groups: [family]}}\n")
	includes(t, "the scopes", strings.Fields(usual.grafana().Settings["auth.generic_oauth"]["scopes"]), "groups")
	for _, test := range []struct{ user, tokenGroup, usually, forFamily string }{
		{"ann", "administrators", "Admin", ""},
		{"kim", "users", "Viewer", ""},
		{"lee", "family", "", "Viewer"},
		// Until the next bootstrap, a token has the groups from before the push.
		{"kim", "administrators", "Viewer", ""},
		{"lee", "administrators", "", ""},
		{"ann", "users", "Viewer", ""},
		{"ann", "family", "", ""},
		{"removed", "administrators", "", ""},
		{"an", "administrators", "", ""},
	} {
		who := fmt.Sprintf("%s in %s", test.user, test.tokenGroup)
		equal(t, who, usual.roleOf(test.user, test.tokenGroup), test.usually)
		equal(t, who+", with groups", forFamily.roleOf(test.user, test.tokenGroup), test.forFamily)
	}
}

func TestSessionsBesideTheLoginsAreShortAndGrafanasFollowItsKey(t *testing.T) {
	c := shared(t, withPeople)
	auth := c.grafana().Settings["auth"]
	equal(t, "Grafana's lifetime", auth["login_maximum_lifetime_duration"], "60m")
	equal(t, "Grafana's lifetime when idle", auth["login_maximum_inactive_lifetime_duration"], "60m")
	release := c.get("HelmRelease", "grafana", "grafana")
	name := c.entry(release, "Secret", c.grafana().EnvFromSecret, "GF_AUTH_LOGIN_COOKIE_NAME")
	equal(t, "Grafana's cookie", name, "grafana_session_"+madeUp(secrets.SessionDigest.Name))

	equal(t, "Pocket ID's session", c.run("pocket-id").Env["SESSION_DURATION"], "15")
	equal(t, "where the login sends a browser", c.run("oauth2-proxy").Env["OAUTH2_PROXY_LOGIN_URL"],
		"https://auth.example.com:8443/authorize?max_age=60")
}
