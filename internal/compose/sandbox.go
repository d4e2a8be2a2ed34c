package compose

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/textfile"
)

// Limits on one import. Those on values and text hold for all its files together, once aliases, variables and extends
// are expanded.
const (
	maxFileSize = textfile.MiB
	maxFiles    = 1000
	maxValues   = 100_000
	maxText     = 8 * textfile.MiB
	maxServices = 100
	// maxEntries is for the ports and the volumes of one service, and the passwords of all.
	maxEntries = 500
)

var (
	errOutside    = errors.New("is outside the folder of the compose file; --allow-read FOLDER lets croft read there")
	errMissing    = errors.New("does not exist")
	errNotRegular = errors.New("is not a regular file")
)

// A sandbox reads files below some folders, and no others.
type sandbox struct {
	// dir is the folder of the compose file.
	dir string
	// roots holds each readable folder as it was named, and with its links followed.
	roots []string
	reads int
	budget
}

// A budget counts what files have expanded to.
type budget struct{ values, text int }

func (b *budget) spend(at Place, values, text int) error {
	b.values += values
	b.text += text
	if b.values > maxValues || b.text > maxText {
		return at.errorf("with its aliases, variables and other files expanded, "+
			"the compose file is past the limit of %d values or %d MiB", maxValues, maxText/textfile.MiB)
	}
	return nil
}

func newSandbox(dir string, others []string) (*sandbox, error) {
	s := &sandbox{dir: dir}
	for _, folder := range append([]string{dir}, others...) {
		named, err := filepath.Abs(folder)
		if err != nil {
			return nil, err
		}
		followed, err := filepath.EvalSymlinks(named)
		if err != nil {
			return nil, fmt.Errorf("the folder %s %w", folder, plainError(err))
		}
		s.roots = append(s.roots, named, followed)
	}
	return s, nil
}

// name returns a path as notes show it.
func (s *sandbox) name(path string) string {
	if relative, err := filepath.Rel(s.dir, path); err == nil {
		return relative
	}
	return path
}

// within returns the root that holds a path, and the way from there.
func (s *sandbox) within(path string) (root, relative string, err error) {
	for _, root := range s.roots {
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			return root, relative, nil
		}
	}
	return "", "", errOutside
}

// open opens a regular file or a folder.
func (s *sandbox) open(path string) (*os.File, fs.FileInfo, error) {
	// Nothing outside is even looked at, unless a link leads there.
	if _, _, err := s.within(path); err != nil {
		return nil, nil, err
	}
	followed, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, nil, plainError(err)
	}
	folder, relative, err := s.within(followed)
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, nil, plainError(err)
	}
	defer root.Close()
	// Opening a device may have effects, and opening a named pipe waits for a writer.
	info, err := root.Stat(relative)
	if err != nil {
		return nil, nil, plainError(err)
	}
	if !info.Mode().IsRegular() && !info.IsDir() {
		return nil, nil, errNotRegular
	}
	file, err := root.OpenFile(relative, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info, plainError(err)
}

func (s *sandbox) stat(path string) (fs.FileInfo, error) {
	file, info, err := s.open(path)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

// list returns up to limit entries of a folder.
func (s *sandbox) list(path string, limit int) []fs.DirEntry {
	folder, _, err := s.open(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(limit) // what cannot be listed is not carried
	return entries
}

// read returns a file's text. The error is an [*Error] if the file is there, and is no text or past a limit. Any other
// completes a sentence that starts with the file's name.
func (s *sandbox) read(path string) (string, error) {
	file, info, err := s.open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.IsDir() {
		return "", errNotRegular
	}
	return s.decode(path, file)
}

// readNamed reads a file that the user has named, wherever it is.
func (s *sandbox) readNamed(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s %w", path, plainError(err))
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s %w", path, errNotRegular)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return s.decode(path, file)
}

func (s *sandbox) decode(path string, file *os.File) (string, error) {
	at := Place{s.name(path), 1}
	if s.reads++; s.reads > maxFiles {
		return "", at.errorf("the compose file names more files than the limit of %d", maxFiles)
	}
	data, err := textfile.Read(file, maxFileSize)
	if err != nil {
		return "", plainError(err)
	}
	text, err := textfile.Decode(at.File, data, maxFileSize)
	if refusal, ok := errors.AsType[*textfile.Error](err); ok {
		return "", Place{at.File, refusal.Line}.errorf("%s", refusal.Reason)
	}
	if i := strings.IndexFunc(text, isMark); i >= 0 {
		return "", Place{at.File, 1 + strings.Count(text[:i], "\n")}.errorf(markInText)
	}
	return text, s.spend(at, 0, len(text))
}

// plainError leaves out the path and the system call.
func plainError(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errMissing
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot be read: %w", failure.Err)
	}
	return err
}

// isFatal tells a mistake in a file from a file that could not be had.
func isFatal(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// locate returns the absolute form of a path that a file in dir names. A leading variable with no value stands for
// that folder, as ${PWD} does. The home folder is outside, since the shell's environment is not used.
func locate(dir, path string) (string, error) {
	if first, rest, _ := strings.Cut(path, "/"); isOneMark(first) {
		path = "./" + rest
	}
	switch {
	case strings.HasPrefix(path, "~"):
		return "", errors.New("is in a home folder, which croft does not look for")
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Join(dir, path), nil
}

// readFrom is [locate] and [sandbox.read].
func (s *sandbox) readFrom(dir, name string) (path, text string, err error) {
	if path, err = locate(dir, name); err == nil {
		text, err = s.read(path)
	}
	return path, text, err
}
