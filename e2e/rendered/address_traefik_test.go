package rendered

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/authority"
)

// These stand for the machines around a shared address. All are on loopback.
const (
	privateClient = "127.0.10.5"
	trustedProxy  = "127.0.20.5"
	otherNode     = "127.0.30.11"
	somePod       = "127.42.0.7"
	outsider      = "127.0.40.5"
)

const (
	publicHost   = "blog.example.com"
	internalHost = "notes.in.example.com"
	// internalAlias is under the edge's wildcard.
	internalAlias = "notes.example.com"
)

const sharedSource = `version: 1
domain: example.com
nodes:
  mini: {mesh: 192.168.1.10, public: 203.0.113.10, bind: 192.168.1.10, server: true}
  attic: {mesh: 192.168.1.11}
ingress:
  http: true
  private: [127.0.10.0/24]
  trustedProxies: [127.0.20.0/24]
  rateLimit: {average: 1, burst: 40}
users:
  admin: {email: admin@example.com, groups: [administrators]}
apps:
  notes: {image: registry.test/notes:1.0.0, port: 80, login: none, hosts: [notes, notes.example.com]}
`

// routeAndCertificate is what an ingress would find in the API: a route to a backend, and its default certificate.
const routeAndCertificate = `
http:
  routers: {app: {rule: 'Host(%q)', service: app}}
  services: {app: {loadBalancer: {servers: [{url: %q}]}}}
tls: {stores: {default: {defaultCertificate: {certFile: %q, keyFile: %q}}}}
`

// A sharedAddress is the two real Traefiks, with the arguments and the files of their pods.
type sharedAddress struct {
	// https and http are the edge's sockets, and behind is the internal ingress's own.
	https, http, behind string
}

func startSharedAddress(t *testing.T) sharedAddress {
	t.Helper()
	traefik := obtain(t, nil, "traefik")
	c := reconcile(t, render(t, sharedSource, nil), sharedKey, ingresses...)
	s := sharedAddress{freeAddress(t), freeAddress(t), freeAddress(t)}
	ontoLoopback := strings.NewReplacer(
		"192.168.1.10:443", s.https, "192.168.1.10:80", s.http, "127.0.0.1:8083", s.behind,
		"["+hostIP+"]:8081", freeAddress(t), "["+hostIP+"]:8082", freeAddress(t),
		"192.168.1.11", otherNode, "10.42.0.0/16", "127.42.0.0/16")
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(r.Header) // the client reports what it did not get
	}))
	t.Cleanup(backend.Close)
	ca, err := authority.New("example.com", time.Now())
	check(t, err)
	for name, host := range map[string]string{"traefik-edge": publicHost, "traefik-internal": internalHost} {
		pair, err := ca.Issue(specOf[certificate](t, c.get("Certificate", name, "wildcard")).DNSNames[0], time.Now())
		check(t, err)
		p := c.run(name)
		p.Files["/etc/croft/files/app.yml"] = fmt.Sprintf(routeAndCertificate,
			host, backend.URL, pair.Certificate, pair.Key)
		startTraefik(t, traefik, p, ontoLoopback)
	}
	for _, host := range []string{publicHost, internalHost} {
		s.awaitRoute(t, host)
	}
	return s
}

// startTraefik runs an ingress's process that reads routes from all of its own files, and from no Kubernetes API unless
// providers has the arguments for one.
func startTraefik(t *testing.T, traefik string, p process, ontoLoopback *strings.Replacer, providers ...string) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range p.Files {
		if name, isOwn := strings.CutPrefix(name, "/etc/croft/files/"); isOwn {
			if filepath.Dir(name) == "." {
				name = filepath.Join("routes", name)
			}
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(ontoLoopback.Replace(content)), 0o600))
		}
	}
	cmd := exec.CommandContext(t.Context(), traefik, append(providers, "--providers.file.directory=routes")...)
	for _, arg := range p.Args {
		if !strings.HasPrefix(arg, "--providers.") {
			cmd.Args = append(cmd.Args, ontoLoopback.Replace(arg))
		}
	}
	var log strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's end has killed it
		if t.Failed() {
			t.Log(log.String())
		}
	})
}

