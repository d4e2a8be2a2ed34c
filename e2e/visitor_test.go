package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
)

// A visitor is a browser without pages: it keeps cookies, trusts the platform's CA and knows that .localhost is here.
type visitor struct {
	tb        testing.TB
	jar       http.CookieJar
	transport *http.Transport
}

type reply struct {
	status int
	header http.Header
	body   string
	// url is where the last redirect led.
	url *url.URL
}

func (p *platform) visitor() *visitor {
	p.tb.Helper()
	ca, err := os.ReadFile(p.status().CA)
	must(p.tb, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	jar, err := cookiejar.New(nil)
	must(p.tb, err)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DialContext: dialHere, DisableKeepAlives: true}
	return &visitor{tb: p.tb, jar: jar, transport: transport}
}

// dialHere refuses any other machine, so that no redirect can lead a test off this one.
func dialHere(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host != "127.0.0.1" && !strings.HasSuffix(host, ".localhost") {
		return nil, fmt.Errorf("the test was led to %s", host)
	}
	return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
}

// signedIn returns a visitor who has passed the login.
func (p *platform) signedIn(user string) *visitor {
	p.tb.Helper()
	v := p.visitor()
	if r := p.signIn(v, user, p.url("glance")); r.status != http.StatusOK {
		p.tb.Fatalf("%s signed in and got %d at %s: %s", user, r.status, r.url, r.body)
	}
	return v
}

// signIn opens target, fills in the provider's form, and returns where that leads.
func (p *platform) signIn(v *visitor, user, target string) reply {
	p.tb.Helper()
	form := v.follow(v.request(http.MethodGet, target, nil))
	if !strings.Contains(form.body, `name="password"`) {
		p.tb.Fatalf("%s led to %s, which answered %d and is no sign-in form:\n%s", target, form.url, form.status, form.body)
	}
	values := url.Values{"login": {user + "@example.com"}, "password": {p.secret("users/" + user)}}
	post := v.request(http.MethodPost, form.url.String(), strings.NewReader(values.Encode()))
	post.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return v.follow(post)
}

func (v *visitor) request(method, target string, body io.Reader) *http.Request {
	v.tb.Helper()
	request, err := http.NewRequestWithContext(v.tb.Context(), method, target, body)
	must(v.tb, err)
	return request
}

// client follows no redirects.
func (v *visitor) client() *http.Client {
	return &http.Client{Jar: v.jar, Transport: v.transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
}

func send(client *http.Client, request *http.Request) (reply, error) {
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body), response.Request.URL}, err
}

func (v *visitor) do(request *http.Request) reply {
	v.tb.Helper()
	r, err := send(v.client(), request)
	must(v.tb, err)
	return r
}

func (v *visitor) follow(request *http.Request) reply {
	v.tb.Helper()
	r, err := send(&http.Client{Jar: v.jar, Transport: v.transport}, request)
	must(v.tb, err)
	return r
}

func (v *visitor) get(target string) reply {
	v.tb.Helper()
	return v.do(v.request(http.MethodGet, target, nil))
}

// expect gets target, and fails unless the status is the one given.
func (v *visitor) expect(status int, target string) reply {
	v.tb.Helper()
	r := v.get(target)
	if r.status != status {
		v.tb.Errorf("GET %s: status %d, want %d\n%.300s", target, r.status, status, r.body)
	}
	return r
}

func decode[T any](tb testing.TB, r reply) T {
	tb.Helper()
	var value T
	if err := json.Unmarshal([]byte(r.body), &value); err != nil || r.status != http.StatusOK {
		tb.Fatalf("%s answered %d (%v): %.300s", r.url, r.status, err, r.body)
	}
	return value
}

// report asks an echo app about itself, bypassing the ingress.
func (p *platform) report(app string) report.Report {
	p.tb.Helper()
	return decode[report.Report](p.tb, p.visitor().get(p.direct(app, "http")))
}
