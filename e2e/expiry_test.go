package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"
)

const day = 24 * time.Hour

// yearLongCertificate returns one for loopback that has some days left, with its key, as PEM.
func yearLongCertificate(t *testing.T, daysLeft int) (certificate, key []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	end := time.Now().Add(time.Duration(daysLeft) * day)
	template := &x509.Certificate{
		NotBefore: end.Add(-365 * day), NotAfter: end, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

// daysLeft says how long each of a cluster's certificates has.
type daysLeft struct{ api, kubeconfig, core, gate int }

// pointAtAgedCluster gives a platform a stand-in for an API server, with a server and an agent.
func (p *platform) pointAtAgedCluster(t *testing.T, id string, left daysLeft) {
	t.Helper()
	const (
		ready   = `"conditions": [{"type": "Ready", "status": "True"}]`
		metrics = `k3s_certificate_expiration_seconds{subject="CN=k3s-server-ca@1",usages="CertSign"} 1` + "\n" +
			`k3s_certificate_expiration_seconds{subject="CN=x,O=system:nodes",usages="ClientAuth"} %e` + "\n"
	)
	answers := map[string]string{
		"/croft": fmt.Sprintf(`{"data": {"platform": %q}}`, id),
		"/nodes": `{"items": [
			{"metadata": {"name": "core", "labels": {"node-role.kubernetes.io/control-plane": "true"}},
				"status": {` + ready + `}},
			{"metadata": {"name": "gate"},
				"status": {` + ready + `, "addresses": [{"type": "InternalIP", "address": "100.64.0.12"}]}}]}`,
		"/core/proxy/metrics": fmt.Sprintf(metrics, float64(left.core)*day.Seconds()),
		"/gate/proxy/metrics": fmt.Sprintf(metrics, float64(left.gate)*day.Seconds()),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Now().After(r.TLS.PeerCertificates[0].NotAfter) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		for suffix, answer := range answers {
			if strings.HasSuffix(r.URL.Path, suffix) {
				fmt.Fprint(w, answer)
				return
			}
		}
		http.NotFound(w, r)
	}))
	served, servedKey := yearLongCertificate(t, left.api)
	pair, err := tls.X509KeyPair(served, servedKey)
	must(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	const kubeconfig = "current-context: test\n" +
		"contexts: [{name: test, context: {cluster: test, user: test}}]\n" +
		"clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %q}}]\n" +
		"users: [{name: test, user: {client-certificate-data: %q, client-key-data: %q}}]\n"
	own, ownKey := yearLongCertificate(t, left.kubeconfig)
	encode := base64.StdEncoding.EncodeToString
	p.Write("kubeconfig", fmt.Sprintf(kubeconfig, server.URL, encode(served), encode(own), encode(ownKey)))
	p.Env = []string{"KUBECONFIG=" + path.Join(p.Dir, "kubeconfig")}
}

func TestStatusSaysWhichOfK3sCertificatesEnds(t *testing.T) {
	t.Parallel()
	p, id := renderedPlatform(t)
	const restart = "ssh -t 127.0.0.1 sudo systemctl restart k3s"
	copyAgain := "/etc/rancher/k3s/k3s.yaml >'" + path.Join(p.Dir, "kubeconfig") + "'.new) && mv"
	for left, want := range map[daysLeft][]string{
		{300, 70, 70, 70}:   nil,
		{20, 300, 300, 300}: {"warning: a certificate of the k3s server expires on", restart},
		{300, 20, 20, 300}:  {"the k3s server expires on", "after that restart, copy it again", copyAgain},
		{300, 20, 300, 300}: {"warning: your kubeconfig's certificate expires on", copyAgain},
		{300, 300, 300, 20}: {"k3s on gate expires on", "ssh -t 100.64.0.12 sudo systemctl restart k3s-agent"},
		{300, 300, 300, -1}: {"problem: a certificate of k3s on gate expired on"},
		{300, -1, 300, 300}: {"Your kubeconfig's certificate expired on", copyAgain},
		{-1, -1, -1, -1}:    {"the certificate of the cluster test expired on", restart, copyAgain},
	} {
		p.pointAtAgedCluster(t, id, left)
		status := p.Try("", "status")
		contains(t, status.Stdout+status.Stderr, want...)
		if want == nil && strings.Contains(status.Stdout+status.Stderr, "expire") {
			t.Errorf("a false alarm: %+v", status)
		}
	}
}
