package rendered

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/tree"
)

const sso = "auth-sso@kubernetescrd"

var ingresses = []string{"traefik-internal", "traefik-edge"}

type middleware struct {
	RateLimit *struct {
		Average, Burst  int
		SourceCriterion any
	}
	Headers *struct{ CustomRequestHeaders map[string]string }
	Plugin  struct{ Croft pluginStep }
}

type pluginStep struct{ Step, Address, Groups, People, Origins string }

type traefikFile struct {
	Routers     map[string]struct{ EntryPoints, Middlewares []string }
	Middlewares map[string]middleware
}

// configOf parses one of the YAML files of a program.
func configOf[T any](c *cluster, workload, file string) (config T) {
	c.t.Helper()
	text, found := c.run(workload).Files["/etc/croft/files/"+file]
	if !found {
		c.t.Fatalf("%s has no file %s", workload, file)
	}
	check(c.t, yaml.Unmarshal([]byte(text), &config))
	return config
}

func (c *cluster) traefikFile(ingress string) traefikFile {
	return configOf[struct{ HTTP traefikFile }](c, ingress, "routes.yml").HTTP
}

func TestBothIngressesUseOneNodesNetworkWithoutAServiceOrRoot(t *testing.T) {
	c := starter(t)
	for _, name := range ingresses {
		spec := c.pod(name).Spec
		equal(t, name+" is on the node's network", spec.HostNetwork, true)
		equal(t, name+"'s node", spec.NodeSelector, map[string]string{corev1.LabelHostname: "gate"})
		equal(t, name+" is not root", *spec.SecurityContext.RunAsNonRoot, true)
	}
	for _, o := range c.all("Service") {
		if strings.HasPrefix(o.Namespace, "traefik") || as[corev1.Service](t, o).Spec.Type != "" {
			t.Errorf("%s is a way in", o)
		}
	}
}

func TestEachIngressBindsItsOwnAddressesAndNeverPort80(t *testing.T) {
	const mesh = "[" + hostIP + "]"
	for public, want := range map[string]string{
		", public: 203.0.113.10":                     "203.0.113.10:443",
		", public: 203.0.113.10, bind: 192.168.1.10": "192.168.1.10:443",
		", public: '2001:db8::'":                     "[2001:db8::]:443",
		"":                                           mesh + ":8443",
	} {
		c := reconcile(t, render(t, edit(t, bare, ", public: 203.0.113.10", public), nil), sharedKey, ingresses...)
		equal(t, "internal", c.sockets(c.pod("traefik-internal")), []string{mesh + ":443", mesh + ":8082"})
		equal(t, "edge", c.sockets(c.pod("traefik-edge")), []string{want, mesh + ":8081"})
	}
}

func TestAHostPortCollisionIsRefused(t *testing.T) {
	refused(t, edit(t, bare, "203.0.113.10", "100.64.0.12"), "traefik-internal", "traefik-edge", "port 443")
}

