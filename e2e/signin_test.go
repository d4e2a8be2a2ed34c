package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/e2e/echo/report"
)

// internalURLs returns the URL of every internal host, by component.
func internalURLs(p *platform) map[string]string {
	urls := map[string]string{}
	for _, c := range p.status().Components {
		if strings.Contains(c.URL, ".in.croft.localhost:") {
			urls[c.Name] = c.URL
		}
	}
	if len(urls) < 10 {
		p.tb.Fatalf("only these internal hosts are listed: %v", urls)
	}
	return urls
}

func TestAnonymousRequestsAreSentToTheProvider(t *testing.T) {
	p := shared(t)
	provider := p.url("dex")
	for name, target := range internalURLs(p) {
		location := p.visitor().expect(http.StatusFound, target).header.Get("Location")
		if !strings.HasPrefix(location, provider+"/") || !strings.Contains(location, "code_challenge_method=S256") {
			t.Errorf("%s redirects to %s, want the provider with an S256 challenge", name, location)
		}
	}
}

func TestOneSignInOpensEveryInternalHost(t *testing.T) {
	p := shared(t)
	v := p.visitor()
	start := p.url("echo-app") + "/deep/page?a=1&b=two"
	if r := p.signIn(v, "admin", start); r.status != http.StatusOK || r.url.String() != start {
		t.Fatalf("the sign-in ended with %d at %s, want %s", r.status, r.url, start)
	}
	for name, target := range internalURLs(p) {
		r := v.follow(v.request(http.MethodGet, target, nil))
		if r.status/100 != 2 || !strings.HasPrefix(r.url.String(), target) {
			t.Errorf("%s: ended with %d at %s", name, r.status, r.url)
		}
	}
	checkReader(p, v, "admin")
}

// checkReader checks that Miniflux knows the visitor, with no login of its own.
func checkReader(p *platform, v *visitor, user string) {
	p.tb.Helper()
	if r := v.follow(v.request(http.MethodGet, p.url("reader"), nil)); r.url.Path != "/unread" {
		p.tb.Errorf("Miniflux led to %s", r.url)
	}
	conn := connect(p.tb, fmt.Sprintf("postgresql://reader:%s@127.0.0.1:%d/reader", p.secret("database/reader"), p.component("postgres").Ports["postgres"]))
	contains(p.tb, queryText(p.tb, conn, "SELECT string_agg(username, ' ') FROM users"), user)
}

func TestTheSessionCookieStaysInside(t *testing.T) {
	p := shared(t)
	v := p.signedIn("guest")
	cookies := func(target string) (names []string) {
		u, err := url.Parse(target)
		must(t, err)
		for _, cookie := range v.jar.Cookies(u) {
			names = append(names, cookie.Name)
		}
		return names
	}
	if got := cookies("https://any.in.croft.localhost"); len(got) != 1 || !strings.HasPrefix(got[0], "__Secure-") {
		t.Errorf("an internal host gets the cookies %v", got)
	}
	if got := append(cookies(p.url("site")), cookies("http://any.in.croft.example")...); got != nil {
		t.Errorf("other hosts get the cookies %v", got)
	}
}

func TestTwoTabsCanSignInAtOnce(t *testing.T) {
	p := shared(t)
	v := p.visitor()
	first := v.get(p.url("glance")).header.Get("Location")
	v.expect(http.StatusFound, p.url("gatus"))
	if r := p.signIn(v, "guest", first); r.status != http.StatusOK {
		t.Errorf("the first tab ended with %d at %s", r.status, r.url)
	}
}

func TestAUserInNeitherGroupIsRefused(t *testing.T) {
	p := shared(t)
	v := p.visitor()
	if r := p.signIn(v, "outsider", p.url("glance")); r.status != http.StatusForbidden {
		t.Errorf("the sign-in ended with %d at %s, want 403", r.status, r.url)
	}
	for _, target := range internalURLs(p) {
		v.expect(http.StatusFound, target)
	}
}

func TestGroupsLimitAnApp(t *testing.T) {
	p := shared(t)
	admin, cousin, guest := p.signedIn("admin"), p.signedIn("cousin"), p.signedIn("guest")
	admin.expect(http.StatusOK, p.url("family"))
	cousin.expect(http.StatusOK, p.url("family"))
	guest.expect(http.StatusForbidden, p.url("family"))
	guest.expect(http.StatusForbidden, p.url("family")+"/?allowed_groups=users")
	guest.expect(http.StatusOK, p.url("family")+"/public")
	for _, name := range []string{"victoria-metrics", "victoria-logs", "traefik-internal", "traefik-edge"} {
		cousin.expect(http.StatusForbidden, p.url(name))
	}
}

func TestOpenPathsSkipTheLoginAndNothingElseDoes(t *testing.T) {
	p := shared(t)
	v, app := p.visitor(), p.url("echo-app")
	for _, path := range []string{"/api", "/api/", "/api/v1/items?x=..", "/api/a..b", "/feed.xml"} {
		v.expect(http.StatusOK, app+path)
	}
	for _, path := range []string{
		"/", "/apix", "/api-admin", "/API", "/x/api", "/?/api/", "/feedaxml", "/public",
		"/api/../admin", "/api/%2e%2e/admin", "/api/..%2fadmin", "/api/%2F../admin", "/api/..;/admin", "/api/..%5cadmin",
	} {
		v.expect(http.StatusFound, app+path)
	}
}

