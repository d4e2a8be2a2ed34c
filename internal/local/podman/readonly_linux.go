package podman

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// viewsFolder is apart from the containers' own folders, which are removed with all that is in them.
const viewsFolder = home + "/read-only"

// readOnlyViews replaces each read-only folder of the machine's by a view in which the disks below it are read-only
// too. Podman would leave those writable.
func readOnlyViews(c Container) (mounts []Mount, remove func(), err error) {
	var views []string
	remove = func() {
		for _, view := range views {
			// What stays behind is covered by the next view.
			_ = unix.Unmount(view, unix.MNT_DETACH)
			_ = os.Remove(view)
		}
	}
	mounts = slices.Clone(c.Mounts)
	for i, m := range mounts {
		if !m.OnMachine || !m.ReadOnly || m.Kind != "" {
			continue
		}
		view := filepath.Join(viewsFolder, fmt.Sprint(c.Name, "+", i))
		views = append(views, view)
		if err := mountReadOnly(m.Folder, view); err != nil {
			return nil, remove, fmt.Errorf("make %s read-only: %w", m.Folder, err)
		}
		mounts[i].Folder = view
	}
	return mounts, remove, nil
}

func mountReadOnly(folder, view string) error {
	if err := os.MkdirAll(view, 0o711); err != nil {
		return err
	}
	if err := mount(folder, view, "", unix.MS_BIND|unix.MS_REC); err != nil {
		return err
	}
	err := unix.MountSetattr(unix.AT_FDCWD, view, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if errors.Is(err, unix.ENOSYS) {
		return errors.New("that needs Linux 5.12 or later")
	}
	return err
}
