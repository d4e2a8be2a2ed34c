package ops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/textfile"
)

// A draft is croft.yaml with edits that are not saved yet. Its images may still have [spec.UnchosenTag].
type draft struct {
	// Content and Spec have the edits so far.
	Content []byte
	Spec    *spec.Spec

	dir   string
	saved []byte
}

// openDraft reads croft.yaml, which has to be without mistakes.
func (p Project) openDraft() (*draft, error) {
	d, err := p.readDraft()
	if err != nil {
		return nil, err
	}
	if err := d.replace(d.saved); err != nil {
		return nil, cmp.Or(repo.CheckConflicts(d.dir, p.Croft, spec.FileName), err)
	}
	return d, nil
}

// readDraft leaves Content and Spec empty.
func (p Project) readDraft() (*draft, error) {
	dir, err := p.Path()
	if err != nil {
		return nil, err
	}
	d := &draft{dir: dir}
	d.saved, err = d.read()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s here; write one with: %s init", spec.FileName, p.Croft)
	}
	return d, err
}

func (d *draft) read() ([]byte, error) {
	file, err := os.Open(filepath.Join(d.dir, spec.FileName))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textfile.Read(file, textfile.MiB)
}

// replace takes other content, unless that has a mistake.
func (d *draft) replace(content []byte) error {
	s, err := spec.ParseDraft(content, d.dir, platform.Check)
	if err == nil {
		d.Content, d.Spec = content, s
	}
	return err
}

// addApp adds the text of an app, as [spec.AddApp] takes it.
func (d *draft) addApp(name, text string) error {
	if _, taken := d.Spec.Apps[name]; taken {
		return fmt.Errorf("%s already has an app named %s; give this one another name with --name", spec.FileName, name)
	}
	if slices.Contains(platform.Names(), name) {
		return fmt.Errorf("%s is a part of the platform; give the app another name with --name", name)
	}
	content, err := spec.AddApp(d.Content, text)
	if err != nil {
		return err
	}
	return d.replace(content)
}

// save writes the file whole or not at all. It keeps its mode and its owner, and a link to it stays a link.
func (d *draft) save() error {
	path, err := filepath.EvalSymlinks(filepath.Join(d.dir, spec.FileName))
	if err != nil {
		return err
	}
	if now, err := d.read(); err != nil || !bytes.Equal(now, d.saved) {
		return cmp.Or(err, errors.New(spec.FileName+" was edited meanwhile, so croft left it alone; try again"))
	}
	if err := replaceFile(path, d.Content); err != nil {
		return fmt.Errorf("save %s: %w", spec.FileName, err)
	}
	d.saved = d.Content
	return nil
}

func replaceFile(path string, content []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // at worst a temporary file stays
	// Under sudo, the user could otherwise no longer edit it.
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
