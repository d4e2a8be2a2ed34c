package certmanager

import (
	"regexp"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// testServer fits the URLs of the ACME servers whose certificates no system trusts.
var testServer = regexp.MustCompile(`(?i)staging|\btest`)

func reportGaps(s *spec.Spec, g *plan.Graph, report plan.Report) {
	switch {
	case !s.UsesHTTP01() || !g.UsesHTTPIssuer():
	case len(s.Ingress.TrustedProxies) > 0:
		advice := "or else give certificates.dns"
		if s.Certificates.DNS != "" {
			advice = "or else turn ingress.http off, so that DNS-01 proves the other domains too"
		}
		report([]string{"certificates"}, "HTTP-01 has to get through ingress.trustedProxies; have the proxy pass on "+
			"/.well-known/acme-challenge/, and not verify the edge's certificate until a host has its first, "+advice)
	case s.Nodes[s.IngressNode()].Public == "":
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
