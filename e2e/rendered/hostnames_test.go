package rendered

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree"
)

// namedApps has every kind of hostname and of backend. None has the login, so that no test has to run it.
const namedApps = `ingress: {http: true}
x-app: &app {image: "example.net/app:1", port: 8080, login: none}
apps:
  blog: {<<: *app, expose: edge, hosts: ["@", www, example.org, example.dev]}
  notes: {<<: *app, hosts: [notes, "@", notes.example.com, notes.home.arpa]}
  grpc: {<<: *app, protocol: h2c, health: /health}
  secure: {<<: *app, protocol: https, health: /health, metrics: /metrics}
  nas: {upstream: {url: "https://192.168.1.20:5001", verify: false}, login: none, health: /health}
  strict: {upstream: {url: "https://192.168.1.20:5001"}, login: none}
  printer: {upstream: {url: "http://printer.lan:631"}, login: none}
`

const (
	byHTTP = "certificates: {email: ops@example.com}\n"
	byDNS  = "certificates: {email: ops@example.com, dns: cloudflare}\n"
)

// challenges says how each name that has a Certificate is proved.
func (c *cluster) challenges() map[string]string {
	found := map[string]string{}
	for _, o := range c.all("Certificate") {
		wanted := specOf[certificate](c.t, o)
		kind := "private CA"
		switch from := specOf[issuer](c.t, c.get("ClusterIssuer", "", wanted.IssuerRef.Name)); {
		case from.ACME == nil:
		case from.ACME.Solvers[0].HTTP01 != nil:
			kind = "HTTP-01"
			equal(c.t, "the namespace of "+o.String(), o.Namespace, "traefik-edge")
		default:
			kind = "DNS-01"
		}
		found[strings.Join(wanted.DNSNames, " ")] = kind
	}
	return found
}

func TestEachNameHasACertificateByTheChallengeThatCanProveIt(t *testing.T) {
	all := func(kind string, others map[string]string) map[string]string {
		want := map[string]string{}
		for _, name := range []string{
			"*.example.com", "example.com", "example.org", "example.dev",
			"*.in.example.com", "in.example.com", "notes.example.com", "notes.home.arpa",
		} {
			want[name] = kind
		}
		maps.Copy(want, others)
		return want
	}
	const http01 = "HTTP-01"
	closed := edit(t, namedApps, "ingress: {http: true}\n", "")
	for name, test := range map[string]struct {
		source string
		want   map[string]string
	}{
		"no ACME":    {bare + namedApps, all("private CA", nil)},
		"no port 80": {bare + byDNS + closed, all("DNS-01", nil)},
		"both": {
			bare + byDNS + namedApps, all("DNS-01", map[string]string{"example.org": http01, "example.dev": http01}),
		},
		"no DNS token": {bare + byHTTP + namedApps, all("private CA", map[string]string{
			"example.com": http01, "www.example.com": http01, "auth.example.com": http01,
			"example.org": http01, "example.dev": http01,
		})},
	} {
		t.Run(name, func(t *testing.T) {
			files := render(t, test.source, nil)
			files.checkHidden(t, "example.com", "203.0.113.10")
			c := reconcile(t, files, sharedKey)
			c.checkSound()
			equal(t, "the challenges", c.challenges(), test.want)
			for _, o := range c.all("Certificate") {
				equal(t, o.String()+" is healthy before it is issued", c.healthOf(o)(status{}), false)
				isWildcard := strings.HasPrefix(specOf[certificate](t, o).DNSNames[0], "*")
				for name, s := range c.stages {
					if !isWildcard && s.after[o.stage] {
						t.Errorf("%s waits for %s, whose name may have no record yet", name, o)
					}
				}
			}
			for _, o := range c.all("ClusterIssuer") {
				for name, s := range c.stages {
					if strings.HasPrefix(o.Name, "http-") && s.after[o.stage] {
						t.Errorf("%s waits for %s, and so for a server outside", name, o)
					}
				}
			}
		})
	}
}

func TestPort80IsOpenedOnlyWhenAsked(t *testing.T) {
	for source, want := range map[string]bool{bare: false, bare + "ingress: {http: true}\n": true} {
		files := render(t, source, nil)
		c := reconcile(t, files, sharedKey, ingresses...)
		equal(t, "the edge binds it", slices.Contains(c.sockets(c.pod("traefik-edge")), "203.0.113.10:80"), want)
		described, err := planned(source)
		check(t, err)
		hostFiles, err := described.HostFiles(fixedVault{sharedStore, nil})
		check(t, err)
		var text strings.Builder
		for _, file := range hostFiles {
			text.Write(file.Content)
		}
		equal(t, "the firewall admits it", strings.Contains(text.String(), "tcp dport { 80, 443 } accept"), want)
		equal(t, "a user may bind it", strings.Contains(text.String(), "ip_unprivileged_port_start = 80\n"), want)
	}
}

