package platform_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

func withCertificates(t *testing.T, settings string) *spec.Spec {
	t.Helper()
	return parse(t, oneAddress("192.168.1.10", "{private: 192.168.1.64/26}")+
		"certificates: {email: ops@example.com, "+settings+"}\n")
}

func solverWithToken(solver string) string {
	solver = strings.ReplaceAll(solver, "TOKEN", "{name: dns-credentials, key: token}")
	return "dns: solver, solver: " + solver + ", credentials: {token: ((secret.DNS))}"
}

func serverRefusals(s *spec.Spec) (refusals []string) {
	platform.CheckServer(s, func(at spec.Path, message string) {
		refusals = append(refusals, strings.Join(at, ".")+": "+message)
	})
	return refusals
}

func TestAServerGivesEachIngressTheDNSProviderOfTheFile(t *testing.T) {
	for _, c := range []struct {
		settings, provider string
		env                map[string]plan.Text
	}{
		{"dns: cloudflare", "cloudflare", map[string]plan.Text{
			"CF_DNS_API_TOKEN": "((secret.CLOUDFLARE_API_TOKEN))", "LEGO_DISABLE_CNAME_SUPPORT": "true",
		}},
		{solverWithToken("{cnameStrategy: Follow, digitalocean: {tokenSecretRef: TOKEN}}"), "digitalocean",
			map[string]plan.Text{"DO_AUTH_TOKEN": "((secret.DNS))"}},
		{solverWithToken("{route53: {region: eu-west-3, accessKeyID: AKIA, secretAccessKeySecretRef: TOKEN}}"),
			"route53", map[string]plan.Text{
				"AWS_REGION": "eu-west-3", "AWS_ACCESS_KEY_ID": "AKIA", "AWS_SECRET_ACCESS_KEY": "((secret.DNS))",
				"LEGO_DISABLE_CNAME_SUPPORT": "true",
			}},
	} {
		t.Run(c.provider, func(t *testing.T) {
			s := withCertificates(t, c.settings)
			if refusals := serverRefusals(s); len(refusals) > 0 {
				t.Fatal(refusals)
			}
			p, err := platform.Server(s).Plan(plan.Local)
			if err != nil {
				t.Fatal(err)
			}
			for _, role := range []plan.Role{plan.EdgeIngress, plan.InternalIngress} {
				unit := p.Units[slices.IndexFunc(p.Units, func(unit plan.Unit) bool { return unit.Role == role })]
				w := unit.Workloads[0]
				maps.DeleteFunc(w.Env, func(name string, _ plan.Text) bool { return strings.HasPrefix(name, "CROFT_") })
				choice := plan.Text("--certificatesResolvers.dns.acme.dnsChallenge.provider=" + c.provider)
				if !maps.Equal(c.env, w.Env) || !slices.Contains(w.Args, choice) {
					t.Errorf("%s has the variables %v and the arguments %v", unit.Name, w.Env, w.Args)
				}
			}
		})
	}
}

func TestAServerRefusesWhatOnlyCertManagerCanDo(t *testing.T) {
	for settings, want := range map[string]string{
		solverWithToken("{webhook: {solverName: x}}"): "certificates.solver: croft serve takes one of the solvers",
		solverWithToken("{route53: {auth: {}}}"):      "certificates.solver.route53.auth: needs a cluster",
		solverWithToken("{route53: {region: [a]}}"):   "certificates.solver.route53.region: must be a single value",

		solverWithToken("{digitalocean: {tokenSecretRef: {name: mine, key: token}}}"): "has no Secrets but",
		"dns: rfc2136, rfc2136: {nameserver: ns.example.com, keyName: a, algorithm: HMACMD5}": "certificates." +
			"rfc2136.algorithm: croft serve signs updates only with",
	} {
		if got := serverRefusals(withCertificates(t, settings)); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestAServerRefusesAClientWithoutPKCE(t *testing.T) {
	s := parse(t, oneAddress("192.168.1.10", "{private: 192.168.1.64/26}")+
		"apps: {git: {image: example.com/git:1, port: 80, login: oidc, oidc: {callback: /back, pkce: false}}}\n")
	const want = "apps.git.oidc.pkce: a server demands PKCE"
	if got := serverRefusals(s); len(got) != 1 || !strings.HasPrefix(got[0], want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
