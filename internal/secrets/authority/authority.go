// Package authority is a certificate authority that can vouch for the platform's domains and nothing else, so that
// trusting it gives whoever holds its key no power over any other site.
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
	// A trust store cannot hold two authorities of one name and different keys.
	name := pkix.Name{CommonName: "croft CA " + rand.Text()[:8]}
	return sign(authorityTemplate(name, []string{domain}, now.Add(authorityLifetime)), nil, now)
}

// Widen returns the authority p, permitted some more domains. Its name and its key stay, so whoever trusts p goes on
// accepting all that it issues for the domains that p had.
func (p Pair) Widen(domains []string) (Pair, error) {
	old, err := p.parse()
	if err != nil {
		return Pair{}, err
	}
	template := authorityTemplate(old.Leaf.Subject, slices.Concat(old.Leaf.PermittedDNSDomains, domains),
		old.Leaf.NotAfter)
	template.NotBefore, template.SubjectKeyId = old.Leaf.NotBefore, old.Leaf.SubjectKeyId
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, old.Leaf.PublicKey, old.PrivateKey)
	if err != nil {
		return Pair{}, fmt.Errorf("sign certificate: %w", err)
	}
	return Pair{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), p.Key}, nil
}

func authorityTemplate(name pkix.Name, domains []string, end time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:                     name,
		NotAfter:                    end,
		IsCA:                        true,
		BasicConstraintsValid:       true,
		MaxPathLenZero:              true,
		KeyUsage:                    x509.KeyUsageCertSign,
		ExtKeyUsage:                 []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		PermittedDNSDomainsCritical: true,
		PermittedDNSDomains:         domains,
		ExcludedIPRanges: []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)},
			{IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		},
	}
}

// Issue returns a server's certificate from the authority p, for a name that may be a wildcard, and any others.
func (p Pair) Issue(name string, now time.Time, others ...string) (Pair, error) {
	parent, err := p.parse()
	if err != nil {
		return Pair{}, err
	}
	return sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    append([]string{name}, others...),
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

// Issued reports whether server is a fresh certificate that the authority p issued for exactly these names.
func (p Pair) Issued(server Pair, name string, now time.Time, others ...string) bool {
	parent, err := p.parse()
	if err != nil || !server.Fresh(now) {
		return false
	}
	child, err := server.parse()
	names := append([]string{name}, others...)
	return err == nil && slices.Equal(child.Leaf.DNSNames, names) && child.Leaf.CheckSignatureFrom(parent.Leaf) == nil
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
