package kube

import (
	"slices"

	"github.com/croft/croft/internal/plan"
)

const (
	// VolumeLabel holds a volume's name on its claim.
	VolumeLabel = "croft/volume"
	// BackupSecret is the Secret, beside the backup operator, with the variables by which restic opens the repository.
	BackupSecret = "restic"
)

// RemoteObject is the name of a remote's StorageClass and of its Secret.
func RemoteObject(remote string) string { return "remote-" + remote }

// ClaimName is the name of the claim for one of c's volumes. A claim's class cannot change, so a volume that moves to
// or between remotes gets another claim, and the old one stays with its data. No name in croft.yaml has a dot.
func ClaimName(c *plan.Component, volume plan.Volume) string {
	if volume.Remote != "" && !volume.Whole {
		return volume.Name + "." + volume.Remote
	}
	return c.Name + "-" + volume.Name
}

// BackupUser returns the uid of the jobs that back up c. It has to read every file, so for an app it is root unless
// one user is known to own all the volumes that backups cover.
func BackupUser(c *plan.Component) int64 {
	if !c.App {
		return PlatformUser
	}
	var owners []int64
	for _, volume := range c.BackedUpVolumes() {
		if volume.Owner == nil {
			return 0
		}
		owners = append(owners, *volume.Owner)
	}
	if owners = slices.Compact(owners); len(owners) != 1 {
		return 0
	}
	return owners[0]
}
