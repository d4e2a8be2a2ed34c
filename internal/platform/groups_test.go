package platform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// household ends in its users, so that more can be appended.
const household = `version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
apps:
  films: {image: "example.com/films:1", port: 80, groups: [family]}
users:
  admin: {email: admin@example.com, groups: [administrators]}
  kid: {email: kid@example.com, groups: [family]}
`

const withFamily = "auth: {groups: [family]}\n"

func component(t *testing.T, s *spec.Spec, name string) *plan.Component {
	t.Helper()
	g, mistakes := plan.NewGraph(platform.Definitions(s))
	if len(mistakes) > 0 {
		t.Fatal(mistakes)
	}
	return g.Component(name)
}

func TestGroupsThatWouldDoNothingAreRefusedWithTheirPlace(t *testing.T) {
	groupsOf := func(name, list string) string { return "components: {" + name + ": {groups: [" + list + "]}}" }
	for extra, want := range map[string]string{
		"auth: {groups: [famly]}":       `10:17: auth.groups[0]: no user is in a group named "famly" (did you mean`,
		groupsOf("gatus", "famly"):      `components.gatus.groups[0]: no user is in a group named "famly"`,
		groupsOf("gatus", ""):           "10:22: components.gatus.groups: ",
		groupsOf("postgres", "family"):  "10:25: components.postgres.groups: has no effect, since postgres has no",
		groupsOf("pocket-id", "family"): "has no effect, since pocket-id is part of signing in",
	} {
		_, err := spec.Parse([]byte(household+extra), t.TempDir(), platform.Check)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", extra, err, want)
		}
	}
}

func TestEachComponentHeedsItsGroupsOrRefusesThem(t *testing.T) {
	var heeded []string
	for _, name := range platform.Names() {
		content := household + withFamily + "components: {" + name + ": {groups: [family]}}"
		s, err := spec.Parse([]byte(content), t.TempDir(), platform.Check)
		if err == nil && slices.Equal(component(t, s, name).Route.Groups, []string{"family"}) {
			heeded = append(heeded, name)
		} else if !strings.Contains(fmt.Sprint(err), "has no effect") {
			t.Errorf("%s gives %v", name, err)
		}
	}
	const want = "glance gatus copyparty grafana victoria-metrics victoria-logs traefik-internal traefik-edge"
	if got := strings.Join(heeded, " "); got != want {
		t.Errorf("these heed them: %s", got)
	}
}

func TestWarningsAboutGroups(t *testing.T) {
	const nothing = " can reach nothing that has a login: "
	user := func(groups string) string { return "  kim: {email: kim@example.com, groups: [" + groups + "]}\n" }
	for extra, want := range map[string]string{
		withFamily:                 "",
		"":                         "kid" + nothing + "auth.groups does not list family; list the group there",
		user("") + withFamily:      "kim" + nothing + "they are in no group",
		user("famly") + withFamily: "kim" + nothing + `auth.groups does not list famly (did you mean "family"?)`,
		user("club") + "auth: {groups: [family, club]}": "kim" + nothing + "no app or component admits club",

		withFamily + "components: {traefik-edge: {groups: [administrators]}}": "",
		withFamily + "components: {traefik-edge: {groups: [family]}}":         "so kid can read",
	} {
		got := platform.Warnings(parse(t, household+extra))
		isAsWanted := want == "" && len(got) == 0 || want != "" && len(got) == 1 && strings.Contains(got[0], want)
		if !isAsWanted {
			t.Errorf("%q gives %q, want %q", extra, got, want)
		}
	}
}

func TestPocketIDAdmitsOtherGroupsOnlyToTheLoginAndWhatNamesThem(t *testing.T) {
	for _, c := range []struct{ extra, client, want string }{
		{"", "oauth2-proxy", "administrators users"},
		{withFamily, "oauth2-proxy", "administrators users family"},
		{withFamily, "grafana", "administrators users"},
		{withFamily + "components: {grafana: {groups: [family]}}", "grafana", "family"},
	} {
		s := parse(t, household+c.extra)
		got := component(t, s, "pocket-id").Directory.Admits(component(t, s, c.client))
		if strings.Join(got, " ") != c.want {
			t.Errorf("with %q, %s admits %v", c.extra, c.client, got)
		}
	}
}

func TestPeopleWhoMayOpenTheSameLinksShareTheirHomePages(t *testing.T) {
	const others = "  ann: {email: ann@example.com, groups: [administrators, chess]}\n" +
		"  kim: {email: kim@example.com, groups: [chess, family]}\n"
	for extra, want := range map[string]string{
		others:              "[]",
		others + withFamily: "[[admin ann] /home [kid kim] /links-for-family]",
		// The four pages are still made, and nobody has them.
		withFamily + "components: {glance: {groups: [family]}}": "[[] /home [kid] /links-for-family]",
	} {
		var got []any
		for _, view := range component(t, parse(t, household+extra), "glance").Route.Personal.Views {
			got = append(got, view.Users, view.Paths["/"])
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%q gives %v, want %s", extra, got, want)
		}
	}
}

func TestAudiencesThatDifferOnlyInAppsShareThePlatformsPages(t *testing.T) {
	const more = "  ann: {email: ann@example.com, groups: [administrators, family]}\n"
	s := parse(t, household+more)
	pagesOfAnn := func() string {
		paths := component(t, s, "glance").Route.Personal.Views[1].Paths
		return paths["/apps"] + " " + paths["/cluster"]
	}
	if got := pagesOfAnn(); got != "/apps-for-administrators-family /cluster" {
		t.Errorf("got %s", got)
	}
	s.Extras.Widgets = []spec.Extra{{Name: "cluster/films.yml", Content: "- {type: iframe, source: '${LINK_FILMS}'}"}}
	if got := pagesOfAnn(); got != "/apps-for-administrators-family /cluster-for-administrators-family" {
		t.Errorf("with a widget that links to an app: %s", got)
	}
}
