//go:build full

package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/e2e/lab"
)

// deleteData removes an app that has a database and a volume, and then deletes what it has left.
func (p *platform) deleteData(t *testing.T, app, configWithout string) {
	t.Helper()
	ctx := t.Context()
	must(t, p.try(ctx, "data", "delete", app, "--yes").shows(2, "has an owner"))
	must(t, p.write(configWithout))
	must(t, p.try(ctx, "render").shows(0, "no owner", "data delete "+app))
	must(t, p.try(ctx, "data", "delete", app, "--yes").shows(2, "nothing was deleted", "push"))
	must(t, p.push(ctx, configWithout))
	must(t, p.runAll(ctx, []string{p.Program("flux"), "reconcile", "kustomization", "flux-system", "--with-source"}))
	eventually(t, "the data is deleted", func(ctx context.Context) error {
		return p.try(ctx, "data", "delete", app, "--yes").shows(0, "the database "+app, "the namespace "+app)
	})
	left, err := p.Exec(ctx, "postgres", "postgres-1", "psql", "-XAtc", "SELECT rolname FROM pg_roles")
	must(t, err)
	if slices.Contains(strings.Fields(left), app) {
		t.Errorf("these roles are left: %s", left)
	}
	eventually(t, "its claim is gone", func(ctx context.Context) error {
		claims, err := lab.List[corev1.PersistentVolumeClaim](ctx, p.Lab,
			"/api/v1/namespaces/"+app+"/persistentvolumeclaims")
		if len(claims) > 0 {
			return errors.New(claims[0].Name + " remains")
		}
		return err
	})
	must(t, p.try(ctx, "data", "delete", app, "--yes").shows(2, "has left no data"))
	must(t, p.change(ctx, configWithout))
}
