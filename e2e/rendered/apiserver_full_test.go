//go:build full

package rendered

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/croft/croft/e2e/lab"
)

// An apiServer is a real one on loopback, with no nodes and no controllers.
type apiServer struct {
	url, token string
	client     *http.Client
	// certificate is the path of its own.
	certificate string
	// as names a user to act as, in place of the administrator.
	as string
}

func obtainControlPlane(t *testing.T) lab.ControlPlane {
	t.Helper()
	// The caches and the settings of go and micromamba are in the user's own folders.
	for name, value := range userFolders {
		defer t.Setenv(name, os.Getenv(name))
		t.Setenv(name, value)
	}
	plane, err := lab.ObtainControlPlane(t.Context())
	check(t, err)
	return plane
}

func startAPIServer(t *testing.T) apiServer {
	t.Helper()
	s, plane := startBareAPIServer(t)
	s.define(t, plane.Manifests)
	return s
}

// startBareAPIServer starts one that has only Kubernetes' own kinds.
func startBareAPIServer(t *testing.T) (apiServer, lab.ControlPlane) {
	t.Helper()
	plane, dir := obtainControlPlane(t), t.TempDir()
	address, etcd, peer := freeAddress(t), "http://"+freeAddress(t), "http://"+freeAddress(t)
	s := apiServer{url: "https://" + address, token: rand.Text(), certificate: filepath.Join(dir, "apiserver.crt")}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	keyFile, tokenFile := filepath.Join(dir, "key.pem"), filepath.Join(dir, "tokens.csv")
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
	check(t, os.WriteFile(tokenFile, []byte(s.token+",flux,flux,system:masters\n"), 0o600))

	daemon(t, plane.Etcd, "--data-dir="+filepath.Join(dir, "etcd"),
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	host, port, _ := strings.Cut(address, ":")
	daemon(t, plane.APIServer, "--etcd-servers="+etcd, "--bind-address="+host, "--secure-port="+port, "--cert-dir="+dir,
		"--advertise-address="+host, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.43.0.0/16",
		"--token-auth-file="+tokenFile, "--authorization-mode=RBAC",
		"--allow-privileged", // as k3s does
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile)
	check(t, lab.Await(t.Context(), patience, func(ctx context.Context) error {
		certificate, err := os.ReadFile(s.certificate)
		if err != nil {
			return err
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(certificate)
		s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
		_, err = s.request(ctx, http.MethodGet, "/readyz", nil)
		return err
	}))
	return s, plane
}

// define installs the CRDs among manifests, and waits until they are served.
func (s apiServer) define(t *testing.T, manifests string) {
	t.Helper()
	crds := map[string]*object{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var text json.RawMessage
		err := decoder.Decode(&text)
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		if o := (&object{json: text}); json.Unmarshal(text, o) == nil && o.Kind == "CustomResourceDefinition" {
			crds[o.Name] = o
		}
	}
	for _, crd := range crds {
		_, err := s.apply(t.Context(), crd, false)
		check(t, err)
	}
	for _, crd := range crds {
		spec := specOf[struct {
			Group    string
			Names    struct{ Plural string }
			Versions []struct {
				Name    string
				Storage bool
			}
		}](t, crd)
		for _, version := range spec.Versions {
			if version.Storage {
				check(t, lab.Await(t.Context(), patience, func(ctx context.Context) error {
					collection := path.Join("/apis", spec.Group, version.Name, spec.Names.Plural)
					_, err := s.request(ctx, http.MethodGet, collection, nil)
					return err
				}))
			}
		}
	}
}

// apply does a server-side apply, as Flux does, and refuses unknown fields.
func (s apiServer) apply(ctx context.Context, o *object, dryRun bool) (warnings []string, err error) {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	at := path.Join("/apis", o.APIVersion)
	if resource.Group == "" {
		at = "/api/v1"
	}
	if o.Namespace != "" {
		at = path.Join(at, "namespaces", o.Namespace)
	}
	query := url.Values{"fieldManager": {"flux"}, "force": {"true"}, "fieldValidation": {"Strict"}}
	if dryRun {
		query.Set("dryRun", "All")
	}
	location := path.Join(at, resource.Resource, o.Name) + "?" + query.Encode()
	warnings, err = s.request(ctx, http.MethodPatch, location, o.json)
	return warnings, wrap(o.String(), err)
}

func (s apiServer) request(ctx context.Context, method, path string, body []byte) (warnings []string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	if s.as != "" {
		request.Header.Set("Impersonate-User", s.as)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s: %s", response.Status, answer)
	}
	return response.Header.Values("Warning"), err
}
