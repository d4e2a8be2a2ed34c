// Package backuplayout says what a snapshot holds, under which names, and how many always stay. Both targets write
// snapshots this way, so that either can restore the other's. It does no I/O.
package backuplayout

import (
	"path"
	"strings"

	"github.com/croft/croft/internal/plan"
)

const (
	// ScratchDatabases starts the name of every database that a restore makes. No tenant's name has an underscore.
	ScratchDatabases = "croft_"
	// KeepLast is how many of the newest snapshots stay whatever their age, so that one made by hand outlives its day.
	KeepLast = 3
)

// DumpCommand prints every tenant's database. Passwords are left out, so that no restore can bring an old one back.
func DumpCommand() []string {
	return []string{"pg_dumpall", "--no-role-passwords", "--exclude-database=" + ScratchDatabases + "*"}
}

// DumpPath is the database server's file in a snapshot, as K8up names it.
func DumpPath(server *plan.Component) string {
	return "/" + server.Namespace + "-" + server.Name + ".sql"
}

// Excludes returns restic's patterns for a volume that it sees at root. One that starts with a slash counts from there,
// and any other matches at any depth.
func Excludes(volume plan.Volume, root string) (patterns []string) {
	root = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(root)
	for _, pattern := range volume.Exclude {
		if !path.IsAbs(pattern) {
			pattern = "/**/" + pattern
		}
		patterns = append(patterns, root+pattern)
	}
	return patterns
}
