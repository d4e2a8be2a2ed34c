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
		got, err := clientOf(t, server).certificateProblem(t.Context(), p, "edge")
		server.Close()
		if err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: want %q, and got %q and %v", name, c.want, got, err)
		}
	}
}
