package kube

const (
	// IngressCertificate names each ingress's Certificate, and the Secret that it serves.
	IngressCertificate = "wildcard"
	// PrivateCASecret is the Secret, in the issuer's namespace, that holds the private CA.
	PrivateCASecret = "private-ca"
	// TrustKey is the key of the bundle in a [TrustSecret].
	TrustKey = "ca.crt"
)

// TrustSecret names the Secret with the authorities that a component's pods trust.
func TrustSecret(component string) string { return component + "-ca" }
