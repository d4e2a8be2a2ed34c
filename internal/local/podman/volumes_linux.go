package podman

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// giveVolumes hands the container's user each volume that is new, or that was last used by someone else.
func (c Container) giveVolumes() error {
	for _, mount := range c.Mounts {
		if err := c.giveVolume(mount.Folder); err != nil {
			return fmt.Errorf("give it the volume at %s: %w", mount.Path, err)
		}
	}
	return nil
}

func (c Container) giveVolume(folder string) error {
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	uid, _ := c.IDs.engineID(c.User.UID)
	gid, _ := c.IDs.engineID(c.User.GID)
	// A program that starts as root arranges the owners itself.
	startsAsRoot := c.User.UID == 0
	if owner == uid || startsAsRoot && c.IDs.holds(owner) {
		return nil
	}

	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	// As in a cluster, whichever user the program changes to may write there. The folder above keeps others out.
	if err := os.Chmod(folder, 0o777); err != nil {
		return err
	}
	// The top comes last, since its owner says that the rest is done.
	return os.Chown(folder, uid, gid)
}
