//go:build full

package rendered

import (
	"testing"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
)

// databaseObject returns the Database of the only app, given the locales that databases have been made with.
func databaseObject(t *testing.T, database string, locales map[string]string) *object {
	t.Helper()
	s, err := specFrom(withTenants(1, database))
	check(t, err)
	production := platform.Production(s)
	production.Site.Locales = locales
	p, err := production.Plan(plan.Cluster)
	check(t, err)
	files, err := filesOf(repo.Describe(p), nil)
	check(t, err)
	return reconcile(t, pushed(t, files), sharedKey).get("Database", "postgres", "app0")
}

// keepsLocales needs the namespace postgres to exist.
func (s apiServer) keepsLocales(t *testing.T) {
	t.Helper()
	const older = `{"apiVersion": "postgresql.cnpg.io/v1", "kind": "Database",
		"metadata": {"name": "app0", "namespace": "postgres"},
		"spec": {"cluster": {"name": "postgres"}, "name": "app0", "owner": "app0", "databaseReclaimPolicy": "retain"}}`
	withNone := map[string]string{"app0": ""}
	type spec = map[string]any
	equal(t, "a database that was made with no locale",
		specOf[spec](t, databaseObject(t, "true", withNone)), specOf[spec](t, parsed(t, []byte(older))))

	for _, o := range []*object{
		parsed(t, []byte(older)),
		databaseObject(t, "{extensions: [hstore], locale: C}", withNone),
		databaseObject(t, "{locale: de_DE.UTF-8}", withNone), // it has been converted
		databaseObject(t, "true", map[string]string{"app0": "de_DE.UTF-8"}),
	} {
		_, err := s.apply(t.Context(), o, false)
		check(t, err)
	}

	convertedAgain := databaseObject(t, "{locale: C.UTF-8}", map[string]string{"app0": "de_DE.UTF-8"})
	_, err := s.apply(t.Context(), convertedAgain, true)
	equal(t, "a change is refused", mentions(err, "localeCType is immutable"), true)
	equal(t, "so Flux replaces the object", convertedAgain.Annotations["kustomize.toolkit.fluxcd.io/force"], "enabled")
	equal(t, "which keeps the database", specOf[spec](t, convertedAgain)["databaseReclaimPolicy"], any("retain"))
}
