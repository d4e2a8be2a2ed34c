package podman

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// giveVolumes makes each of the container's volumes usable by those who write to it.
func (s *server) giveVolumes(c Container) error {
	for _, mount := range c.Mounts {
		if mount.OnMachine {
			continue
		}
		if len(mount.Users) == 0 {
			mount.Users = []User{c.User}
		}
		// Containers that share a volume start at the same time.
		entry, _ := s.volumeLocks.LoadOrStore(mount.Folder, new(sync.Mutex))
		lock := entry.(*sync.Mutex)
		lock.Lock()
		err := errors.Join(c.IDs.takeOver(mount.Folder), c.IDs.followKept(mount.Folder), c.IDs.give(mount))
		lock.Unlock()
		if err != nil {
			return fmt.Errorf("give it the volume at %s: %w", mount.Path, err)
		}
	}
	return nil
}

// takeOver moves a folder's files into the block, if they are in a former one.
func (b Block) takeOver(folder string) error {
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	if owner := ownerOf(info).UID; b.fromFormer(owner) == owner {
		return nil
	}
	return changeOwners(folder, true, func(u User) User { return User{b.fromFormer(u.UID), b.fromFormer(u.GID)} })
}

// followKept changes the owners of a volume's files if other ids are kept than when it was last mounted.
func (b Block) followKept(folder string) error {
	last := readKeptFile(folder)
	// A kept owner at the top hides from takeOver that the block has changed.
	if last.Kept.Equal(b.Kept) && (b.Kept.IsEmpty() || last.First == b.First) {
		return nil
	}
	err := changeOwners(folder, true, func(u User) User {
		return User{b.present(u.UID, b.Kept.Users), b.present(u.GID, b.Kept.Groups)}
	})
	if err != nil {
		return err
	}
	content, _ := json.Marshal(Block{First: b.First, Kept: b.Kept}) // numbers always encode
	return os.WriteFile(KeptFile(folder), content, 0o600)
}

// give hands over a volume that is new, or whose users have changed. It depends on the mount alone, so the containers
// that share a volume never undo each other's work.
func (b Block) give(mount Mount) error {
	info, err := os.Stat(mount.Folder)
	if err != nil || !info.IsDir() {
		return err
	}
	owner, first := ownerOf(info).UID, b.engineUser(mount.Users[0])
	isNew := !b.holds(owner) && !slices.Contains(b.Kept.Users, owner-keptBase)
	if isNew {
		// As in a cluster, whichever user the program changes to may write there. The folder above keeps others out.
		if err := os.Chmod(mount.Folder, 0o777); err != nil {
			return err
		}
	}
	if mount.KeepsOwners {
		if !isNew {
			return nil
		}
		return os.Chown(mount.Folder, first.UID, first.GID)
	}

	// A file beside the volume says whom its containers last started as, which the folder's owner does not.
	usersFile := filepath.Join(filepath.Dir(mount.Folder), "."+filepath.Base(mount.Folder)+".user")
	last := readUsers(usersFile)
	sameUsers := slices.Equal(last, mount.Users)
	allToFirst := func(User) User { return first }
	switch {
	case isNew:
		err = changeOwners(mount.Folder, false, allToFirst)
	case len(mount.Users) > 1:
		err = b.bequeath(mount, last)
	case mount.Users[0].UID == 0:
		// A program that starts as root arranges the owners itself.
	case owner == first.UID && last == nil:
		// It was restored before any container had it, and its files keep their groups.
	case owner != first.UID || !sameUsers:
		err = changeOwners(mount.Folder, false, allToFirst)
	}
	if err != nil || sameUsers {
		return err
	}
	return writeUsers(usersFile, mount.Users)
}

// bequeath gives the files of users who no longer write to a volume to their heir. All other files keep their owners.
func (b Block) bequeath(mount Mount, last []User) error {
	gone, heir := succession(last, mount.Users)
	if len(gone) == 0 {
		return nil
	}
	for i, user := range gone {
		gone[i] = b.engineUser(user)
	}
	return changeOwners(mount.Folder, false, func(owner User) User {
		if hasUID(gone, owner.UID) {
			return b.engineUser(heir)
		}
		return owner
	})
}

// succession returns the users who have left a volume, and the one who has come in their place, or else the first.
// Nobody counts as gone while root writes there, since a program that starts as root may work as any user.
func succession(last, present []User) (gone []User, heir User) {
	if hasUID(present, 0) {
		return nil, User{}
	}
	gone = slices.DeleteFunc(slices.Clone(last), func(u User) bool { return hasUID(present, u.UID) })
	return gone, present[max(0, slices.IndexFunc(present, func(u User) bool { return !hasUID(last, u.UID) }))]
}

func hasUID(users []User, uid int) bool {
	return slices.ContainsFunc(users, func(u User) bool { return u.UID == uid })
}

// readUsers returns none for a file that is missing or damaged.
func readUsers(path string) (users []User) {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		var user User
		if _, err := fmt.Sscanf(line, "%d:%d", &user.UID, &user.GID); err == nil {
			users = append(users, user)
		}
	}
	return users
}

func writeUsers(path string, users []User) error {
	var content []byte
	for _, user := range users {
		content = fmt.Appendf(content, "%d:%d\n", user.UID, user.GID)
	}
	return os.WriteFile(path, content, 0o600)
}

// changeOwners gives each file the owner that change returns for its present one. It changes the folder itself last,
// so that its owner shows whether the rest is done. Without keepSetID, files lose their setuid and setgid bits.
func changeOwners(folder string, keepSetID bool, change func(User) User) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	changeOne := func(name string) error {
		info, err := root.Lstat(name)
		if err != nil {
			return err
		}
		owner := change(ownerOf(info))
		if owner == ownerOf(info) {
			return nil
		}
		err = root.Lchown(name, owner.UID, owner.GID)
		if hadSetID := info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0; err == nil && hadSetID && keepSetID {
			return root.Chmod(name, info.Mode())
		}
		return err
	}
	// The walk of io/fs would refuse a name that is not UTF-8.
	err = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && path != folder {
			err = changeOne("." + strings.TrimPrefix(path, folder))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // another container is at work there
		}
		return err
	})
	if err != nil {
		return err
	}
	return changeOne(".")
}
