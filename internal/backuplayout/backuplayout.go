// Package backuplayout says what a snapshot holds, under which names and tags, and how many always stay. Both targets
// write snapshots this way, so that either can restore the other's. It does no I/O.
package backuplayout

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

const (
	// ScratchDatabases starts the name of every database and role that a restore makes. No tenant's name has an
	// underscore.
	ScratchDatabases = "croft_"
	// KeepLast is how many of the newest backups stay whatever their age, so that one made by hand outlives its day.
	KeepLast = 3
	// SQLiteHeader starts every SQLite database, which a copy that is made while it changes can leave corrupt.
	SQLiteHeader = "SQLite format 3\x00"
)

// A Night holds the hours at which the nightly jobs start, in the platform's time zone. Check is on Sundays.
type Night struct {
	Databases, Volumes, Expiry, Check int
}

// NightIn returns the hours for a zone, whose name is empty for UTC. Any other zone has later ones: daylight saving
// skips an hour before 04:00, and a job in it would not run that night.
func NightIn(zone string) Night {
	if zone == "" || zone == "UTC" || zone == "Etc/UTC" {
		return Night{Databases: 1, Volumes: 2, Expiry: 4, Check: 6}
	}
	return Night{Databases: 4, Volumes: 5, Expiry: 7, Check: 9}
}

// The tags of snapshots. A nightly snapshot that is whole has none.
const (
	// SetTag is followed by the name of the set that a snapshot belongs to.
	SetTag = "set:"
	// OnlyTag is followed by the name of a component, if the set was made for that one alone.
	OnlyTag = "only:"
	// CountTag is followed by the number of snapshots that the set is to have, which one that was cut short lacks.
	CountTag = "count:"
	// PartialTag marks a snapshot that lacks something that could not be read.
	PartialTag = "partial"
	// IncompleteTag marks the snapshots of a set in which some part failed.
	IncompleteTag = "incomplete"
	// ReplacedTag marks the dump that a restore takes of an app before it loads another.
	ReplacedTag = "replaced"
)

// ExpiryGroups has restic expire each group of tags by itself. So it leaves the sets, each of which has a tag of its
// own, and partial snapshots never take the place of whole ones.
const ExpiryGroups = "--group-by=host,paths,tags"

//go:embed dump.sh
var dumpScript string

// DumpCommand prints the roles and some databases or, if none is named, all. Its output has the layout of pg_dumpall's,
// and ends with which databases it holds.
func DumpCommand(databases ...string) []string {
	return append([]string{"sh", "-c", dumpScript, "dump"}, databases...)
}

// DumpPath is the file in a snapshot of what one of c's workloads dumps. K8up names it after the namespace and the
// container. The database server dumps the databases.
func DumpPath(c *plan.Component, workload string) string {
	switch {
	case c.Role == plan.DatabaseServer:
		return "/" + c.Namespace + "-" + c.Name + ".sql"
	case workload != "":
		return "/" + c.Namespace + "-" + c.Name + "-" + workload + ".dump"
	}
	return "/" + c.Namespace + "-" + c.Name + ".dump"
}

// alwaysExcluded is what a volume has only if it is a mount point: a restore's copies, and a folder for root alone.
var alwaysExcluded = []string{"/.croft-???-*", "/lost+found"}

// Excludes returns restic's patterns for a volume that it sees at root. One that starts with a slash counts from there,
// and any other matches at any depth.
func Excludes(volume plan.Volume, root string) (patterns []string) {
	root = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(root)
	for _, pattern := range slices.Concat(volume.Exclude, alwaysExcluded) {
		if !path.IsAbs(pattern) {
			pattern = "/**/" + pattern
		}
		patterns = append(patterns, root+pattern)
	}
	return patterns
}
