package notify

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

const mailPassword = "hunter2 é$"

type letter struct {
	to        []string
	data      []byte
	encrypted bool
}

// A mailSession is one connection to a server that knows one user, and every recipient but nobody@.
type mailSession struct {
	connection *smtp.Conn
	needsLogin bool
	letters    chan letter
	to         []string
}

func (*mailSession) AuthMechanisms() []string { return []string{"CRAM-MD5", sasl.Plain} }

func (s *mailSession) Auth(mechanism string) (sasl.Server, error) {
	if mechanism != sasl.Plain {
		return nil, smtp.ErrAuthFailed
	}
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user != "box" || password != mailPassword {
			return &smtp.SMTPError{Code: 535, Message: "the password " + password + " is wrong"}
		}
		s.needsLogin = false
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if s.needsLogin {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	_, encrypted := s.connection.TLSConnectionState()
	s.letters <- letter{s.to, data, encrypted}
	return err
}

func (s *mailSession) Reset()      { s.to = nil }
func (*mailSession) Logout() error { return nil }

// startMailServer returns a configuration that works with it. One that has TLS asks for a login.
func startMailServer(t *testing.T, encryption Encryption) (Config, chan letter) {
	t.Helper()
	// It lends its certificate, which is for loopback.
	web := httptest.NewTLSServer(nil)
	web.Close()
	bundle := filepath.Join(t.TempDir(), "bundle.crt")
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	check(t, os.WriteFile(bundle, root, 0o600))

	letters := make(chan letter, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &mailSession{connection: c, needsLogin: encryption != NoTLS, letters: letters}, nil
	}))
	server.ErrorLog = log.New(io.Discard, "", 0)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	email := &Email{
		To: []string{"ops@example.com"}, From: "box@example.com",
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Encryption: encryption,
	}
	if encryption != NoTLS {
		server.TLSConfig = &tls.Config{Certificates: web.TLS.Certificates}
		email.User, email.Password = "box", mailPassword
	}
	if encryption == ImplicitTLS {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go server.Serve(listener) //nolint:errcheck // it ends with the listener
	t.Cleanup(func() { _ = listener.Close() })
	return Config{Platform: "box", Receivers: Receivers{Email: email}, TrustBundle: bundle}, letters
}

func TestMailArrivesAsPlainText(t *testing.T) {
	for name, encryption := range map[string]Encryption{"STARTTLS": StartTLS, "TLS": ImplicitTLS, "none": NoTLS} {
		t.Run(name, func(t *testing.T) {
			config, letters := startMailServer(t, encryption)
			check(t, send(t, config, oddMessage()))
			got := <-letters
			equal(t, "the recipients", got.to, []string{"ops@example.com"})
			equal(t, "it was encrypted", got.encrypted, encryption != NoTLS)
			parsed, err := mail.ReadMessage(bytes.NewReader(got.data))
			check(t, err)
			subject, err := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject"))
			check(t, err)
			body, err := io.ReadAll(quotedprintable.NewReader(parsed.Body))
			check(t, err)
			header := parsed.Header.Get
			equal(t, "the headers", []string{header("From"), subject, header("Bcc"), header("Content-Type")},
				[]string{`"box" <box@example.com>`, oddTitle, "", "text/plain; charset=UTF-8"})
			equal(t, "the body", strings.ReplaceAll(string(body), "\r\n", "\n"), oddBody+"\n")
			equal(t, "it has a date and an id", header("Date") != "" && header("Message-Id") != "", true)
		})
	}
}

func TestOneUnknownAddressKeepsMailFromNoOther(t *testing.T) {
	config, letters := startMailServer(t, StartTLS)
	config.Receivers.Email.To = []string{"ops@example.com", "nobody@example.com", "ops@example.com"}
	results := Test(t.Context(), config)
	equal(t, "the others", results[1:], []Result{{Channel: "email to ops@example.com"}})
	equal(t, results[0].Failure, strings.Contains(results[0].Failure, "no such user"), true)
	equal(t, "letters", len(letters), 1)
}

func TestMailIsNotSentUnsafelyAndNoErrorShowsThePassword(t *testing.T) {
	for want, test := range map[string]struct {
		server Encryption
		change func(*Config)
	}{
		"does not support STARTTLS": {NoTLS, func(c *Config) { c.Receivers.Email.Encryption = StartTLS }},
		"unknown authority":         {StartTLS, func(c *Config) { c.TrustBundle = "" }},
		"the password [redacted] is wrong": {
			ImplicitTLS, func(c *Config) { c.Receivers.Email.Password = "hunter2-other" },
		},
	} {
		config, letters := startMailServer(t, test.server)
		test.change(&config)
		err := send(t, config, oddMessage())
		wantError(t, err, want)
		equal(t, fmt.Sprint("letters after ", err), len(letters), 0)
	}
}
