//go:build release

package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/lab"
)

//go:embed testdata/home.yaml
var homeYAML string

// A home is a platform on one machine behind a router, in a lab of its own.
type home struct {
	*platform
	// publicRoots holds only the root of the ACME server.
	publicRoots *x509.CertPool
}

func TestReleaseOneAddressServesBothIngresses(t *testing.T) {
	l, err := lab.StartHome(t.Context(), os.Stderr)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	h := newHome(t, l)
	t.Run("public hosts have certificates from HTTP-01", h.checkPublicHosts)
	t.Run("no internal host answers an outsider", h.checkInternalHostsAreHidden)
	t.Run("a private client reaches them as itself", h.checkPrivateClient)
	t.Run("the ports of Kubernetes are closed to the LAN", h.checkOpenPorts)
}

func newHome(t *testing.T, l *lab.Lab) home {
	t.Helper()
	ctx := t.Context()
	l.SkipRetryDelays()
	acme, err := l.StartACME(ctx, "example.com", "example.org")
	must(t, err)
	config := homeYAML + fmt.Sprintf(`
certificates:
  email: ops@example.com
  server: %s
  roots: %q
  serverRoots: %q
`, acme.Directory, acme.Roots, acme.ServerRoots)
	p, err := newPlatform(ctx, l, "home", config, nil)
	must(t, err)
	must(t, p.prepareNodes(ctx))
	must(t, p.bootstrap(ctx, internal("status")))

	h := home{p, x509.NewCertPool()}
	h.roots.AppendCertsFromPEM([]byte(acme.Roots))
	h.publicRoots.AppendCertsFromPEM([]byte(acme.Roots))
	return h
}

func (v *visitor) tls() *tls.Config { return v.Transport.(*http.Transport).TLSClientConfig }

func (h home) checkPublicHosts(t *testing.T) {
	v := h.outside()
	v.tls().RootCAs = h.publicRoots
	for _, host := range []string{"example.com", "www.example.com", "example.org"} {
		got := await[report.Report](t, v, "http://"+host+"/post?page=2")
		must(t, differs(
			[]string{"https", host, "/post?page=2", "203.0.113.99"},
			[]string{
				got.Header.Get("X-Forwarded-Proto"), got.Header.Get("X-Forwarded-Host"), got.URI,
				got.Header.Get("X-Forwarded-For"),
			}))
	}
}

// askFor requests the top page of a host, over a connection whose handshake names another, or none.
func askFor(ctx context.Context, v *visitor, serverName, host string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+serverName, nil)
	if err != nil {
		return reply{}, err
	}
	request.Host = host
	// An outsider's word for its address counts for nothing.
	request.Header.Set("X-Forwarded-For", "100.64.0.2")
	response, err := v.Transport.RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(body), request.URL}, err
}

func (h home) checkInternalHostsAreHidden(t *testing.T) {
	await[report.Report](t, h.onTheLAN(), internal("diary"))
	// The router is on the LAN, and is not private.
	for _, v := range []*visitor{h.outside(), h.visitor(h.Gate.Network, h.Core.Mesh)} {
		v.tls().InsecureSkipVerify = true
		for _, name := range []string{"diary", "notes", "status", "traefik-internal", "traefik-edge"} {
			host := name + internalDomain
			for _, serverName := range []string{host, "www.example.com", h.Gate.Public} {
				r, err := askFor(t.Context(), v, serverName, host)
				must(t, err)
				if r.status != http.StatusNotFound && r.status != http.StatusMisdirectedRequest {
					t.Errorf("asked for %s, %v", host, r.unexpected())
				}
			}
			r, err := v.get(t.Context(), "http://"+host)
			must(t, errors.Join(err, differs(http.StatusNotFound, r.status)))
		}
	}
}

func (h home) onTheLAN() *visitor { return h.visitor(h.Workstation.Network, h.Core.Mesh) }

func (h home) checkPrivateClient(t *testing.T) {
	v := h.onTheLAN()
	h.signIn(t, v, "admin", internal("notes"))
	got := await[report.Report](t, v, internal("notes"))
	must(t, differs(
		[]string{"admin", "100.64.0.2", "Europe/Paris"},
		[]string{got.Header.Get("X-Auth-Request-Preferred-Username"), got.Header.Get("X-Forwarded-For"), got.Env["TZ"]},
	))
	checkProbes(t, v, "routes/blog", "routes/diary")
	eventually(t, "a healthy status", func(ctx context.Context) error { return h.try(ctx, "status").shows(0) })
}

func (h home) checkOpenPorts(t *testing.T) {
	ctx := t.Context()
	all := []string{"tcp/10250", "tcp/10256", "tcp/443", "tcp/6443", "tcp/80", "tcp/9000"}
	must(t, differs(all, answering(ctx, &h.Core.Host, h.Core.Mesh, all)))
	must(t, differs([]string{"tcp/443", "tcp/80", "tcp/9000"}, answering(ctx, h.Workstation, h.Core.Mesh, all)))
	must(t, differs([]string{"tcp/443", "tcp/80"}, answering(ctx, &h.Gate.Host, h.Core.Mesh, all)))
}
