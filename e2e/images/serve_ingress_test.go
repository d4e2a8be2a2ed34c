//go:build linux && full

package images

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netns"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/secrets/authority"
)

// The hosts of testdata/apps/ingress.yaml.
const (
	notesHost = "notes.in.example.com"
	blogHost  = "blog.example.com"
)

func TestFullAServerSaysWhyItCannotListen(t *testing.T) {
	t.Parallel()
	s := newServer(t, usersMachine(t))
	s.addAppsFrom("ingress")
	// In a network of its own, port 443 is privileged whatever the other tests have allowed.
	wrapper := s.Wrapper
	s.Wrapper = append([]string{
		"unshare", "--net", "sh", "-ec", `ip link set lo up; ip address add "$0" dev lo; exec "$@"`, s.address(),
	}, wrapper...)
	s.Refused("serve --detach", "nothing was changed", "may not listen on port 443", "serve --install")

	s.Edit("mesh: "+s.address(), "public: 203.0.113.10")
	s.Refused("serve --detach", "nodes.box.public is 203.0.113.10", "(it has "+s.address()+")", "as bind")
	s.Wrapper = wrapper
	if _, err := os.Stat(s.stateDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a refused serve has left %s: %v", s.stateDir(), err)
	}
}

func TestFullAServerOnItsOwnAddresses(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	s.addAppsFrom("ingress")
	proxyAddress := s.addAddress(201)
	s.Edit("ingress:\n", "ingress:\n  http: true\n  trustedProxies: ["+proxyAddress+"]\n")
	s.Edit("  gatus: {enabled: false}\n", "")

	taken, err := net.Listen("tcp", s.address()+":80")
	must(t, err)
	s.Refused("serve --detach", "nothing was changed", "another program listens on "+s.address()+":80")
	must(t, taken.Close())
	contains(t, s.serve(), "https://"+notesHost+"\n", "private CA", "secrets get ca/certificate --server")
	s.expectListeners(s.address()+":443", s.address()+":80")

	t.Log("A private client signs in under the CA of the secrets file, and apps see its address.")
	ca := s.Secret("ca/certificate")
	member := s.visitorAt(s.memberAddress(), ca)
	must(t, differs(s.memberAddress(), clientOf(t, s.SignIn(member, "alice", "https://"+notesHost))))
	redirect := member.Expect(http.StatusMovedPermanently, "http://"+notesHost+"/a?b")
	must(t, differs("https://"+notesHost+"/a?b", redirect.Header.Get("Location")))
	s.expectOIDC(s.visitorAt(s.memberAddress(), ca))

	t.Log("Only a trusted proxy is believed, and neither it nor an outsider reaches an internal host.")
	for source, want := range map[string]string{s.outsiderAddress(): s.outsiderAddress(), proxyAddress: "192.0.2.77"} {
		v := s.visitorAt(source, ca)
		request := v.Request(http.MethodGet, "https://"+blogHost, nil)
		request.Header.Set("X-Forwarded-For", "192.0.2.77")
		must(t, differs(want, clientOf(t, v.Do(request))))
		v.Jar = member.Jar
		s.expectNoInternalHost(v)
	}

	t.Log("An app is no private client, even where the machine's own address is one.")
	s.Edit(s.network+".48/28", s.network+".0/26")
	s.serve()
	s.expectAppsKeptOut()
	s.expectRouteProbesPass(s.signIn("gatus"))

	t.Log("A new name and a renewal restart no ingress.")
	before := s.PIDs()
	s.Edit(`hosts: [blog, "@"]`, `hosts: [blog, "@", deep.blog.example.com]`)
	s.serve()
	s.visitorAt(s.outsiderAddress(), ca).Expect(http.StatusOK, "https://deep.blog.example.com")
	s.ageCertificate("traefik-internal", "*.in.example.com")
	s.awaitProblem(notesHost, "the certificate expires on")
	s.Croft("run", "--server", "croft", "upkeep")
	s.awaitNoProblem()
	after := s.PIDs()
	delete(before, "gatus") // it has a probe more
	delete(after, "gatus")
	must(t, differs(before, after))
	s.expectExpiryMetric("traefik-internal", s.certificateOf(notesHost))

	t.Log("Without its address the server keeps trying, and it comes back with the address.")
	run(t, "ip", "address", "delete", s.address()+"/32", "dev", "lo")
	s.Croft("run", "--server", "croft", "upkeep")
	s.awaitProblem("no answer at " + s.address() + ":443")
	must(t, syscall.Kill(s.Component("traefik-edge").PID, syscall.SIGKILL))
	eventually(t, "the edge fails to bind", func() error {
		return saysAll(s.Component("traefik-edge").Reason, "cannot assign requested address")
	})
	s.addAddress(10)
	s.awaitNoProblem()

	t.Log("With two addresses, each ingress has its own.")
	public := s.addAddress(11)
	s.Edit("mesh: "+s.address(), "mesh: "+s.address()+", public: 203.0.113.10, bind: "+public)
	s.Edit("  private: ["+s.network+".0/26]\n", "")
	s.serve()
	s.expectListeners(s.address()+":443", s.address()+":80", public+":443", public+":80")
	onMesh := s.visitorAt(s.outsiderAddress(), ca)
	onMesh.Transport.DialContext = dialBetween(s.outsiderAddress(), func(host string) string {
		if strings.HasSuffix(host, ".in.example.com") {
			return s.address()
		}
		return public
	})
	must(t, differs(s.outsiderAddress(), clientOf(t, s.SignIn(onMesh, "alice", "https://"+notesHost))))
	s.expectOIDC(onMesh)
	s.expectAppsKeptOut()
	onMesh.Transport.DialContext = dialBetween(s.memberAddress(), func(string) string { return public })
	s.expectNoInternalHost(onMesh)
}

