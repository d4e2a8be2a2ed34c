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
	"github.com/croft/croft/e2e/testbed"
)

// internalURLs returns the URL of every internal host, by component.
func internalURLs(p *platform) map[string]string {
	urls := map[string]string{}
	for _, c := range p.Status().Components {
		if strings.Contains(c.URL, ".in.croft.localhost:") {
			urls[c.Name] = c.URL
		}
	}
	if len(urls) < 10 {
		p.TB.Fatalf("only these internal hosts are listed: %v", urls)
	}
	return urls
}

func TestAnonymousRequestsAreSentToTheProvider(t *testing.T) {
	p := shared(t)
	provider := p.URL("dex")
	for name, target := range internalURLs(p) {
		location := p.Visitor().Expect(http.StatusFound, target).Header.Get("Location")
		if !strings.HasPrefix(location, provider+"/") || !strings.Contains(location, "code_challenge_method=S256") {
			t.Errorf("%s redirects to %s, want the provider with an S256 challenge", name, location)
		}
	}
}

func TestOneSignInOpensEveryInternalHost(t *testing.T) {
	p := shared(t)
	v := p.Visitor()
	start := p.URL("echo-app") + "/deep/page?a=1&b=two"
	if r := p.SignIn(v, "admin", start); r.Status != http.StatusOK || r.URL.String() != start {
		t.Fatalf("the sign-in ended with %d at %s, want %s", r.Status, r.URL, start)
	}
	for name, target := range internalURLs(p) {
		r := v.Follow(v.Request(http.MethodGet, target, nil))
		if r.Status/100 != 2 || !strings.HasPrefix(r.URL.String(), target) {
			t.Errorf("%s: ended with %d at %s", name, r.Status, r.URL)
		}
	}
	checkReader(p, v, "admin")
}

// checkReader checks that Miniflux knows the visitor, with no login of its own.
func checkReader(p *platform, v *testbed.Visitor, user string) {
	p.TB.Helper()
	if r := v.Follow(v.Request(http.MethodGet, p.URL("reader"), nil)); r.URL.Path != "/unread" {
		p.TB.Errorf("Miniflux led to %s", r.URL)
	}
	password, port := p.Secret("database/reader"), p.Component("postgres").Ports["postgres"]
	conn := connect(p.TB, fmt.Sprintf("postgresql://reader:%s@127.0.0.1:%d/reader", password, port))
	contains(p.TB, queryText(p.TB, conn, "SELECT string_agg(username, ' ') FROM users"), user)
}

func TestTheSessionCookieStaysInside(t *testing.T) {
	p := shared(t)
	v := p.SignedIn("guest")
	cookies := func(target string) (names []string) {
		u, err := url.Parse(target)
		must(t, err)
		for _, cookie := range v.Jar.Cookies(u) {
			names = append(names, cookie.Name)
		}
		return names
	}
	if got := cookies("https://any.in.croft.localhost"); len(got) != 1 || !strings.HasPrefix(got[0], "__Secure-") {
		t.Errorf("an internal host gets the cookies %v", got)
	}
	if got := append(cookies(p.URL("site")), cookies("http://any.in.croft.example")...); got != nil {
		t.Errorf("other hosts get the cookies %v", got)
	}
}

func TestTwentyTabsCanSignInAtOnce(t *testing.T) {
	p := shared(t)
	v := p.Visitor()
	first := v.Get(p.URL("glance")).Header.Get("Location")
	for range 19 {
		v.Expect(http.StatusFound, p.URL("gatus"))
	}
	if r := p.SignIn(v, "guest", first); r.Status != http.StatusOK {
		t.Errorf("the first tab ended with %d at %s", r.Status, r.URL)
	}
}

func TestAUserInNeitherGroupIsRefused(t *testing.T) {
	p := shared(t)
	v := p.Visitor()
	if r := p.SignIn(v, "outsider", p.URL("glance")); r.Status != http.StatusForbidden {
		t.Errorf("the sign-in ended with %d at %s, want 403", r.Status, r.URL)
	}
	for _, target := range internalURLs(p) {
		v.Expect(http.StatusFound, target)
	}
}

func TestGroupsLimitAnApp(t *testing.T) {
	p := shared(t)
	admin, cousin, guest := p.SignedIn("admin"), p.SignedIn("cousin"), p.SignedIn("guest")
	admin.Expect(http.StatusOK, p.URL("family"))
	cousin.Expect(http.StatusOK, p.URL("family"))
	guest.Expect(http.StatusForbidden, p.URL("family"))
	guest.Expect(http.StatusForbidden, p.URL("family")+"/?allowed_groups=users")
	guest.Expect(http.StatusOK, p.URL("family")+"/public")
	for _, name := range []string{"victoria-metrics", "victoria-logs", "traefik-internal", "traefik-edge"} {
		cousin.Expect(http.StatusForbidden, p.URL(name))
	}
}

