package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/croft/croft/internal/local"
)

// stateChanges gives the account the server's state. If there is one, it is that of a server that root runs, or of one
// that was installed under another uid.
func (m *Machine) stateChanges(_ context.Context, setup Setup) ([]Change, error) {
	dir := m.path(setup.StateDir)
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return one("make "+setup.StateDir+", for the server's data", func(context.Context) error {
			return makeOwnFolder(dir, 0o711, setup.Account)
		}), nil
	}
	if err != nil || ownerOf(info).UID == setup.Account.UID {
		return nil, err
	}
	former := []User{ownerOf(info)}
	description := "hand the data in " + setup.StateDir + " over to " + AccountName
	if former[0].UID != 0 {
		return one(description, func(context.Context) error { return handOver(dir, former, setup.Account) }), nil
	}
	all, err := m.accounts()
	for _, u := range all.users {
		if u.Name == "nobody" { // whom root's programs run as
			former = append(former, User{UID: u.Uid, GID: u.Gid})
		}
	}
	return one("stop the server that root runs, and "+description, func(ctx context.Context) error {
		if err := (local.State{Dir: dir, Server: true}).Release(ctx); err != nil {
			return err
		}
		return handOver(dir, former, setup.Account)
	}), err
}

func makeOwnFolder(dir string, mode fs.FileMode, account User) error {
	if err := makeFolders(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil {
		return err
	}
	return errors.Join(os.Chmod(dir, mode), os.Lchown(dir, account.UID, account.GID))
}

// handOver gives the account whatever in a folder is some former users' or their groups'. It follows no link, and the
// folder itself is last, so that an interrupted run is repeated.
func handOver(dir string, former []User, account User) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return handOverFile(root, path, former, account)
	})
	if err != nil {
		return err
	}
	return root.Lchown(".", account.UID, account.GID)
}

func handOverFile(root *os.Root, path string, former []User, account User) error {
	info, err := root.Lstat(path)
	if err != nil {
		return err
	}
	owner := ownerOf(info)
	if owner.UID == 0 && hasOtherNames(info) {
		return nil
	}
	const unchanged = -1
	uid, gid := unchanged, unchanged
	for _, u := range former {
		if owner.UID == u.UID {
			uid = account.UID
		}
		if owner.GID == u.GID {
			gid = account.GID
		}
	}
	if uid == unchanged && gid == unchanged {
		return nil
	}
	// A change of owner clears these bits, which the programs in an image may need.
	hadSpecialBits := info.Mode().IsRegular() && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0
	if err := root.Lchown(path, uid, gid); err != nil || !hadSpecialBits {
		return err
	}
	return root.Chmod(path, info.Mode())
}

// repositoryChanges lets the account write the backups, on a disk that is usually root's. It leaves alone a repository
// that has vanished, and a folder that holds anything else.
func (m *Machine) repositoryChanges(_ context.Context, setup Setup) ([]Change, error) {
	dir := m.path(setup.Repository)
	if setup.Repository == "" || !isBeyondReachOf(setup.Account, filepath.Dir(dir)) {
		return nil, nil
	}
	// Some file systems have no owners, and the first backup says whether that matters.
	attempt := func(description string, apply func() error) []Change {
		return one(description, func(context.Context) error {
			if err := apply(); err != nil {
				m.Warn(fmt.Sprintf("could not %s: %v", description, err))
			}
			return nil
		})
	}
	switch info, err := os.Lstat(dir); {
	case errors.Is(err, fs.ErrNotExist) && setup.NewRepository:
		return attempt("make "+setup.Repository+", for the backups", func() error {
			return makeOwnFolder(dir, 0o700, setup.Account)
		}), nil
	case err == nil && info.IsDir() && isEmptyOrRepository(dir) && isPartlyRoots(dir, setup.Account):
		return attempt("hand the backups' folder "+setup.Repository+" over to "+AccountName, func() error {
			return handOver(dir, []User{{}}, setup.Account)
		}), nil
	}
	return nil, nil
}

// isPartlyRoots reports whether a folder is root's, or is the account's and has something to hand over. A server that
// root runs leaves such files in a repository that an installed one has made.
func isPartlyRoots(dir string, account User) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // it reports no error
		if err != nil {
			return nil //nolint:nilerr // a backup may have removed it meanwhile
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // likewise
		}
		found = ownerOf(info).UID == 0 && !hasOtherNames(info)
		if isAnothers := path == dir && ownerOf(info).UID != account.UID; found || isAnothers {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// hasOtherNames reports whether a file has hard links, which may be anywhere on the disk.
func hasOtherNames(info fs.FileInfo) bool {
	return !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1
}

// isBeyondReachOf reports whether a folder exists, and the account cannot have put a link on the way to it.
func isBeyondReachOf(account User, dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		info, err := os.Lstat(dir)
		if err != nil || ownerOf(info).UID == account.UID {
			return false
		}
		if isOpenToAll := info.IsDir() && info.Mode()&(0o002|fs.ModeSticky) == 0o002; isOpenToAll {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
}

func isEmptyOrRepository(dir string) bool {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if entry.Name() != "lost+found" {
			names = append(names, entry.Name())
		}
	}
	isRepository := slices.Contains(names, "config") && slices.Contains(names, "keys")
	return err == nil && (len(names) == 0 || isRepository)
}
