//go:build full

package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/e2e/lab"
)

const internalDomain = ".in.example.com"

func internal(host string) string { return "https://" + host + internalDomain }
func edge(host string) string     { return "https://" + host + ".example.com" }

// A visitor is a browser without pages: it keeps cookies, follows redirects and trusts the platform's CA.
type visitor struct{ http.Client }

type reply struct {
	status int
	body   string
	// url is where the last redirect led.
	url *url.URL
}

// visitor returns one who connects from a network, and finds every hostname at one address.
func (p *platform) visitor(from lab.Network, address string) *visitor {
	jar, _ := cookiejar.New(nil) // it cannot fail
	dial := func(ctx context.Context, network, hostPort string) (net.Conn, error) {
		_, port, err := net.SplitHostPort(hostPort)
		if err != nil {
			return nil, err
		}
		return from.DialContext(ctx, network, net.JoinHostPort(address, port))
	}
	return &visitor{http.Client{Jar: jar, Timeout: time.Minute, Transport: &http.Transport{
		DialContext: dial, TLSClientConfig: &tls.Config{RootCAs: p.roots}, DisableKeepAlives: true,
	}}}
}

func (p *platform) onTheMesh() *visitor { return p.visitor(p.Workstation.Network, p.Gate.Mesh) }
func (p *platform) outside() *visitor   { return p.visitor(p.Outsider.Network, p.Gate.Public) }

// signIn opens a link, fills in the provider's form, and returns the page that this leads to. A Ready Kustomization
// does not mean that the ingress has read its routes, so it tries until there is a form.
func (p *platform) signIn(t *testing.T, v *visitor, user, link string) reply {
	t.Helper()
	var form reply
	eventually(t, "a sign-in form for "+link, func(ctx context.Context) (err error) {
		if form, err = v.get(ctx, link); err == nil && !strings.Contains(form.body, `name="password"`) {
			return form.unexpected()
		}
		return err
	})
	password, err := p.secret(t.Context(), "users/"+user)
	must(t, err)
	values := url.Values{"login": {user + "@example.com"}, "password": {password}}
	page, err := v.send(t.Context(), http.MethodPost, form.url.String(), values.Encode(),
		http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	must(t, err)
	if page.status != http.StatusOK {
		t.Fatalf("%s signed in, and %v", user, page.unexpected())
	}
	return page
}

// administrator returns a visitor on the mesh who has passed the login.
func (p *platform) administrator(t *testing.T) *visitor {
	t.Helper()
	v := p.onTheMesh()
	p.signIn(t, v, "admin", internal("home"))
	return v
}

func (v *visitor) send(ctx context.Context, method, link, body string, header http.Header) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, link, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header = header
	response, err := v.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(text), response.Request.URL}, err
}

func (v *visitor) get(ctx context.Context, link string) (reply, error) {
	return v.send(ctx, http.MethodGet, link, "", http.Header{})
}

func (r reply) unexpected() error {
	return fmt.Errorf("%s answered %d: %.500s", r.url, r.status, r.body)
}

// fetch gets a JSON document.
func fetch[T any](ctx context.Context, v *visitor, link string) (document T, err error) {
	r, err := v.get(ctx, link)
	if err == nil && (r.status != http.StatusOK || json.Unmarshal([]byte(r.body), &document) != nil) {
		err = r.unexpected()
	}
	return document, err
}

// await is fetch for a route that may not be served yet.
func await[T any](t *testing.T, v *visitor, link string) (document T) {
	t.Helper()
	eventually(t, "an answer from "+link, func(ctx context.Context) (err error) {
		document, err = fetch[T](ctx, v, link)
		return err
	})
	return document
}
