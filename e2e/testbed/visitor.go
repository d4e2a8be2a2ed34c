package testbed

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

// A Visitor is a browser without pages: it keeps cookies, trusts the platform's CA and knows that .localhost is here.
type Visitor struct {
	TB        testing.TB
	Jar       http.CookieJar
	Transport *http.Transport
}

// A Reply is a server's whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	// URL is where the last redirect led.
	URL *url.URL
}

// Visitor returns a visitor who has not signed in.
func (p *Platform) Visitor() *Visitor {
	p.TB.Helper()
	path := p.Status().CA
	if p.Server != nil {
		path = p.Server.Root + path
	}
	ca, err := os.ReadFile(path)
	Must(p.TB, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	jar, err := cookiejar.New(nil)
	Must(p.TB, err)
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DialContext:       DialLoopback,
		DisableKeepAlives: true,
	}
	if p.Server != nil {
		transport.DialContext = p.Server.Dial
	}
	return &Visitor{TB: p.TB, Jar: jar, Transport: transport}
}

// DialLoopback refuses any other machine, so that no redirect can lead a test off this one.
func DialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host != "127.0.0.1" && !strings.HasSuffix(host, ".localhost") {
		return nil, fmt.Errorf("the test was led to %s", host)
	}
	return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
}

// SignedIn returns a visitor who has passed the login.
func (p *Platform) SignedIn(user string) *Visitor {
	p.TB.Helper()
	v := p.Visitor()
	if r := p.SignIn(v, user, p.URL("glance")); r.Status != http.StatusOK {
		p.TB.Fatalf("%s signed in and got %d at %s: %s", user, r.Status, r.URL, r.Body)
	}
	return v
}

// SignIn opens target, fills in the provider's form, and returns where that leads.
func (p *Platform) SignIn(v *Visitor, user, target string) Reply {
	p.TB.Helper()
	form := v.Follow(v.Request(http.MethodGet, target, nil))
	if !strings.Contains(form.Body, `name="password"`) {
		p.TB.Fatalf("%s led to %s, which answered %d and is no sign-in form:\n%s",
			target, form.URL, form.Status, form.Body)
	}
	values := url.Values{"login": {user + "@example.com"}, "password": {p.Secret("users/" + user)}}
	post := v.Request(http.MethodPost, form.URL.String(), strings.NewReader(values.Encode()))
	post.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return v.Follow(post)
}

// Request makes a request that ends with the test.
func (v *Visitor) Request(method, target string, body io.Reader) *http.Request {
	v.TB.Helper()
	request, err := http.NewRequestWithContext(v.TB.Context(), method, target, body)
	Must(v.TB, err)
	return request
}

// Client returns a client with the visitor's cookies that follows no redirects.
func (v *Visitor) Client() *http.Client {
	return &http.Client{Jar: v.Jar, Transport: v.Transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
}

// Send makes a request and reads the whole answer.
func Send(client *http.Client, request *http.Request) (Reply, error) {
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(body), response.Request.URL}, err
}

// Do sends a request, and follows no redirect.
func (v *Visitor) Do(request *http.Request) Reply {
	v.TB.Helper()
	r, err := Send(v.Client(), request)
	Must(v.TB, err)
	return r
}

// Follow sends a request, and follows every redirect.
func (v *Visitor) Follow(request *http.Request) Reply {
	v.TB.Helper()
	r, err := Send(&http.Client{Jar: v.Jar, Transport: v.Transport}, request)
	Must(v.TB, err)
	return r
}

// Send sends body to target, and returns the status.
func (v *Visitor) Send(method, target, body string) int {
	v.TB.Helper()
	return v.Do(v.Request(method, target, strings.NewReader(body))).Status
}

// Get gets target, and follows no redirect.
func (v *Visitor) Get(target string) Reply {
	v.TB.Helper()
	return v.Do(v.Request(http.MethodGet, target, nil))
}

// Expect gets target, and fails unless the status is the one given.
func (v *Visitor) Expect(status int, target string) Reply {
	v.TB.Helper()
	r := v.Get(target)
	if r.Status != status {
		v.TB.Errorf("GET %s: status %d, want %d\n%.300s", target, r.Status, status, r.Body)
	}
	return r
}

// Decode returns the JSON in a successful reply.
func Decode[T any](tb testing.TB, r Reply) T {
	tb.Helper()
	var value T
	if err := json.Unmarshal([]byte(r.Body), &value); err != nil || r.Status != http.StatusOK {
		tb.Fatalf("%s answered %d (%v): %.300s", r.URL, r.Status, err, r.Body)
	}
	return value
}

// Report asks an echo app about itself, bypassing the ingress.
func (p *Platform) Report(app string) report.Report {
	p.TB.Helper()
	return Decode[report.Report](p.TB, p.Visitor().Get(p.Direct(app, "http")))
}

// A Series is one result of a query for metrics.
type Series struct {
	Metric map[string]string `json:"metric"`
}

// QueryMetrics asks the platform's store of metrics.
func (p *Platform) QueryMetrics(query string) []Series {
	p.TB.Helper()
	type answer struct {
		Data struct{ Result []Series }
	}
	target := p.Direct("victoria-metrics", "http") + "/api/v1/query?query=" + url.QueryEscape(query)
	return Decode[answer](p.TB, p.Visitor().Get(target)).Data.Result
}
