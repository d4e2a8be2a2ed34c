package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// folder returns the repository's path, or "" if it is not a folder of this machine.
func (r Repository) folder() string {
	return plan.BackupRepository{Location: plan.Text(r.location)}.Folder()
}

// RepositoryFolder returns the path of a site's repository, or "" if that is not a folder of this machine.
// A server's has no secret in it.
func RepositoryFolder(site plan.Site) string {
	if site.Backup == nil {
		return ""
	}
	return Repository{location: withSecrets(site.Backup.Location, nil)}.folder()
}

func hasLocks(repository string) bool {
	locks, _ := os.ReadDir(filepath.Join(repository, "locks")) // restic says what is wrong with it
	return len(locks) > 0
}

// RepositoryChangedSince reports whether the repository in a folder has gone, or has had snapshots added or removed.
func RepositoryChangedSince(folder string, since time.Time) bool {
	info, err := os.Stat(filepath.Join(folder, "snapshots"))
	_, configErr := os.Stat(filepath.Join(folder, "config"))
	// A file system's clock is coarser than the machine's.
	return err != nil || configErr != nil || info.ModTime().After(since.Add(-2*time.Second))
}

// RepositoryDisk returns where the file system with a site's repository is mounted, or "" if that is no folder.
func RepositoryDisk(ctx context.Context, site plan.Site) (string, error) {
	folder := RepositoryFolder(site)
	if folder == "" {
		return "", nil
	}
	found, err := podman.Inspect(ctx, folder)
	return found.Disk, err
}

// SharesDisk reports whether a folder is on the file system that has the state.
func (s State) SharesDisk(folder string) bool {
	var own, other syscall.Stat_t
	return syscall.Stat(s.Dir, &own) == nil && syscall.Stat(folder, &other) == nil && own.Dev == other.Dev
}

// CheckWritable fails if the repository is a folder that this user may not change.
func (r Repository) CheckWritable() error {
	if folder := r.folder(); folder != "" {
		return checkWritable(folder, folder)
	}
	return nil
}

// checkWritable looks at dir, which is the repository's folder or its parent.
func checkWritable(dir, repository string) error {
	switch err := unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%s is read-only; mount its disk for writing, "+
			"and for an installed server run croft serve --install again", dir)
	default:
		return fmt.Errorf("%s: %w; %s", dir, err, howToOwn(repository))
	}
}

func howToOwn(folder string) string {
	name := strconv.Itoa(os.Geteuid())
	if account, err := user.LookupId(name); err == nil {
		name = account.Username
	}
	quoted := quoteForShell(folder)
	return fmt.Sprintf("give %s the folder with: sudo mkdir -p %s && sudo chown -R %s: %s", name, quoted, name, quoted)
}

func quoteForShell(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// checkNewFolder refuses to make a repository where a disk seems to belong, and is not.
func checkNewFolder(folder string) error {
	table, _ := os.ReadFile("/etc/fstab")           // without it, no disk is expected anywhere
	mounts, err := os.ReadFile("/proc/self/mounts") // the same format
	if point := absentMount(folder, string(table), string(mounts)); err == nil && point != "" {
		return fmt.Errorf("nothing is mounted at %s, as /etc/fstab has it; mount that disk", point)
	}
	existing := folder
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		existing = filepath.Dir(folder)
	}
	if _, err := os.Stat(existing); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; mount the disk there, or make the folder", existing)
	}
	return checkWritable(existing, folder)
}

// absentMount returns a mount point above a folder that is in the table and not among the mounts, or "".
func absentMount(folder, table, mounts string) string {
	expected, mounted := mountPoints(table), mountPoints(mounts)
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		resolved, _ := filepath.EvalSymlinks(dir) // one that does not exist is not mounted
		if expected[dir] && !mounted[dir] && !mounted[resolved] {
			return dir
		}
	}
	return ""
}

func mountPoints(table string) map[string]bool {
	points := map[string]bool{}
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 2 && !strings.HasPrefix(fields[0], "#") {
			points[filepath.Clean(strings.ReplaceAll(fields[1], `\040`, " "))] = true
		}
	}
	return points
}
