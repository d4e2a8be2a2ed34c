package spec

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// LetsEncrypt is the default of [Certificates.Server].
const LetsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

// RootList returns each certificate of Roots, in PEM.
func (c *Certificates) RootList() (roots []string) {
	for block, rest := pem.Decode([]byte(c.Roots)); block != nil; block, rest = pem.Decode(rest) {
		roots = append(roots, string(pem.EncodeToMemory(block)))
	}
	return roots
}

// normalizePEM keeps the certificates, and drops any text between them. Its errors quote nothing, since the text may
// hold a key.
func normalizePEM(text string) (string, error) {
	if strings.Contains(text, "PRIVATE KEY-----") {
		return "", errors.New("holds a private key, which must not be in this file; give only the certificates")
	}
	var normal strings.Builder
	count := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		count++
		if _, err := x509.ParseCertificate(block.Bytes); err != nil || block.Type != "CERTIFICATE" {
			return "", fmt.Errorf("its block number %d is not a certificate; copy that one again", count)
		}
		normal.Write(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
	}
	// pem.Decode passes over a block that it cannot read.
	isWhole := count == strings.Count(text, "-----BEGIN") && count == strings.Count(text, "-----END")
	switch {
	case !isWhole:
		return "", errors.New(`a certificate in it is cut short or has lost its line breaks; paste it whole, after "|"`)
	case count == 0:
		return "", errMisfit
	}
	return normal.String(), nil
}

// normalizeResolver adds the port, which cert-manager demands.
func normalizeResolver(text string) (string, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		text = net.JoinHostPort(address.String(), "53")
	}
	resolver, err := netip.ParseAddrPort(text)
	if err != nil || resolver.Port() == 0 || resolver.Addr().Zone() != "" {
		return "", errMisfit
	}
	return resolver.String(), nil
}