func refused(t *testing.T, source string, words ...string) {
	t.Helper()
	_, err := renderFiles(source, nil)
	for _, word := range words {
		if !mentions(err, word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

func TestEachIngressShowsOnlyItsOwnWildcardAndClass(t *testing.T) {
	c := starter(t)
	for class, want := range map[string]struct{ wildcard, other string }{
		"internal": {"*.in.example.com", "edge"},
		"edge":     {"*.example.com", "internal"},
	} {
		name := "traefik-" + class
		names := specOf[certificate](t, c.get("Certificate", name, "wildcard")).DNSNames
		equal(t, name+"'s certificate", names, []string{want.wildcard})
		equal(t, name+"'s default store", c.get("TLSStore", name, "default").Labels["croft/ingress"], class)
		includes(t, name, c.run(name).Args, "--providers.kubernetesIngress.ingressClass="+class,
			"--providers.kubernetesCRD.ingressClass="+class,
			"--providers.kubernetesCRD.labelSelector=croft/ingress!="+want.other)
	}
	for _, o := range c.all("Ingress") {
		spec := as[networkingv1.Ingress](t, o).Spec
		hasInternalHost := strings.HasSuffix(spec.Rules[0].Host, ".in.example.com")
		equal(t, o.String()+" is internal", *spec.IngressClassName == "internal", hasInternalHost)
		equal(t, o.String()+"'s tls", spec.TLS, nil)
	}
}

func TestADashboardIsOnTheMeshAndForAdministrators(t *testing.T) {
	c := starter(t)
	for _, name := range ingresses {
		file := c.traefikFile(name)
		equal(t, name+"'s dashboard", file.Routers["dashboard"].EntryPoints, []string{"admin"})
		equal(t, name+"'s guards", file.Routers["dashboard"].Middlewares,
			[]string{"rate-limit", "entry", name + "-groups", "auth-sso"})
		equal(t, name+"'s groups", file.Middlewares[name+"-groups"].Plugin.Croft.Groups, "administrators")
		includes(t, name, c.run(name).Args, "--metrics.prometheus.entryPoint=admin")
	}
}

func TestEveryRouteIsRateLimitedAndLosesForgedIdentity(t *testing.T) {
	c := household(t)
	for _, name := range ingresses {
		includes(t, name, c.run(name).Args,
			"--entryPoints.websecure.http.middlewares=rate-limit@file,no-forged-identity@file,entry@file")
		middlewares := c.traefikFile(name).Middlewares
		// With no criterion, Traefik counts by the source's address.
		limit := middlewares["rate-limit"].RateLimit
		if limit.Average != 50 || limit.Burst != 120 || limit.SourceCriterion != nil {
			t.Errorf("%s limits by %+v", name, limit)
		}
		want := map[string]string{
			"X-Auth-Request-User":               "",
			"X_Auth_Request_Email":              "",
			"X-Auth-Request_Groups":             "",
			"X.Auth-Request-Preferred_Username": "",
		}
		equal(t, "removed headers", only(middlewares["no-forged-identity"].Headers.CustomRequestHeaders, want), want)
	}
}

func TestThePlatformsHostsResolveWithoutOutsideDNS(t *testing.T) {
	zone := household(t).get("ConfigMap", "kube-system", "coredns-custom").data(t)["croft.server"]
	head, _, _ := strings.Cut(zone, " {\n")
	equal(t, "zones", strings.Fields(head), []string{"lan.example.com", "auth.example.com", "git.example.com"})
	includes(t, "the zone", strings.Split(zone, `"`), "{{ .Name }} 60 IN A 100.64.0.11")

	c := reconcile(t, render(t, edit(t, bare, "100.64.0.12", "'fd7a::'"), nil), sharedKey, "coredns")
	zone = c.get("ConfigMap", "kube-system", "coredns-custom").data(t)["croft.server"]
	includes(t, "the zone", strings.Split(zone, `"`), "{{ .Name }} 60 IN AAAA fd7a::")
}

func TestTheOperatorIsToldWhichRecordsToCreate(t *testing.T) {
	c, err := planned(oneNode(t))
	check(t, err)
	equal(t, "records", c.Records(nil), []tree.Record{
		{Name: "*.lan.example.com", Address: "100.64.0.11"},
		{Name: "auth.example.com", Address: "203.0.113.10"},
		{Name: "git.example.com", Address: "203.0.113.10"},
	})
}

var solvers = map[string]struct{ certificates, secret, want string }{
	"cloudflare": {
		"certificates: {email: a@example.com, dns: cloudflare}\n",
		"CLOUDFLARE_API_TOKEN",
		`"cloudflare":`,
	},
	"rfc2136": {
		"certificates: {email: a@example.com, dns: rfc2136, " +
			"rfc2136: {nameserver: 'ns.example.com:53', keyName: croft}}\n",
		"TSIG_SECRET",
		`"nameserver":"ns.example.com:53","tsigAlgorithm":"HMACSHA256","tsigKeyName":"croft"`,
	},
	"verbatim": {`certificates:
  email: a@example.com
  dns: solver
  solver: {route53: {region: eu-west-1, accessKeyID: id, secretAccessKeySecretRef: {name: dns-credentials, key: aws}}}
  credentials: {aws: ((secret.AWS_KEY))}
`, "AWS_KEY",
		`"dns01":{"route53":{"accessKeyID":"id","region":"eu-west-1",` +
			`"secretAccessKeySecretRef":{"key":"aws","name":"dns-credentials"}}}`},
}

func TestEachACMESolverGetsItsCredential(t *testing.T) {
	for name, solver := range solvers {
		c := reconcile(t, render(t, bare+solver.certificates, nil), sharedKey, "cert-manager.config")
		o := c.get("ClusterIssuer", "", "platform")
		equal(t, name+"'s contact", specOf[issuer](t, o).ACME.Email, "a@example.com")
		equal(t, name+"'s credential", c.credential(o), madeUp(solver.secret))
		if !strings.Contains(string(o.json), solver.want) {
			t.Errorf("%s lacks %s: %s", name, solver.want, o.json)
		}
	}
}

func TestWhatCallsARouteTrustsThePrivateCA(t *testing.T) {
	c := deploy(t, edit(t, oneNode(t), "certificates: {email: admin@example.com, dns: cloudflare}\n", ""))
	equal(t, "the issuer's key", c.credential(c.get("ClusterIssuer", "", "platform")), madeUp("ca/key"))
	for _, name := range []string{"gatus", "oauth2-proxy", "git-forge"} {
		got := c.run(name)
		for _, variable := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
			equal(t, name+"'s "+variable, ownRoots(t, got.Files[got.Env[variable]]), madeUp("ca/certificate"))
		}
		equal(t, name+"'s CA under ACME", household(t).run(name).Env["SSL_CERT_FILE"], "")
	}
}

func TestTheLoginAsksOAuth2ProxyAndPassesOnWhoSignedIn(t *testing.T) {
	c := starter(t)
	login := specOf[middleware](t, c.get("Middleware", "auth", "sso")).Plugin.Croft
	equal(t, "address", login.Address, "oauth2-proxy.auth.svc.cluster.local:4180")
	equal(t, "groups", login.Groups, "administrators,users")
	includes(t, "people", strings.Split(login.People, "\n"), "admin admin@example.com administrators")
	includes(t, "origins", strings.Fields(login.Origins), "https://home.in.example.com", "https://auth.example.com")
	proxy := c.run("oauth2-proxy")
	includes(t, "oauth2-proxy", proxy.Args,
		"--upstream=static://202", "--code-challenge-method=S256", "--skip-provider-button", "--set-xauthrequest")
	equal(t, "redirect", proxy.Env["OAUTH2_PROXY_REDIRECT_URL"], "https://sso.in.example.com/oauth2/callback")
	equal(t, "client secret", proxy.Env["OAUTH2_PROXY_CLIENT_SECRET"], madeUp("oidc/oauth2-proxy"))
}

func TestANewPersonOrAppRestartsNoIngress(t *testing.T) {
	more := edit(t, bare, "users:\n", "users:\n  guest: {email: guest@example.com, groups: [users]}\n") +
		"apps:\n  blog: {image: registry.test/blog:1.0.0, port: 80}\n"
	before := reconcile(t, render(t, bare, nil), sharedKey, ingresses...)
	after := reconcile(t, render(t, more, nil), sharedKey, ingresses...)
	for _, name := range ingresses {
		old, current := before.get("Deployment", name, name), after.get("Deployment", name, name)
		equal(t, name, string(current.json), string(old.json))
	}
}

func TestARouteIsBehindTheLoginUnlessItSaysOtherwise(t *testing.T) {
	c, got := household(t), map[string]bool{}
	for _, o := range c.all("Ingress") {
		got[o.Namespace] = strings.Contains(o.Annotations[middlewaresKey], sso)
	}
	equal(t, "guarded", got, map[string]bool{
		"glance": true, "gatus": true, "copyparty": true,
		"victoria-metrics": true, "victoria-logs": true, "photos": true, "board": true,
		"auth": false, "dex": false, "git-forge": false, "grafana": false, "wiki": false,
	})
	refused(t, bare+"apps:\n  blog: {image: registry.test/blog:1.0.0, port: 80, expose: edge}\n",
		"login: oidc", "login: none")
}
