package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/procfs"
)

func TestTheEdgeServesNoInternalHost(t *testing.T) {
	p := shared(t)
	edge := p.Component("traefik-edge").Ports["websecure"]
	admin := p.SignedIn("admin")
	admin.Expect(http.StatusOK, p.URL("site"))
	admin.Transport.TLSClientConfig.InsecureSkipVerify = true
	for _, target := range internalURLs(p) {
		u, err := url.Parse(target)
		must(t, err)
		admin.Expect(http.StatusNotFound, fmt.Sprintf("https://%s:%d", u.Hostname(), edge))

		// The right name in the handshake, and another in the request.
		request := admin.Request(http.MethodGet, p.URL("site"), nil)
		request.Host = u.Host
		if r := admin.Do(request); r.Status != http.StatusNotFound && r.Status != http.StatusMisdirectedRequest {
			t.Errorf("the edge answered %d for Host %s", r.Status, u.Host)
		}
	}
	for _, path := range []string{"/metrics", "/ping", "/api/rawdata", "/dashboard/"} {
		admin.Expect(http.StatusNotFound, fmt.Sprintf("https://127.0.0.1:%d%s", edge, path))
	}

	askForInternalHost := &tls.Config{ServerName: "home.in.croft.localhost", InsecureSkipVerify: true}
	conn, err := tls.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", edge), askForInternalHost)
	must(t, err)
	defer conn.Close()
	names := conn.ConnectionState().PeerCertificates[0].DNSNames
	if !slices.Equal(names, []string{"*.croft.localhost"}) {
		t.Errorf("the edge shows a certificate for %v", names)
	}
}

func TestTheInternalIngressShowsItsWildcardForAnyName(t *testing.T) {
	p := shared(t)
	port := p.Component("traefik-internal").Ports["websecure"]
	p.Visitor().Expect(http.StatusNotFound, fmt.Sprintf("https://unknown.in.croft.localhost:%d", port))
}

func TestDashboardsNeedAnAdministratorEvenOnTheirOwnPorts(t *testing.T) {
	p := shared(t)
	admin := p.SignedIn("admin")
	for _, name := range []string{"traefik-internal", "traefik-edge"} {
		contains(t, admin.Expect(http.StatusOK, p.URL(name)+"/api/http/middlewares").Body, "rate-limit")
		p.Visitor().Expect(http.StatusFound, p.Direct(name, "admin")+"/api/http/middlewares")
		p.Visitor().Expect(http.StatusFound, p.URL(name)+"/metrics")
	}
}

func TestEveryRouteIsRateLimited(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("status:\n  interval: 1s", "ingress:\n  rateLimit: {average: 1, burst: 5}")
	p.Edit("    health:", "    open: [/api]\n    health:")
	p.Up()
	v := p.Visitor()
	for _, target := range []string{
		p.URL("glance"),
		p.URL("notes") + "/api",
		p.URL("dex") + "/healthz",
		p.Direct("traefik-edge", "admin") + "/api/overview",
	} {
		var statuses []int
		for i := range 40 {
			request := v.Request(http.MethodGet, target, nil)
			request.Header.Set("X-Forwarded-For", fmt.Sprintf("192.0.2.%d", i))
			statuses = append(statuses, v.Do(request).Status)
		}
		if statuses[0] == http.StatusTooManyRequests || !slices.Contains(statuses, http.StatusTooManyRequests) {
			t.Errorf("%s answered %v", target, statuses)
		}
	}
}

func TestEverythingListensOnLoopbackOnly(t *testing.T) {
	p := shared(t)
	pids := p.PIDs()
	pids["croft"] = p.Status().PID
	for name, pid := range pids {
		addresses := procfs.AllListeners().Of(pid)
		if len(addresses) == 0 {
			t.Errorf("%s listens nowhere", name)
		}
		for _, address := range addresses {
			if !strings.HasPrefix(address, "0100007F:") {
				t.Errorf("%s listens on %s", name, address)
			}
		}
	}
}
