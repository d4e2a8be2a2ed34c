package programs

import (
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A file is what an entry records of each file or link in it, so that damage shows.
type file struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable,omitempty"`
	Modified   int64  `json:"modified"`
	// Sum guards against accidents. Whoever can write to the cache can write this too.
	Sum uint32 `json:"sum"`
}

// listFiles describes all that is under root, but the folders.
func listFiles(root string) (files []file, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		f, err := inspect(root, path, file{})
		files = append(files, f)
		return err
	})
	return files, err
}

// intact reports whether a file is as it was. A copy is, though its time has changed.
func (f file) intact(root string) bool {
	now, err := inspect(root, f.Path, f)
	now.Modified = f.Modified
	return err == nil && now == f
}

// inspect reads a file only if its time or size differs from the known one: reading the whole cache would take longer
// than starting the platform.
func inspect(root, path string, known file) (file, error) {
	name := filepath.Join(root, path)
	info, err := os.Lstat(name)
	if err != nil {
		return file{}, err
	}
	f := file{
		Path:       path,
		Size:       info.Size(),
		Executable: info.Mode()&0o100 != 0,
		Modified:   info.ModTime().UnixNano(),
		Sum:        known.Sum,
	}
	if f == known || !info.Mode().IsRegular() {
		return f, nil
	}
	content, err := os.Open(name)
	if err != nil {
		return f, err
	}
	defer content.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, content)
	f.Sum = sum.Sum32()
	return f, err
}
