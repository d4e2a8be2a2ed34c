package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/textfile"
)

// files reads the content of an app's files that come from the platform's folder.
func (v *validator) files(owner Path, files map[string]File) {
	for _, name := range v.namesIn(owner.with("files")...) {
		at, file := owner.with("files", name), files[name]
		if file.From == "" {
			continue
		}
		data, err := readInside(v.dir, file.From)
		if err != nil {
			v.fail(at.with("from"), "%s", unreadable(file.From, err))
			continue
		}
		text, problem := toText(file.From, data)
		if problem != nil {
			v.report(place{problem.File, problem.Line, problem.Column}, at, "%s", problem.Message)
			continue
		}
		file.Content = plan.Text(text)
		files[name] = file
		v.origins[at.id()] = place{file.From, 1, 1}
		checkReferences(v.ledger, scopes["app"], file.Content, at)
	}
}

func (v *validator) manifests(at Path, folder string) {
	if folder == "" {
		return
	}
	if info, err := statInside(v.dir, folder); err != nil {
		v.fail(at, "%s", unreadable(folder, err))
	} else if !info.IsDir() {
		v.fail(at, "%q is not a folder", folder)
	}
}

// statInside follows no link that leads out of dir.
func statInside(dir, name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

func readInside(dir, name string) ([]byte, error) {
	// Opening a named pipe would wait for a writer, so look first.
	if info, err := statInside(dir, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := os.OpenInRoot(cmp.Or(dir, "."), name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textfile.Read(file, maxFileSize)
}

func unreadable(name string, err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf("there is no %q in the folder of %s", name, FileName)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Sprintf("cannot read %q: %v", name, err)
}
