package checkout

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
)

// A disk is all that an attempt does to the folder. It is an *os.Root, which tests make fail.
type disk interface {
	Lstat(name string) (fs.FileInfo, error)
	WriteFile(name string, data []byte, perm fs.FileMode) error
	Mkdir(name string, perm fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// ErrUnfinished marks a failure after which some or all of the files are the new ones.
var ErrUnfinished = errors.New("render again to finish it")

// An attempt applies one comparison. It syncs nothing to disk: that would take longer than the whole render, and
// what a power cut loses can be rendered again.
type attempt struct {
	*Comparison
	disk     disk
	contents map[string][]byte
	staging  string
	ensured  map[string]bool // folders known to exist
	undo     []func() error  // none needs free space
}

func newAttempt(d disk, c *Comparison, contents map[string][]byte) *attempt {
	return &attempt{
		Comparison: c,
		disk:       d,
		contents:   contents,
		staging:    path.Join(stagingDir, rand.Text()),
		ensured:    map[string]bool{".": true},
	}
}

func (a *attempt) run() error {
	err := a.stage()
	if err == nil {
		err = a.swap()
	}
	if err != nil {
		if undoErr := a.rollBack(); undoErr != nil {
			return fmt.Errorf("%w; undoing the render failed too (%w), so %w", err, undoErr, ErrUnfinished)
		}
		return fmt.Errorf("nothing was written: %w", err)
	}
	if err := a.tidy(); err != nil {
		return fmt.Errorf("the files are written, but tidying up failed: %w; %w", err, ErrUnfinished)
	}
	return nil
}

// stage writes all that needs space, and touches nothing outside stagingDir.
func (a *attempt) stage() error {
	if err := a.ensureDir(stagingDir); err != nil {
		return err
	}
	if err := a.disk.Mkdir(a.staging, 0o777); err != nil {
		return err
	}
	a.undo = append(a.undo, func() error { return a.disk.RemoveAll(a.staging) })
	// What a killed render leaves should not be committed.
	if err := a.disk.WriteFile(path.Join(a.staging, ".gitignore"), []byte("*\n"), 0o666); err != nil {
		return err
	}
	claim := record{files: maps.Clone(a.dropped)}
	for i, change := range a.Changes {
		if change.Kind == Removed {
			continue
		}
		content := a.contents[change.Path]
		if err := a.disk.WriteFile(a.staged("new", i), content, cmp.Or(change.mode, 0o666)); err != nil {
			return fmt.Errorf("stage %s: %w", change.Path, err)
		}
		written := entry{Path: change.Path, Hash: hash(content), Inputs: a.files[change.Path].Inputs}
		claim.files[change.Path], a.next.files[change.Path] = written, written
	}
	if err := a.disk.WriteFile(path.Join(a.staging, RecordName), a.next.encode(), 0o666); err != nil {
		return err
	}
	return a.disk.WriteFile(path.Join(a.staging, claimName), claim.encode(), 0o666)
}

// swap moves the old files out and the new ones in. Replacing the record commits the render.
func (a *attempt) swap() error {
	for i, change := range a.Changes {
		if change.Kind != Added {
			if err := a.move(change.Path, a.staged("old", i)); err != nil {
				return err
			}
		}
		if change.Kind != Removed {
			if err := a.ensureDir(path.Dir(change.Path)); err != nil {
				return err
			}
			if err := a.move(a.staged("new", i), change.Path); err != nil {
				return err
			}
		}
	}
	return a.disk.Rename(path.Join(a.staging, RecordName), RecordName)
}

// rollBack stops at the first failure, which keeps the claim for as long as a file depends on it.
func (a *attempt) rollBack() error {
	for _, undo := range slices.Backward(a.undo) {
		if err := undo(); err != nil {
			return err
		}
	}
	return nil
}

// tidy removes the folders that are left empty, and then the claims that name them.
func (a *attempt) tidy() error {
	for _, name := range slices.Sorted(maps.Keys(a.dropped)) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if info, err := a.disk.Lstat(dir); err != nil || !info.IsDir() {
				continue // gone already, or a rendered file has its name now
			}
			err := a.disk.Remove(dir)
			// A folder that is not empty gives ErrExist. One in a read-only folder stays too, and does no harm.
			if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) {
				break
			}
			if err != nil {
				return err
			}
		}
	}
	return a.disk.RemoveAll(stagingDir)
}

func (a *attempt) staged(age string, change int) string {
	return path.Join(a.staging, age+"-"+strconv.Itoa(change))
}

func (a *attempt) move(from, to string) error {
	if err := a.disk.Rename(from, to); err != nil {
		return err
	}
	a.undo = append(a.undo, func() error { return a.disk.Rename(to, from) })
	return nil
}

func (a *attempt) ensureDir(dir string) error {
	if a.ensured[dir] {
		return nil
	}
	if err := a.ensureDir(path.Dir(dir)); err != nil {
		return err
	}
	if err := a.disk.Mkdir(dir, 0o777); err == nil {
		a.undo = append(a.undo, func() error { return a.disk.Remove(dir) })
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	a.ensured[dir] = true
	return nil
}
