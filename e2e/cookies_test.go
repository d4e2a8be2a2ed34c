package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/testbed"
)

func cookiesFor(v *testbed.Visitor, target string) []*http.Cookie {
	v.TB.Helper()
	u, err := url.Parse(target)
	must(v.TB, err)
	return v.Jar.Cookies(u)
}

func TestNoAppReceivesTheLoginsCookie(t *testing.T) {
	p := shared(t)
	session := cookiesFor(p.SignedIn("admin"), p.URL("oauth2-proxy"))[0].String()
	const first, last = `first={"a": "b c"}`, "not__Secure-sso-x=1"
	v := p.Visitor()
	v.Jar = nil
	for _, target := range []string{p.URL("echo-app"), p.URL("echo-app") + "/api", p.URL("family"), p.URL("site")} {
		for _, c := range []struct{ sent, want []string }{
			{[]string{session}, nil},
			{[]string{first + "; " + session + "; " + last}, []string{first + "; " + last}},
			{[]string{session + ";" + first, "__Secure-sso-0_abc_csrf=1; " + last}, []string{first + "; " + last}},
		} {
			request := v.Request(http.MethodGet, target, nil)
			request.Header["Cookie"] = c.sent
			must(t, differs(c.want, testbed.Decode[report.Report](t, v.Do(request)).Header["Cookie"]))
		}
	}
}

// ownerOfCategories returns the user whose categories a page of Miniflux lists. No page of it has their name.
func ownerOfCategories(p *platform, page string) string {
	p.TB.Helper()
	category := regexp.MustCompile(`/category/(\d+)/`).FindStringSubmatch(page)
	if category == nil {
		p.TB.Fatalf("no category is on the page:\n%s", page)
	}
	password, port := p.Secret("database/reader"), p.Component("postgres").Ports["postgres"]
	conn := connect(p.TB, fmt.Sprintf("postgresql://reader:%s@127.0.0.1:%d/reader", password, port))
	return queryText(p.TB, conn,
		"SELECT username FROM users u JOIN categories c ON c.user_id = u.id WHERE c.id = "+category[1])
}

func readersUser(p *platform, v *testbed.Visitor) string {
	p.TB.Helper()
	v.Follow(v.Request(http.MethodGet, p.URL("reader"), nil))
	return ownerOfCategories(p, v.Expect(http.StatusOK, p.URL("reader")+"/categories").Body)
}

// This visitor ignores Clear-Site-Data, as does a browser whose login has only run out.
func TestTheNextPersonInABrowserGetsTheirOwnAccounts(t *testing.T) {
	p := shared(t)
	v := p.Visitor()
	for _, user := range []string{"admin", "guest", "admin"} {
		r := p.SignIn(v, user, p.URL("oauth2-proxy")+"/oauth2/sign_out")
		must(t, differs(p.URL("glance")+"/", r.URL.String()))
		must(t, differs(user, readersUser(p, v)))
		own := cookiesFor(v, p.URL("reader"))
		must(t, differs(user, readersUser(p, v)))
		must(t, differs(own, cookiesFor(v, p.URL("reader"))))
	}
}

func TestAPredecessorsCookiesGoWhereverTheyWereSet(t *testing.T) {
	p := shared(t)
	v, target := p.SignedIn("admin"), p.URL("echo-app")+"/app/page"
	v.Expect(http.StatusOK, target)
	app, err := url.Parse(target)
	must(t, err)
	v.Jar.SetCookies(app, []*http.Cookie{
		{Name: "root", Value: "1", Path: "/"}, {Name: "folder", Value: "1", Path: "/app"},
		{Name: "slash", Value: "1", Path: "/app/"}, {Name: "domain", Value: "1", Path: "/", Domain: app.Hostname()},
	})
	received := func() string { return testbed.Decode[report.Report](t, v.Get(target)).Header.Get("Cookie") }
	contains(t, received(), "root", "folder", "slash", "domain")
	p.SignIn(v, "guest", p.URL("oauth2-proxy")+"/oauth2/start")
	must(t, differs([]string{"", ""}, []string{received(), received()}))
}

