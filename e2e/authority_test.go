package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/authority"
)

const (
	authorityRecord = "infra/substitutions/app/configmap-certificate-authority.yaml"
	loginDeployment = "infra/oauth2-proxy/app/deployment-oauth2-proxy.yaml"
	forgetAdvice    = "render --forget-authorities"
	productionACME  = "certificates: {email: ops@example.com, dns: cloudflare}\n"
	stagingACME     = "certificates: {email: ops@example.com, dns: cloudflare, " +
		`server: "https://acme.example.com/staging"}` + "\n"
)

// An authorityEditor gives a rendered platform one certificates key after another.
type authorityEditor struct {
	*platform
	t    *testing.T
	base string
}

func newAuthorityEditor(t *testing.T) authorityEditor {
	t.Helper()
	p, _ := newRepository(t)
	base := p.Read("croft.yaml")
	p.Write("croft.yaml", base+"\n"+productionACME)
	must(t, differs(0, p.Try("token", "secrets", "set", "CLOUDFLARE_API_TOKEN", "--cluster").Code))
	return authorityEditor{p, t, base}
}

// certificates returns the manifests of both ingresses' Certificates.
func (e authorityEditor) certificates() [2]string {
	return [2]string{
		e.Read("infra/traefik-internal/app/certificate-wildcard.yaml"),
		e.Read("infra/traefik-edge/app/certificate-wildcard.yaml"),
	}
}

// render renders with key, checks whether both Certificates change, and returns the warnings.
func (e authorityEditor) render(key string, reissues bool, flags ...string) string {
	e.t.Helper()
	before := e.certificates()
	e.Write("croft.yaml", e.base+"\n"+key)
	warnings := e.Try("", append([]string{"render"}, flags...)...).Stderr
	if stale := e.Try("", "render", "--check"); stale.Code != 0 {
		e.t.Fatalf("the render has not settled:\n%s%s%s", warnings, stale.Stdout, stale.Stderr)
	}
	for i, after := range e.certificates() {
		if changed := after != before[i]; changed != reissues {
			e.t.Fatalf("with %q, want a new Certificate: %t, and got:\n%s", key, reissues, after)
		}
	}
	return warnings
}

func (e authorityEditor) expectOwnRoots(want bool) {
	e.t.Helper()
	must(e.t, differs(want, strings.Contains(e.Read(loginDeployment), "SSL_CERT_FILE")))
}

func TestANewAuthorityIssuesAgainWhileTheFormerIsTrusted(t *testing.T) {
	t.Parallel()
	e := newAuthorityEditor(t)
	root, err := authority.New("example.com", time.Now())
	must(t, err)
	withRoots := func(pem []byte) string {
		return strings.Replace(stagingACME, "}", fmt.Sprintf(", roots: %q}", pem), 1)
	}

	contains(t, e.render(stagingACME, true), "certificates.roots", forgetAdvice)
	e.expectOwnRoots(true)
	if warnings := e.render(withRoots(root.Certificate), false); strings.Contains(warnings, "certificates.roots") {
		t.Errorf("the roots are given, and render says:\n%s", warnings)
	}
	e.Refused("render --forget-authorities", "the change of authority is not committed")
	e.expectOwnRoots(true)
	e.commit("Try staging")
	// Only the private CA is forgotten: the staging server's certificates are still being served.
	contains(t, e.render(productionACME, true, "--forget-authorities"), forgetAdvice)
	contains(t, e.Read(authorityRecord), "formerRoots")
	e.expectOwnRoots(true)

	e.commit("Go to production")
	e.remove("infra")
	e.Croft("render")
	contains(t, e.Read(authorityRecord), "formerRoots")

	if warnings := e.render(productionACME, false, "--forget-authorities"); strings.Contains(warnings, forgetAdvice) {
		t.Errorf("no former authority is left, and render says:\n%s", warnings)
	}
	e.expectOwnRoots(false)
	e.render("", true)
	e.expectOwnRoots(true)

	e.base = strings.Replace(e.base, "domain: example.com", "domain: example.net", 1)
	contains(t, e.render("", true), "the private CA is new", forgetAdvice)
	contains(t, e.Read("infra/substitutions/app/secret-cluster-values.sops.yaml"), "REPLACED_CA")
	e.commit("Move to another domain")
	if warnings := e.render("", false, "--forget-authorities"); strings.Contains(warnings, forgetAdvice) {
		t.Errorf("the replaced CA is forgotten, and render says:\n%s", warnings)
	}

	for pem, want := range map[string]string{
		string(root.Key):               "holds a private key",
		string(root.Certificate[:200]): "is cut short",
		"roots.pem":                    "the text of one or more certificates",
	} {
		e.Write("croft.yaml", e.base+"\n"+withRoots([]byte(pem)))
		contains(t, e.Try("", "render").Stderr, "certificates.roots", want)
	}
}

func TestATreeWithNoRecordOfItsAuthorityKeepsItsCertificates(t *testing.T) {
	t.Parallel()
	e := newAuthorityEditor(t)
	e.remove(".git")
	for _, key := range []string{"", stagingACME, productionACME} {
		// This is the first render of a platform, which has the domain in its server's URL substituted.
		e.remove("infra")
		e.Write("croft.yaml", e.base+"\n"+key)
		e.Croft("render")
		issuer := filepath.Join("infra", "cert-manager", "config", "clusterissuer-platform.yaml")
		before := e.Read(issuer)

		e.remove(authorityRecord)
		e.render(key, false)
		must(t, differs(before, e.Read(issuer)))
	}
	e.remove(authorityRecord)
	e.render(stagingACME, true)
}
