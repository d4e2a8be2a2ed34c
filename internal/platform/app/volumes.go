package app

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// volumes lists those that a container of the app mounts.
func volumes(s *spec.Spec, app spec.App, members []spec.Member) (volumes []plan.Volume) {
	all := app.AllVolumes()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		v := all[name]
		volume := plan.Volume{
			Name: name,
			Size: string(v.Size), Remote: v.Remote, Host: v.Host, Folder: v.Folder, Scratch: v.Scratch,
			Backup: v.BackedUp(), Exclude: v.Backup.Exclude, Writers: writers(name, members),
		}
		if v.Type != "folder" {
			volume.HostKind = plan.HostKind(v.Type)
		}
		if v.Folder != "" {
			volume.Host, volume.NFS = s.Folders[v.Folder].Host, s.Folders[v.Folder].NFS
		}
		if volume.Host == "" && volume.NFS == "" { // anyone may have written to those
			volume.Owner = soleWriter(name, members)
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

// soleWriter returns the user of every container that may write to a volume, or nil if there is no one such user.
func soleWriter(volume string, members []spec.Member) (uid *int64) {
	for _, m := range members {
		if mount, mounted := m.Volumes[volume]; !mounted || mount.ReadOnly {
			continue
		}
		if m.User == nil || uid != nil && *uid != m.User.UID {
			return nil
		}
		uid = &m.User.UID
	}
	return uid
}

func mounts(volumes map[string]spec.Volume) (mounts []plan.Mount) {
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		mounts = append(mounts, plan.Mount{Volume: name, Path: volumes[name].Path, ReadOnly: volumes[name].ReadOnly})
	}
	return mounts
}