func TestSigningOutEndsTheProvidersSessionAndStaysOnThePlatform(t *testing.T) {
	p := shared(t)
	signOut := p.URL("oauth2-proxy") + "/oauth2/sign_out"
	provider, err := url.Parse(p.URL("dex"))
	must(t, err)
	for asked, landing := range map[string]string{
		p.URL("echo-app") + "/a?b=c":                p.URL("echo-app") + "/a?b=c",
		"https://foreign.example/":                  p.URL("glance") + "/",
		"https://a.in.croft.localhost@foreign.test": p.URL("glance") + "/",
		`https://foreign.test\.in.croft.localhost`:  p.URL("glance") + "/",
	} {
		v := p.SignedIn("guest")
		v.Jar.SetCookies(provider, []*http.Cookie{{Name: "__Host-access_token", Value: "1", Path: "/", Secure: true}})
		first := v.Expect(http.StatusFound, signOut+"?rd="+url.QueryEscape(asked))
		must(t, differs(`"cookies"`, first.Header.Get("Clear-Site-Data")))
		second := v.Expect(http.StatusFound, first.Header.Get("Location"))
		must(t, differs(landing, second.Header.Get("Location")))
		must(t, differs(0, len(cookiesFor(v, p.URL("dex")))))
		v.Expect(http.StatusFound, p.URL("glance"))
	}
	direct := p.Visitor().Get(p.URL("dex") + "/.croft/sign-out?rd=https://foreign.example/")
	must(t, differs("/", direct.Header.Get("Location")))

	v := p.SignedIn("guest")
	request := navigation(v, signOut)
	request.Header.Set("Sec-Fetch-Site", "cross-site")
	contains(t, v.Do(request).Body, "Another site sent you here")
	v.Expect(http.StatusOK, p.URL("glance"))
}

// In a cluster, a push reaches the ingress before bootstrap has told Pocket ID. Here only the routes change.
func TestASessionHasTheGroupsOfTheFileAndNotThoseOfTheProvider(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("components:\n", "components:\n  glance: {groups: [administrators]}\n")
	p.Up()
	routes := filepath.Join(p.State, "config", "traefik-internal", "routes.yml")
	original, err := os.ReadFile(routes)
	must(t, err)
	push := func(person string) {
		changed := strings.Replace(string(original), "admin admin@example.com administrators", person, 1)
		must(t, os.WriteFile(routes, []byte(changed), 0o600))
	}
	awaitRefusal := func(v *testbed.Visitor, name string) {
		eventually(t, name+" refuses", func() error { return differs(http.StatusForbidden, v.Get(p.URL(name)).Status) })
	}
	before := p.SignedIn("admin")
	before.Expect(http.StatusOK, p.URL("notes"))
	notes, err := url.Parse(p.URL("notes"))
	must(t, err)
	before.Jar.SetCookies(notes, []*http.Cookie{{Name: "role", Value: "administrator"}})
	push("admin admin@example.com users")
	awaitRefusal(before, "victoria-logs")
	must(t, differs("", testbed.Decode[report.Report](t, before.Get(p.URL("notes"))).Header.Get("Cookie")))
	after := p.Visitor()
	header := testbed.Decode[report.Report](t, p.SignIn(after, "admin", p.URL("notes"))).Header
	must(t, differs("users", header.Get("X-Auth-Request-Groups")))
	refusal := after.Do(navigation(after, p.URL("victoria-logs")))
	if refusal.Status != http.StatusForbidden || strings.Contains(refusal.Body, p.URL("glance")) {
		t.Errorf("want a refusal with no link to the administrators' home page, got:\n%s", refusal.Body)
	}

	push("heir admin@example.com administrators")
	awaitRefusal(after, "notes")
	after.Expect(http.StatusForbidden, p.URL("victoria-logs"))
}
