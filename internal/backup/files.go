package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/croft/croft/internal/backuplayout"
)

// An Entry is a file, a folder or a link in the snapshot of a volume.
type Entry struct {
	// Path counts from the top of the volume, for which it is empty.
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size"`
	Modified time.Time   `json:"mtime"`
}

// walk calls each with what is at a path in a volume's snapshot, and with all that is below it.
func (b Backups) walk(ctx context.Context, from *Snapshot, at string, each func(Entry)) error {
	wanted := path.Join(from.root(), at)
	top := asListed(wanted)
	lines := &lineWriter{each: func(line string) {
		var e Entry
		// The first line describes the snapshot, and has no path.
		if json.Unmarshal([]byte(line), &e) == nil && (e.Path == top || strings.HasPrefix(e.Path, top+"/")) {
			e.Path = strings.TrimPrefix(strings.TrimPrefix(e.Path, from.root()), "/")
			each(e)
		}
	}}
	if err := b.Target.Run(ctx, nil, lines, restic("ls", "--json", "--recursive", from.ID, wanted)...); err != nil {
		return fmt.Errorf("list the snapshot %s: %w", from.ID, err)
	}
	return nil
}

// asListed returns a path as restic's JSON has it, with U+FFFD for each byte that is not UTF-8.
func asListed(name string) string { return string([]rune(name)) }

// Files calls each with what is at a path in the chosen snapshot of a volume, and with all that is below it. A dump is
// one file, whose path is empty.
func (b Backups) Files(ctx context.Context, choice Choice, at string, each func(Entry)) (err error) {
	found := false
	note := func(e Entry) {
		found = true
		each(e)
	}
	if !choice.Dump {
		err = b.walk(ctx, choice.From, at, note)
	} else if at == "" {
		note(Entry{Mode: 0o600, Size: choice.From.Summary.Bytes, Modified: choice.From.Time})
	}
	if err == nil && !found {
		return fmt.Errorf("the snapshot %s has no %q; croft backup files %s lists what it has, "+
			"and --at chooses an earlier one",
			choice.From.ID, path.Join(choice.Top(), at), shortName(b.Graph, choice.Component))
	}
	return err
}

// Get fetches a file, a folder or a dump from the chosen snapshot into dir, and returns its new path. It replaces
// nothing, and leaves nothing if it fails. What it makes belongs to this process's user.
//
// It writes within asWriter, which may give that goroutine another user's rights.
func (b Backups) Get(
	ctx context.Context, choice Choice, at, dir string, asWriter func(write func() error) error,
) (destination string, err error) {
	var top Entry
	err = b.Files(ctx, choice, at, func(e Entry) {
		if e.Path == asListed(at) {
			top = e
		}
	})
	if err != nil {
		return "", err
	}
	err = asWriter(func() error {
		destination, err = b.save(ctx, choice, at, top, dir)
		return err
	})
	return destination, err
}

// save writes the entry at a path of a snapshot into dir.
func (b Backups) save(ctx context.Context, choice Choice, at string, top Entry, dir string) (string, error) {
	name := path.Base(path.Join(cmp.Or(choice.Volume, choice.Top()), at))
	destination := filepath.Join(dir, name)
	if !top.Mode.IsDir() && !top.Mode.IsRegular() {
		return "", fmt.Errorf("%q is neither a file nor a folder; get the folder that it is in", name)
	}
	if _, err := os.Lstat(destination); err == nil {
		return "", fmt.Errorf("%s exists already, and is left as it is; move it, or choose another --to", destination)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	stage, err := os.MkdirTemp(dir, ".croft-get-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	root, err := os.OpenRoot(stage)
	if err != nil {
		return "", err
	}
	defer root.Close()

	inside := path.Join(choice.From.root(), at)
	if choice.Dump {
		inside = backuplayout.DumpPath(b.component(choice.Part), choice.Workload)
	}
	source := stream(func(stdout io.Writer) error {
		parent := choice.From.ID + ":" + path.Dir(inside)
		return b.Target.Run(ctx, nil, stdout, restic("dump", parent, "/"+path.Base(inside))...)
	})
	defer source.Close()
	fetched := path.Base(inside)
	if top.Mode.IsDir() {
		err = extract(root, fetched, top, source)
	} else {
		err = writeFile(root, fetched, top, source)
	}
	if err != nil {
		return "", fmt.Errorf("fetch %q: %w", name, err)
	}
	return destination, os.Rename(filepath.Join(stage, fetched), destination)
}

// extract unpacks restic's archive of a folder, which has no entry for the folder itself.
func extract(root *os.Root, folder string, top Entry, archive io.Reader) error {
	makeFolder := func(name string, mode fs.FileMode) error { return root.Mkdir(name, mode.Perm()|0o700) }
	err := makeFolder(folder, top.Mode)
	for entries := tar.NewReader(archive); err == nil; {
		var header *tar.Header
		if header, err = entries.Next(); errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, archive) // restic's own failure comes last
			return err
		} else if err != nil {
			break
		}
		switch name, mode := path.Clean(header.Name), header.FileInfo().Mode(); {
		case name == folder:
		case mode.IsDir():
			err = makeFolder(name, mode)
		case mode.IsRegular():
			err = writeFile(root, name, Entry{Mode: mode, Modified: header.ModTime}, entries)
		default:
			err = root.Symlink(header.Linkname, name)
		}
	}
	return err
}

// writeFile leaves out the mode's special bits, which would lend this user's rights to an app's program.
func writeFile(root *os.Root, name string, e Entry, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Mode.Perm()|0o400)
	if err != nil {
		return err
	}
	size, err := io.Copy(holeWriter{file}, content)
	return errors.Join(err, file.Truncate(size), file.Close(), root.Chtimes(name, e.Modified, e.Modified))
}

// A holeWriter skips what is all zeros, so that a sparse file stays so.
type holeWriter struct{ file *os.File }

func (w holeWriter) Write(data []byte) (int, error) {
	if bytes.Count(data, []byte{0}) < len(data) {
		return w.file.Write(data)
	}
	_, err := w.file.Seek(int64(len(data)), io.SeekCurrent)
	return len(data), err
}
