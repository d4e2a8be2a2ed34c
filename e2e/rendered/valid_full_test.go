//go:build full

package rendered

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/internal/secrets"
)

func TestFullAnAPIServerAcceptsEveryObject(t *testing.T) {
	s := startAPIServer(t)
	namespace := parsed(t, []byte(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "flux-system"}}`))
	_, err := s.apply(t.Context(), namespace, false)
	check(t, err)

	// The server reads the certificate in a TLS Secret, so a made-up one will not do.
	ca := secrets.Values{}
	_, err = ca.FillAuthority("example.com")
	check(t, err)
	starter := func(t *testing.T) *cluster { t.Helper(); return reconcile(t, render(t, twoNodes(), ca), sharedKey) }

	t.Run("remotes", func(t *testing.T) { s.accepts(t.Context(), reconcile(t, render(t, withRemotes, ca), sharedKey)) })
	t.Run("one node", func(t *testing.T) { s.accepts(t.Context(), household(t)) })
	t.Run("two nodes", func(t *testing.T) { s.accepts(t.Context(), starter(t)) })
	for name, source := range map[string]string{
		"services": withServices, "folders": withFolders, "grants": withGrants(), "registries": withRegistries,
		"jobs": withJobs,
	} {
		t.Run(name, func(t *testing.T) { s.accepts(t.Context(), reconcile(t, render(t, source, ca), sharedKey)) })
	}
	t.Run("locales", s.keepsLocales)
	for name, solver := range solvers {
		t.Run(name, func(t *testing.T) { s.accepts(t.Context(), deploy(t, bare+solver.certificates)) })
	}
	t.Run("random files", func(t *testing.T) {
		check(t, seed())
		rapid.Check(t, func(t *rapid.T) {
			f := drawFile(t)
			maps.Copy(f.secrets, ca)
			s.accepts(t.Context(), reconcile(t, render(t, f.String(), f.secrets), sharedKey))
		})
	})

	t.Run("and would object to a mistake", func(t *testing.T) {
		c := starter(t)
		s.accepts(t.Context(), c)
		spoil := func(o *object, old, replacement string) ([]string, error) {
			return s.apply(t.Context(), parsed(t, bytes.ReplaceAll(o.json, []byte(old), []byte(replacement))), true)
		}
		postgres := c.get("Cluster", "postgres", "postgres")
		if _, err := spoil(postgres, "enablePDB", "enablePdb"); !mentions(err, "enablePdb") {
			t.Errorf("an unknown field gives %v", err)
		}
		release := c.get("HelmRelease", "grafana", "grafana")
		if _, err := spoil(release, "RetryOnFailure", "RemediateOnFailure"); !mentions(err, "retryInterval") {
			t.Errorf("a strategy that takes no interval gives %v", err)
		}
		// The server learns of a namespace's labels through a cache.
		check(t, lab.Await(t.Context(), patience, func(context.Context) error {
			warnings, err := spoil(c.pod("reader").owner, `"runAsNonRoot":true`, `"runAsNonRoot":false`)
			if err == nil && !strings.Contains(strings.Join(warnings, ""), "PodSecurity") {
				return errors.New("a pod that may run as root draws no warning")
			}
			return err
		}))
	})
}

// accepts fails on a warning too, which is how Pod Security admission answers a template that breaks its namespace's
// level.
func (s apiServer) accepts(ctx context.Context, c *cluster) {
	for _, o := range c.all("Namespace") {
		_, err := s.apply(ctx, o, false)
		check(c.t, err)
	}
	for _, o := range c.objects {
		if warnings, err := s.apply(ctx, o, true); err != nil {
			c.t.Error(err)
		} else if warnings != nil {
			c.t.Errorf("%s: %v", o, warnings)
		}
	}
}

func parsed(t *testing.T, text []byte) *object {
	t.Helper()
	o := &object{json: text}
	check(t, json.Unmarshal(text, o))
	return o
}
