package checkout

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// A preview is a folder as a render would leave it.
type preview struct {
	disk     fs.FS
	contents map[string][]byte
	// entries holds what changes in each folder, by name. A nil entry is a file that goes.
	entries map[string]map[string]fs.DirEntry
}

func (c *Comparison) preview(contents map[string][]byte) fs.FS {
	p := preview{os.DirFS(c.dir), contents, map[string]map[string]fs.DirEntry{}}
	enter := func(name string, entry fs.DirEntry) {
		if p.entries[path.Dir(name)] == nil {
			p.entries[path.Dir(name)] = map[string]fs.DirEntry{}
		}
		p.entries[path.Dir(name)][path.Base(name)] = entry
	}
	for _, change := range c.Changes {
		if change.Kind == Removed {
			enter(change.Path, nil)
			continue
		}
		file := previewFile{name: change.Path, Reader: bytes.NewReader(contents[change.Path])}
		enter(change.Path, fs.FileInfoToDirEntry(file))
		for folder := path.Dir(change.Path); folder != "."; folder = path.Dir(folder) {
			enter(folder, fs.FileInfoToDirEntry(previewFile{name: folder, mode: fs.ModeDir, Reader: new(bytes.Reader)}))
		}
	}
	return p
}

func (p preview) Open(name string) (fs.File, error) {
	if content, ok := p.contents[name]; ok {
		return previewFile{name: name, Reader: bytes.NewReader(content)}, nil
	}
	if entry, changed := p.entries[path.Dir(name)][path.Base(name)]; changed && entry == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return p.disk.Open(name)
}

func (p preview) ReadDir(folder string) ([]fs.DirEntry, error) {
	changed := p.entries[folder]
	entries, err := fs.ReadDir(p.disk, folder)
	if err != nil && changed == nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		_, replaced := changed[entry.Name()]
		return replaced
	})
	entries = slices.AppendSeq(entries, maps.Values(changed))
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry == nil })
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// A previewFile is a file or a folder that is not written yet, and its own [fs.FileInfo].
type previewFile struct {
	*bytes.Reader
	name string
	mode fs.FileMode
}

func (f previewFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f previewFile) Close() error               { return nil }
func (f previewFile) Name() string               { return path.Base(f.name) }
func (f previewFile) Mode() fs.FileMode          { return f.mode }
func (f previewFile) ModTime() time.Time         { return time.Time{} }
func (f previewFile) IsDir() bool                { return f.mode.IsDir() }
func (f previewFile) Sys() any                   { return nil }
