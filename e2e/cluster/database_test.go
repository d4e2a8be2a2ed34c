//go:build full

package cluster

import (
	"context"
	"testing"
)

func TestFullATenantHasAUnicodeLocaleAndALimit(t *testing.T) {
	p, ctx := shared(t), t.Context()
	got, err := p.psql(ctx, "reader", "reader", "select chr(201) ilike chr(233), datcollate, rolconnlimit "+
		"from pg_database, pg_roles where datname = current_database() and rolname = current_user")
	must(t, err)
	must(t, differs("t|C|50", got))

	setLimit := func(limit string) {
		_, err := p.Exec(context.WithoutCancel(ctx), "postgres", "postgres-1",
			"psql", "--command", "alter role reader connection limit "+limit)
		must(t, err)
	}
	// Miniflux keeps one connection open.
	setLimit("1")
	defer setLimit("50")
	eventually(t, "status naming the tenant", func(ctx context.Context) error {
		return p.try(ctx, "status").shows(1, "raise apps.reader.database.connections")
	})
}
