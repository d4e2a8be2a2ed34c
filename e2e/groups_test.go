package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

var (
	anchor     = regexp.MustCompile(`<a [^>]*href="([^"#]+)`)
	glanceSlug = regexp.MustCompile(`slug: "(.*)"`)
	firstLabel = regexp.MustCompile(`^https://([^.]+)`)
)

// A homePage is what one person is shown on all of Glance's pages.
type homePage struct {
	// paths lists the links to Glance's own pages, and hosts the first label of every other link.
	paths, hosts []string
	// apis lists the paths that the pages load their content from.
	apis []string
	text string
}

// readHome follows every link within the home page, from its root.
func readHome(v *testbed.Visitor, home string) (h homePage) {
	v.TB.Helper()
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		frame := v.Expect(http.StatusOK, home+queue[0]).Body
		slug := glanceSlug.FindStringSubmatch(frame)
		if slug == nil {
			v.TB.Fatalf("%s is not one of Glance's pages: %.300s", queue[0], frame)
		}
		api := "/api/pages/" + slug[1] + "/content/"
		page := frame + v.Expect(http.StatusOK, home+api).Body
		h.apis, h.text = append(h.apis, api), h.text+page
		for _, link := range anchor.FindAllStringSubmatch(page, -1) {
			if host := firstLabel.FindStringSubmatch(link[1]); host != nil {
				h.hosts = append(h.hosts, host[1])
			} else if !slices.Contains(h.paths, link[1]) {
				h.paths, queue = append(h.paths, link[1]), append(queue, link[1])
			}
		}
	}
	h.hosts = slices.Compact(slices.Sorted(slices.Values(h.hosts)))
	return h
}

func TestEachPersonReachesAndIsOfferedWhatTheirGroupsAreGiven(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "groups")
	must(t, os.Mkdir(filepath.Join(p.Dir, "widgets"), 0o755))
	p.Write("widgets/note.yml", "- {type: html, source: <p>the alarm code</p>}\n")
	p.Write("widgets/films.yml", `- {type: html, source: '<a href="${LINK_FILMS}">tonight</a>'}`+"\n")
	up := p.Try("", "up", "--detach")
	contains(t, up.Stderr, "neighbour can reach nothing that has a login: auth.groups does not list street",
		"so cousin can read the middlewares' settings")
	contains(t, up.Stdout, "admin@example.com") // the first user is kid, who cannot open most of what is listed
	home, v := p.URL("glance"), p.Visitor()
	urls := map[string]string{}
	for _, c := range p.Status().Components {
		if host := firstLabel.FindStringSubmatch(c.URL); host != nil && host[1] != "auth" && host[1] != "sso" {
			urls[host[1]] = c.URL
		}
	}
	insert := p.Direct("victoria-logs", "http") + "/insert/jsonline?_stream_fields=kubernetes.pod_name"
	v.Send(http.MethodPost, insert, `{"_msg": "x", "level": "fatal", "kubernetes": {"pod_name": "failing-pod"}}`)
	awaitPage(p, "cluster", "failing-pod")

	const fourPages = "/home /apps /cluster /network"
	people := map[string]struct{ pages, hosts string }{
		"admin":  {fourPages, "films logs metrics notes status traefik-edge traefik-internal"},
		"guest":  {fourPages, "notes"},
		"parent": {fourPages, "films notes"},
		"host":   {fourPages, "games notes"},
		"kid":    {"/", "films"},
		"cousin": {"/", "films games metrics status traefik-edge"},
	}
	visitors, homes := map[string]*testbed.Visitor{}, map[string]homePage{}
	for name, want := range people {
		v := p.SignedIn(name)
		h, hosts := readHome(v, home), strings.Fields(want.hosts)
		visitors[name], homes[name] = v, h
		got := fmt.Sprint(h.paths, slices.DeleteFunc(h.hosts, func(host string) bool { return host == "sso" }))
		if err := differs(fmt.Sprint(strings.Fields(want.pages), hosts), got); err != nil {
			t.Errorf("the links of %s: %v", name, err)
		}
		for host, url := range urls {
			status, mayOpen := v.Get(url).Status, host == "home" || slices.Contains(hosts, host)
			if mayOpen && status >= 400 || !mayOpen && status != http.StatusForbidden {
				t.Errorf("%s gets %d at %s", name, status, host)
			}
		}
		contains(t, h.text, ">"+name+"</span>", `href="`+p.URL("oauth2-proxy")+`/oauth2/sign_out"`)
		for _, text := range []string{"the alarm code", "failing-pod", "Health"} {
			if isShown := strings.Contains(h.text, text); isShown != (want.pages == fourPages) {
				t.Errorf("that %s is shown %q is %t", name, text, isShown)
			}
		}
	}

	t.Run("nobody gets another's pages", func(t *testing.T) {
		for name, v := range visitors {
			for other, h := range homes {
				for _, api := range h.apis {
					// The first audience's pages have the usual names, under which the others get their own.
					isOwn := slices.Contains(homes[name].apis, api) ||
						other == "admin" && people[name].pages == fourPages
					if status := v.Get(home + api).Status; !isOwn && status != http.StatusForbidden {
						t.Errorf("%s gets %d for %s", name, status, api)
					}
				}
			}
		}
		for _, path := range []string{
			"/home", "/cluster", "/%63luster", "/cluster?/static/", "//cluster", "/static/../cluster",
			"/assets/%2e%2e/cluster", "/assets/..%2fcluster", "/api/pages/cluster/content", "/api/pages//content/",
			"/api/pages/%63luster/content/", "/api%2Fpages/cluster/content/", "/api/widgets/1/", "/home-for-users",
		} {
			for _, method := range []string{http.MethodGet, http.MethodHead} {
				if status := visitors["kid"].Send(method, home+path, ""); status/100 != 4 {
					t.Errorf("kid gets %d for %s %s", status, method, path)
				}
			}
		}
		contains(t, homes["parent"].text, "tonight")
		contains(t, visitors["guest"].Expect(http.StatusOK, home+"/api/pages/%68ome/content/").Body, "notes")
		visitors["kid"].Expect(http.StatusOK, home+"/manifest.json")
	})

	t.Run("a group signs in only while auth.groups lists it", func(t *testing.T) {
		refused := func() {
			if r := p.SignIn(p.Visitor(), "neighbour", urls["games"]); r.Status != http.StatusForbidden {
				t.Errorf("neighbour gets %d at %s", r.Status, r.URL)
			}
		}
		refused()
		p.Edit("groups: [family, Friends]\ncomponents", "groups: [family, Friends, street]\ncomponents")
		p.Up()
		v := p.SignedIn("neighbour")
		must(t, differs("[games sso]", fmt.Sprint(readHome(v, home).hosts)))
		v.Expect(http.StatusOK, urls["games"])
		v.Expect(http.StatusForbidden, urls["notes"])

		p.Edit("Friends, street]\ncomponents", "Friends]\ncomponents")
		p.Up()
		for _, url := range []string{home, urls["games"]} {
			if status := v.Get(url).Status; status == http.StatusOK {
				t.Errorf("neighbour's session still opens %s", url)
			}
		}
		refused()
	})
}
