//go:build linux && (full || release)

package images

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

// A server is a platform that croft serve runs. Each has a network of its own in the tests' namespace, so that several
// can have port 443 at once.
type server struct {
	*platform
	// network is the first three numbers of every address there.
	network string
}

var serversMade atomic.Int32

// newServer makes a server from testdata/platforms/server.yaml, and runs croft init. It is purged when the test ends.
func newServer(tb testing.TB, m *machine) *server {
	tb.Helper()
	s := &server{newPlatform(tb, m, "server"), fmt.Sprint("10.77.", serversMade.Add(1))}
	for _, address := range []string{s.address(), s.memberAddress(), s.outsiderAddress()} {
		run(tb, "ip", "address", "add", address+"/32", "dev", "lo")
	}
	s.Write("croft.yaml", strings.ReplaceAll(s.Read("croft.yaml"), "NETWORK", s.network))
	s.Server = &testbed.Server{Name: "box", Dial: s.dialFrom(s.memberAddress())}
	s.Croft("init")
	return s
}

// The addresses of the server, of a client that ingress.private admits, and of one that it does not.
func (s *server) address() string         { return s.network + ".10" }
func (s *server) memberAddress() string   { return s.network + ".50" }
func (s *server) outsiderAddress() string { return s.network + ".200" }

// stateDir is the server's own folder. The rehearsal's is State.
func (s *server) stateDir() string { return filepath.Join(s.State, "server") }

// dialFrom returns a function that connects to the server from an address, whichever host it is given.
func (s *server) dialFrom(source string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
		return dialer.DialContext(ctx, network, net.JoinHostPort(s.address(), port))
	}
}

// serve runs croft serve, which must succeed and leave nothing unavailable, and returns both its streams.
func (s *server) serve(args ...string) string {
	s.TB.Helper()
	r := s.Try("", append([]string{"serve", "--detach"}, args...)...)
	if r.Code != 0 {
		s.TB.Fatalf("croft serve: exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	for _, c := range s.Status().Components {
		if c.State == "unavailable" {
			s.TB.Fatalf("%s is unavailable: %s", c.Name, c.Reason)
		}
	}
	return r.Stdout + r.Stderr
}
