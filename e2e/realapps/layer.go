//go:build linux && (full || release)

package realapps

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// A Layer is a tar file in the making. It keeps its errors for the end.
type Layer struct {
	data  bytes.Buffer
	tar   *tar.Writer
	names map[string]bool
	err   error
}

// PackOnce returns a function that makes a layer on its first call.
func PackOnce(fill func(*Layer)) func() (v1.Layer, error) {
	return sync.OnceValues(func() (v1.Layer, error) {
		l := &Layer{names: map[string]bool{"/": true}}
		l.tar = tar.NewWriter(&l.data)
		fill(l)
		if err := errors.Join(l.err, l.tar.Close()); err != nil {
			return nil, fmt.Errorf("pack a layer: %w", err)
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(l.data.Bytes())), nil }
		return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	})
}

// add adds an entry and the folders above it, unless the layer has them already.
func (l *Layer) add(header tar.Header, content []byte) {
	if l.names[header.Name] {
		return
	}
	l.names[header.Name] = true
	l.Folder(path.Dir(header.Name), 0o755, 0)
	header.Name, header.Size = strings.TrimPrefix(header.Name, "/"), int64(len(content))
	headerErr := l.tar.WriteHeader(&header)
	_, err := l.tar.Write(content)
	l.err = errors.Join(l.err, headerErr, err)
}

// Folder adds an empty folder, whose user and group are both owner.
func (l *Layer) Folder(name string, mode int64, owner int) {
	l.add(tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode, Uid: owner, Gid: owner}, nil)
}

// Link adds a symbolic link.
func (l *Layer) Link(name, target string) {
	l.add(tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}, nil)
}

// Copy adds a file of this machine.
func (l *Layer) Copy(name, source string, mode int64) {
	content, err := os.ReadFile(source)
	l.err = errors.Join(l.err, err)
	l.add(tar.Header{Name: name, Mode: mode}, content)
}

// copyEmbedded adds a file from files/.
func (l *Layer) copyEmbedded(name, source string, mode int64) {
	content, err := embedded.ReadFile("files/" + source)
	l.err = errors.Join(l.err, err)
	l.add(tar.Header{Name: name, Mode: mode}, content)
}

// libraryLine matches a line in which ldd names a file: a library after its name and an arrow, or the loader alone.
var libraryLine = regexp.MustCompile(`(?m)^\s*(?:(\S+) => )?(/.*) \(0x`)

// Install adds a program to /usr/local/bin, with the libraries that it needs.
func (l *Layer) Install(program string) {
	l.Copy("/usr/local/bin/"+filepath.Base(program), program, 0o755)
	libraries, _ := exec.Command("ldd", program).Output() // it fails for a static program
	for _, match := range libraryLine.FindAllStringSubmatch(string(libraries), -1) {
		library, file := match[1], match[2]
		if library == "" {
			l.Copy(file, file, 0o755)
		} else {
			l.Copy("/usr/lib/"+library, file, 0o755)
		}
	}
}

var baseLayer = PackOnce(func(l *Layer) {
	l.copyEmbedded("/etc/passwd", "passwd", 0o644)
	l.copyEmbedded("/etc/group", "group", 0o644)
	l.Folder("/root", 0o700, 0)
	l.Folder("/run", 0o755, 0)
	l.Folder("/tmp", 0o1777, 0)
	busybox := exec.Command("busybox", "--list")
	applets, err := busybox.Output()
	l.err = errors.Join(l.err, err)
	l.Copy("/bin/busybox", busybox.Path, 0o755)
	for applet := range strings.FieldsSeq(string(applets)) {
		l.Link("/bin/"+applet, "busybox")
	}
	l.Link("/usr/bin/env", "/bin/busybox")
})

// NewImage returns an image of BusyBox and one more layer.
func NewImage(top func() (v1.Layer, error), config v1.Config) (v1.Image, error) {
	config.Env = append(config.Env, "PATH=/usr/local/bin:/bin")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       config,
	})
	if err != nil {
		return nil, err
	}
	base, baseErr := baseLayer()
	own, ownErr := top()
	if err := errors.Join(baseErr, ownErr); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, base, own)
}
