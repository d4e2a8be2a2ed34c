//go:build full

package lab

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An authority is a CA, such as that of the cluster and the forge. Everything that it issues is a file in its folder.
type authority struct {
	dir         string
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func (l *Lab) makeAuthority(context.Context) (err error) {
	l.authority, err = newAuthority(filepath.Join(l.dir, "authority"), "lab")
	return err
}

func newAuthority(dir, name string) (*authority, error) {
	key, _, err := newKey()
	if err != nil {
		return nil, err
	}
	a := &authority{dir: dir, key: key, certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}}
	certificate, err := a.sign(a.certificate, key)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(a.dir, 0o700); err != nil {
		return nil, err
	}
	return a, os.WriteFile(a.file(), certificate, 0o644)
}

// file returns the path of the CA's own certificate.
func (a *authority) file() string { return filepath.Join(a.dir, "ca.crt") }

// server issues a certificate for some names and addresses, and returns the path of a file with it and its key.
func (a *authority) server(hosts ...string) (string, error) {
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: hosts[0]}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			c.IPAddresses = append(c.IPAddresses, ip)
		} else {
			c.DNSNames = append(c.DNSNames, host)
		}
	}
	return a.issue(c)
}

// client is like server, for a user of the API.
func (a *authority) client(user string, groups ...string) (string, error) {
	return a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (a *authority) issue(c *x509.Certificate) (string, error) {
	key, keyText, err := newKey()
	if err != nil {
		return "", err
	}
	certificate, err := a.sign(c, key)
	if err != nil {
		return "", err
	}
	return a.save(append(certificate, keyText...))
}

// signingKey returns the path of a new private key.
func (a *authority) signingKey() (string, error) {
	_, text, err := newKey()
	if err != nil {
		return "", err
	}
	return a.save(text)
}

func (a *authority) sign(c *x509.Certificate, key *ecdsa.PrivateKey) ([]byte, error) {
	c.NotBefore, c.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, c, a.certificate, key.Public(), a.key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

func (a *authority) save(text []byte) (string, error) {
	path := filepath.Join(a.dir, rand.Text()+".pem")
	return path, os.WriteFile(path, text, 0o600)
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}
