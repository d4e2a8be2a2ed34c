//go:build full

package cluster

import (
	"context"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/lab"
)

func TestFullSignInToMinifluxOnTheOtherNode(t *testing.T) {
	p := shared(t)
	if node := p.pod(t, "reader").Spec.NodeName; node == p.Gate.Name {
		t.Fatalf("Miniflux is on %s, beside the ingress", node)
	}
	page := p.signIn(t, p.onTheMesh(), "guest", internal("reader"))
	if page.url.String() != internal("reader")+"/unread" {
		t.Errorf("want the unread entries, but %v", page.unexpected())
	}
	users, err := p.psql(t.Context(), "reader", "reader", "select username from users where username <> 'admin'")
	must(t, err)
	must(t, differs("guest", users))
}

func TestFullAnAppSignsInByOIDCItself(t *testing.T) {
	p := shared(t)
	page := p.signIn(t, p.outside(), "guest", edge("own-login")+"/oidc/start")
	if !strings.Contains(page.body, `"email":"guest@example.com"`) {
		t.Errorf("want the guest's claims, but %v", page.unexpected())
	}
}

func TestFullOnlyEdgeHostsAnswerInPublic(t *testing.T) {
	p := shared(t)
	v := p.outside()
	await[report.Report](t, v, edge("www"))

	ingresses, err := lab.List[networkingv1.Ingress](t.Context(), p.Lab, "/apis/networking.k8s.io/v1/ingresses")
	must(t, err)
	hosts := []string{"traefik-internal" + internalDomain, "traefik-edge" + internalDomain, p.Gate.Public}
	for _, ingress := range ingresses {
		if host := ingress.Spec.Rules[0].Host; strings.HasSuffix(host, internalDomain) {
			hosts = append(hosts, host)
		}
	}
	if len(hosts) < 10 {
		t.Fatalf("found only the hosts %v", hosts)
	}
	// A stranger does not care whose certificate it is.
	v.Transport.(*http.Transport).TLSClientConfig.InsecureSkipVerify = true
	for _, host := range hosts {
		for _, path := range []string{"/", "/dashboard/", "/api/rawdata", "/metrics", "/ping"} {
			r, err := v.get(t.Context(), "https://"+host+path)
			if err != nil && !strings.Contains(err.Error(), "tls: unrecognized name") {
				t.Error(err)
			} else if err == nil && r.status != http.StatusNotFound {
				t.Error(r.unexpected())
			}
		}
	}
}

func TestFullThePlatformBindsOnlyPort443InPublic(t *testing.T) {
	p := shared(t)
	sockets, err := p.Gate.Run(t.Context(), "ss", "--listening", "--tcp", "--numeric", "--processes", "--no-header")
	must(t, err)
	// This is what would be open without the firewall.
	var open []string
	publicAddress := `\*|0\.0\.0\.0|\[::\]|` + regexp.QuoteMeta(p.Gate.Public)
	public := regexp.MustCompile(` (?:` + publicAddress + `):(\d+) .*users:\(\("([^"]+)"`)
	for _, socket := range public.FindAllStringSubmatch(sockets, -1) {
		if program := socket[2]; program != "kubelet" && program != "kube-proxy" {
			open = append(open, socket[1])
		}
	}
	must(t, differs([]string{"443"}, open))
}

// connects reports whether a connection is accepted.
func connects(ctx context.Context, from lab.Network, address string, port int32) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := from.DialContext(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(int(port))))
	return err == nil && conn.Close() == nil
}

func TestFullTheLoginKeepsItsCookieAndItsDashboardsAndSignsOut(t *testing.T) {
	p := shared(t)
	v := p.administrator(t)
	header := await[report.Report](t, v, internal("echo")).Header
	must(t, differs("administrators", header.Get("X-Auth-Request-Groups")))
	must(t, differs("", header.Get("Cookie")))
	for _, ingress := range []string{"traefik-internal", "traefik-edge"} {
		type problems struct{ Errors int }
		overview := await[struct{ HTTP struct{ Routers problems } }](t, v, internal(ingress)+"/api/overview")
		must(t, differs(0, overview.HTTP.Routers.Errors))
	}

	page := p.signIn(t, v, "guest", internal("sso")+"/oauth2/sign_out")
	must(t, differs(internal("home")+"/", page.url.String()))
	page, err := v.send(t.Context(), http.MethodGet, internal("logs"), "", http.Header{"Accept": {"text/html"}})
	must(t, err)
	if page.status != http.StatusForbidden || !strings.Contains(page.body, "signed in as guest") {
		t.Errorf("want the guest to be refused, but %v", page.unexpected())
	}
}
