package rendered

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/authority"
)

// listedKinds maps the resources that Traefik reads to their kinds.
var listedKinds = map[string]string{
	"configmaps": "ConfigMap", "nodes": "Node", "secrets": "Secret", "services": "Service",
	"endpointslices": "EndpointSlice", "ingressclasses": "IngressClass", "ingresses": "Ingress",
	"ingressroutes": "IngressRoute", "ingressroutetcps": "IngressRouteTCP", "ingressrouteudps": "IngressRouteUDP",
	"middlewares": "Middleware", "middlewaretcps": "MiddlewareTCP", "serverstransports": "ServersTransport",
	"serverstransporttcps": "ServersTransportTCP", "tlsoptions": "TLSOption", "tlsstores": "TLSStore",
	"traefikservices": "TraefikService",
}

// serveObjects is as much of an API server as Traefik needs: it lists objects, which never change.
func serveObjects(t *testing.T, objects []*object, ontoLoopback *strings.Replacer) (url string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		kind, query := listedKinds[path.Base(r.URL.Path)], r.URL.Query()
		switch {
		case kind == "", query.Has("sendInitialEvents"):
			http.NotFound(w, r)
			return
		case query.Has("watch"):
			_ = http.NewResponseController(w).Flush() // a client that has gone ends the context
			<-r.Context().Done()
			return
		}
		var items []string
		for _, o := range objects {
			if o.Kind == kind && query.Get("labelSelector") != "croft/ingress!="+o.Labels["croft/ingress"] {
				items = append(items, ontoLoopback.Replace(string(o.json)))
			}
		}
		version := strings.TrimPrefix(strings.TrimPrefix(path.Dir(r.URL.Path), "/apis/"), "/api/")
		fmt.Fprintf(w, `{"apiVersion": %q, "kind": "%sList", "metadata": {"resourceVersion": "1"}, "items": [%s]}`,
			version, kind, strings.Join(items, ","))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// addObject adds what a controller would have made.
func (c *cluster) addObject(format string, args ...any) {
	o := &object{json: fmt.Appendf(nil, format, args...)}
	check(c.t, json.Unmarshal(o.json, o))
	c.objects = append(c.objects, o)
}

// addEndpoints puts a server behind a Service's port named http.
func (c *cluster) addEndpoints(namespace, service string, server *httptest.Server) {
	c.addObject(`{"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
		"metadata": {"namespace": %q, "name": %q, "labels": {"kubernetes.io/service-name": %[2]q}},
		"ports": [{"name": "http", "port": %s}], "endpoints": [{"addresses": ["127.0.0.1"]}]}`,
		namespace, service, portOf(server))
}

func portOf(server *httptest.Server) string { return server.URL[strings.LastIndex(server.URL, ":")+1:] }

// issueAllBut does cert-manager's work for every name but one.
func (c *cluster) issueAllBut(unproved string) {
	ca, err := authority.New("example.com", time.Now())
	check(c.t, err)
	for _, o := range c.all("Certificate") {
		wanted := specOf[certificate](c.t, o)
		if wanted.DNSNames[0] == unproved {
			continue
		}
		pair, err := ca.Issue(wanted.DNSNames[0], time.Now())
		check(c.t, err)
		data, err := json.Marshal(map[string][]byte{"tls.crt": pair.Certificate, "tls.key": pair.Key})
		check(c.t, err)
		c.addObject(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": %q, "name": %q}, "data": %s}`,
			o.Namespace, wanted.SecretName, data)
	}
}

const challengeURI = "/.well-known/acme-challenge/token"

// addSolver makes what cert-manager does for a challenge, as its issuer says.
func (c *cluster) addSolver(host string, server *httptest.Server) {
	for _, o := range c.all("ClusterIssuer") {
		acme := specOf[issuer](c.t, o).ACME
		if acme == nil {
			continue
		}
		template := acme.Solvers[0].HTTP01.Ingress
		c.addObject(`{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
			"metadata": {"namespace": "traefik-edge", "name": "solver", "annotations": %s},
			"spec": {"ingressClassName": %q, "rules": [{"host": %q, "http": {"paths": [{"path": %q, "pathType": "Exact",
				"backend": {"service": {"name": "solver", "port": {"number": 8089}}}}]}}]}}`,
			template.IngressTemplate.Metadata.Annotations, template.IngressClassName, host, challengeURI)
	}
	c.addObject(`{"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "traefik-edge", "name": "solver"},
		"spec": {"ports": [{"name": "http", "port": 8089}]}}`)
	c.addEndpoints("traefik-edge", "solver", server)
}

// answerAs starts a server that says its name, and how it was spoken to.
func answerAs(t *testing.T, name, protocol string) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, name, " ", r.Proto)
	}))
	t.Cleanup(server.Close)
	if protocol == "h2c" {
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
	}
	if protocol == "https" {
		server.StartTLS()
	} else {
		server.Start()
	}
	return server
}

