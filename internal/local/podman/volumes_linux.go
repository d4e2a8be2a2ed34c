package podman

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	// A file beside the volume says whom the last container started as, which the folder's owner does not.
	userFile := filepath.Join(filepath.Dir(folder), "."+filepath.Base(folder)+".user")
	lastUser, _ := os.ReadFile(userFile) // without it, the user counts as another
	user := fmt.Sprintf("%d:%d\n", c.User.UID, c.User.GID)
	sameUser := string(lastUser) == user

	switch {
	case !c.IDs.holds(owner):
		// As in a cluster, whichever user the program changes to may write there. The folder above keeps others out.
		err = errors.Join(os.Chmod(folder, 0o777), chownAll(folder, uid, gid))
	case c.User.UID == 0:
		// A program that starts as root arranges the owners itself.
	case owner != uid || !sameUser:
		err = chownAll(folder, uid, gid)
	}
	if err != nil || sameUser {
		return err
	}
	return os.WriteFile(userFile, []byte(user), 0o600)
}

// chownAll changes the folder itself last, so that its owner shows whether the rest is done.
func chownAll(folder string, uid, gid int) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	// The walk of io/fs would refuse a name that is not UTF-8.
	err = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return err
		}
		return root.Lchown("."+strings.TrimPrefix(path, folder), uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Chown(folder, uid, gid)
}
