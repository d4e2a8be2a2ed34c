package rendered

import (
	"strings"
	"testing"
)

func TestAGroupOfAuthGroupsSignsInAndGetsOnlyItsOwnHomePage(t *testing.T) {
	source := edit(t, bare, "users:\n", "users:\n  kid: {email: kid@example.com, groups: [family]}\n") + `
auth: {groups: [family]}
components:
  copyparty: {groups: [family]}
apps:
  films: {image: registry.test/films:1.0.0, port: 80, groups: [family]}
  notes: {image: registry.test/notes:1.0.0, port: 80}
`
	c := deploy(t, source)
	proxy := c.run("oauth2-proxy")
	includes(t, "oauth2-proxy", proxy.Args, "--allowed-group=family")
	includes(t, "its members", strings.Fields(proxy.Files["/etc/croft/files/members"]), "kid@example.com")
	for namespace, want := range map[string]string{"glance": "administrators,users,family", "copyparty": "family"} {
		got := specOf[middleware](t, c.get("Middleware", namespace, "groups")).Plugin.Croft.Groups
		equal(t, namespace+"'s groups", got, want)
	}
	access := strings.Split(c.run("copyparty").Files["/etc/croft/files/copyparty.conf"], "accs:")[1]
	equal(t, "Copyparty's access", strings.Fields(access), []string{"rwmd:", "@administrators", "r:", "@family"})

	equal(t, "the home page's guards", c.get("Ingress", "glance", "glance-internal").Annotations[middlewaresKey],
		"glance-groups@kubernetescrd,"+sso+",glance-personal@kubernetescrd")
	type personal struct {
		Plugin struct{ Croft struct{ Views string } }
	}
	views := specOf[personal](t, c.get("Middleware", "glance", "personal")).Plugin.Croft.Views
	const api = "/api/pages/links-for-family/content/"
	includes(t, "the views", strings.Split(views, "\n"), "kid /=/links-for-family "+api+"="+api)

	files := c.get("ConfigMap", "glance", "glance").data(t)
	var links []string
	for _, widget := range glanceInclude.FindAllStringSubmatch(files["page-links-for-family.yml"], -1) {
		for line := range strings.Lines(files[widget[1]]) {
			if _, link, isLink := strings.Cut(strings.TrimSpace(line), "url: "); isLink {
				links = append(links, strings.Trim(link, `"'${}`))
			}
		}
	}
	equal(t, "the family's links", links, []string{"LINK_FILMS", "LINK_COPYPARTY", "LINK_POCKET_ID"})
}