func TestEveryNameHasARecordAndAProbe(t *testing.T) {
	described, err := planned(bare + namedApps)
	check(t, err)
	var want []tree.Record
	for _, name := range []string{"*.in.example.com", "in.example.com", "notes.example.com", "notes.home.arpa"} {
		want = append(want, tree.Record{Name: name, Address: "100.64.0.12"})
	}
	for _, name := range []string{"auth.example.com", "example.com", "www.example.com", "example.org", "example.dev"} {
		want = append(want, tree.Record{Name: name, Address: "203.0.113.10"})
	}
	equal(t, "the records", described.Records(nil), want)

	c := deploy(t, bare+namedApps)
	probes := c.probes()
	for _, record := range want[1:] {
		path := "/"
		if record.Name == "auth.example.com" {
			path = "/healthz"
		}
		includes(t, record.Name, probes["https://"+record.Name+path], "[CERTIFICATE_EXPIRATION] > 168h")
	}
}

func TestEachProbeSpeaksItsPortsProtocol(t *testing.T) {
	c := deploy(t, bare+namedApps)
	equal(t, "the kubelet's scheme", c.pod("secure").Spec.Containers[0].ReadinessProbe.HTTPGet.Scheme,
		corev1.URISchemeHTTPS)
	equal(t, "the kubelet's request over h2c", c.pod("grpc").Spec.Containers[0].ReadinessProbe.HTTPGet, nil)

	type probe struct {
		URL, Group string
		Client     struct{ Insecure bool }
	}
	acceptsAnyCertificate := map[string]bool{}
	for _, p := range configOf[struct{ Endpoints []probe }](c, "gatus", "config.yaml").Endpoints {
		if p.Group == "apps" {
			acceptsAnyCertificate[p.URL] = p.Client.Insecure
		}
	}
	equal(t, "the direct probes", acceptsAnyCertificate, map[string]bool{
		"http://blog.blog.svc.cluster.local:8080/":            false,
		"http://notes.notes.svc.cluster.local:8080/":          false,
		"tcp://grpc.grpc.svc.cluster.local:8080":              false,
		"https://secure.secure.svc.cluster.local:8080/health": true,
		"https://192.168.1.20:5001/health":                    true,
		"https://192.168.1.20:5001/":                          false,
		"http://printer.lan:631/":                             false,
	})
	contains := strings.Contains(c.run("vmagent").Files["/etc/croft/files/scrape.yml"], "insecure_skip_verify: true")
	equal(t, "the scraper accepts the app's certificate", contains, true)
}

func TestANameThatCannotWorkIsRefusedAtItsPlace(t *testing.T) {
	const app = "apps:\n  a:\n    image: example.net/a:1\n    port: 80\n"
	const open = app + "    login: none\n"
	const public = open + "    expose: edge\n"
	for addition, words := range map[string][]string{
		public + "    hosts: [a, auth.example.com]": {"apps.a.hosts[1]", `pocket-id already has the host "auth"`},
		public + "    hosts: ['@', example.com]":    {"apps.a.hosts[1]", "a second time"},
		public + "    host: home.in.example.com":    {"apps.a.host:", "the edge cannot have a name in it"},
		public + "    hosts: [a, in.example.com]":   {"apps.a.hosts[1]", "the edge cannot have a name in it"},
		public + "    hosts: [a, in]":               {"apps.a.hosts[1]", "the name of the internal subdomain"},
		app + "    hosts: [a, example.org]":         {"apps.a.hosts[1]", "the login's cookie", "login: oidc"},
		open + "    host: auth.example.com":         {"apps.a.host:", "pocket-id already has"},

		"components: {glance: {host: status}}": {"components.glance.host", "gatus already has"},
		"components: {postgres: {host: db}}":   {"components.postgres.host", "has no route", "glance"},
		"components: {dex: {host: id}}":        {"components.dex.host", "has no route", "pocket-id"},
		"components: {pocket-id: {host: in}}":  {"components.pocket-id.host", "the internal subdomain"},

		"apps: {a: {upstream: {url: 'https://a.in.example.com'}}}": {"apps.a.upstream.url", "leads back"},
		"apps: {a: {upstream: {url: 'http://127.0.0.1:80'}}}":      {"apps.a.upstream.url", "loopback"},
	} {
		refused(t, bare+addition+"\n", words...)
	}
}

func TestANameMayNotSpellOutASecretZone(t *testing.T) {
	const app = "apps: {a: {image: 'a:1', port: 80, expose: edge, login: none, host: home.in.example.net}}\n"
	described, err := planned(edit(t, bare, "domain: example.com", "domain: ((secret.DOMAIN))") + app)
	check(t, err)
	_, err = described.Fill(secrets.Values{"DOMAIN": "example.net"}, io.Discard)
	if !mentions(err, "a has a host that spells out the domain") || mentions(err, "example.net") {
		t.Errorf("got %v", err)
	}
	_, err = described.Fill(secrets.Values{"DOMAIN": "example.com"}, io.Discard)
	check(t, err)
}

func TestAnUpstreamThatSignsPeopleInGetsAClientSecret(t *testing.T) {
	described, err := planned(bare +
		"apps: {nas: {upstream: {url: 'http://nas.lan'}, login: oidc, oidc: {callback: /callback}}}\n")
	check(t, err)
	values := secrets.Values{}
	_, err = described.Fill(values, io.Discard)
	check(t, err)
	equal(t, "the secret's length", len(values["oidc/nas"]), 32)
}