func (s sharedAddress) awaitRoute(t *testing.T, host string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		got, err := visit{from: "127.0.10.250", to: s.https, sni: host, host: host}.try(ctx)
		if err == nil && got.Status == http.StatusOK {
			return
		}
		select {
		case <-ctx.Done():
			t.Fatalf("%s does not answer: %+v, %v", host, got, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// A visit is one request, with each of its names chosen apart.
type visit struct {
	from, to, sni, host string
	path                string
	header              http.Header
	// preamble is sent before TLS begins.
	preamble string
}

// An outcome is all that a client learns from a visit.
type outcome struct {
	Certificate, Protocol, Body string
	Status                      int
}

// forwarded returns the headers that the backend received.
func (o outcome) forwarded(t *testing.T) (header http.Header) {
	t.Helper()
	check(t, wrap(fmt.Sprintf("%+v", o), json.Unmarshal([]byte(o.Body), &header)))
	return header
}

func dialFrom(ctx context.Context, from, to string) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	return dialer.DialContext(ctx, "tcp", to)
}

// transport keeps one HTTP/2 connection, whatever hosts the requests name.
func (v visit) transport() *http.Transport {
	greet := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dialFrom(ctx, v.from, v.to)
		if err != nil {
			return nil, err
		}
		_, err = io.WriteString(conn, v.preamble)
		// The tests look at which certificate is shown.
		config := &tls.Config{ServerName: v.sni, NextProtos: []string{"h2"}, InsecureSkipVerify: true}
		return tls.Client(conn, config), err
	}
	return &http.Transport{DialTLSContext: greet, ForceAttemptHTTP2: true}
}

func (v visit) over(ctx context.Context, transport *http.Transport) (outcome, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+v.to+v.path, nil)
	if err != nil {
		return outcome{}, err
	}
	if request.Host = v.host; v.header != nil {
		request.Header = v.header
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return outcome{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	names := strings.Join(response.TLS.PeerCertificates[0].DNSNames, " ")
	return outcome{names, response.Proto, string(body), response.StatusCode}, err
}

func (v visit) try(ctx context.Context) (outcome, error) {
	transport := v.transport()
	defer transport.CloseIdleConnections()
	return v.over(ctx, transport)
}

func (v visit) make(t *testing.T) outcome {
	t.Helper()
	got, err := v.try(t.Context())
	check(t, err)
	return got
}

func (s sharedAddress) visit(from, host string) visit {
	return visit{from: from, to: s.https, sni: host, host: host}
}

// claiming returns the headers with which a client says that it has an address.
func claiming(address string) http.Header {
	return http.Header{"X-Forwarded-For": {address}, "X-Real-Ip": {address}, "Forwarded": {"for=" + address}}
}

func seesClient(t *testing.T, v visit, want string) {
	t.Helper()
	header := v.make(t).forwarded(t)
	got := slices.Concat(header.Values("X-Forwarded-For"), header.Values("X-Real-Ip"))
	equal(t, fmt.Sprintf("the client of %+v", v), got, []string{want, want})
}

func TestTheRealIngressesShareOneAddress(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Traefik")
	}
	s := startSharedAddress(t)
	t.Run("private clients and pods reach both kinds of host under their own address", s.testInsiders)
	t.Run("to anyone else an internal host is like one that does not exist", s.testOutsiders)
	t.Run("a connection to a public host leads to no internal one", s.testReuse)
	t.Run("nobody's PROXY header is believed but the edge's", s.testProxyProtocol)
	t.Run("port 80 answers alike for every host", s.testPlainHTTP)
	t.Run("only a trusted proxy can name a client, and nothing else", s.testTrustedProxy)
	t.Run("the rate limit counts each client", s.testRateLimit)
}

func (s sharedAddress) testInsiders(t *testing.T) {
	for _, from := range []string{privateClient, somePod, otherNode} {
		for _, host := range []string{publicHost, internalHost, strings.ToUpper(internalHost)} {
			v := s.visit(from, host)
			v.header = claiming("192.0.2.1")
			seesClient(t, v, from)
		}
	}
	for _, host := range []string{internalHost, internalAlias} {
		equal(t, host+"'s certificate", s.visit(privateClient, host).make(t).Certificate, "*.in.example.com")
	}
}

func (s sharedAddress) testOutsiders(t *testing.T) {
	unknown := s.visit(outsider, "nothing.example.com").make(t)
	equal(t, "an unknown host", unknown, outcome{"*.example.com", "HTTP/2.0", "404 page not found\n", 404})
	equal(t, "an internal alias", s.visit(outsider, internalAlias).make(t), unknown)
	spellings := []string{internalHost, strings.ToUpper(internalHost), internalHost + "."}
	// The last is the node's own address, which a tunnel on it would have.
	for _, from := range []string{outsider, trustedProxy, "127.0.0.1"} {
		for _, sni := range append([]string{"", publicHost}, spellings...) {
			for _, host := range append([]string{internalHost + ":443"}, spellings...) {
				v := visit{from: from, to: s.https, sni: sni, host: host, header: claiming(privateClient)}
				v.header.Set("X-Forwarded-Host", internalHost)
				equal(t, fmt.Sprintf("the outcome of %+v", v), v.make(t), unknown)
			}
		}
	}
	seesClient(t, s.visit("127.0.40.6", publicHost), "127.0.40.6")
}

func (s sharedAddress) testReuse(t *testing.T) {
	// A browser opens another connection when it is told that its request is misdirected.
	for from, refusal := range map[string]int{
		"127.0.40.7": http.StatusNotFound, privateClient: http.StatusMisdirectedRequest,
	} {
		v := s.visit(from, publicHost)
		transport := v.transport()
		var statuses []int
		for _, v.host = range []string{publicHost, internalHost, internalAlias, publicHost} {
			got, err := v.over(t.Context(), transport)
			check(t, err)
			equal(t, "the protocol", got.Protocol, "HTTP/2.0")
			statuses = append(statuses, got.Status)
		}
		transport.CloseIdleConnections()
		equal(t, "the statuses for "+from, statuses, []int{http.StatusOK, refusal, refusal, http.StatusOK})
	}
}

func (s sharedAddress) testProxyProtocol(t *testing.T) {
	const header = "PROXY TCP4 " + privateClient + " 127.0.0.1 40000 443\r\n"
	for _, v := range []visit{
		{from: outsider, to: s.https}, {from: trustedProxy, to: s.https}, {from: "127.0.0.1", to: s.https},
		{from: outsider, to: s.behind},
	} {
		v.sni, v.host, v.preamble = internalHost, internalHost, header
		if got, err := v.try(t.Context()); err == nil && got.Status != http.StatusForbidden {
			t.Errorf("%+v got %+v", v, got)
		}
	}
	// A tunnel on the node may be pointed at the wrong port.
	direct := visit{from: "127.0.0.1", to: s.behind, sni: internalHost, host: internalHost}
	direct.header = claiming(privateClient)
	equal(t, "the internal ingress's own port", direct.make(t).Status, http.StatusForbidden)
}

func (s sharedAddress) testPlainHTTP(t *testing.T) {
	for _, from := range []string{"127.0.40.8", privateClient} {
		for _, host := range []string{publicHost, internalHost, "nothing.in.example.com"} {
			conn, err := dialFrom(t.Context(), from, s.http)
			check(t, err)
			fmt.Fprintf(conn, "GET /page HTTP/1.1\r\nHost: %s\r\n\r\n", host)
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			check(t, err)
			equal(t, "the redirect", response.Header.Get("Location"), "https://"+host+"/page")
			check(t, response.Body.Close())
			check(t, conn.Close())
		}
	}
}

func (s sharedAddress) testTrustedProxy(t *testing.T) {
	v := s.visit(trustedProxy, publicHost)
	for said, want := range map[string]string{
		"":                         trustedProxy,
		"unknown":                  trustedProxy,
		"198.51.100.1":             "198.51.100.1",
		"198.51.100.1:4711":        "198.51.100.1",
		"2001:db8::1":              "2001:db8::1",
		"192.0.2.1, 198.51.100.1":  "198.51.100.1",
		"198.51.100.1, 127.0.20.9": "198.51.100.1",
		"192.0.2.1, <b>":           trustedProxy,
	} {
		v.header = http.Header{"X-Forwarded-For": {said}, "X-Real-Ip": {"192.0.2.1"}}
		seesClient(t, v, want)
	}
	// A proxy passes on what it does not know, so these may be its client's.
	v.header = http.Header{"X-Forwarded-For": {"198.51.100.1"}}
	for _, name := range []string{"Host", "Proto", "Port", "Prefix", "Uri", "Tls-Client-Cert"} {
		v.header["X-Forwarded-"+name], v.header["X_forwarded_"+name] = []string{"1"}, []string{"1"}
	}
	equal(t, "the headers through a proxy", v.make(t).forwarded(t), func() http.Header {
		direct := s.visit("127.0.40.9", publicHost).make(t).forwarded(t)
		direct.Set("X-Forwarded-For", "198.51.100.1")
		direct.Set("X-Real-Ip", "198.51.100.1")
		return direct
	}())

	v.from, v.header = "127.0.40.9", claiming("198.51.100.1")
	seesClient(t, v, v.from)
}

func (s sharedAddress) testRateLimit(t *testing.T) {
	through := func(from, client string) visit {
		v := s.visit(from, publicHost)
		v.header = claiming(client)
		return v
	}
	inside := func(from string) visit { return s.visit(from, internalHost) }
	for _, c := range []struct{ greedy, same, other visit }{
		{through(trustedProxy, "192.0.2.8"), through("127.0.20.6", "192.0.2.8"), through(trustedProxy, "192.0.2.9")},
		{through("127.0.41.1", "192.0.2.1"), through("127.0.41.1", "192.0.2.2"), through("127.0.41.2", "192.0.2.1")},
		{inside("127.0.10.21"), inside("127.0.10.21"), inside("127.0.10.22")},
	} {
		// Neither could use up the burst alone.
		limited := false
		for range 35 {
			statuses := []int{c.greedy.make(t).Status, c.same.make(t).Status}
			limited = limited || slices.Contains(statuses, http.StatusTooManyRequests)
		}
		equal(t, fmt.Sprintf("%+v is limited", c.greedy), limited, true)
		equal(t, fmt.Sprintf("the status of %+v", c.other), c.other.make(t).Status, http.StatusOK)
	}
}