// addAddress gives the tests' namespace one more address of the server's network.
func (s *server) addAddress(last int) string {
	s.TB.Helper()
	address := fmt.Sprint(s.network, ".", last)
	run(s.TB, "ip", "address", "add", address+"/32", "dev", "lo")
	return address
}

// dialBetween connects from an address to the one that resolve gives for the host.
func dialBetween(source string, resolve func(string) string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
		return dialer.DialContext(ctx, network, net.JoinHostPort(resolve(host), port))
	}
}

// visitorAt returns a visitor with an address, who trusts only some authorities.
func (s *server) visitorAt(source, authorities string) *testbed.Visitor {
	s.TB.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authorities))
	jar, err := cookiejar.New(nil)
	must(s.TB, err)
	return &testbed.Visitor{TB: s.TB, Jar: jar, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DialContext: s.dialFrom(source), DisableKeepAlives: true,
	}}
}

// clientOf returns whom an echo app was told that a request came from.
func clientOf(tb testing.TB, r testbed.Reply) string {
	tb.Helper()
	return testbed.Decode[report.Report](tb, r).Header.Get("X-Forwarded-For")
}

// expectOIDC signs in to an app that is not root and has port 443 itself, and that calls the provider.
func (s *server) expectOIDC(v *testbed.Visitor) {
	s.TB.Helper()
	claims := s.SignIn(v, "alice", "https://vault.in.example.com/oidc/start")
	contains(s.TB, claims.Body, `"iss":"https://auth.example.com"`, `"email":"alice@example.com"`)
}

// expectNoInternalHost asks for one by its own name, and over a connection for a public name.
func (s *server) expectNoInternalHost(v *testbed.Visitor) {
	s.TB.Helper()
	v.Transport.TLSClientConfig.InsecureSkipVerify = true
	v.Expect(http.StatusNotFound, "https://"+notesHost)
	v.Transport.TLSClientConfig.ServerName = blogHost
	v.Expect(http.StatusNotFound, "https://"+notesHost)
}

// expectAppsKeptOut has apps call the address of the internal hosts, and ask the edge for one.
func (s *server) expectAppsKeptOut() {
	s.TB.Helper()
	_, err := s.echo("notes").try("talk", s.address()+":443", "")
	contains(s.TB, fmt.Sprint(err), "connection refused") // the address is the container's own

	for _, app := range []string{"vault", "notes"} {
		s.expectOnlyPublicHostsFrom(app)
	}
}

// expectOnlyPublicHostsFrom calls the edge from an app's network, at the address that the app has for a public name.
func (s *server) expectOnlyPublicHostsFrom(app string) {
	s.TB.Helper()
	network, err := netns.GetFromPid(s.Component(app).PID)
	must(s.TB, err)
	defer network.Close()
	hosts := s.echo(app).do("read", "/etc/hosts", "")
	edge := regexp.MustCompile(`(?m)^(\S+) .*\bblog\.example\.com\b`).FindStringSubmatch(hosts)
	if edge == nil {
		s.TB.Fatalf("the blog is not among the hosts of %s:\n%s", app, hosts)
	}
	v := s.visitorAt("", "")
	v.Transport.DialContext = func(_ context.Context, protocol, _ string) (net.Conn, error) {
		return dialIn(network, protocol, edge[1]+":443")
	}
	s.expectNoInternalHost(v)
	v.Expect(http.StatusOK, "https://"+blogHost)
}

// /proc/net shows the network of the main thread, so that one is kept from the goroutines that call dialIn.
func init() { runtime.LockOSThread() }

