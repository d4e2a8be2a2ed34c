package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/testbed"
)

// A nas is a server that croft does not run, with a certificate of its own making.
type nas struct {
	*httptest.Server
	isSick atomic.Bool
}

func startNAS(t *testing.T) *nas {
	t.Helper()
	n := &nas{}
	n.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" && n.isSick.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
		_ = json.NewEncoder(w).Encode(report.Report{Header: r.Header}) // the client reports what it did not get
	}))
	t.Cleanup(n.Close)
	return n
}

// urlAt returns the URL of a host under croft.localhost, on one of the ingresses.
func (p *platform) urlAt(ingress, host string) string {
	return fmt.Sprintf("https://%scroft.localhost:%d", host, p.Component("traefik-" + ingress).Ports["websecure"])
}

func TestRoutesWithOtherNamesAndBackends(t *testing.T) {
	t.Parallel()
	p, server := newPlatform(t, "hostnames"), startNAS(t)
	p.Edit("", fmt.Sprintf("  nas:\n    upstream: {url: %q, verify: false}\n    health: /health\n", server.URL))
	p.Up()
	run := func(name string, test func(*testing.T, *platform)) {
		t.Run(name, func(t *testing.T) {
			own := *p
			own.TB = t
			test(t, &own)
		})
	}
	run("each public name has a certificate and a callback", checkPublicNames)
	run("each internal name has the login", checkInternalNames)
	run("port 80 only redirects", checkRedirects)
	run("h2c streams, with trailers", checkH2C)
	run("https is served and scraped", checkHTTPSBackend)
	run("each name and backend is probed", checkEveryNameIsProbed)
	run("a distant upstream has a stand-in", checkStandIn)
	run("an upstream has the login and a true state", func(t *testing.T, p *platform) {
		t.Helper()
		checkUpstream(t, p, server)
	})
	run("names and upstreams follow an edit", checkEditedRoutes)
}

func checkPublicNames(t *testing.T, p *platform) {
	t.Helper()
	v, status := p.Visitor(), p.Croft("status")
	authorize := func(callback string) int {
		query := url.Values{
			"client_id": {"blog"}, "redirect_uri": {callback + "/oidc/callback"}, "response_type": {"code"},
			"scope": {"openid"}, "code_challenge": {strings.Repeat("a", 43)}, "code_challenge_method": {"S256"},
		}
		return v.Follow(v.Request(http.MethodGet, p.urlAt("edge", "id.")+"/auth?"+query.Encode(), nil)).Status
	}
	for _, host := range []string{"", "www.", "example.org.", "news.eu.", "shop.in-tld."} {
		target := p.urlAt("edge", host)
		must(t, differs(p.urlAt("edge", ""), testbed.Decode[report.Report](t, v.Get(target)).Env["URL"]))
		must(t, differs(http.StatusOK, authorize(target)))
		contains(t, status, target)
	}
	must(t, differs(http.StatusBadRequest, authorize(p.urlAt("edge", "other."))))
	v.Expect(http.StatusNotFound, p.urlAt("edge", "blog."))
}

func checkInternalNames(t *testing.T, p *platform) {
	t.Helper()
	must(t, differs(p.urlAt("internal", "start.in."), p.URL("glance")))
	for _, host := range []string{"notes.in.", "in.", "old.notes.in."} {
		v, target := p.Visitor(), p.urlAt("internal", host)
		v.Expect(http.StatusOK, target+"/api/items")
		v.Expect(http.StatusFound, target+"/api-admin")

		preflight := v.Request(http.MethodOptions, p.URL("notes"), nil)
		preflight.Header = http.Header{"Origin": {target}, "Access-Control-Request-Method": {"PUT"}}
		must(t, differs(http.StatusOK, v.Do(preflight).Status))

		landed := p.SignIn(v, "guest", target+"/page")
		must(t, differs(target+"/page", landed.URL.String()))
		header := testbed.Decode[report.Report](t, landed).Header
		must(t, differs("guest@example.com", header.Get("X-Auth-Request-Email")))

		toProvider := v.Get(p.urlAt("internal", "login.in.") + "/oauth2/sign_out?rd=" + url.QueryEscape(target))
		must(t, differs(target, v.Get(toProvider.Header.Get("Location")).Header.Get("Location")))
		v.Expect(http.StatusFound, target)
	}
}

func checkRedirects(t *testing.T, p *platform) {
	t.Helper()
	v := p.Visitor()
	for _, ingress := range []string{"edge", "internal"} {
		plain := p.Direct("traefik-"+ingress, "web")
		// A name that exists, on either ingress, gets what one that does not gets.
		for _, host := range []string{"www.", "notes.in.", "unknown.in."} {
			request := v.Request(http.MethodGet, plain+"/a%2Fb?c=http://d", nil)
			request.Host = host + "croft.localhost:80"
			reply := v.Do(request)
			must(t, differs(http.StatusMovedPermanently, reply.Status))
			must(t, differs(p.urlAt(ingress, host)+"/a%2Fb?c=http://d", reply.Header.Get("Location")))
		}
		must(t, differs(http.StatusPermanentRedirect, v.Send(http.MethodPost, plain, "text")))
	}
}

