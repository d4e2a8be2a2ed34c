package spec

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
)

// Certificates asks for ACME certificates instead of a private CA.
type Certificates struct {
	Email       string               `yaml:"email" required:"true" form:"email" doc:"The contact for the ACME account."`
	DNS         string               `yaml:"dns" choices:"cloudflare rfc2136 solver" doc:"Who answers the DNS-01 challenge. Cloudflare reads the secret CLOUDFLARE_API_TOKEN; the other two need the key of their name. Unset, ingress.http is needed: public hosts are proved by HTTP-01, and internal ones come from the private CA."`
	Server      string               `yaml:"server" form:"url" default:"https://acme-v02.api.letsencrypt.org/directory" doc:"The ACME directory."`
	Roots       string               `yaml:"roots" form:"pem" doc:"The roots of the certificates that a staging or private server issues, for the platform's programs and apps to trust."`
	ServerRoots string               `yaml:"serverRoots" form:"pem" doc:"The roots of a private server's own HTTPS, to trust there in place of the public ones."`
	Resolvers   []string             `yaml:"resolvers" form:"resolver" filled:"true" single:"true" doc:"Where to check that a challenge's record can be seen. Without this, a cluster asks 1.1.1.1 and 9.9.9.9, and a server asks those for the zone's own name servers."`
	RFC2136     *RFC2136             `yaml:"rfc2136" doc:"A name server that takes dynamic updates. It reads the secret TSIG_SECRET."`
	Solver      yaml.Node            `yaml:"solver" doc:"The dns01 section of a cert-manager solver, verbatim. A server takes most of the built-in ones."`
	Credentials map[string]plan.Text `yaml:"credentials" names:"word" refs:"credential" doc:"The keys of the Secret dns-credentials, for a solver to refer to."`
}

// RFC2136 is a name server that takes dynamic updates.
type RFC2136 struct {
	Nameserver string `yaml:"nameserver" required:"true" form:"target" doc:"Its address, with or without a port."`
	KeyName    string `yaml:"keyName" required:"true" form:"word" doc:"The name of the TSIG key."`
	Algorithm  string `yaml:"algorithm" choices:"HMACMD5 HMACSHA1 HMACSHA256 HMACSHA512" default:"HMACSHA256" doc:"The key's algorithm."`
}

// LetsEncrypt is the default of [Certificates.Server].
const LetsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

// UsesPrivateCA reports whether the private CA issues the wildcards, which only DNS-01 can prove to an ACME server.
func (s *Spec) UsesPrivateCA() bool { return s.Certificates == nil || s.Certificates.DNS == "" }

// UsesHTTP01 reports whether names may be proved by HTTP-01. Where DNS-01 can do, that takes a public address.
func (s *Spec) UsesHTTP01() bool {
	if s.Certificates == nil || !s.Ingress.HTTP {
		return false
	}
	return s.Certificates.DNS == "" || s.Nodes[s.IngressNode()].Public != ""
}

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

func (v *validator) certificates() {
	if v.spec.Certificates == nil || v.doubtful(Path{"certificates", "dns"}) {
		return
	}
	if !v.given(Path{"certificates", "dns"}) {
		if !v.spec.Ingress.HTTP && !v.doubtful(Path{"ingress", "http"}) {
			v.fail(Path{"certificates", "dns"}, "is missing; name who answers the DNS-01 challenge, "+
				`or have the public hosts proved over port 80 with "ingress: {http: true}"`)
		}
		v.refuse(Path{"certificates"}, []string{"resolvers"}, "has no effect without dns, whose records it checks")
	}
	for key, dns := range map[string]string{"rfc2136": "rfc2136", "solver": "solver", "credentials": "solver"} {
		switch at, chosen := (Path{"certificates", key}), v.spec.Certificates.DNS == dns; {
		case chosen && key == dns && !v.given(at):
			v.fail(at, `is missing, and "dns: %s" needs it`, dns)
		case !chosen && v.written(at):
			v.fail(at, `is only for "dns: %s"`, dns)
		}
	}
}
