package local

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local/images"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// mounts returns the volumes of a container, and the scratch folders that it needs besides.
func (e *expander) mounts(image images.Image, workDir string) []podman.Mount {
	var mounts []podman.Mount
	for _, mount := range e.workload.Mounts {
		volume, _ := e.unit.Volume(mount.Volume) // the plan has checked the name
		if placeOf(e.plan.Site, volume) != "" {
			mounts = append(mounts, e.mountOfPlace(mount, volume))
			continue
		}
		source, err := e.volumePath(mount.Volume)
		e.fail(err)
		m := podman.Mount{Folder: source, Path: path.Clean(mount.Path), ReadOnly: mount.ReadOnly}
		m.Users, m.KeepsOwners = e.writersOf(mount.Volume)
		if volume.Folder != "" {
			m.Revision = e.state.folderRevision(volume.Folder)
		}
		mounts = append(mounts, m)
	}
	// An image need not have a /tmp, and the init commands share theirs with the program.
	if !isMounted(mounts, "/tmp") {
		mounts = append(mounts, podman.Mount{Folder: e.scratchFolder(".container-tmp"), Path: "/tmp"})
	}
	for _, volume := range image.Volumes {
		holdsMount := func(m podman.Mount) bool { return isWithin(m.Path, path.Clean(volume)) }
		if !isMounted(mounts, path.Clean(volume)) && !slices.ContainsFunc(mounts, holdsMount) {
			e.warn("its image keeps data in %s, which is lost at every restart; give it a volume with that path, "+
				"or one with scratch: true if that is intended", prose.OneLine(volume))
		}
	}
	// Podman would refuse a workdir that the image lacks. It would make the image's own for an owner that the container
	// does not have, so that nobody could write there.
	if dir := cmp.Or(workDir, image.MissingWorkDir); dir != "" && dir != "/" && !isMounted(mounts, dir) {
		scratch := e.scratchFolder(".container-workdir")
		mounts = append(mounts, podman.Mount{Folder: scratch, Path: dir, UnlessInImage: workDir != ""})
	}
	return mounts
}

// scratchFolder makes a folder of the workload's that lasts until the platform stops.
func (e *expander) scratchFolder(name string) string {
	folder, err := e.account.give(e.state.path(scratchDir), filepath.Join(e.name(), name))
	e.fail(err)
	return folder
}

// writersOf returns the users of the app's containers that may write to a volume, or if none may, of those that read
// it. It also reports whether anything else writes there: another app, or a process of this one.
func (e *expander) writersOf(name string) (users []podman.User, othersWrite bool) {
	volume, _ := e.unit.Volume(name) // the plan has checked the name
	othersWrite = volume.Folder != ""
	var readers []podman.User
	add := func(list []podman.User, w *plan.Workload) []podman.User {
		if user := e.userOf(w); !slices.Contains(list, user) {
			return append(list, user)
		}
		return list
	}
	for _, w := range e.unit.Workloads {
		switch mount, mounted := w.Mount(name); {
		case !mounted:
		case !isContainer(&w):
			othersWrite = othersWrite || !mount.ReadOnly
		case mount.ReadOnly:
			readers = add(readers, &w)
		default:
			users = add(users, &w)
		}
	}
	if len(users) == 0 {
		return readers, othersWrite
	}
	return users, othersWrite
}

// foldersToReclaim lists those of a process's volumes that a container may have had, and that none has now.
func (e *expander) foldersToReclaim() (folders []string) {
	if _, hasRunAsContainer := e.blocks[e.unit.Name]; !hasRunAsContainer {
		return nil
	}
	for _, mount := range e.workload.Mounts {
		volume, _ := e.unit.Volume(mount.Volume) // the plan has checked the name
		containerHasIt := func(w plan.Workload) bool { return isContainer(&w) && hasMount(w, mount.Volume) }
		isOwnFolder := volume.Folder == "" && volume.HostKind == ""
		if isOwnFolder && !slices.ContainsFunc(e.unit.Workloads, containerHasIt) {
			folder, err := e.volumeFolder(mount.Volume)
			e.fail(err)
			folders = append(folders, folder)
		}
	}
	return folders
}

func hasMount(w plan.Workload, volume string) bool {
	_, mounted := w.Mount(volume)
	return mounted
}

// isMounted reports whether a path in the container lies on one of the mounts.
func isMounted(mounts []podman.Mount, path string) bool {
	return slices.ContainsFunc(mounts, func(m podman.Mount) bool { return isWithin(path, m.Path) })
}

func isWithin(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }
