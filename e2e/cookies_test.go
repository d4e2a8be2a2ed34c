package e2e

import (
	"net/http"
	"net/url"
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

// readersUser returns the name of the account that Miniflux shows.
func readersUser(p *platform, v *testbed.Visitor) string {
	p.TB.Helper()
	page := v.Follow(v.Request(http.MethodGet, p.URL("reader"), nil)).Body
	_, rest, _ := strings.Cut(page, `title="Logged in as `)
	name, _, _ := strings.Cut(rest, `"`)
	return name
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