func checkH2C(t *testing.T, p *platform) {
	t.Helper()
	v := p.Visitor()
	v.Transport.ForceAttemptHTTP2 = true
	questions, ask := io.Pipe()
	defer ask.Close()
	body := io.MultiReader(strings.NewReader("first\n"), questions)
	request := v.Request(http.MethodPost, p.urlAt("internal", "grpc.home.arpa.in.")+"/converse", body)
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	client := v.Client()
	client.Timeout = testbed.Patience
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	must(t, differs(http.StatusOK, response.StatusCode))

	// The first answer has to arrive while the request is still open.
	answers := bufio.NewReader(response.Body)
	first, err := answers.ReadString('\n')
	must(t, err)
	fmt.Fprintln(ask, "second")
	must(t, ask.Close())
	rest, err := io.ReadAll(answers)
	must(t, err)
	must(t, differs("HTTP/2.0 first\nHTTP/2.0 second\n", first+string(rest)))
	must(t, differs("0", response.Trailer.Get("Grpc-Status")))
}

func checkHTTPSBackend(t *testing.T, p *platform) {
	t.Helper()
	p.SignedIn("guest").Expect(http.StatusOK, p.URL("secure"))
	eventually(t, "the app is scraped", func() error {
		return differs(1, len(p.QueryMetrics(`echo_info{job="secure"}`)))
	})
}

// awaitProbe waits until the newest result of one of Gatus's probes is as wanted.
func awaitProbe(p *platform, name string, passes bool) {
	p.TB.Helper()
	eventually(p.TB, "Gatus has probed "+name, func() error {
		results := probes(p)[name]
		if len(results) == 0 {
			return fmt.Errorf("%s has no result", name)
		}
		return differs(passes, results[len(results)-1].Success)
	})
}

func checkEveryNameIsProbed(_ *testing.T, p *platform) {
	for _, name := range []string{
		"routes/blog", "routes/blog @ www", "routes/blog @ example.org", "routes/notes @", "routes/grpc", "routes/nas",
		"apps/grpc", "apps/secure", "apps/nas", "apps/far",
	} {
		awaitProbe(p, name, true)
	}
}

func checkStandIn(t *testing.T, p *platform) {
	t.Helper()
	p.Refused("exec far -- true", "far is an upstream")
	p.Visitor().Expect(http.StatusFound, p.URL("far"))
	p.SignedIn("guest").Expect(http.StatusForbidden, p.URL("far"))
	admin := p.SignedIn("admin")
	request := admin.Request(http.MethodGet, p.URL("far"), nil)
	request.Header.Set("Accept", "text/html")
	contains(t, admin.Do(request).Body, "This stands in for your server")
	contains(t, p.Croft("status"), "a stand-in page, since croft up contacts no other machine")
	if strings.Contains(admin.Get(p.URL("traefik-internal")+"/api/rawdata").Body, "nas.invalid") {
		t.Error("the ingress knows the real server")
	}
}

func checkUpstream(t *testing.T, p *platform, server *nas) {
	t.Helper()
	p.Visitor().Expect(http.StatusFound, p.URL("nas"))
	guest := p.SignedIn("guest")
	header := testbed.Decode[report.Report](t, guest.Get(p.URL("nas"))).Header
	must(t, differs("guest@example.com", header.Get("X-Auth-Request-Email")))
	must(t, differs("", header.Get("Cookie")))
	contains(t, guest.Get(p.URL("glance")+"/api/pages/home/content/").Body, p.URL("nas"))

	server.isSick.Store(true)
	status := p.Try("", "status")
	must(t, differs(1, status.Code))
	contains(t, status.Stdout, "the upstream answers 403 at "+server.URL+"/health")
	awaitProbe(p, "apps/nas", false)
	server.isSick.Store(false)
	must(t, differs("ready", p.Component("nas").State))
}

func checkEditedRoutes(t *testing.T, p *platform) {
	t.Helper()
	p.Edit(", verify: false", "")
	p.Edit("example.org", "example.net")
	p.Up()
	p.SignedIn("guest").Expect(http.StatusInternalServerError, p.URL("nas"))
	contains(t, p.Component("nas").Reason, "certificate signed by unknown authority")

	v := p.Visitor()
	v.Expect(http.StatusOK, p.urlAt("edge", "example.net."))
	_, err := testbed.Send(v.Client(), v.Request(http.MethodGet, p.urlAt("edge", "example.org."), nil))
	if _, isRefused := errors.AsType[*tls.CertificateVerificationError](err); !isRefused {
		t.Errorf("a name that was removed got %v, and not a certificate that lacks it", err)
	}
}
