package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/testbed"
)

func TestASemicolonInAQueryStaysInItsValue(t *testing.T) {
	p := shared(t)
	const query = "/q?ids=a;1,b;2"
	for _, reply := range []testbed.Reply{
		p.Visitor().Get(p.URL("site") + query),
		p.SignIn(p.Visitor(), "guest", p.URL("echo-app")+query),
	} {
		must(t, differs("/q?ids=a%3B1,b%3B2", testbed.Decode[report.Report](t, reply).URI))
	}
}

func TestAnOpenPathTakesANameWithDotsButNoDotSegment(t *testing.T) {
	p := shared(t)
	v, open := p.Visitor(), p.URL("echo-app")+"/api/"
	for _, path := range []string{
		"Wait.../a.txt", "Wait...", "etc../a", "Wait%20.../a", "What%3F.../a", "Q%26A.../a", "caf%C3%A9.../a",
		"Wait%2e%2e%2e/a", "...and%20then/a", ".hidden/a", "100%25.../a", "Wait%E2%80%A6/a",
	} {
		v.Expect(http.StatusOK, open+path)
	}
	for _, before := range []string{
		"", "Wait...%2f", "a%2F", "a%5c", "a;", "a%252f", "a%25252F", "a%c0%af", "a%ef%bc%8f",
	} {
		for _, dots := range []string{
			"..", "%2e%2E", ".%2e", "%252e%252e", ".%25252E", "%25%32%65.", "%25u002e.", "%c0%ae%c0%ae", "...",
			"%ef%bc%8e%ef%bc%8e", "%e2%80%a5", "..%20", "%20..", ".%09.", "..%00",
		} {
			for _, after := range []string{"%2fadmin", "%5Cadmin", ";x/admin", "%252fadmin"} {
				v.Expect(http.StatusFound, open+before+dots+after)
			}
		}
	}
	for _, path := range []string{"Wait.../../../admin", "a%2f..", "a%2f../admin", "%252e%252e/admin", "..%20/admin"} {
		v.Expect(http.StatusFound, open+path)
	}
}

func TestABackgroundRequestStartsNoSignIn(t *testing.T) {
	p := shared(t)
	v := p.Visitor()
	for _, header := range []http.Header{
		{"Sec-Fetch-Mode": {"cors"}},
		{"Sec-Fetch-Mode": {"no-cors"}},
		{"Sec-Fetch-Mode": {"same-origin"}, "Cookie": {"__Secure-sso-0=expired"}},
		{"Sec-Fetch-Mode": {"websocket"}},
		{"Sec-Fetch-Mode": {"navigate"}, "Sec-Purpose": {"prefetch;prerender"}},
		{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Origin": {p.URL("echo-app")}},
		{"Accept": {"application/json"}},
	} {
		for _, name := range []string{"echo-app", "family", "oauth2-proxy"} {
			request := v.Request(http.MethodGet, p.URL(name)+"/favicon.ico", nil)
			request.Header = header.Clone()
			if r := v.Do(request); r.Status != http.StatusUnauthorized || r.Header["Set-Cookie"] != nil {
				t.Errorf("%s answered %v with %d and %v", name, header, r.Status, r.Header["Set-Cookie"])
			}
		}
	}
	must(t, differs(http.StatusFound, v.Do(navigation(v, p.URL("echo-app"))).Status))
}

func TestALinkToAnAppsOwnOAuth2PathOutlastsTheSignIn(t *testing.T) {
	p := shared(t)
	target := p.URL("echo-app") + "/oauth2/authorize?a=b"
	must(t, differs(target, p.SignIn(p.Visitor(), "guest", target).URL.String()))
}

func TestOnlyAPreflightFromThePlatformPassesAndItLearnsNothingElse(t *testing.T) {
	p := shared(t)
	v := p.Visitor()
	ask := func(method, origin, askedMethod, body string) testbed.Reply {
		request := v.Request(method, p.URL("family")+"/x?delete=all", strings.NewReader(body))
		request.Header.Set("Origin", origin)
		request.Header.Set("Access-Control-Request-Method", askedMethod)
		return v.Do(request)
	}
	own := p.URL("echo-app")
	for _, origin := range []string{own, p.URL("site")} {
		r := ask(http.MethodOptions, origin, "POST", "")
		got := []string{
			http.StatusText(r.Status), r.Header.Get("Access-Control-Allow-Origin"),
			r.Header.Get("Access-Control-Asked"), r.Header.Get("X-Asked"), r.Body,
		}
		must(t, differs([]string{"OK", origin, "/x", "", ""}, got))
	}
	for name, r := range map[string]testbed.Reply{
		"a foreign origin":    ask(http.MethodOptions, "https://foreign.example", "POST", ""),
		"a longer origin":     ask(http.MethodOptions, own+".foreign.example", "POST", ""),
		"a shorter origin":    ask(http.MethodOptions, own[:len(own)-1], "POST", ""),
		"an unknown host":     ask(http.MethodOptions, strings.Replace(own, "echo", "other", 1), "POST", ""),
		"no origin":           ask(http.MethodOptions, "", "POST", ""),
		"no method asked for": ask(http.MethodOptions, own, "", ""),
		"a body":              ask(http.MethodOptions, own, "POST", "data"),
		"another method":      ask(http.MethodGet, own, "POST", ""),
	} {
		if r.Status != http.StatusFound {
			t.Errorf("a request with %s got %d", name, r.Status)
		}
	}
}
