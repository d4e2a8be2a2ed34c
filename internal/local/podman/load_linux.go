package podman

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/moby/sys/user"
)

// load adds an image to the store, and looks through it for the ids that it uses.
func (s *server) load(folder string) (Image, error) {
	id, err := s.podman("pull", "--quiet", "dir:"+folder)
	if err != nil {
		return Image{}, err
	}
	description, err := s.podman("image", "inspect", "--format", "{{json .Config}}", id)
	if err != nil {
		return Image{}, err
	}
	var config struct{ User, WorkingDir string }
	if err := json.Unmarshal([]byte(description), &config); err != nil {
		return Image{}, fmt.Errorf("read its settings: %w", err)
	}
	image := Image{ID: id}
	err = s.withImageFiles(id, func(root *os.Root) (err error) {
		if image.Owners, err = owners(root.Name()); err != nil {
			return fmt.Errorf("look through its files: %w", err)
		}
		image.readAccounts(root, config.User)
		if workDir := filepath.Join("/", config.WorkingDir); !exists(root, "."+workDir) {
			image.MissingWorkDir = workDir
		}
		return nil
	})
	return image, err
}

func (s *server) withImageFiles(id string, f func(*os.Root) error) error {
	top, err := s.podman("image", "mount", id)
	if err != nil {
		return err
	}
	defer s.podman("image", "unmount", id) //nolint:errcheck // the mount ends with the engine
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	return f(root)
}

// neededMounts returns the container's mounts, less those that its image makes needless.
func (s *server) neededMounts(c Container) (mounts []Mount, err error) {
	if !slices.ContainsFunc(c.Mounts, func(m Mount) bool { return m.UnlessInImage }) {
		return c.Mounts, nil
	}
	err = s.withImageFiles(c.Image, func(root *os.Root) error {
		needless := func(m Mount) bool { return m.UnlessInImage && exists(root, "."+m.Path) }
		mounts = slices.DeleteFunc(slices.Clone(c.Mounts), needless)
		return nil
	})
	return mounts, err
}

func owners(top string) ([]int, error) {
	ids := map[int]bool{}
	err := filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		ids[int(stat.Uid)], ids[int(stat.Gid)] = true, true
		return nil
	})
	return slices.Sorted(maps.Keys(ids)), err
}

// readAccounts fills in Accounts and User. An image with no usable list of accounts has none.
func (image *Image) readAccounts(root *os.Root, startsAs string) {
	passwd, group := readRegular(root, "etc/passwd"), readRegular(root, "etc/group")
	users, _ := user.ParsePasswd(bytes.NewReader(passwd))
	groups, _ := user.ParseGroup(bytes.NewReader(group))
	ids := map[int]bool{}
	for _, u := range users {
		ids[u.Uid], ids[u.Gid] = true, true
	}
	for _, g := range groups {
		ids[g.Gid] = true
	}
	image.Accounts = slices.DeleteFunc(slices.Sorted(maps.Keys(ids)), func(id int) bool { return id < 0 })
	found, err := user.GetExecUser(startsAs, nil, bytes.NewReader(passwd), bytes.NewReader(group))
	switch {
	case err == nil:
		image.User = User{found.Uid, found.Gid}
	case passwd != nil || !exists(root, "etc/passwd"):
		image.UnknownUser = startsAs
	}
}

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// readRegular returns nothing for a pipe, which would never end, or for a file too large to be a list of accounts.
func readRegular(root *os.Root, name string) []byte {
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil
	}
	content, _ := root.ReadFile(name)
	return content
}