// dialIn connects in another network namespace.
func dialIn(namespace netns.NsHandle, network, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := netns.Get()
	if err != nil {
		return nil, err
	}
	defer own.Close()
	if err := netns.Set(namespace); err != nil {
		return nil, err
	}
	conn, err := net.Dial(network, address)
	return conn, errors.Join(err, netns.Set(own))
}

// expectListeners demands that the platform listens on some addresses, and otherwise only on loopback.
func (s *server) expectListeners(wanted ...string) {
	s.TB.Helper()
	var found []string
	listeners := procfs.AllListeners()
	for _, pid := range procfs.Family(s.Status().PID) {
		for _, listener := range listeners.Of(pid) {
			// /proc writes an IPv4 address in hexadecimal, with its first byte last.
			var a, b, c, d, port int
			if _, err := fmt.Sscanf(listener, "%2X%2X%2X%2X:%X", &d, &c, &b, &a, &port); err != nil {
				found = append(found, listener)
			} else if a != 127 {
				found = append(found, fmt.Sprintf("%d.%d.%d.%d:%d", a, b, c, d, port))
			}
		}
	}
	slices.Sort(found)
	must(s.TB, differs(wanted, found))
}

// expectRouteProbesPass waits until the status page has reached every route by its name, which no DNS knows.
func (s *server) expectRouteProbesPass(v *testbed.Visitor) {
	s.TB.Helper()
	type probe struct {
		Name, Group string
		Results     []struct{ Success bool }
	}
	statuses := s.URL("gatus") + "/api/v1/endpoints/statuses"
	eventually(s.TB, "the routes' probes pass", func() error {
		var passed []string
		for _, p := range testbed.Decode[[]probe](s.TB, v.Get(statuses)) {
			if p.Group == "routes" && len(p.Results) > 0 && p.Results[len(p.Results)-1].Success {
				passed = append(passed, p.Name)
			}
		}
		return saysAll(strings.Join(passed, " "), "blog", "notes")
	})
}

// ageCertificate has an ingress show a certificate with a week left, as if a year had passed with no renewal.
func (s *server) ageCertificate(ingress, name string) {
	s.TB.Helper()
	ca := authority.Pair{Certificate: []byte(s.Secret("ca/certificate")), Key: []byte(s.Secret("ca/key"))}
	old, err := ca.Issue(name, time.Now().AddDate(0, 0, -390))
	must(s.TB, err)
	config := filepath.Join(s.stateDir(), "config", ingress)
	for _, path := range []string{filepath.Join(s.stateDir(), "tls", ingress), filepath.Join(config, "tls/server")} {
		must(s.TB, os.WriteFile(path+".crt", old.Certificate, 0o600))
		must(s.TB, os.WriteFile(path+".key", old.Key, 0o600))
	}
	must(s.TB, os.Chtimes(filepath.Join(config, "routes.yml"), time.Now(), time.Now()))
}

// certificateOf returns the one that a private client is shown for a name.
func (s *server) certificateOf(host string) *x509.Certificate {
	s.TB.Helper()
	conn, err := s.Server.Dial(s.TB.Context(), "tcp", host+":443")
	must(s.TB, err)
	client := tls.Client(conn, &tls.Config{ServerName: host, InsecureSkipVerify: true})
	defer client.Close()
	must(s.TB, client.HandshakeContext(s.TB.Context()))
	return client.ConnectionState().PeerCertificates[0]
}

// expectExpiryMetric demands that an ingress reports when a certificate ends.
func (s *server) expectExpiryMetric(ingress string, certificate *x509.Certificate) {
	s.TB.Helper()
	v := testbed.Visitor{TB: s.TB, Transport: &http.Transport{DisableKeepAlives: true}}
	sample := fmt.Sprintf(`serial="%s"} %v`, certificate.SerialNumber, float64(certificate.NotAfter.Unix()))
	contains(s.TB, v.Get(s.Direct(ingress, "admin")+"/metrics").Body, sample)
}

// awaitProblem waits until croft status fails and says all that is wanted.
func (s *server) awaitProblem(wanted ...string) {
	s.TB.Helper()
	eventually(s.TB, "status has a problem", func() error {
		r := s.Try("", "status", "--server")
		_, problems, _ := strings.Cut(r.Stdout, "problem:")
		return errors.Join(differs(1, r.Code), saysAll(problems, wanted...))
	})
}

func (s *server) awaitNoProblem() {
	s.TB.Helper()
	eventually(s.TB, "status has no problem", func() error {
		if r := s.Try("", "status", "--server"); r.Code != 0 {
			return errors.New(r.Stdout + r.Stderr)
		}
		return nil
	})
}

func saysAll(text string, wanted ...string) error {
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is not in: %s", part, text)
		}
	}
	return nil
}
