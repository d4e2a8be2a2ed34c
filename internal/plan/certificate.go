package plan

import (
	"crypto/sha256"
	"fmt"
)

// A HostCertificate is the certificate of one hostname. Each name has its own, so that one which cannot be proved does
// not hold back the others.
type HostCertificate struct {
	// Name tells it from the others of its ingress. It does not show the hostname, which may contain the domain.
	Name string
	Host Hostname
	// ByHTTP is set if it comes from [CertificateAuthority.HTTPIssuer], and not from the wildcards' issuer.
	ByHTTP bool
}

// HostCertificates lists the certificates that c's route needs besides the wildcard of its ingress.
func (s Site) HostCertificates(c *Component) []HostCertificate {
	if c.Route == nil {
		return nil
	}
	var certificates []HostCertificate
	for _, host := range c.Route.Hostnames() {
		byHTTP := s.provesByHTTP(c.Route.Exposure, host)
		if byHTTP || !host.IsUnderWildcard(c.Route.Exposure) {
			name := fmt.Sprintf("%s-%.4x", c.Name, sha256.Sum256([]byte(host.Text())))
			certificates = append(certificates, HostCertificate{name, host, byHTTP})
		}
	}
	return certificates
}

// provesByHTTP prefers DNS-01 within the platform's domain. Nothing says that the same credentials can change another.
func (s Site) provesByHTTP(exposure Exposure, host Hostname) bool {
	if exposure != Edge || s.Authority.HTTPIssuer == "" {
		return false
	}
	return s.PrivateCA || s.Authority.FormerHTTP || host.Zone == OtherZone
}

// ServesFromACME reports whether an ingress of a server obtains its certificates by ACME itself. Otherwise the target
// gives it one from the private CA.
func (s Site) ServesFromACME(exposure Exposure) bool {
	provesAllByHTTP := exposure == Edge && s.Authority.HTTPIssuer != ""
	return s.Served && (!s.PrivateCA || provesAllByHTTP)
}

// UsesHTTPIssuer reports whether any certificate is proved by HTTP-01.
func (g *Graph) UsesHTTPIssuer() bool {
	for _, host := range g.Hostnames(Edge) {
		if g.Site.provesByHTTP(Edge, host) {
			return true
		}
	}
	return false
}

// OtherDomainsOfPrivateCA lists the names outside the platform's domain for which the private CA has to vouch.
func (g *Graph) OtherDomainsOfPrivateCA() []string {
	var names []string
	for _, c := range g.Components() {
		for _, certificate := range g.Site.HostCertificates(c) {
			if g.Site.PrivateCA && !certificate.ByHTTP && certificate.Host.Zone == OtherZone {
				names = append(names, certificate.Host.Name)
			}
		}
	}
	return names
}
