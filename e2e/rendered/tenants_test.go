package rendered

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func withTenants(count int, database string) string {
	var apps strings.Builder
	for i := range count {
		fmt.Fprintf(&apps, "  app%d: {image: registry.test/app:1.0.0, node: core, database: %s}\n", i, database)
	}
	return bare + "apps:\n" + apps.String()
}

func TestTheServerHasRoomForEveryTenantAtItsLimit(t *testing.T) {
	for _, test := range []struct {
		apps       int
		database   string
		limit, max int
	}{
		{1, "true", 50, 500},
		{7, "true", 50, 500},
		{30, "true", 50, 2000},
		{1, "{connections: 1000}", 1000, 2000},
	} {
		c := deploy(t, withTenants(test.apps, test.database))
		type role struct{ ConnectionLimit int }
		first := specOf[role](t, c.get("DatabaseRole", "postgres", "app0"))
		equal(t, "an app's limit", first.ConnectionLimit, test.limit)
		server := specOf[struct {
			PostgreSQL struct{ Parameters map[string]string }
		}](t, c.get("Cluster", "postgres", "postgres"))
		equal(t, "max_connections", server.PostgreSQL.Parameters["max_connections"], strconv.Itoa(test.max))
		left := test.max
		for _, o := range c.all("DatabaseRole") {
			equal(t, o.String()+" has a limit", specOf[role](t, o).ConnectionLimit > 0, true)
			left -= specOf[role](t, o).ConnectionLimit
		}
		equal(t, "there is room for the operator, metrics and a restore", left >= 25, true)
	}
}
