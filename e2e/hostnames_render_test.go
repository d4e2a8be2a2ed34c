package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

const shopApp = `
apps:
  shop: {image: "example.net/shop:1", port: 80, expose: edge, login: none, hosts: [shop]}
`

// issuersOf lists, sorted, the issuer of each of the shop's own Certificates.
func issuersOf(p *platform) (issuers []string) {
	p.TB.Helper()
	files, err := filepath.Glob(filepath.Join(p.Dir, "infra", "*", "certificates", "certificate-shop-*.yaml"))
	must(p.TB, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(p.TB, err)
		_, name, _ := strings.Cut(string(text), "kind: ClusterIssuer\n    name: ")
		name, _, _ = strings.Cut(name, "\n")
		kind, _, _ := strings.Cut(name, "-")
		issuers = append(issuers, kind)
	}
	slices.Sort(issuers)
	return issuers
}

func privateCA(p *platform) *x509.Certificate {
	p.TB.Helper()
	block, _ := pem.Decode([]byte(p.Croft("secrets", "get", "ca/certificate", "--cluster")))
	ca, err := x509.ParseCertificate(block.Bytes)
	must(p.TB, err)
	return ca
}

func TestNamesKeepACertificateThroughEachChangeOfChallenge(t *testing.T) {
	t.Parallel()
	p := makePlatform(t, "")
	site := "version: 1\ndomain: example.com\nnodes:\n  core: {mesh: 100.64.0.11, public: 203.0.113.10}\n" +
		"users:\n  admin: {email: admin@example.com, groups: [administrators]}\ningress: {http: true}"
	p.Write("croft.yaml", site+shopApp)
	p.Env = []string{"XDG_CONFIG_HOME=" + t.TempDir()} // or a key of the user's own would open the secrets
	p.Croft("init")
	p.git("init", "--initial-branch", "main")
	render := func(flags ...string) testbed.Result {
		t.Helper()
		r := p.Try("", append([]string{"render"}, flags...)...)
		if r.Code != 0 {
			t.Fatalf("render: exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
		}
		return r
	}
	render()
	first := privateCA(p)

	p.Edit("[shop]", "[shop, store]")
	contains(t, render().Stdout, "store.example.com")

	p.Edit("[shop, store]", "[shop, example.org]")
	keyless := *p
	keyless.Env = append([]string{"SOPS_AGE_KEY_FILE=" + filepath.Join(p.Dir, "missing")}, p.Env...)
	keyless.Refused("render", "key")
	contains(t, render().Stderr, "The private CA now covers another domain too")
	wider := privateCA(p)
	must(t, differs([]string{"example.com", "example.org"}, wider.PermittedDNSDomains))
	must(t, differs(first.RawSubjectPublicKeyInfo, wider.RawSubjectPublicKeyInfo))
	must(t, differs([]string{"platform"}, issuersOf(p)))

	p.Edit("", "certificates: {email: ops@example.com}\n")
	contains(t, render().Stdout, "proved over port 80", "the internal hosts have the private CA")
	must(t, differs([]string{"http", "http"}, issuersOf(p)))
	must(t, differs(wider.Raw, privateCA(p).Raw))

	// The public hosts keep their own until the wildcard that strangers trust has been issued.
	p.Edit("ops@example.com}", "ops@example.com, dns: cloudflare}")
	must(t, differs(0, p.Try("token", "secrets", "set", "CLOUDFLARE_API_TOKEN", "--cluster").Code))
	contains(t, render().Stderr, forgetAdvice)
	must(t, differs([]string{"http", "http"}, issuersOf(p)))
	p.commit("Prove names by DNS")
	render("--forget-authorities")
	must(t, differs([]string{"http"}, issuersOf(p)))

	p.Edit("ingress: {http: true}", "components: {pocket-id: {host: id}}")
	moved := render()
	must(t, differs([]string{"acme"}, issuersOf(p)))
	contains(t, moved.Stderr, "is a new issuer", "Every passkey belongs to the old name")
	contains(t, moved.Stdout, "id.example.com")
	if again := render(); strings.Contains(again.Stderr, "new issuer") {
		t.Errorf("nothing has changed, and render says:\n%s", again.Stderr)
	}
}
