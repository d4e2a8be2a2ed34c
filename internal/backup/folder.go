package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/croft/croft/internal/prose"
)

// A Folder is one of the user's, all of which could be read when it was opened.
type Folder struct {
	tally
	// LeftOut lists the sockets and the devices, and what an earlier restore has kept at the top.
	LeftOut []string

	path     string
	asReader func(read func() error) error
	// users holds the uids of its files.
	users map[int]bool
}

// A tally is how much a folder holds. Its entries include itself.
type tally struct{ entries, Files, Bytes int64 }

func (t *tally) add(info fs.FileInfo) {
	if t.entries++; info.Mode().IsRegular() {
		t.Files, t.Bytes = t.Files+1, t.Bytes+info.Size()
	}
}

// OpenFolder looks at everything in a folder, and fails if any of it cannot be read. It reads within asReader, now and
// later, which may give that goroutine another user's rights.
func OpenFolder(ctx context.Context, dir string, asReader func(read func() error) error) (*Folder, error) {
	f := &Folder{path: dir, asReader: asReader, users: map[int]bool{}}
	var unreadable []string
	var isDump bool
	w := walker{
		visit: func(e folderEntry) error {
			f.add(e)
			f.users[ownerOf(e).UID] = true
			isDump = isDump || e.path == "toc.dat" && startsAsArchive(e.content)
			return ctx.Err()
		},
		leaveOut: func(name string) { f.LeftOut = append(f.LeftOut, name) },
		fail: func(name string, err error) error {
			if !errors.Is(err, fs.ErrPermission) {
				return err
			}
			unreadable = append(unreadable, name)
			return nil
		},
	}
	switch err := f.walk(w); {
	case err != nil:
		return nil, err
	case unreadable != nil:
		return nil, fmt.Errorf("you may not read %s; load a copy that is yours, as docker cp makes one",
			Some(unreadable))
	case isDump:
		return nil, errors.New("it is a dump in pg_dump's format directory; convert it with: " +
			"pg_restore --file=dump.sql FOLDER")
	case f.entries == 1:
		return nil, errors.New("it is empty")
	}
	return f, nil
}

// Some names the first few of some files.
func Some(names []string) string {
	const few = 3
	var words []string
	for _, name := range names[:min(len(names), few)] {
		words = append(words, fmt.Sprintf("%q", name))
	}
	if len(names) > few {
		words = append(words, fmt.Sprint(len(names)-few, " more"))
	}
	return prose.List(words)
}

func startsAsArchive(file *os.File) bool {
	mark := make([]byte, len(archiveMark))
	_, err := file.Read(mark)
	return err == nil && string(mark) == archiveMark
}

func ownerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{int(stat.Uid), int(stat.Gid)}
}

// A folderEntry has a link's target, or a file's content until the next entry.
type folderEntry struct {
	fs.FileInfo
	path, target string
	content      *os.File
}

// A walker goes through a folder in order, and follows no link.
type walker struct {
	visit    func(folderEntry) error
	leaveOut func(name string)
	// fail is told of what cannot be read, and returns nil to go on.
	fail func(name string, err error) error
}

func (f *Folder) walk(w walker) error {
	return f.asReader(func() error {
		root, err := os.OpenRoot(f.path)
		if err != nil {
			return w.fail(".", err)
		}
		defer root.Close()
		return w.folder(root, ".")
	})
}

