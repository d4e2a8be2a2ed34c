package local

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/authority"
)

const caFile = "ca.crt"

// systemBundles are where Debian, Fedora, openSUSE, and Alpine and macOS keep the public authorities.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// CA returns the path of the certificate of the local authority, or of a server's private CA. It is empty for a server
// that has all its certificates by ACME.
func (s State) CA() string {
	if s.Server && !s.has(filepath.Join(tlsDir, caFile)) {
		return ""
	}
	return s.path(tlsDir, caFile)
}

// trustBundle returns the path of a file with the platform's own authorities and the public ones.
func (s State) trustBundle() string { return s.path(tlsDir, "bundle.crt") }

// loadAuthority finds the CA that issues the ingresses' certificates, if one does, and writes what programs are to
// trust. It reports whether browsers have to be given that CA anew.
func (m *machine) loadAuthority() (isNew bool, err error) {
	if m.state.Server {
		m.ca, isNew, err = m.state.privateCA(m.secrets)
	} else {
		m.ca, isNew, err = m.state.localCA(string(m.wanted.Site.Domain), time.Now())
	}
	if err != nil {
		return false, err
	}
	bundle := slices.Concat(m.ownRoots(), publicRoots())
	if old, _ := os.ReadFile(m.state.trustBundle()); bytes.Equal(old, bundle) {
		return isNew, nil
	}
	return isNew, m.state.write(m.state.trustBundle(), bundle, 0o644)
}

// ownRoots returns what a caller of the routes has to trust besides the public authorities.
func (m *machine) ownRoots() []byte {
	return slices.Concat(m.ca.Certificate, []byte(strings.Join(m.wanted.Site.Authority.Roots, "")))
}

// publicRoots returns the authorities that the machine trusts or, if it has no list, Mozilla's.
func publicRoots() []byte {
	for _, path := range systemBundles {
		if roots, err := os.ReadFile(path); err == nil {
			return roots
		}
	}
	return []byte(authority.PublicRoots())
}

// localCA returns a rehearsal's authority, making a new one if there is none that is good for much longer.
func (s State) localCA(domain string, now time.Time) (ca authority.Pair, made bool, err error) {
	if ca = s.loadPair("ca"); ca.Fresh(now) {
		return ca, false, nil
	}
	if ca, err = authority.New(domain, now); err != nil {
		return ca, false, fmt.Errorf("make the local CA: %w", err)
	}
	return ca, true, s.savePair("ca", ca)
}

// privateCA returns the CA among a server's secrets, which is zero if there is none, and keeps [State.CA] in step.
func (s State) privateCA(values secrets.Values) (ca authority.Pair, changed bool, err error) {
	ca.Certificate, ca.Key = []byte(values[plan.AuthorityCertificate.Name]), []byte(values[plan.AuthorityKey.Name])
	path := s.path(tlsDir, caFile)
	if s.readOnly {
		return ca, false, nil
	}
	if len(ca.Certificate) == 0 {
		return ca, false, ignoreMissing(os.Remove(path))
	}
	if old, _ := os.ReadFile(path); bytes.Equal(old, ca.Certificate) {
		return ca, false, nil
	}
	return ca, true, s.write(path, ca.Certificate, 0o644)
}

// certificate returns an ingress's certificate for a name and any others, issuing a new one if need be.
func (s State) certificate(
	ca authority.Pair, ingress, name string, now time.Time, others ...string,
) (authority.Pair, error) {
	if pair := s.loadPair(ingress); ca.Issued(pair, name, now, others...) {
		return pair, nil
	}
	pair, err := ca.Issue(name, now, others...)
	if err != nil {
		return pair, err
	}
	return pair, s.savePair(ingress, pair)
}

// loadPair returns a pair that is not fresh if either file cannot be read.
func (s State) loadPair(name string) authority.Pair {
	certificate, _ := os.ReadFile(s.path(tlsDir, name+".crt"))
	key, _ := os.ReadFile(s.path(tlsDir, name+".key"))
	return authority.Pair{Certificate: certificate, Key: key}
}

func (s State) savePair(name string, pair authority.Pair) error {
	if err := s.write(s.path(tlsDir, name+".key"), pair.Key, 0o600); err != nil {
		return err
	}
	return s.write(s.path(tlsDir, name+".crt"), pair.Certificate, 0o644)
}
