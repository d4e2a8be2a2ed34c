package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/local/podman"
)

func ownerOf(info fs.FileInfo) int {
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

// makeFolder makes a folder with exactly mode, whatever the umask.
func makeFolder(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil {
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	return os.Chmod(path, mode)
}

func makeParents(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := makeParents(filepath.Dir(path)); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		return makeFolder(path, 0o711)
	}
	return makeFolder(path, 0o700)
}

func (s State) readJSON(name string, value any) error {
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged (%w); delete it, and croft writes it again", s.path(name), err)
	}
	return nil
}

func (s State) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return s.write(s.path(name), append(data, '\n'), 0o600)
}

// write is [writeFile], except in a preview.
func (s State) write(path string, data []byte, mode fs.FileMode) error {
	if s.readOnly {
		return nil
	}
	return writeFile(path, data, mode)
}

// writeFile replaces a file whole or not at all.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	err := renameio.WriteFile(path, data, mode,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// It would name a temporary file.
		return &fs.PathError{Op: "write", Path: path, Err: failure.Err}
	}
	return err
}

// removeAll also removes folders that a program has made read-only, and files that belong to a container's users.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// RemoveAll reports what remains.
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	err := os.RemoveAll(path)
	if !errors.Is(err, fs.ErrPermission) || runtime.GOOS != "linux" || os.Geteuid() == 0 {
		return err
	}
	if containersErr := podman.RunOverAllFiles(account{}.user(), "rm", "-rf", path); containersErr != nil {
		return fmt.Errorf("%w; as the containers' users: %w", err, containersErr)
	}
	return nil
}
