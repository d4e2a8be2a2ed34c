package rendered

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/authority"
)

// ownRoots returns what a bundle holds before the public roots, which it has to end in.
func ownRoots(t tester, bundle string) string {
	t.Helper()
	own, rest, found := strings.Cut(bundle, authority.PublicRoots())
	if !found || strings.TrimSpace(rest) != "" {
		t.Fatalf("the bundle does not end in the public roots: %.200q", bundle)
	}
	return strings.TrimRight(own, "\n")
}

func TestAPrivateACMEServerIsTrustedByPodsAndByCertManager(t *testing.T) {
	issuing, err := authority.New("example.com", time.Now())
	check(t, err)
	https, err := authority.New("example.net", time.Now())
	check(t, err)
	c := reconcile(t, render(t, bare+fmt.Sprintf(`certificates:
  email: a@example.com
  dns: cloudflare
  server: https://ca.example.net/directory
  roots: %q
  serverRoots: %q
  resolvers: [192.0.2.53, "2001:db8::53"]
`, issuing.Certificate, https.Certificate), nil), sharedKey, "oauth2-proxy")

	login := c.run("oauth2-proxy")
	bundle := login.Files[login.Env["SSL_CERT_FILE"]]
	equal(t, "the login's roots", ownRoots(t, bundle)+"\n", string(issuing.Certificate))
	type acmeIssuer struct{ ACME struct{ CABundle []byte } }
	issuer := specOf[acmeIssuer](t, c.get("ClusterIssuer", "", "platform"))
	equal(t, "cert-manager's roots", issuer.ACME.CABundle, https.Certificate)
	type release struct {
		Values struct{ DNS01RecursiveNameservers string }
	}
	values := specOf[release](t, c.get("HelmRelease", "cert-manager", "cert-manager")).Values
	equal(t, "its resolvers", values.DNS01RecursiveNameservers, "192.0.2.53:53,[2001:db8::53]:53")
}
