package holdings

import (
	"maps"

	"github.com/croft/croft/internal/plan"
)

// IsFolder reports whether the location is a shared folder's. Its one volume says where the folder is, and each app
// that mounts it has a [Shared] volume.
func (l Location) IsFolder() bool {
	_, isFolder := plan.OwnedFolder(l.Component)
	return isFolder
}

// withoutVolumes returns l without the volumes that are chosen.
func (l Location) withoutVolumes(chosen func(Volume) bool) Location {
	l.Volumes = maps.Clone(l.Volumes)
	maps.DeleteFunc(l.Volumes, func(key, _ string) bool { return chosen(ParseVolume(key)) })
	return l
}

// own returns l without its mounts of shared folders, whose files are not its own.
func (l Location) own() Location {
	return l.withoutVolumes(func(v Volume) bool { return v.Kind == Shared })
}

// holdsPlace reports whether l has, under any name, the export or the folder of a node that a volume is.
func (l Location) holdsPlace(volume Volume, node string) bool {
	isOnItsNode := volume.Kind == OnHost && volume.Place != "" && l.Node == node
	return (isOnItsNode || volume.Kind == OnExport) && l.holdsVolume(volume)
}

// reaches is holdsPlace for l and the shared folders that it mounts, which are among some locations.
func (l Location) reaches(volume Volume, node string, among map[string]Location) bool {
	for key := range l.Volumes {
		mount := ParseVolume(key)
		if mount.Kind == Shared && among[plan.FolderOwnerName(mount.Place)].holdsPlace(volume, node) {
			return true
		}
	}
	return l.holdsPlace(volume, node)
}

// withoutReached returns what of old's data its successor no longer reaches. A host volume that becomes a shared folder
// has the same files, as in the reverse case and after a folder is renamed.
func withoutReached(old, successor Location, before, now map[string]Location) Location {
	return old.withoutVolumes(func(volume Volume) bool {
		if volume.Kind != Shared {
			return successor.reaches(volume, old.Node, now)
		}
		folder := before[plan.FolderOwnerName(volume.Place)]
		keys := folder.VolumeKeys()
		return len(keys) > 0 && successor.reaches(ParseVolume(keys[0]), folder.Node, now)
	})
}

// withoutHandedOver returns left data without the places that a shared folder has taken over, or that a removed folder
// has left to an app.
func withoutHandedOver(left Location, held []Location) Location {
	return left.withoutVolumes(func(volume Volume) bool {
		for _, l := range held {
			if (l.IsFolder() || left.IsFolder()) && l.holdsPlace(volume, left.Node) {
				return true
			}
		}
		return false
	})
}