func TestOpenPathsSkipTheLoginAndNothingElseDoes(t *testing.T) {
	p := shared(t)
	v, app := p.Visitor(), p.URL("echo-app")
	for _, path := range []string{"/api", "/api/", "/api/v1/items?x=..", "/api/a..b", "/feed.xml"} {
		v.Expect(http.StatusOK, app+path)
	}
	for _, path := range []string{
		"/", "/apix", "/api-admin", "/API", "/x/api", "/?/api/", "/feedaxml", "/public",
		"/api/../admin", "/api/%2e%2e/admin", "/api/..%2fadmin",
		"/api/%2F../admin", "/api/..;/admin", "/api/..%5cadmin",
	} {
		v.Expect(http.StatusFound, app+path)
	}
}

func TestBackendsGetTheTrueIdentityAndNoOther(t *testing.T) {
	p := shared(t)
	forge := func(v *testbed.Visitor, target string) *http.Request {
		request := v.Request(http.MethodGet, target, nil)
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
	identity := func(r testbed.Reply) map[string]string {
		found := map[string]string{}
		for name, values := range testbed.Decode[report.Report](t, r).Header {
			if strings.Contains(strings.ToLower(name), "auth") {
				found[name] = strings.Join(values, "|")
			}
		}
		return found
	}

	anonymous := p.Visitor()
	if r := anonymous.Do(forge(anonymous, p.URL("echo-app"))); r.Status != http.StatusFound {
		t.Errorf("forged headers without a session got %d", r.Status)
	}
	for _, target := range []string{p.URL("echo-app") + "/api", p.URL("site")} {
		if got := identity(anonymous.Do(forge(anonymous, target))); len(got) > 0 {
			t.Errorf("%s received %v", target, got)
		}
	}

	cousin := p.SignedIn("cousin")
	got := identity(cousin.Do(forge(cousin, p.URL("echo-app"))))
	if id := got["X-Auth-Request-User"]; id == "" || strings.Contains(id, "forged") {
		t.Errorf("the user's id is %q", id)
	}
	delete(got, "X-Auth-Request-User")
	want := map[string]string{
		"X-Auth-Request-Email":              "cousin@example.com",
		"X-Auth-Request-Preferred-Username": "cousin",
		"X-Auth-Request-Groups":             "users,family",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("identity (-want +got):\n%s", diff)
	}
}

func TestASignInNeverLeadsToAForeignHost(t *testing.T) {
	p := shared(t)
	login := p.URL("oauth2-proxy")
	port := login[strings.LastIndex(login, ":"):]
	for _, foreign := range []string{
		"https://foreign.example/", "//foreign.example/", "https://in.croft.localhost.foreign.example" + port,
		"https://notin.croft.localhost" + port, p.URL("site"),
	} {
		r := p.SignIn(p.Visitor(), "guest", login+"/oauth2/start?rd="+url.QueryEscape(foreign))
		if !strings.HasPrefix(r.URL.String(), login) {
			t.Errorf("asking for %s led to %s", foreign, r.URL)
		}
	}
	v := p.Visitor()
	request := v.Request(http.MethodGet, p.URL("glance"), nil)
	request.Header.Set("X-Forwarded-Host", "foreign.example")
	request.Header.Set("X-Auth-Request-Redirect", "https://foreign.example/")
	provider := v.Do(request).Header.Get("Location")
	if r := p.SignIn(v, "guest", provider); !strings.HasPrefix(r.URL.String(), p.URL("glance")) {
		t.Errorf("forged forwarding headers led to %s", r.URL)
	}
}

func TestAnAppCanSignPeopleInItself(t *testing.T) {
	p := shared(t)
	start := p.URL("own-login") + "/oidc/start"
	type claims struct {
		Email  string
		Groups []string
	}
	got := testbed.Decode[claims](t, p.SignIn(p.Visitor(), "guest", start))
	if diff := cmp.Diff(claims{"guest@example.com", []string{"users"}}, got); diff != "" {
		t.Errorf("claims (-want +got):\n%s", diff)
	}
	v := p.Visitor()
	contains(t, v.Follow(v.Request(http.MethodGet, start+"?no-pkce", nil)).Body, "PKCE is required")
}

func TestAWebsocketPassesThroughTheLogin(t *testing.T) {
	p := shared(t)
	target := p.URL("echo-app") + "/socket"
	//nolint:bodyclose // the library owns the body
	_, response, err := websocket.Dial(t.Context(), target, &websocket.DialOptions{HTTPClient: p.Visitor().Client()})
	if err == nil || response.StatusCode != http.StatusFound {
		t.Errorf("without a session the handshake gave %v, want a redirect", err)
	}
	asGuest := &websocket.DialOptions{HTTPClient: p.SignedIn("guest").Client()}
	conn, _, err := websocket.Dial(t.Context(), target, asGuest) //nolint:bodyclose // as above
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
	v := p.SignedIn("guest")
	got := testbed.Decode[report.Report](t, v.Do(v.Request(http.MethodPut, p.URL("echo-app")+"/upload", body)))
	if got.BodySize != chunks*chunkSize {
		t.Errorf("%d bytes arrived, want %d", got.BodySize, chunks*chunkSize)
	}
}
