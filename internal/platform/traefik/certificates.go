package traefik

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/certmanager"
)

// certificateObjects returns the certificates that c's route needs besides the wildcard. They are in the ingress's
// namespace, so that no app can read a key.
func (i ingress) certificateObjects(c *plan.Component) []plan.Object {
	var objects []plan.Object
	site, class := i.graph.Site, string(i.exposure)
	for _, certificate := range site.HostCertificates(c) {
		// An Ingress with no paths only has Traefik load the Secret. Traefik drops a whole TLSStore, or the rest of an
		// Ingress's list, over one Secret that is missing.
		host := string(certificate.Host.Text())
		loader := plan.Object{
			APIVersion: "networking.k8s.io/v1", Kind: "Ingress", Namespace: i.self.Namespace, Name: certificate.Name,
			Spec: networkingv1.IngressSpec{
				IngressClassName: &class,
				TLS:              []networkingv1.IngressTLS{{Hosts: []string{host}, SecretName: certificate.Name}},
				Rules:            []networkingv1.IngressRule{{Host: host}},
			},
		}
		objects = append(objects, certmanager.HostCertificate(site, i.self.Namespace, certificate), loader)
	}
	return objects
}
