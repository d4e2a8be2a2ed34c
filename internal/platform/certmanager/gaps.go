package certmanager

import (
	"regexp"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// testServer fits the URLs of the ACME servers whose certificates no system trusts.
var testServer = regexp.MustCompile(`(?i)staging|\btest`)

func reportGaps(s *spec.Spec, report plan.Report) {
	isPublic := s.Nodes[s.IngressNode()].Public != "" || len(s.Ingress.TrustedProxies) > 0
	if s.UsesHTTP01() && !isPublic {
		report([]string{"certificates"}, "no node has a public address, so an ACME server on the internet cannot "+
			"reach port 80 for HTTP-01; give the node's public address, or certificates.dns")
	}
	switch c := s.Certificates; {
	case c == nil:
	case c.Roots == "" && testServer.MatchString(c.Server):
		report([]string{"certificates", "server"}, "this looks like a staging server, whose certificates no pod "+
			"trusts, so nobody could sign in; give its root certificates in certificates.roots")
	case c.Roots != "" && c.Server == spec.LetsEncrypt:
		report([]string{"certificates", "roots"}, "Let's Encrypt's production server needs no roots, and pods "+
			"would trust these for any site; remove the key")
	}
}
