//go:build linux && full

package images

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

func TestFullAServerObtainsCertificatesByACME(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	s.addAppsFrom("ingress")
	key := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	nameserver, router := s.startNameServer(key), s.addAddress(1)
	first, second := s.startPebble("000", nameserver), s.startPebble("001", nameserver)
	s.Edit("ingress:\n", "ingress:\n  http: true\n")
	byHTTP := first.settings("")
	s.Edit("users:\n", byHTTP+"users:\n")

	t.Log("HTTP-01 proves each public host, and one that cannot be proved holds back no other.")
	contains(t, s.serve(), "ACME has yet to issue", "will warn of the internal hosts")
	s.awaitProblem(" example.com: no valid certificate", router+":80", "connection refused")
	s.awaitIssued(first, blogHost, "auth.example.com")
	both := first.root + s.Secret("ca/certificate")
	signIn := s.SignIn(s.visitorAt(s.memberAddress(), both), "alice", "https://"+notesHost)
	must(t, differs(s.memberAddress(), clientOf(t, signIn)))
	s.expectOIDC(s.visitorAt(s.memberAddress(), both))
	s.expectExpiryMetric("traefik-edge", s.certificateOf(blogHost))

	t.Log("Once the router forwards, even to port 443, another serve has the order repeated with no restart.")
	before := s.PIDs()
	s.forwardByHTTPS(router + ":80")
	contains(t, s.serve(), "Nothing has changed")
	s.awaitNoProblem()
	must(t, differs(before, s.PIDs()))
	issued := s.certificateOf(blogHost)

	t.Log("With DNS-01 at another server, its wildcards take the place of both authorities.")
	byDNS := second.settings(fmt.Sprintf(
		"  dns: rfc2136\n  rfc2136: {nameserver: %q, keyName: acme}\n  resolvers: %[1]q\n", nameserver))
	s.Edit(byHTTP, byDNS)
	s.SetSecret("TSIG_SECRET", key)
	if output := s.serve(); strings.Contains(output, "CA") {
		t.Errorf("no CA is in use, and serve says:\n%s", output)
	}
	s.awaitNoProblem()
	must(t, differs("", s.Status().CA))
	must(t, differs([]string{"*.in.example.com"}, s.certificateOf(notesHost).DNSNames))
	signIn = s.SignIn(s.visitorAt(s.memberAddress(), second.root), "alice", "https://"+notesHost)
	must(t, differs(s.memberAddress(), clientOf(t, signIn)))
	s.expectOIDC(s.visitorAt(s.memberAddress(), second.root))
	s.visitorAt(s.outsiderAddress(), second.root).Expect(http.StatusOK, "https://example.com")

	t.Log("The first server's certificates have outlasted that, and a stop. Without its roots they are refused.")
	s.Croft("down", "--server")
	first.root = second.root
	s.Edit(byDNS, first.settings(""))
	s.serve()
	s.awaitProblem(blogHost, "give its roots in certificates.roots")
	if !s.certificateOf(blogHost).Equal(issued) {
		t.Errorf("%s has been given another certificate", blogHost)
	}
}

// startService runs a program in a folder with the files of testdata/acme, until the test ends. In those files, the
// first of each pair of words is replaced by the second.
func (s *server) startService(cmd *exec.Cmd, pairs ...string) {
	s.TB.Helper()
	words := strings.NewReplacer(append(pairs, "NETWORK", s.network)...)
	for _, name := range filesIn(s.TB, "testdata/acme") {
		content, err := os.ReadFile(filepath.Join("testdata/acme", name))
		must(s.TB, err)
		must(s.TB, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(words.Replace(string(content))), 0o600))
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	must(s.TB, cmd.Start())
	s.TB.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if s.TB.Failed() {
			s.TB.Logf("%s:\n%s", cmd.Path, &output)
		}
	})
}

// startNameServer runs BIND for example.com, which takes updates that are signed with a key, and returns its address.
func (s *server) startNameServer(key string) string {
	s.TB.Helper()
	address := s.addAddress(53) + ":53"
	cmd := exec.Command("named", "-g", "-4", "-n", "1", "-c", "named.conf")
	cmd.Dir = s.TB.TempDir()
	s.startService(cmd, "TSIG_SECRET", key)
	eventually(s.TB, "the name server listens", func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return address
}

// A pebble is an ACME server. root is that of the certificates that it issues, and serverRoot that of its own HTTPS.
type pebble struct {
	directory, root, serverRoot string
}

// startPebble runs one on the ports that end in three digits.
func (s *server) startPebble(digits, nameserver string) pebble {
	s.TB.Helper()
	// It borrows the certificate for loopback that Go's tests have.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(s.TB, err)
	p := pebble{
		directory:  "https://127.0.0.1:14" + digits + "/dir",
		serverRoot: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
	}
	cmd := exec.Command(filepath.Join(supplies.Bin["pebble"], "pebble"),
		"-config", "pebble.json", "-dnsserver", nameserver)
	// Pebble otherwise delays, refuses and reuses at random, to try its clients.
	cmd.Env = []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"}
	cmd.Dir = s.TB.TempDir()
	pair := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), p.serverRoot...)
	must(s.TB, os.WriteFile(filepath.Join(cmd.Dir, "https.pem"), pair, 0o600))
	s.startService(cmd, "PORT", digits)
	request, err := http.NewRequest(http.MethodGet, "https://127.0.0.1:15"+digits+"/roots/0", nil)
	must(s.TB, err)
	eventually(s.TB, "Pebble has a root", func() error {
		r, err := testbed.Send(lender.Client(), request)
		p.root = r.Body
		return err
	})
	return p
}

// settings returns the key certificates of croft.yaml, with some more lines.
func (p pebble) settings(more string) string {
	return fmt.Sprintf("certificates:\n  email: ops@example.com\n  server: %s\n  roots: %q\n  serverRoots: %q\n%s",
		p.directory, p.root, p.serverRoot, more)
}

// awaitIssued waits until an outsider who trusts only an ACME server's root can connect to some hosts.
func (s *server) awaitIssued(by pebble, hosts ...string) {
	s.TB.Helper()
	v := s.visitorAt(s.outsiderAddress(), by.root)
	for _, host := range hosts {
		eventually(s.TB, host+" has a certificate", func() error {
			_, err := testbed.Send(v.Client(), v.Request(http.MethodGet, "https://"+host, nil))
			return err
		})
	}
}

// forwardByHTTPS passes the requests at an address on to the edge's port 443, as a tunnel does.
func (s *server) forwardByHTTPS(address string) {
	s.TB.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.address()})
	transport := s.visitorAt(s.outsiderAddress(), "").Transport
	transport.TLSClientConfig.InsecureSkipVerify = true
	proxy.Transport = transport
	listener, err := net.Listen("tcp", address)
	must(s.TB, err)
	tunnel := &httptest.Server{Listener: listener, Config: &http.Server{Handler: proxy}}
	tunnel.Start()
	s.TB.Cleanup(tunnel.Close)
}
