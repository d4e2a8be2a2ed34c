package programs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/module"
)

// leastRoom is about the size of the largest download. A tool deletes its download when it fails, so a disk with less
// room than this may have been full.
const leastRoom = 100 << 20

// An entry is the folder in the cache that holds what one source installs. It is made in place, because a conda
// prefix cannot be moved, and counts only once it has its marker.
type entry struct {
	source source
	target platform
	cache  string
	dir    string
}

func newEntry(cache, name string, src source, target platform) entry {
	hash := sha256.New()
	for _, input := range append(src.inputs(cache), target.os, target.arch) {
		fmt.Fprint(hash, input, "\x00")
	}
	key := fmt.Sprintf("%s-%x", shortName(name), hash.Sum(nil)[:8])
	return entry{source: src, target: target, cache: cache, dir: filepath.Join(cache, key)}
}

// shortName makes a file name of a pin's name or of PACKAGE@VERSION.
func shortName(name string) string {
	pkg, _, _ := strings.Cut(name, "@")
	pkg, _, _ = module.SplitPathVersion(pkg)
	return path.Base(pkg)
}

func (e entry) bin() string        { return filepath.Join(e.dir, "bin") }
func (e entry) executable() string { return filepath.Join(e.bin(), e.source.command()[0]) }

// marker is the file that says the entry is complete. It holds the size of the executable.
func (e entry) marker() string { return filepath.Join(e.dir, ".complete") }

// contents is the file that lists the entry's other files.
func (e entry) contents() string { return filepath.Join(e.dir, ".contents") }

// scratch is the installer's working folder.
func (e entry) scratch() string { return e.dir + ".scratch" }

func (e entry) result() Result {
	return Result{Command: append([]string{e.executable()}, e.source.command()[1:]...), Bin: e.bin()}
}

func (e entry) complete() bool {
	recorded, err := os.ReadFile(e.marker())
	if err != nil {
		return false
	}
	size, err := e.executableSize()
	return err == nil && size == string(recorded) && !e.damaged()
}

// damaged reports whether a file has gone or changed. The list came after the marker, so an entry may have none.
func (e entry) damaged() bool {
	list, err := os.ReadFile(e.contents())
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if err != nil {
		return true
	}
	var files []file
	if err := json.Unmarshal(list, &files); err != nil {
		return true
	}
	return slices.ContainsFunc(files, func(f file) bool { return !f.intact(e.dir) })
}

func (e entry) executableSize() (string, error) {
	info, err := os.Stat(e.executable())
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Mode()&0o100 == 0 {
		return "", fmt.Errorf("%s is not an executable", e.executable())
	}
	return strconv.FormatInt(info.Size(), 10), nil
}

// reset leaves no entry and an empty scratch folder. The marker goes first, so that being killed here cannot leave
// part of an entry looking complete.
func (e entry) reset() error {
	for _, leftover := range []string{e.marker(), e.dir, e.scratch()} {
		if err := os.RemoveAll(leftover); err != nil {
			return unwritable(err)
		}
	}
	if err := os.Mkdir(e.scratch(), 0o700); err != nil {
		return unwritable(err)
	}
	return nil
}

func (e entry) seal() error {
	size, err := e.executableSize()
	if err != nil {
		return err
	}
	files, err := listFiles(e.dir)
	if err != nil {
		return err
	}
	list, err := json.Marshal(files)
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(e.contents(), list, 0o644), share(e.dir)); err != nil {
		return err
	}
	return renameio.WriteFile(e.marker(), []byte(size), 0o644,
		renameio.WithStaticPermissions(0o644), renameio.WithTempDir(e.scratch()))
}

// share makes a tree readable by all and writable by its owner alone, whatever the umask: under root, the programs
// run as nobody.
func share(root string) error {
	return filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.Type() == fs.ModeSymlink {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(name, 0o755)
		}
		return os.Chmod(name, 0o644)
	})
}

// makeShared creates a folder and its missing parents so that all can enter them, whatever the umask.
func makeShared(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeShared(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// prepare creates the folder of the cache. Under root, it lets the user nobody pass through one that was
// there already.
func prepare(cache string) error {
	if err := makeShared(cache); err != nil {
		return unwritable(err)
	}
	info, err := os.Stat(cache)
	closedToOthers := err == nil && info.IsDir() && info.Mode()&0o011 != 0o011
	if closedToOthers && os.Geteuid() == 0 {
		err = os.Chmod(cache, info.Mode()|0o011)
	}
	if err != nil {
		return unwritable(err)
	}
	return nil
}

// blameDisk says so if the cache's disk is full, which a tool may have taken for a failed download.
func blameDisk(cache string, err error) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(cache, &disk) != nil || disk.Blocks == 0 || disk.Bavail*uint64(disk.Bsize) > leastRoom {
		return err
	}
	return fmt.Errorf("the disk that holds %s is full; free some space, or set CROFT_CACHE to a folder on another: %w",
		cache, err)
}

func unwritable(err error) error {
	return fmt.Errorf("write to the program cache: %w; set CROFT_CACHE to a folder that you can write to", err)
}
