package kube

import (
	"fmt"
	"hash/crc32"
	"regexp"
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
// The same goes for a folder of the node, which has a claim only for its backups, and for a shared folder.
func ClaimName(c *plan.Component, volume plan.Volume) string {
	switch {
	case c.IsFolderOwner():
		// The backup operator names a pod's volume after the claim, which therefore has no dot.
		return fmt.Sprintf("folder-%08x", crc32.ChecksumIEEE(fmt.Appendln(nil, c.Node, volume.Host, volume.NFS)))
	case volume.Remote != "" && !volume.Whole:
		return volume.Name + "." + volume.Remote
	case volume.NFS != "":
		return fmt.Sprintf("%s.%s.%08x", volume.Name, volume.Folder, crc32.ChecksumIEEE([]byte(volume.NFS)))
	case volume.Folder != "":
		place := crc32.ChecksumIEEE(fmt.Appendln(nil, c.Node, volume.Host))
		return fmt.Sprintf("%s.%s.%08x", volume.Name, volume.Folder, place)
	case volume.Host != "":
		place := crc32.ChecksumIEEE(fmt.Appendln(nil, c.Name, c.Node, volume.Host))
		return fmt.Sprintf("%s-%s-host-%08x", c.Name, volume.Name, place)
	}
	return c.Name + "-" + volume.Name
}

var (
	hostSuffix  = regexp.MustCompile(`-host-[0-9a-f]{8}$`)
	folderClaim = regexp.MustCompile(`^folder-[0-9a-f]{8}$`)
)

// IsClaimOf reports whether a claim has held c's volume of some name, wherever on a node that was.
func IsClaimOf(claim string, c *plan.Component, volume string) bool {
	if c.IsFolderOwner() {
		return folderClaim.MatchString(claim)
	}
	plain := ClaimName(c, plan.Volume{Name: volume})
	return claim == plain || hostSuffix.ReplaceAllString(claim, "") == plain
}

// BackupUser returns the uid of the jobs that back up c. It has to read every file, so for an app it is root unless
// one user is known to own all the volumes that backups cover. Anyone may have written to a shared folder.
func BackupUser(c *plan.Component) int64 {
	if c.IsFolderOwner() {
		return 0
	}
	if !c.App || len(c.BackedUpVolumes()) == 0 {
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
