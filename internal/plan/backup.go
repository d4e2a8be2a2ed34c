package plan

import "slices"

// BackupPassword encrypts the snapshots.
var BackupPassword = Secret{Name: "backup/password", Recipe: Token, Fixed: "every snapshot is encrypted with it"}

// BackedUpVolumes lists the volumes of c that backups cover.
func (c *Component) BackedUpVolumes() []Volume {
	return slices.DeleteFunc(slices.Clone(c.Volumes), func(v Volume) bool { return !v.Backup })
}
