package checkout

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"syscall"
)

// Each private file is alone in a folder with a .gitignore of its own, which ignores itself too. So it stays ignored
// whatever the user's own rules say, and whichever commit is checked out.
const (
	privateDir  = "private"
	privateName = "values.conf"
	ignoreAll   = "*\n"
)

// Private is the files that hold values in the clear: PARENT/NAME/private/values.conf for each name. They are in no
// record and no comparison, since a clone has none of them.
type Private struct {
	Parent string
	// Contents is by name. A nil one leaves that file as it is, and the file of a name that is absent is removed.
	Contents map[string][]byte
}

func (p Private) path(name string) string { return path.Join(p.Parent, name, privateDir, privateName) }

// Check says why Write would refuse.
func (p Private) Check(dir string) error {
	f, err := openFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return err
	}
	defer f.close()
	_, err = p.outdated(f)
	return err
}

// Write brings the files up to date, each whole or not at all. It comes after the render that makes their parents.
func (p Private) Write(dir string) error {
	f, err := openFolder(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer f.close()
	names, err := p.outdated(f)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := f.writePrivate(p.path(name), p.Contents[name]); err != nil {
			return err
		}
	}
	entries, err := fs.ReadDir(f.root.FS(), p.Parent)
	for _, entry := range entries {
		if _, wanted := p.Contents[entry.Name()]; !wanted {
			err = errors.Join(err, f.removePrivate(p.path(entry.Name())))
		}
	}
	return err
}

// outdated lists the names whose files have to be written.
func (p Private) outdated(f *folder) (names []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(p.Contents)) {
		if p.Contents[name] == nil {
			continue
		}
		there, err := f.look(p.path(name))
		ignore, ignoreErr := f.look(beside(p.path(name), ".gitignore"))
		upToDate := bytes.Equal(there.content, p.Contents[name]) && there.mode == 0o600
		switch err := errors.Join(err, ignoreErr); {
		case err != nil:
			return nil, err
		case there.obstacle != "":
			return nil, errors.New(there.obstacle)
		case ignore.obstacle != "":
			return nil, errors.New(ignore.obstacle)
		case there.isFile() && !bytes.HasPrefix(there.content, []byte(generatedMark)):
			return nil, errors.New(p.path(name) + ": is in the way, and croft does not own it; move it away")
		case !upToDate || string(ignore.content) != ignoreAll:
			names = append(names, name)
		}
	}
	return names, nil
}

func beside(file, name string) string { return path.Join(path.Dir(file), name) }

func (f *folder) writePrivate(name string, content []byte) error {
	if err := f.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if err := f.root.WriteFile(beside(name, ".gitignore"), []byte(ignoreAll), 0o666); err != nil {
		return err
	}
	// What a killed render left may have any mode by now.
	staged := name + ".new"
	if err := f.root.RemoveAll(staged); err != nil {
		return err
	}
	if err := f.root.WriteFile(staged, content, 0o600); err != nil {
		return err
	}
	return f.root.Rename(staged, name)
}

// removePrivate also removes the two folders above the file, unless the user keeps something there.
func (f *folder) removePrivate(name string) error {
	there, err := f.look(name)
	if err != nil || !bytes.HasPrefix(there.content, []byte(generatedMark)) {
		return err
	}
	if err := errors.Join(f.root.RemoveAll(name+".new"), f.root.Remove(name)); err != nil {
		return err
	}
	dir := path.Dir(name)
	if left, err := fs.ReadDir(f.root.FS(), dir); err != nil || len(left) != 1 || left[0].Name() != ".gitignore" {
		return err
	}
	if err := f.root.RemoveAll(dir); err != nil {
		return err
	}
	if err := f.root.Remove(path.Dir(dir)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
