//go:build release

package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/lab"
)

func TestReleaseTheLoginOutlivesAChangeOfAuthority(t *testing.T) {
	p := shared(t)
	ctx := t.Context()
	acme, err := p.StartACME(ctx, "example.com")
	must(t, err)
	privateCA, err := p.secret(ctx, "ca/certificate")
	must(t, err)
	p.roots.AppendCertsFromPEM([]byte(acme.Roots))

	t.Run("from the private CA to ACME", func(t *testing.T) {
		p.altered = true
		config := croftYAML + fmt.Sprintf(`
certificates:
  email: ops@example.com
  server: %s
  roots: %q
  serverRoots: %q
  dns: rfc2136
  rfc2136: {nameserver: %q, keyName: %s}
  resolvers: %[4]q
`, acme.Directory, acme.Roots, acme.ServerRoots, acme.Nameserver, acme.KeyName)
		must(t, p.write(config))
		_, err := p.run(ctx, acme.Key, p.croft, "secrets", "set", "TSIG_SECRET", "--cluster")
		must(t, err)
		p.changeAuthority(t, config, acme.Roots, func(t *testing.T) {
			t.Helper()
			// cert-manager waits a minute between making a challenge's record and having it checked.
			must(t, p.try(ctx, "status").shows(1, "still serves a certificate from the former authority"))
		})
	})
	t.Run("and back", func(t *testing.T) {
		p.changeAuthority(t, croftYAML, privateCA, func(*testing.T) {})
		p.altered = false
	})
}

// changeAuthority pushes config, and signs in until both ingresses serve a certificate from root, and once more. It
// calls meanwhile once the pods that call the ingresses have been replaced.
func (p *platform) changeAuthority(t *testing.T, config, root string, meanwhile func(*testing.T)) {
	t.Helper()
	ctx := t.Context()
	password, err := p.secret(ctx, "users/admin")
	must(t, err)
	signIn := func(ctx context.Context) error {
		if err := p.trySignIn(ctx, internal("home"), password); err != nil {
			return err
		}
		return p.trySignIn(ctx, edge("own-login")+"/oidc/start", password)
	}
	eventually(t, "a sign-in before the change", signIn)
	formerPods, err := p.callers(ctx)
	must(t, err)

	must(t, p.push(ctx, config))
	must(t, p.fetchNow(ctx))
	replaced, signIns := false, 0
	must(t, lab.Await(ctx, rollout, func(ctx context.Context) error {
		if err := signIn(ctx); err == nil {
			signIns++
		} else if !errors.Is(err, errNoBackend) {
			t.Errorf("a sign-in during the change: %v", err)
		}
		internalErr, edgeErr := p.serves(ctx, "home"+internalDomain, root), p.serves(ctx, "www.example.com", root)
		pods, err := p.callers(ctx)
		if err != nil {
			return err
		}
		hasFormerPod := slices.ContainsFunc(pods, func(pod string) bool { return slices.Contains(formerPods, pod) })
		if hasFormerPod && (internalErr == nil || edgeErr == nil) {
			t.Errorf("an ingress has its new certificate, while some of %v are still among %v", formerPods, pods)
		}
		if !hasFormerPod && !replaced {
			replaced = true
			meanwhile(t)
		}
		return errors.Join(internalErr, edgeErr)
	}))
	if signIns == 0 {
		t.Error("nobody signed in during the change")
	}

	must(t, p.converge(ctx))
	must(t, signIn(ctx))
	eventually(t, "a healthy status", func(ctx context.Context) error { return p.try(ctx, "status").shows(0) })
}

// callers names the running pods that call the ingresses. Grafana's is only a placeholder.
func (p *platform) callers(ctx context.Context) (names []string, err error) {
	pods, err := p.pods(ctx)
	for _, pod := range pods {
		if slices.Contains([]string{"auth", "gatus", "own-login"}, pod.Namespace) {
			names = append(names, pod.Name)
		}
	}
	return names, err
}

// serves fails unless the certificate for a host comes from root.
func (p *platform) serves(ctx context.Context, host, root string) error {
	conn, err := p.Workstation.DialContext(ctx, "tcp", p.Gate.Mesh+":443")
	if err != nil {
		return err
	}
	defer conn.Close()
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(root))
	return tls.Client(conn, &tls.Config{ServerName: host, RootCAs: pool}).HandshakeContext(ctx)
}

// errNoBackend is what a request meets, in any rollout, if it is sent to a pod in the instant when that is replaced.
// A pod that distrusts the provider answers 500 itself.
var errNoBackend = errors.New("the ingress reached no pod")

// trySignIn signs the administrator in from a new browser, and tries nothing twice.
func (p *platform) trySignIn(ctx context.Context, link, password string) error {
	v := p.onTheMesh()
	page, err := v.get(ctx, link)
	if err == nil && page.status == http.StatusOK {
		values := url.Values{"login": {"admin@example.com"}, "password": {password}}
		page, err = v.send(ctx, http.MethodPost, page.url.String(), values.Encode(),
			http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	}
	switch {
	case err != nil:
		return err
	case page.status >= http.StatusBadGateway && !strings.Contains(page.body, "x509"):
		return fmt.Errorf("%w: %w", errNoBackend, page.unexpected())
	case page.status != http.StatusOK || !strings.HasPrefix(link, "https://"+page.url.Host):
		return page.unexpected()
	}
	return nil
}
