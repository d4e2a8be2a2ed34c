package rendered

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

type role struct {
	Name                            string
	Login                           bool
	Superuser, CreateDB, CreateRole bool
	DatabaseRoleReclaimPolicy       string
}

type database struct {
	Name, Owner, DatabaseReclaimPolicy string
}

func TestOnePinnedPostgresHasNoSuperuserPasswordAndKeepsTenantsApart(t *testing.T) {
	type server struct {
		Instances             int
		EnableSuperuserAccess *bool
		Affinity              struct{ NodeSelector map[string]string }
		PostgreSQL            struct {
			HBA []string `json:"pg_hba"`
		}
	}
	c := reconcile(t, render(t, bare+"postgres: {node: gate}\n", nil), sharedKey, "postgres")
	c.need("postgres", "HelmRelease", "cnpg-system", "cloudnative-pg")
	want := server{Instances: 1, EnableSuperuserAccess: new(false)}
	want.Affinity.NodeSelector = map[string]string{corev1.LabelHostname: "gate"}
	want.PostgreSQL.HBA = []string{
		"host all postgres all reject",
		"host sameuser all all scram-sha-256",
		"host all all all reject",
	}
	equal(t, "the Cluster", specOf[server](t, c.get("Cluster", "postgres", "postgres")), want)
}

func TestDatabaseNamesDropHyphensAndMayNotCollide(t *testing.T) {
	c := household(t)
	equal(t, "database", specOf[database](t, c.get("Database", "postgres", "git-forge")),
		database{"gitforge", "gitforge", "retain"})
	equal(t, "user", c.get("Secret", "postgres", "tenant-git-forge").data(t)["username"], "gitforge")
	refused(t, bare+"apps:\n  a-b: &app {image: registry.test/a:1.0.0, database: true}\n  ab: *app\n", "a-b and ab")
}

func TestATenantStartsOnlyOnceItsDatabaseExists(t *testing.T) {
	c, tenants := household(t), []string{}
	for _, o := range c.all("Database") {
		tenants = append(tenants, o.Name)
		equal(t, o.Name+" waits", c.stages[o.Name].after[o.stage], true)
	}
	includes(t, "tenants", tenants, "dex", "gatus", "photos", "git-forge")

	files := render(t, bare+"apps:\n  board: {manifests: manifests, database: true}\n", nil)
	c = reconcile(t, files, sharedKey, "board.manifests")
	c.need(c.pod("web").owner.stage, "Database", "postgres", "board")
}
