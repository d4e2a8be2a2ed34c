package fluxbuild

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
)

// maxFileSize is well above the largest bundle of CRDs.
const maxFileSize = 32 << 20

// A Checkout is the folder that holds a repository. Paths in it are relative, with slashes.
type Checkout struct {
	fsys    fs.FS
	files   []string // the regular ones, in lexical order by folder
	folders []string
	links   []string
	// unlisted says why some of the folders could not be listed.
	unlisted map[string]error

	mu    sync.Mutex
	texts map[string]*fileText
}

type fileText struct {
	// raw is for the code that is Flux's or kustomize's own. content and form are as [decode] gives them.
	raw, content, form string
	err                error
	// documents parses the content once.
	documents func() ([]Value, error)
	// objects is filled by [build.namesakesIn].
	objects map[[2]string][]Value
	indexed sync.Once
}

// Open lists a checkout. It follows no symbolic link, so nothing outside is ever read.
func Open(fsys fs.FS) (*Checkout, error) {
	c := &Checkout{fsys: fsys, unlisted: map[string]error{}, texts: map[string]*fileText{}}
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			c.unlisted[name] = err
			return fs.SkipDir
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			c.folders = append(c.folders, name)
		case entry.Type().IsRegular():
			c.files = append(c.files, name)
		case entry.Type()&fs.ModeSymlink != 0:
			c.links = append(c.links, name)
		}
		return nil
	})
	return c, err
}

// Files lists the regular files.
func (c *Checkout) Files() []string { return c.files }

// Links lists the symbolic links.
func (c *Checkout) Links() []string { return c.links }

// Text returns a file as a string value, in UTF-8.
func (c *Checkout) Text(file string) (Value, error) {
	text := c.read(file)
	return Value{data: text.content, home: fileHome(file)}, text.err
}

// Documents returns the YAML documents in a file. If it cannot be parsed, the error is a [*SyntaxError].
func (c *Checkout) Documents(file string) ([]Value, error) {
	return c.read(file).documents()
}

func (c *Checkout) read(file string) *fileText {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text, ok := c.texts[file]; ok {
		return text
	}
	text := new(fileText)
	text.raw, text.err = readLimited(c.fsys, file)
	text.content, text.form = decode(text.raw)
	text.documents = sync.OnceValues(func() ([]Value, error) {
		if text.err != nil {
			return nil, &SyntaxError{Position{file, 1}, text.err.Error(), 1}
		}
		return Value{data: text.content, home: fileHome(file)}.Documents()
	})
	c.texts[file] = text
	return text
}

func readLimited(fsys fs.FS, name string) (string, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		return "", fmt.Errorf("the file is larger than %d MiB, which is the most that croft reads", maxFileSize>>20)
	}
	return string(content), err
}

// IsYAML reports whether Flux would take a file for a manifest when it scans a folder.
func IsYAML(file string) bool {
	extension := path.Ext(file)
	return extension == ".yaml" || extension == ".yml"
}

// within reports whether name is the folder, or lies in it.
func within(name, folder string) bool {
	rest, found := strings.CutPrefix(name, folder)
	return folder == "." || found && (rest == "" || rest[0] == '/')
}

// relative returns a name that is within a folder, as seen from there.
func relative(name, folder string) string {
	if folder == "." {
		return name
	}
	return path.Join(".", name[len(folder):])
}
