package local

import (
	"bytes"
	"os"
	"slices"
	"time"

	"github.com/croft/croft/internal/secrets/authority"
)

// systemBundles are where Debian, Fedora, openSUSE, and Alpine and macOS keep the public authorities.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// CA returns the path of the local authority's certificate.
func (s State) CA() string { return s.path(tlsDir, "ca.crt") }

// trustBundle returns the path of a file with the local authority and the public ones.
func (s State) trustBundle() string { return s.path(tlsDir, "bundle.crt") }

// authority returns the local authority, making a new one if there is none that is good for much longer.
func (s State) authority(domain string, now time.Time) (ca authority.Pair, made bool, err error) {
	ca = s.loadPair("ca")
	if made = !ca.Fresh(now); made {
		if ca, err = authority.New(domain, now); err != nil {
			return ca, made, err
		}
		if err := s.savePair("ca", ca); err != nil {
			return ca, made, err
		}
	}
	var public []byte
	for _, path := range systemBundles {
		if public, err = os.ReadFile(path); err == nil {
			break
		}
	}
	bundle := slices.Concat(ca.Certificate, public)
	if old, _ := os.ReadFile(s.trustBundle()); bytes.Equal(old, bundle) {
		return ca, made, nil
	}
	return ca, made, writeFile(s.trustBundle(), bundle, 0o644)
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
	if err := writeFile(s.path(tlsDir, name+".key"), pair.Key, 0o600); err != nil {
		return err
	}
	return writeFile(s.path(tlsDir, name+".crt"), pair.Certificate, 0o644)
}