// await fails the test unless a value becomes the wanted one.
func await[T comparable](t *testing.T, what string, want T, get func(context.Context) (T, error)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for got, err := get(ctx); got != want || err != nil; got, err = get(ctx) {
		select {
		case <-ctx.Done():
			t.Fatalf("%s: got %+v and %v, want %+v", what, got, err, want)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// An addresses holds the sockets on loopback that stand for a node's.
type addresses struct{ public, mesh, publicHTTP, meshHTTP string }

// startWithAPI runs both real Traefiks on the objects of a tree, in which example.dev has no certificate yet.
func startWithAPI(t *testing.T, source string) addresses {
	t.Helper()
	c := deploy(t, source)
	for app, protocol := range map[string]string{"blog": "", "notes": "", "grpc": "h2c", "secure": "https"} {
		c.addEndpoints(app, app, answerAs(t, app, protocol))
	}
	c.issueAllBut("example.dev")
	c.addSolver("example.dev", answerAs(t, "solver", ""))
	a := addresses{freeAddress(t), freeAddress(t), freeAddress(t), freeAddress(t)}
	const mesh = "[" + hostIP + "]"
	ontoLoopback := strings.NewReplacer(
		"203.0.113.10:443", a.public, "203.0.113.10:80", a.publicHTTP, "127.0.0.1:8083", a.mesh,
		mesh+":443", a.mesh, mesh+":8081", freeAddress(t), mesh+":8082", freeAddress(t), mesh+":80", a.meshHTTP,
		"192.168.1.20", "127.0.0.1", `"port":5001`, `"port":`+portOf(answerAs(t, "nas", "https")),
		"printer.lan", "localhost", `"port":631`, `"port":`+portOf(answerAs(t, "printer", "")))
	api := serveObjects(t, c.objects, ontoLoopback)
	traefik := obtain(t, nil, "traefik")
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, name := range ingresses {
		p := c.run(name)
		providers := slices.DeleteFunc(slices.Clone(p.Args), func(arg string) bool {
			return !strings.HasPrefix(arg, "--providers.kubernetes")
		})
		startTraefik(t, traefik, p, ontoLoopback, append(providers, "--providers.providersThrottleDuration=10ms",
			"--providers.kubernetesIngress.endpoint="+api, "--providers.kubernetesCRD.endpoint="+api)...)
	}
	return a
}

func awaitAnswer(t *testing.T, v visit, certificate, body string) {
	t.Helper()
	v.from, v.sni = cmp.Or(v.from, outsider), v.host
	await(t, fmt.Sprintf("%+v", v), [2]string{certificate, body}, func(ctx context.Context) ([2]string, error) {
		got, err := v.try(ctx)
		return [2]string{got.Certificate, strings.TrimSpace(got.Body)}, err
	})
}

// awaitPlain waits for the body, or else for the redirect, that port 80 answers with.
func awaitPlain(t *testing.T, address, host, uri, want string) {
	t.Helper()
	await(t, host+uri, want, func(ctx context.Context) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+uri, nil)
		check(t, err)
		request.Host = host
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return cmp.Or(response.Header.Get("Location"), string(body)), err
	})
}

const (
	edgeWildcard     = "*.example.com"
	internalWildcard = "*.in.example.com"
	noRoute          = "404 page not found"
)

var internalNames = []string{"in.example.com", "notes.example.com", "notes.home.arpa"}

func TestTraefikServesEveryNameAndBackendWhileOneNameIsUnproved(t *testing.T) {
	a := startWithAPI(t, bare+byHTTP+namedApps)
	for _, address := range []string{a.public, a.mesh} {
		for _, host := range []string{"example.com", "www.example.com", "example.org"} {
			awaitAnswer(t, visit{to: address, host: host}, host, "blog HTTP/1.1")
		}
		awaitAnswer(t, visit{to: address, host: "example.dev"}, edgeWildcard, "blog HTTP/1.1")
	}
	for _, host := range internalNames {
		awaitAnswer(t, visit{to: a.mesh, host: host}, host, "notes HTTP/1.1")
		awaitAnswer(t, visit{to: a.public, host: host}, edgeWildcard, noRoute)
	}
	for label, body := range map[string]string{
		"notes": "notes HTTP/1.1", "grpc": "grpc HTTP/2.0", "secure": "secure HTTP/1.1",
		"nas": "nas HTTP/1.1", "printer": "printer HTTP/1.1", "strict": "Internal Server Error", "unknown": noRoute,
	} {
		awaitAnswer(t, visit{to: a.mesh, host: label + ".in.example.com"}, internalWildcard, body)
	}
	// cert-manager's own check comes by the mesh address, and the ACME server's by the public one.
	for _, address := range []string{a.publicHTTP, a.meshHTTP} {
		awaitPlain(t, address, "example.dev", challengeURI, "solver HTTP/1.1")
		for _, host := range []string{"example.dev", "notes.in.example.com", "unknown.in.example.com"} {
			awaitPlain(t, address, host, "/page?a=b", "https://"+host+"/page?a=b")
		}
	}
}

// Such a route is an IngressRoute, in which Traefik refuses the names that an Ingress has for its middlewares.
func TestTheLoginGuardsAnUpstreamAndABackendWithAProtocol(t *testing.T) {
	apps := edit(t, namedApps, "verify: false}, login: none,", "verify: false},")
	apps = edit(t, apps, "protocol: h2c,", "protocol: h2c, login: proxy, groups: [administrators],")
	a := startWithAPI(t, bare+byHTTP+apps)
	for _, host := range []string{"nas.in.example.com", "grpc.in.example.com"} {
		// The login refuses a script that has no session, without asking oauth2-proxy.
		v := visit{from: outsider, to: a.mesh, sni: host, host: host}
		v.header = http.Header{"Accept": {"application/json"}}
		await(t, host, http.StatusUnauthorized, func(ctx context.Context) (int, error) {
			got, err := v.try(ctx)
			return got.Status, err
		})
	}
}

func TestAtASharedAddressAnInternalNameInAnotherDomainStaysPrivate(t *testing.T) {
	site := soleNode("{public: 203.0.113.10}", "{http: true, private: 127.0.10.0/24}") + byHTTP
	a := startWithAPI(t, site+edit(t, namedApps, "ingress: {http: true}\n", ""))
	awaitAnswer(t, visit{to: a.public, host: "example.org"}, "example.org", "blog HTTP/1.1")
	for _, host := range internalNames {
		awaitAnswer(t, visit{from: privateClient, to: a.public, host: host}, host, "notes HTTP/1.1")
		awaitAnswer(t, visit{to: a.public, host: host}, edgeWildcard, noRoute)
	}
	awaitPlain(t, a.publicHTTP, "example.dev", challengeURI, "solver HTTP/1.1")
}

// A tunnel speaks only HTTPS to the edge, and a CDN may redirect the ACME server there.
func TestAChallengeIsAnsweredOverHTTPSAheadOfTheAppsOwnRoute(t *testing.T) {
	// With a protocol, one long rule has all of the app's hosts.
	const hosts = "hosts: [secure, example.net, www.example.net, mail.example.net, example.dev],"
	apps := edit(t, namedApps, ", example.dev]", "]")
	a := startWithAPI(t, bare+byHTTP+edit(t, apps, "secure: {<<: *app,", "secure: {<<: *app, expose: edge, "+hosts))
	awaitAnswer(t, visit{to: a.public, host: "example.dev"}, edgeWildcard, "secure HTTP/1.1")
	awaitAnswer(t, visit{to: a.public, host: "example.dev", path: challengeURI}, edgeWildcard, "solver HTTP/1.1")
}

// outsideDNS stands for the name servers that the cluster forwards to.
const outsideDNS = `.:%s {
    bind 127.0.0.1
    template IN A {
        answer "{{ .Name }} 60 IN A 198.51.100.1"
    }
    template IN AAAA {
        answer "{{ .Name }} 60 IN AAAA 2001:db8::1"
    }
    template IN MX {
        answer "{{ .Name }} 60 IN MX 10 mail.example.net."
    }
}
`

func TestTheDNSStubTakesOnlyThePlatformsOwnNamesOfADomain(t *testing.T) {
	c := reconcile(t, render(t, bare+namedApps, nil), sharedKey, "coredns")
	stub, outside := freeAddress(t), freeAddress(t)
	_, stubPort, _ := net.SplitHostPort(stub)
	_, outsidePort, _ := net.SplitHostPort(outside)
	ontoLoopback := strings.NewReplacer("/etc/resolv.conf", outside, "    errors\n", "    bind 127.0.0.1\n")
	zones := ontoLoopback.Replace(c.get("ConfigMap", "kube-system", "coredns-custom").data(t)["croft.server"])
	corefile := filepath.Join(t.TempDir(), "Corefile")
	check(t, os.WriteFile(corefile, []byte(zones+fmt.Sprintf(outsideDNS, outsidePort)), 0o600))
	daemon(t, obtain(t, os.DirFS("../lab"), "coredns"), "-conf", corefile, "-dns.port", stubPort)

	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", stub)
	}}
	const mesh, elsewhere = "100.64.0.12", "198.51.100.1 2001:db8::1"
	for name, want := range map[string]string{
		"example.com": mesh, "www.example.com": mesh, "example.org": mesh, "in.example.com": mesh,
		"notes.example.com": mesh, "notes.home.arpa": mesh,
		"git.example.com": elsewhere, "www.example.org": elsewhere, "example.com.example.org": elsewhere,
	} {
		await(t, name, want, func(ctx context.Context) (string, error) {
			found, err := resolver.LookupHost(ctx, name+".")
			slices.Sort(found)
			return strings.Join(found, " "), err
		})
	}
	mail, err := resolver.LookupMX(t.Context(), "example.com.")
	check(t, err)
	equal(t, "the domain's mail server", mail[0].Host, "mail.example.net.")
}
