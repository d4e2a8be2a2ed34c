package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheEdgeServesNoInternalHost(t *testing.T) {
	p := shared(t)
	edge := p.component("traefik-edge").Ports["websecure"]
	admin := p.signedIn("admin")
	admin.expect(http.StatusOK, p.url("site"))
	admin.transport.TLSClientConfig.InsecureSkipVerify = true
	for _, target := range internalURLs(p) {
		u, err := url.Parse(target)
		must(t, err)
		admin.expect(http.StatusNotFound, fmt.Sprintf("https://%s:%d", u.Hostname(), edge))

		// The right name in the handshake, and another in the request.
		request := admin.request(http.MethodGet, p.url("site"), nil)
		request.Host = u.Host
		if r := admin.do(request); r.status != http.StatusNotFound && r.status != http.StatusMisdirectedRequest {
			t.Errorf("the edge answered %d for Host %s", r.status, u.Host)
		}
	}
	for _, path := range []string{"/metrics", "/ping", "/api/rawdata", "/dashboard/"} {
		admin.expect(http.StatusNotFound, fmt.Sprintf("https://127.0.0.1:%d%s", edge, path))
	}

	conn, err := tls.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", edge), &tls.Config{ServerName: "home.in.croft.localhost", InsecureSkipVerify: true})
	must(t, err)
	defer conn.Close()
	if names := conn.ConnectionState().PeerCertificates[0].DNSNames; !slices.Equal(names, []string{"*.croft.localhost"}) {
		t.Errorf("the edge shows a certificate for %v", names)
	}
}

func TestTheInternalIngressShowsItsWildcardForAnyName(t *testing.T) {
	p := shared(t)
	port := p.component("traefik-internal").Ports["websecure"]
	p.visitor().expect(http.StatusNotFound, fmt.Sprintf("https://unknown.in.croft.localhost:%d", port))
}

func TestDashboardsNeedAnAdministratorEvenOnTheirOwnPorts(t *testing.T) {
	p := shared(t)
	admin := p.signedIn("admin")
	for _, name := range []string{"traefik-internal", "traefik-edge"} {
		contains(t, admin.expect(http.StatusOK, p.url(name)+"/api/http/middlewares").body, "rate-limit")
		p.visitor().expect(http.StatusFound, p.direct(name, "admin")+"/api/http/middlewares")
		p.visitor().expect(http.StatusFound, p.url(name)+"/metrics")
	}
}

func TestEveryRouteIsRateLimited(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.edit("status:\n  interval: 1s", "ingress:\n  rateLimit: {average: 1, burst: 5}")
	p.edit("    health:", "    open: [/api]\n    health:")
	p.up()
	v := p.visitor()
	for _, target := range []string{p.url("glance"), p.url("notes") + "/api", p.url("dex") + "/healthz", p.direct("traefik-edge", "admin") + "/api/overview"} {
		var statuses []int
		for i := range 40 {
			request := v.request(http.MethodGet, target, nil)
			request.Header.Set("X-Forwarded-For", fmt.Sprintf("192.0.2.%d", i))
			statuses = append(statuses, v.do(request).status)
		}
		if statuses[0] == http.StatusTooManyRequests || !slices.Contains(statuses, http.StatusTooManyRequests) {
			t.Errorf("%s answered %v", target, statuses)
		}
	}
}

func TestEverythingListensOnLoopbackOnly(t *testing.T) {
	p := shared(t)
	pids := p.pids()
	pids["croft"] = p.status().PID
	for name, pid := range pids {
		addresses := listeners(t, pid)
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

// listeners returns the TCP addresses that a process listens on, as /proc writes them.
func listeners(t *testing.T, pid int) []string {
	t.Helper()
	files := openFiles(pid)
	var addresses []string
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		content, _ := os.ReadFile(table) // a machine may have no IPv6
		for line := range strings.Lines(string(content)) {
			const listening = "0A"
			if f := strings.Fields(line); f[3] == listening && slices.Contains(files, "socket:["+f[9]+"]") {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}
