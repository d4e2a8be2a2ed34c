// Package authority is a certificate authority that can vouch for one domain and nothing else, so that trusting it
// gives whoever holds its key no power over any other site.
package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	day               = 24 * time.Hour
	authorityLifetime = 3650 * day
	// Browsers refuse a server's certificate that lasts longer than 398 days.
	serverLifetime = 397 * day
	renewBefore    = 60 * day
)

// A Pair is a certificate and its key, in PEM.
type Pair struct {
	Certificate, Key []byte
}

// New returns an authority for domain and the names under it.
func New(domain string, now time.Time) (Pair, error) {
	template := &x509.Certificate{
		// A trust store cannot hold two authorities of one name.
		Subject:                     pkix.Name{CommonName: "croft CA " + rand.Text()[:8]},
		NotAfter:                    now.Add(authorityLifetime),
		IsCA:                        true,
		BasicConstraintsValid:       true,
		MaxPathLenZero:              true,
		KeyUsage:                    x509.KeyUsageCertSign,
		ExtKeyUsage:                 []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		PermittedDNSDomainsCritical: true,
		PermittedDNSDomains:         []string{domain},
		ExcludedIPRanges: []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)},
			{IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		},
	}
	return sign(template, nil, now)
}

// Issue returns a server's certificate from the authority p, for a name that may be a wildcard.
func (p Pair) Issue(name string, now time.Time) (Pair, error) {
	parent, err := p.parse()
	if err != nil {
		return Pair{}, err
	}
	return sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    []string{name},
		NotAfter:    now.Add(serverLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &parent, now)
}

// Fresh reports whether p is whole, valid now, and not about to expire.
func (p Pair) Fresh(now time.Time) bool {
	parsed, err := p.parse()
	return err == nil && !now.Before(parsed.Leaf.NotBefore) && now.Add(renewBefore).Before(parsed.Leaf.NotAfter)
}

// Covers reports whether p is an authority that may vouch for domain and the names under it.
func (p Pair) Covers(domain string) bool {
	parsed, err := p.parse()
	if err != nil || !parsed.Leaf.IsCA {
		return false
	}
	permitted := parsed.Leaf.PermittedDNSDomains
	return len(permitted) == 0 || slices.ContainsFunc(permitted, func(parent string) bool {
		return strings.HasSuffix("."+domain, "."+strings.TrimPrefix(parent, "."))
	})
}

// Issued reports whether server is a fresh certificate for name that the authority p issued.
func (p Pair) Issued(server Pair, name string, now time.Time) bool {
	parent, err := p.parse()
	if err != nil || !server.Fresh(now) {
		return false
	}
	child, err := server.parse()
	return err == nil && slices.Contains(child.Leaf.DNSNames, name) && child.Leaf.CheckSignatureFrom(parent.Leaf) == nil
}

func (p Pair) parse() (tls.Certificate, error) {
	return tls.X509KeyPair(p.Certificate, p.Key)
}

// sign makes a key for template, and signs it with parent or, when that is nil, with itself.
func sign(template *x509.Certificate, parent *tls.Certificate, now time.Time) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, fmt.Errorf("generate key: %w", err)
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = now.Add(-time.Hour)
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return Pair{}, fmt.Errorf("sign certificate: %w", err)
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Pair{}, fmt.Errorf("encode key: %w", err)
	}
	return Pair{
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, nil
}
