package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// FirstIssuer is the name of the issuer on a platform whose authority has never changed.
const FirstIssuer = "platform"

// PrivateCAID is the ID of the platform's own authority.
const PrivateCAID = "private-ca"

// ReplacedAuthorities names the stored value that holds the certificates of the private CAs before the present one.
const ReplacedAuthorities = "ca/replaced"

// A CertificateAuthority is what issues the ingresses' certificates, with what is still trusted of those before it.
type CertificateAuthority struct {
	// ID is [PrivateCAID], or the [ACMEID] of a server. It says who issues the wildcards.
	ID string
	// Issuer is the name by which a certificate asks for this authority. It changes whenever the authority does, since
	// nothing else has a certificate issued again.
	Issuer string
	// HTTPIssuer names a second issuer, which proves public hosts to an ACME server by HTTP-01. It is empty if there is
	// none, and changes with the server.
	HTTPIssuer string
	// FormerHTTP keeps every public host with that issuer after DNS-01 has taken the private CA's place. The edge's
	// wildcard is the private CA's until the new one is issued, and strangers must not be shown that.
	FormerHTTP bool
	// Roots holds, in PEM, each root of an ACME server whose certificates are not publicly trusted.
	Roots []string
	// FormerRoots holds the Roots of earlier authorities, and FormerPrivateCA is set if the private CA was one of them.
	// An ingress serves their certificates until it has a new one.
	FormerRoots     []string
	FormerPrivateCA bool
	// FirstCARevision is the revision that the private CA's certificate had when it was first used, if that is known.
	FirstCARevision string
}

// ACMEID returns the ID of an ACME server. It does not show the URL, which may hold the domain.
func ACMEID(server string) string { return fmt.Sprintf("acme-%.4x", sha256.Sum256([]byte(server))) }

// Succeeding returns a as the successor of the authority that the platform had last, which may be the same one.
func (a CertificateAuthority) Succeeding(last CertificateAuthority) CertificateAuthority {
	a.Issuer, a.FirstCARevision = a.ID, last.FirstCARevision
	if a.ID == last.ID {
		a.Issuer = last.Issuer
	}
	a.FormerPrivateCA = a.ID != PrivateCAID && (last.ID == PrivateCAID || last.FormerPrivateCA)
	provedAllByHTTP := last.FormerHTTP || last.ID == PrivateCAID && last.HTTPIssuer != ""
	a.FormerHTTP = provedAllByHTTP && a.ID != PrivateCAID && a.HTTPIssuer != ""
	for _, root := range slices.Concat(last.FormerRoots, last.Roots) {
		if !slices.Contains(a.Roots, root) && !slices.Contains(a.FormerRoots, root) {
			a.FormerRoots = append(a.FormerRoots, root)
		}
	}
	return a
}

// Revision changes whenever an issuer does that pods have to trust first.
func (a CertificateAuthority) Revision() string {
	if a.HTTPIssuer != "" && len(a.Roots) > 0 {
		return a.Issuer + "." + a.HTTPIssuer
	}
	return a.Issuer
}

// HasChanged reports whether the platform has had another authority.
func (a CertificateAuthority) HasChanged() bool { return a.Issuer != "" && a.Issuer != FirstIssuer }

// TrustsPrivateCA reports whether an ingress may serve a certificate from the private CA.
func (s Site) TrustsPrivateCA() bool { return s.PrivateCA || s.Authority.FormerPrivateCA }

// HasOwnRoots reports whether a caller of the platform's routes needs more than the public authorities.
func (s Site) HasOwnRoots() bool {
	return s.TrustsPrivateCA() || len(s.Authority.Roots) > 0 || len(s.Authority.FormerRoots) > 0
}
