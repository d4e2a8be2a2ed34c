package ops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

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
	// isNew is set if the folder has no croft.yaml yet.
	isNew bool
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

// draftOrStarter opens croft.yaml, or in a folder with none, the starter without its sample app.
func (p Project) draftOrStarter() (*draft, error) {
	dir, err := p.Path()
	if err != nil {
		return nil, err
	}
	if p.hasSpecEntry() {
		return p.openDraft()
	}
	starter, err := p.starterSpec(dir)
	if err != nil {
		return nil, err
	}
	content := spec.Starter()
	for name := range starter.Apps {
		removal, err := spec.RemoveApp(content, name)
		if err != nil {
			return nil, err
		}
		content = removal.Content
	}
	d := &draft{dir: dir, isNew: true}
	return d, d.replace(content)
}

// saveOrStart saves a draft from [Project.draftOrStarter]. A new file gets its schema beside it.
func (p Project) saveOrStart(d *draft) error {
	if !d.isNew {
		return d.save()
	}
	files, err := p.writeStarterFiles(d.Content, nil)
	switch {
	case len(files) == 0:
		return err
	case files[0].Existed:
		return errors.New(spec.FileName + " was written meanwhile, so croft left it alone; try again")
	case err != nil:
		p.Frontend.Warn(err.Error()) // only an editor misses the schema
	}
	return nil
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
	err = d.replace(content)
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		// Wrapped problems would be printed alone, as if the file had them now.
		return fmt.Errorf("%s was not added, since %s would then have mistakes; --print shows its text:\n%s",
			name, spec.FileName, problems.Error())
	}
	return err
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
