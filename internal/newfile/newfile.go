// Package newfile writes files that must not exist yet.
package newfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Access says who may use a file, and the folders that are made for it. The umask applies too.
type Access fs.FileMode

// The kinds of access, as the mode of a folder.
const (
	Shared  Access = 0o777
	Private Access = 0o700
)

// Write makes a file and any missing folder above it. If the file exists, the error is an [fs.ErrExist]. It leaves no
// file if it cannot write it all.
func Write(path string, content []byte, access Access) error {
	folderMode := fs.FileMode(access)
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, folderMode&^0o111)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
