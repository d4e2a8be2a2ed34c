package checkout

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/croft/croft/internal/textfile"
)

// generatedFolders are the only places where croft writes or deletes, whatever a record says.
var generatedFolders = []string{"flux", "infra", "nodes", "config", "hosts"}

// maxFileSize is far more than the record or any generated file needs.
const maxFileSize = 32 * textfile.MiB

func checkPath(name string) error {
	top, _, nested := strings.Cut(name, "/")
	isGenerated := nested && slices.Contains(generatedFolders, top)
	isPlain := fs.ValidPath(name) && !strings.ContainsFunc(name, unicode.IsControl)
	if !isGenerated || !isPlain {
		return fmt.Errorf("%q is not a plain path under one of %s/", name, strings.Join(generatedFolders, "/, "))
	}
	return nil
}

// A folder is the user's repository, locked.
type folder struct {
	root *os.Root
	lock *os.File
	dirs map[string]bool // those seen to be real folders, and not links
}

// openFolder waits for a lock, syscall.LOCK_SH or LOCK_EX. The lock is on the folder itself, so it needs no file and
// ends with the process.
func openFolder(dir string, how int) (*folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	lock, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	f := &folder{root: root, lock: lock, dirs: map[string]bool{".": true}}
	if err := syscall.Flock(int(lock.Fd()), how); err != nil {
		f.close()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return f, nil
}

func (f *folder) close() {
	f.lock.Close()
	f.root.Close()
}

// found is what is at a path: a file, an obstacle, or nothing.
type found struct {
	content  []byte // with LF line endings
	hash     string
	mode     fs.FileMode
	obstacle string
}

func (f found) isFile() bool   { return f.hash != "" }
func (f found) isVacant() bool { return !f.isFile() && f.obstacle == "" }

// look reads a file without following any link. os.Root alone would follow one that stays in the repository, and so
// lead from a generated folder to the user's own files.
func (f *folder) look(name string) (found, error) {
	if exists, obstacle, err := f.lookAtDir(path.Dir(name)); !exists {
		return found{obstacle: obstacle}, err
	}
	info, err := f.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return found{}, nil
	case err != nil:
		return found{}, err
	case !info.Mode().IsRegular():
		return found{obstacle: inTheWay(name, info, "a file")}, nil
	case info.Size() > maxFileSize:
		obstacle := fmt.Sprintf("%s: is larger than the limit of %d MiB; move it away", name, maxFileSize/textfile.MiB)
		return found{obstacle: obstacle}, nil
	}
	content, err := f.root.ReadFile(name)
	if err != nil {
		return found{}, err
	}
	return found{content: []byte(textfile.WithLF(string(content))), hash: hash(content), mode: info.Mode().Perm()}, nil
}

func (f *folder) lookAtDir(dir string) (exists bool, obstacle string, err error) {
	if f.dirs[dir] {
		return true, "", nil
	}
	if exists, obstacle, err := f.lookAtDir(path.Dir(dir)); !exists {
		return false, obstacle, err
	}
	info, err := f.root.Lstat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, "", nil
	case err != nil:
		return false, "", err
	case !info.IsDir():
		return false, inTheWay(dir, info, "a folder"), nil
	}
	f.dirs[dir] = true
	return true, "", nil
}

func inTheWay(name string, info fs.FileInfo, expected string) string {
	what := "a special file"
	switch mode := info.Mode(); {
	case mode.IsRegular():
		what = "a file"
	case mode.IsDir():
		what = "a folder"
	case mode&fs.ModeSymlink != 0:
		what = "a symbolic link"
	}
	return fmt.Sprintf("%s: is %s where croft expects %s; move it away", name, what, expected)
}

// hash ignores line endings, which git may convert on checkout.
func hash(content []byte) string {
	sum := sha256.Sum256([]byte(textfile.WithLF(string(content))))
	return hex.EncodeToString(sum[:])
}