func (w walker) folder(root *os.Root, at string) error {
	dir, err := root.Open(".")
	if err != nil {
		return w.fail(at, err)
	}
	info, statErr := dir.Stat()
	names, listErr := dir.Readdirnames(0)
	if err := errors.Join(statErr, listErr, dir.Close()); err != nil {
		return w.fail(at, err)
	}
	if err := w.visit(folderEntry{FileInfo: info, path: at}); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		// A swap takes these for the volume's own.
		switch isCopy, _ := path.Match(".croft-???-*", name); {
		case at == "." && name == "lost+found":
		case at == "." && isCopy:
			w.leaveOut(name)
		default:
			if err := w.entry(root, name, path.Join(at, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w walker) entry(parent *os.Root, name, at string) error {
	info, err := parent.Lstat(name)
	if err != nil {
		return w.fail(at, err)
	}
	e := folderEntry{FileInfo: info, path: at}
	switch info.Mode().Type() {
	case fs.ModeDir:
		root, err := parent.OpenRoot(name)
		if err != nil {
			return w.fail(at, err)
		}
		defer root.Close()
		return w.folder(root, at)
	case 0:
		// What has become a named pipe meanwhile must not hold this up.
		e.content, err = parent.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		defer e.content.Close()
	case fs.ModeSymlink:
		e.target, err = parent.Readlink(name)
	case fs.ModeNamedPipe:
	default:
		w.leaveOut(at)
		return nil
	}
	if err != nil {
		return w.fail(at, err)
	}
	return w.visit(e)
}

// archiveTop is the folder in an archive that has all the rest.
const archiveTop = "files"

var errChanged = errors.New("changed while it was read; stop whatever uses the folder, and try again")

// archive writes the folder for tar, with an owner for everything or, if that is nil, with its own owners. The
// subfolders in it are open to their owner. Their real headers are returned, to be unpacked once they are filled.
func (f *Folder) archive(w io.Writer, owner *Owner) (folders []*tar.Header, err error) {
	out := tar.NewWriter(w)
	type inode struct{ device, number uint64 }
	firstNames := map[inode]string{}
	var written tally
	err = f.walk(walker{
		leaveOut: func(string) {},
		fail:     func(_ string, err error) error { return err },
		visit: func(e folderEntry) error {
			// A folder that has the copy in it would grow for as long as it is read.
			if written.add(e); written.entries > f.entries || written.Bytes > f.Bytes {
				return fmt.Errorf("it %w", errChanged)
			}
			header := headerOf(e, owner)
			stat := e.Sys().(*syscall.Stat_t)
			id := inode{uint64(stat.Dev), stat.Ino} //nolint:unconvert // it is narrower on macOS
			switch {
			case e.IsDir():
				folders = append(folders, new(*header))
				header.Mode = 0o700
			case e.content == nil || stat.Nlink == 1:
			case firstNames[id] == "":
				firstNames[id] = header.Name
			default:
				header.Typeflag, header.Linkname, header.Size = tar.TypeLink, firstNames[id], 0
			}
			if err := out.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
				return err
			}
			return copyUnchanged(out, e)
		},
	})
	if err == nil && written != f.tally {
		err = fmt.Errorf("it %w", errChanged)
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(folders)
	return folders, out.Close()
}

// headerOf uses the format that the tars of GNU, BusyBox and macOS all read alike. It has times in whole seconds.
func headerOf(e folderEntry, owner *Owner) *tar.Header {
	const setUID, setGID = 0o4000, 0o2000
	own := ownerOf(e)
	header := &tar.Header{
		Format: tar.FormatGNU, Name: path.Join(archiveTop, e.path), Linkname: e.target, Uid: own.UID, Gid: own.GID,
		Mode: int64(e.Sys().(*syscall.Stat_t).Mode & 0o7777), ModTime: e.ModTime().Truncate(time.Second),
	}
	if owner != nil {
		header.Uid, header.Gid = owner.UID, owner.GID
	}
	switch e.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
	case fs.ModeNamedPipe:
		header.Typeflag = tar.TypeFifo
	default:
		// In a cluster's folder, such a program would lend the rights of one of the node's users.
		header.Typeflag, header.Size, header.Mode = tar.TypeReg, e.Size(), header.Mode&^(setUID|setGID)
	}
	if e.path == "." {
		header.Mode |= 0o700 // a folder cannot be moved without
	}
	return header
}

func copyUnchanged(w io.Writer, e folderEntry) error {
	_, err := io.CopyN(w, e.content, e.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	after, statErr := e.content.Stat()
	if statErr != nil {
		return statErr
	}
	isSame := os.SameFile(e.FileInfo, after) && after.Size() == e.Size() && after.ModTime().Equal(e.ModTime())
	if err != nil || !isSame {
		return fmt.Errorf("%q %w", e.path, errChanged)
	}
	return nil
}