func TestBackendsGetTheTrueIdentityAndNoOther(t *testing.T) {
	p := shared(t)
	forge := func(v *visitor, target string) *http.Request {
		request := v.request(http.MethodGet, target, nil)
		for _, name := range []string{
			"X-Auth-Request-User", "x-auth-request-email", "X-AUTH-REQUEST-PREFERRED-USERNAME", "X-Auth-Request-Groups",
			"X_Auth_Request_User", "x-auth_request-groups", "X.Auth.Request.Email", "X-Auth-Request-Preferred_Username",
		} {
			request.Header[name] = []string{"forged"}
		}
		// A proxy drops the headers that this one names, which must not include the login's.
		request.Header.Set("Connection", "X-Auth-Request-Groups")
		return request
	}
	identity := func(r reply) map[string]string {
		found := map[string]string{}
		for name, values := range decode[report.Report](t, r).Header {
			if strings.Contains(strings.ToLower(name), "auth") {
				found[name] = strings.Join(values, "|")
			}
		}
		return found
	}

	anonymous := p.visitor()
	if r := anonymous.do(forge(anonymous, p.url("echo-app"))); r.status != http.StatusFound {
		t.Errorf("forged headers without a session got %d", r.status)
	}
	for _, target := range []string{p.url("echo-app") + "/api", p.url("site")} {
		if got := identity(anonymous.do(forge(anonymous, target))); len(got) > 0 {
			t.Errorf("%s received %v", target, got)
		}
	}

	cousin := p.signedIn("cousin")
	got := identity(cousin.do(forge(cousin, p.url("echo-app"))))
	if id := got["X-Auth-Request-User"]; id == "" || strings.Contains(id, "forged") {
		t.Errorf("the user's id is %q", id)
	}
	delete(got, "X-Auth-Request-User")
	want := map[string]string{
		"X-Auth-Request-Email": "cousin@example.com", "X-Auth-Request-Preferred-Username": "cousin", "X-Auth-Request-Groups": "users,family",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("identity (-want +got):\n%s", diff)
	}
}

func TestASignInNeverLeadsToAForeignHost(t *testing.T) {
	p := shared(t)
	login := p.url("oauth2-proxy")
	port := login[strings.LastIndex(login, ":"):]
	for _, foreign := range []string{
		"https://foreign.example/", "//foreign.example/", "https://in.croft.localhost.foreign.example" + port,
		"https://notin.croft.localhost" + port, p.url("site"),
	} {
		r := p.signIn(p.visitor(), "guest", login+"/oauth2/start?rd="+url.QueryEscape(foreign))
		if !strings.HasPrefix(r.url.String(), login) {
			t.Errorf("asking for %s led to %s", foreign, r.url)
		}
	}
	v := p.visitor()
	request := v.request(http.MethodGet, p.url("glance"), nil)
	request.Header.Set("X-Forwarded-Host", "foreign.example")
	request.Header.Set("X-Auth-Request-Redirect", "https://foreign.example/")
	if r := p.signIn(v, "guest", v.do(request).header.Get("Location")); !strings.HasPrefix(r.url.String(), p.url("glance")) {
		t.Errorf("forged forwarding headers led to %s", r.url)
	}
}

func TestAnAppCanSignPeopleInItself(t *testing.T) {
	p := shared(t)
	start := p.url("own-login") + "/oidc/start"
	type claims struct {
		Email  string
		Groups []string
	}
	got := decode[claims](t, p.signIn(p.visitor(), "guest", start))
	if diff := cmp.Diff(claims{"guest@example.com", []string{"users"}}, got); diff != "" {
		t.Errorf("claims (-want +got):\n%s", diff)
	}
	v := p.visitor()
	contains(t, v.follow(v.request(http.MethodGet, start+"?no-pkce", nil)).body, "PKCE is required")
}

func TestAWebsocketPassesThroughTheLogin(t *testing.T) {
	p := shared(t)
	target := p.url("echo-app") + "/socket"
	//nolint:bodyclose // the library owns the body
	if _, response, err := websocket.Dial(t.Context(), target, &websocket.DialOptions{HTTPClient: p.visitor().client()}); err == nil || response.StatusCode != http.StatusFound {
		t.Errorf("without a session the handshake gave %v, want a redirect", err)
	}
	conn, _, err := websocket.Dial(t.Context(), target, &websocket.DialOptions{HTTPClient: p.signedIn("guest").client()}) //nolint:bodyclose // as above
	must(t, err)
	defer conn.Close(websocket.StatusNormalClosure, "")
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte("hello")))
	_, answer, err := conn.Read(t.Context())
	must(t, err)
	if string(answer) != "guest: hello" {
		t.Errorf("the answer is %q", answer)
	}
}

func TestASlowUploadPassesThroughTheLogin(t *testing.T) {
	t.Parallel()
	p := shared(t)
	// A chunk a second, for longer than the minute after which Traefik would hang up by default.
	const chunks, chunkSize = 65, 64 << 10
	body, writer := io.Pipe()
	go func() {
		defer writer.Close()
		pace := time.NewTicker(time.Second)
		defer pace.Stop()
		for range chunks {
			<-pace.C
			if _, err := writer.Write(make([]byte, chunkSize)); err != nil {
				return
			}
		}
	}()
	v := p.signedIn("guest")
	got := decode[report.Report](t, v.do(v.request(http.MethodPut, p.url("echo-app")+"/upload", body)))
	if got.BodySize != chunks*chunkSize {
		t.Errorf("%d bytes arrived, want %d", got.BodySize, chunks*chunkSize)
	}
}
