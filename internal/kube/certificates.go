package kube

const (
	// IngressCertificate names each ingress's Certificate, and the Secret that it serves.
	IngressCertificate = "wildcard"
	// PrivateCASecret is the Secret, in the issuer's namespace, that holds the private CA.
	PrivateCASecret = "private-ca"
	// SolverLabel is "true" on the pods with which cert-manager answers HTTP-01 challenges.
	SolverLabel = "acme.cert-manager.io/http01-solver"
	// HTTPEntryPoint is the ingresses' entry point for plain HTTP, where those challenges arrive.
	HTTPEntryPoint = "web"
	// HTTPSEntryPoint is their entry point for HTTPS, where a challenge arrives through a tunnel or after a redirect.
	HTTPSEntryPoint = "websecure"
	// TrustKey is the key of the bundle in a [TrustSecret].
	TrustKey = "ca.crt"
)

// TrustSecret names the Secret with the authorities that a component's pods trust.
func TrustSecret(component string) string { return component + "-ca" }

// CertificatesStage is the stage of an ingress that holds the certificates beyond its wildcard.
const CertificatesStage = "certificates"
