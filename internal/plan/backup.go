package plan

import "slices"

// BackupPassword encrypts the snapshots.
var BackupPassword = Secret{Name: "backup/password", Recipe: Token, Fixed: "every snapshot is encrypted with it"}

// BackedUpVolumes lists the volumes of c that backups cover.
func (c *Component) BackedUpVolumes() []Volume {
	return slices.DeleteFunc(slices.Clone(c.Volumes), func(v Volume) bool { return !v.Backup })
}

// Consistency says how a backup gets a consistent copy of data that a component changes all the time.
type Consistency struct {
	// Dump prints the data, and Load reads it back. Both run as the main workload does, and hold no references.
	Dump, Load []string
	// Stop has the component stopped while its volumes are read.
	Stop bool
}

// Dumps reports whether c has a dump command of its own.
func (c *Component) Dumps() bool { return len(c.Consistency.Dump) > 0 }

// CopiedLive reports whether backups have only what they read of c's volumes while c runs.
func (c *Component) CopiedLive() bool { return !c.Dumps() && !c.Consistency.Stop }
