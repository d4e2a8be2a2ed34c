package sopsfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/getsops/sops/v3"

	"github.com/croft/croft/internal/textfile"
)

// An Edit is what a change of operators has written.
type Edit struct {
	dir    string
	writes []replacement
}

// A replacement is a file's new content. before is nil if there was no such file.
type replacement struct {
	path          string
	before, after []byte
}

// Files names what was written, in order. The secrets file is among them only if the operators have changed.
func (e Edit) Files() (paths []string) {
	for _, write := range e.writes {
		paths = append(paths, write.path)
	}
	return paths
}

// Undo puts the files back as they were, unless one of them has changed again since.
func (e Edit) Undo() error {
	lock, err := lockFolder(e.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	for _, write := range e.writes {
		if now, err := os.ReadFile(filepath.Join(e.dir, write.path)); err != nil || !bytes.Equal(now, write.after) {
			return fmt.Errorf("the change of operators was not undone, because %s has changed again", write.path)
		}
	}
	return e.restore()
}

// restore goes backwards, so that the secrets file has every key for as long as another file depends on one.
func (e Edit) restore() error {
	for _, write := range slices.Backward(e.writes) {
		var err error
		if write.before == nil {
			err = os.Remove(filepath.Join(e.dir, write.path))
		} else {
			err = replaceFile(e.dir, write.path, write.before)
		}
		if err != nil {
			return fmt.Errorf("undo the change of operators: %w", err)
		}
	}
	return nil
}

// edit writes the secrets file that change returns, if it returns one, and brings the other files in step with it and
// with the newcomer, who may be "". It makes every file before it writes any.
func (f Folder) edit(newcomer string, change func(unlocked) (*draft, error)) (Edit, error) {
	lock, err := lockFolder(f.Dir)
	if err != nil {
		return Edit{}, err
	}
	defer lock.Close()
	writes, err := f.prepare(newcomer, change)
	if err != nil {
		return Edit{}, err
	}
	done := Edit{dir: f.Dir}
	for _, write := range writes {
		if err := replaceFile(f.Dir, write.path, write.after); err != nil {
			return Edit{}, errors.Join(err, done.restore())
		}
		done.writes = append(done.writes, write)
	}
	return done, nil
}

func (f Folder) prepare(newcomer string, change func(unlocked) (*draft, error)) ([]replacement, error) {
	store, err := Open(f.Dir)
	if err != nil {
		return nil, err
	}
	file := store.file
	values, dataKey, err := file.unlock()
	if err != nil {
		return nil, err
	}
	changed, err := change(unlocked{file, values, dataKey})
	if err != nil {
		return nil, err
	}
	var writes []replacement
	if changed != nil {
		file, writes = changed.document, []replacement{{path: FileName, after: changed.content}}
	}
	rules, err := f.reviseRules(file, newcomer)
	if err != nil {
		return nil, err
	}
	own, err := f.reviseOwnFiles(file, values, newcomer)
	if err != nil {
		return nil, err
	}
	writes = slices.Concat(writes, rules, own)
	for i, write := range writes {
		writes[i].before, err = os.ReadFile(filepath.Join(f.Dir, write.path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return writes, nil
}

// newDraft encodes a tree, unless it would not be read back.
func newDraft(tree sops.Tree) (*draft, error) {
	content, err := yamlStore.EmitEncryptedFile(tree)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", FileName, err)
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s would be larger than the limit of %d MiB", FileName, maxFileSize/textfile.MiB)
	}
	file, err := parse(string(content))
	if err != nil {
		return nil, err
	}
	return &draft{file, content}, nil
}
