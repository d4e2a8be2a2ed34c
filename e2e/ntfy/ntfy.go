// Package ntfy runs the real ntfy, conda-forge's build, as a receiver of alerts.
package ntfy

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

//go:embed pins
var pins embed.FS

// Token is what a server asks of whoever writes or reads.
const Token = "tk_0123456789abcdefghijklmnopqrs"

// Obtain returns the program's path.
func Obtain(ctx context.Context, cache programs.Cache, progress func(programs.Event)) (string, error) {
	pin := plan.Program{Pin: "ntfy"}
	results, err := cache.ObtainFrom(ctx, pins, []plan.Program{pin}, progress)
	if err := cmp.Or(err, results[pin].Err); err != nil {
		return "", err
	}
	return results[pin].Command[0], nil
}

// Options says where a server runs. The zero value is a free port of loopback.
type Options struct {
	// Address is the host and port to listen on.
	Address string
	// Wrapper is a command that becomes the program, such as one that enters a namespace first, and Client reaches it
	// there.
	Wrapper []string
	Client  *http.Client
}

// A Server is a running ntfy. It forgets its messages when it ends.
type Server struct {
	tb      testing.TB
	address string
	client  *http.Client
}

// Start runs the program until the test ends, and waits until it answers.
func Start(tb testing.TB, program string, options Options) *Server {
	tb.Helper()
	s := &Server{tb, options.Address, cmp.Or(options.Client, http.DefaultClient)}
	if s.address == "" {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		testbed.Must(tb, err)
		s.address = free.Addr().String()
		testbed.Must(tb, free.Close())
	}
	dir := tb.TempDir()
	testbed.Must(tb, os.WriteFile(filepath.Join(dir, "server.yml"), nil, 0o600))
	unusedPassword, err := bcrypt.GenerateFromPassword([]byte(Token), bcrypt.DefaultCost)
	testbed.Must(tb, err)
	words := slices.Concat(options.Wrapper, []string{
		program, "serve", "--config", filepath.Join(dir, "server.yml"), "--listen-http", s.address,
		"--log-level", "warn", "--visitor-request-limit-burst", "1000000",
		"--auth-file", filepath.Join(dir, "users.db"), "--auth-default-access", "deny-all",
		"--auth-users", "ops:" + string(unusedPassword) + ":admin", "--auth-tokens", "ops:" + Token,
	})
	cmd := exec.CommandContext(tb.Context(), words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = tb.Output(), tb.Output()
	testbed.Must(tb, cmd.Start())
	tb.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	testbed.Eventually(tb, "ntfy answers", func() error {
		_, err := s.poll("any")
		return err
	})
	return s
}

// URL returns a topic's, with the token in it.
func (s *Server) URL(topic string) string { return "http://:" + Token + "@" + s.address + "/" + topic }

// A Message is what a subscriber is shown.
type Message struct {
	Title, Message string
	Tags           []string
	// Priority is 0 for the default.
	Priority int
}

// Messages returns all that a topic has been sent, in order.
func (s *Server) Messages(topic string) []Message {
	s.tb.Helper()
	messages, err := s.poll(topic)
	testbed.Must(s.tb, err)
	return messages
}

func (s *Server) poll(topic string) (messages []Message, err error) {
	response, err := s.client.Get(s.URL(topic) + "/json?poll=1")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("ntfy answers %s", response.Status)
	}
	for decoder := json.NewDecoder(response.Body); decoder.More(); {
		var m Message
		if err := decoder.Decode(&m); err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}
