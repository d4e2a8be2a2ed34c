package programs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const (
	// bundleFolder is the name of the bundle, beside croft's executable.
	bundleFolder = "croft-programs"
	manifestFile = "manifest.json"
)

// A Bundle is the folder of ready programs in a release archive. It has a folder for each, with the files of its
// cache entry. A nil Bundle holds nothing.
type Bundle struct {
	dir      string
	manifest manifest
	// err says why the manifest is of no use. It stops only those who lack a program.
	err error
}

type manifest struct {
	Platform string           `json:"platform"`
	Programs []bundledProgram `json:"programs"`
}

type bundledProgram struct {
	Name string `json:"name"`
	// Entry is the name of the cache entry, which follows from the pin and the platform.
	Entry string        `json:"entry"`
	Files []bundledFile `json:"files"`
}

type bundledFile struct {
	Path       string `json:"path"`
	Executable bool   `json:"executable,omitempty"`
	SHA256     string `json:"sha256"`

	content *os.File
	openErr error
}

// OwnBundle returns the bundle beside croft's executable, or nil. The first call opens its files, so a process that
// then becomes another user can still read them.
var OwnBundle = sync.OnceValue(func() *Bundle {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil
	}
	return openBundle(filepath.Join(filepath.Dir(self), bundleFolder))
})

func openBundle(dir string) *Bundle {
	if _, err := os.Stat(dir); err != nil {
		return nil
	}
	b := &Bundle{dir: dir}
	if b.manifest, b.err = readManifest(dir); b.err != nil {
		b.err = b.unusable(b.err)
	}
	for _, program := range b.manifest.Programs {
		for i := range program.Files {
			f := &program.Files[i]
			f.content, f.openErr = os.Open(filepath.Join(dir, program.Name, f.Path))
		}
	}
	return b
}

func readManifest(dir string) (manifest, error) {
	text, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil {
		return manifest{}, err
	}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return manifest{}, fmt.Errorf("read %s: %w", manifestFile, err)
	}
	if len(m.Programs) == 0 {
		return manifest{}, fmt.Errorf("%s lists no programs", manifestFile)
	}
	for _, program := range m.Programs {
		if len(program.Files) == 0 {
			return manifest{}, fmt.Errorf("%s lists no files of %s", manifestFile, program.Name)
		}
		for _, f := range program.Files {
			if !filepath.IsLocal(program.Name) || !filepath.IsLocal(f.Path) {
				return manifest{}, fmt.Errorf("%s lists %q of %q, outside its folder",
					manifestFile, f.Path, program.Name)
			}
		}
	}
	return m, nil
}

// bundleEntries returns by name what a bundle of these pins holds: the Go programs, and micromamba for the others.
func bundleEntries(cache string, pins catalog, target platform) map[string]entry {
	entries := map[string]entry{micromamba.name: micromambaEntry(cache, target)}
	for name, p := range pins {
		if p.Go != nil {
			entries[name] = newEntry(cache, name, p.Go, target)
		}
	}
	return entries
}

// find returns the program that was made for exactly this entry, or nil.
func (b *Bundle) find(e entry) (*bundledProgram, error) {
	if b == nil {
		return nil, nil
	}
	i := slices.IndexFunc(b.manifest.Programs, func(p bundledProgram) bool { return p.Entry == filepath.Base(e.dir) })
	if i < 0 {
		return nil, b.err
	}
	return &b.manifest.Programs[i], nil
}

// mismatch says why the bundle's program of this name is not used, or nothing if it has none.
func (b *Bundle) mismatch(name string) string {
	if b == nil || !slices.ContainsFunc(b.manifest.Programs, func(p bundledProgram) bool { return p.Name == name }) {
		return ""
	}
	if b.manifest.Platform != thisPlatform.String() {
		return fmt.Sprintf("the %s in %s is for %s, not %s", name, b.dir, b.manifest.Platform, thisPlatform)
	}
	return fmt.Sprintf("the %s in %s is for another version of croft", name, b.dir)
}

// copyTo puts a program's files in dir. It checks what it wrote, so a file cannot change between check and copy.
func (b *Bundle) copyTo(dir string, program *bundledProgram) error {
	for _, f := range program.Files {
		if f.openErr != nil {
			return b.unusable(f.openErr)
		}
		content := io.NewSectionReader(f.content, 0, math.MaxInt64)
		sum, err := writeFile(filepath.Join(dir, f.Path), content, f.Executable)
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == f.content.Name() {
			return b.unusable(err)
		}
		if err != nil {
			return unwritable(err)
		}
		if sum != f.SHA256 {
			return b.unusable(fmt.Errorf("%s does not match its checksum", filepath.Join(program.Name, f.Path)))
		}
	}
	return nil
}

func (b *Bundle) unusable(cause error) error {
	if errors.Is(cause, fs.ErrPermission) {
		return fmt.Errorf("read the bundle of programs: %w; let this user read all of %s", cause, b.dir)
	}
	return fmt.Errorf("the bundle of programs in %s is damaged: %w; download and unpack croft's archive again",
		b.dir, cause)
}

// writeFile creates a file and the folders above it, and returns the SHA-256 of its content.
func writeFile(name string, content io.Reader, executable bool) (string, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(out, sum), content)
	return hex.EncodeToString(sum.Sum(nil)), errors.Join(err, out.Close())
}
