package plan

import (
	"path"
	"slices"
	"strings"
)

// BackupPassword encrypts the snapshots.
var BackupPassword = Secret{Name: "backup/password", Recipe: Token, Fixed: "every snapshot is encrypted with it"}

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
func (c *Component) DumpPath() string { return "/" + c.Namespace + "-" + c.Name + ".sql" }

// Kept lists the volumes of c that backups cover.
func (c *Component) Kept() []Volume {
	return slices.DeleteFunc(slices.Clone(c.Volumes), func(v Volume) bool { return !v.Backup })
}

// Excludes returns restic's patterns for a volume that it sees at root. One that starts with a slash counts from there,
// and any other matches at any depth.
func (v Volume) Excludes(root string) (patterns []string) {
	root = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(root)
	for _, pattern := range v.Exclude {
		if !path.IsAbs(pattern) {
			pattern = "/**/" + pattern
		}
		patterns = append(patterns, root+pattern)
	}
	return patterns
}
