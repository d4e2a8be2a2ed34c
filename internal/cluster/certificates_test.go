package cluster

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/authority"
)

func TestStatusExaminesTheCertificateThatAnIngressServes(t *testing.T) {
	ca, err := authority.New("example.com", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	pair, err := ca.Issue("*.example.com", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	const (
		certificate = `{"spec": {"issuerRef": {"name": "new"}},
			"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`
		failingIssuer = `{"status": {"conditions": [
			{"type": "Ready", "status": "False", "message": "x509: certificate signed by unknown authority"}]}}`
	)
	roots := []string{string(ca.Certificate)}
	for name, c := range map[string]struct {
		authority              plan.CertificateAuthority
		issuedBy, issuer, want string
	}{
		"trusted":              {plan.CertificateAuthority{Roots: roots}, "new", "", ""},
		"with no roots":        {plan.CertificateAuthority{}, "new", "", "give its roots in certificates.roots"},
		"from a former root":   {plan.CertificateAuthority{FormerRoots: roots}, "new", "", "delete secret wildcard"},
		"before the issuer":    {plan.CertificateAuthority{Roots: roots}, "old", "", "former authority: Flux makes"},
		"with a failed issuer": {plan.CertificateAuthority{}, "old", failingIssuer, "certificates.serverRoots"},
	} {
		served := corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: pair.Certificate}}
		served.Annotations = map[string]string{"cert-manager.io/issuer-name": c.issuedBy}
		objects := map[string]any{
			certManagerAPI + "/namespaces/edge/certificates/wildcard": json.RawMessage(certificate),
			"/api/v1/namespaces/edge/secrets/wildcard":                served,
		}
		if c.issuer != "" {
			objects[certManagerAPI+"/clusterissuers/new"] = json.RawMessage(c.issuer)
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if objects[r.URL.Path] == nil {
				http.NotFound(w, r)
				return
			}
			_ = json.NewEncoder(w).Encode(objects[r.URL.Path])
		}))
		p := &plan.Plan{Graph: &plan.Graph{Site: plan.Site{Authority: c.authority}}}
		wildcard := servedCertificate{namespace: "edge", name: "wildcard"}
		got, err := clientOf(t, server).certificateProblem(t.Context(), p, wildcard)
		server.Close()
		if err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: want %q, and got %q and %v", name, c.want, got, err)
		}
	}
}

func TestStatusNamesEachUnprovedHostWithItsOwnChallenge(t *testing.T) {
	hosts := []plan.Hostname{{Zone: plan.OtherZone, Name: "example.org"}, {Zone: plan.OtherZone, Name: "example.net"}}
	route := &plan.Route{Exposure: plan.Edge, Hosts: hosts}
	build := func(*plan.Graph) (plan.Body, error) { return plan.Body{}, nil }
	p, err := plan.Platform{
		Site: plan.Site{Authority: plan.CertificateAuthority{HTTPIssuer: "http"}},
		Definitions: []plan.Definition{
			{Cluster: build, Component: plan.Component{Name: "edge", Role: plan.EdgeIngress}},
			{Cluster: build, Component: plan.Component{Name: "blog", Route: route}},
		},
	}.Plan(plan.Cluster)
	if err != nil {
		t.Fatal(err)
	}
	objects := map[string]string{
		certManagerAPI + "/clusterissuers/http": `{}`,
		"/apis/acme.cert-manager.io/v1/namespaces/edge/challenges": `{"items": [
			{"spec": {"dnsName": "example.net"}, "status": {"reason": "no such host"}},
			{"spec": {"dnsName": "example.org"}, "status": {"reason": "connection refused"}}]}`,
	}
	for _, c := range p.Site.HostCertificates(p.Component("blog")) {
		objects[certManagerAPI+"/namespaces/edge/certificates/"+c.Name] =
			`{"spec": {"issuerRef": {"name": "http"}, "dnsNames": ["` + c.Host.Name + `"]}}`
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if objects[r.URL.Path] == "" {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(json.RawMessage(objects[r.URL.Path]))
	}))
	defer server.Close()
	const want = `the host "example.org" of blog has no certificate yet: connection refused
the host "example.net" of blog has no certificate yet: no such host`
	if got := strings.Join(clientOf(t, server).certificateProblems(t.Context(), p), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
