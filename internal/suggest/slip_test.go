package suggest

import "testing"

func TestIsTypo(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"stroage", "storage"}: true, {"rok-ceph", "rook-ceph"}: true, {"cert-manaager", "cert-manager"}: true,
		{"notifikations", "notifications"}: true, {"mssql-operator", "mysql-operator"}: false,
		{"storage", "storage"}: false, {"mssql", "mysql"}: false, {"radarr-db", "lidarr-db"}: false,
		{"app1-data", "app-data"}: false, {"node12-disk", "node21-disk"}: false, {"db-r", "db-ro"}: false,
	} {
		if got := IsTypo(pair[0], pair[1]); got != want {
			t.Errorf("IsTypo(%q, %q) = %v", pair[0], pair[1], got)
		}
	}
}
