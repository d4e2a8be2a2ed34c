//go:build linux && (full || release)

package images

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
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// A layer is a tar file in the making. It keeps its errors for the end.
type layer struct {
	data  bytes.Buffer
	tar   *tar.Writer
	names map[string]bool
	err   error
}

// packOnce returns a function that makes a layer on its first call.
func packOnce(fill func(*layer)) func() (v1.Layer, error) {
	return sync.OnceValues(func() (v1.Layer, error) {
		l := &layer{names: map[string]bool{"/": true}}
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
func (l *layer) add(header tar.Header, content []byte) {
	if l.names[header.Name] {
		return
	}
	l.names[header.Name] = true
	l.folder(path.Dir(header.Name), 0o755, 0)
	header.Name, header.Size = strings.TrimPrefix(header.Name, "/"), int64(len(content))
	headerErr := l.tar.WriteHeader(&header)
	_, err := l.tar.Write(content)
	l.err = errors.Join(l.err, headerErr, err)
}

func (l *layer) folder(name string, mode int64, owner int) {
	l.add(tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode, Uid: owner, Gid: owner}, nil)
}

func (l *layer) link(name, target string) {
	l.add(tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}, nil)
}

func (l *layer) copy(name, source string, mode int64) {
	content, err := os.ReadFile(source)
	l.err = errors.Join(l.err, err)
	l.add(tar.Header{Name: name, Mode: mode}, content)
}

// libraryLine matches a line in which ldd names a file: a library after its name and an arrow, or the loader alone.
var libraryLine = regexp.MustCompile(`(?m)^\s*(?:(\S+) => )?(/.*) \(0x`)

// install adds a program to /usr/local/bin, with the libraries that it needs.
func (l *layer) install(program string) {
	l.copy("/usr/local/bin/"+filepath.Base(program), program, 0o755)
	libraries, _ := exec.Command("ldd", program).Output() // it fails for a static program
	for _, match := range libraryLine.FindAllStringSubmatch(string(libraries), -1) {
		library, file := match[1], match[2]
		if library == "" {
			l.copy(file, file, 0o755)
		} else {
			l.copy("/usr/lib/"+library, file, 0o755)
		}
	}
}

var baseLayer = packOnce(func(l *layer) {
	l.copy("/etc/passwd", "testdata/images/passwd", 0o644)
	l.copy("/etc/group", "testdata/images/group", 0o644)
	l.folder("/root", 0o700, 0)
	l.folder("/run", 0o755, 0)
	l.folder("/tmp", 0o1777, 0)
	busybox := exec.Command("busybox", "--list")
	applets, err := busybox.Output()
	l.err = errors.Join(l.err, err)
	l.copy("/bin/busybox", busybox.Path, 0o755)
	for applet := range strings.FieldsSeq(string(applets)) {
		l.link("/bin/"+applet, "busybox")
	}
	l.link("/usr/bin/env", "/bin/busybox")
})

// newImage returns an image of busybox and one more layer.
func newImage(tb testing.TB, top func() (v1.Layer, error), config v1.Config) v1.Image {
	tb.Helper()
	config.Env = append(config.Env, "PATH=/usr/local/bin:/bin")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       config,
	})
	must(tb, err)
	for _, pack := range []func() (v1.Layer, error){baseLayer, top} {
		packed, err := pack()
		must(tb, err)
		image, err = mutate.AppendLayers(image, packed)
		must(tb, err)
	}
	return image
}

var echoLayer = packOnce(func(l *layer) { l.install(supplies.Workspace.Binary("croft-echo")) })

// echoImage holds the echo app, with its version in the variable VERSION.
func echoImage(tb testing.TB, version string) v1.Image {
	tb.Helper()
	return newImage(tb, echoLayer, v1.Config{
		User:       "nobody",
		Entrypoint: []string{"croft-echo"},
		Cmd:        []string{"from-image"},
		Env:        []string{"ERRANDS=1", "LISTEN=:8080", "VERSION=" + version},
	})
}

var minifluxLayer = packOnce(func(l *layer) { l.install(filepath.Join(supplies.Bin["miniflux"], "miniflux")) })

func minifluxImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, minifluxLayer, v1.Config{User: "65534", Cmd: []string{"/usr/local/bin/miniflux"}})
}

var valkeyLayer = packOnce(func(l *layer) {
	l.install(filepath.Join(supplies.Bin["valkey"], "valkey-server"))
	l.folder("/data", 0o750, 999)
})

func valkeyImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, valkeyLayer, v1.Config{
		User:       "valkey",
		Entrypoint: []string{"valkey-server"},
		WorkingDir: "/data",
		Volumes:    map[string]struct{}{"/data": {}},
	})
}

var nginxLayer = packOnce(func(l *layer) {
	l.install(filepath.Join(supplies.Bin["nginx"], "..", "sbin", "nginx"))
	l.copy("/entrypoint.sh", "testdata/images/nginx.sh", 0o755)
	l.copy("/etc/nginx/nginx.conf", "testdata/images/nginx.conf", 0o644)
	l.folder("/var/cache/nginx", 0o700, 101)
})

// nginxImage starts as root, and its workers drop to the user nginx.
func nginxImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, nginxLayer, v1.Config{
		Entrypoint: []string{"/entrypoint.sh"},
		Cmd:        []string{"nginx", "-p", "/", "-e", "stderr", "-g", "daemon off;"},
		StopSignal: "SIGQUIT",
	})
}

var giteaLayer = packOnce(func(l *layer) {
	l.install(filepath.Join(supplies.Bin["gitea"], "gitea"))
	l.install(filepath.Join(supplies.Bin["gitea"], "git"))
	l.link("/usr/local/bin/git-receive-pack", "git")
	l.link("/usr/local/bin/git-upload-pack", "git")
	l.copy("/entrypoint.sh", "testdata/images/gitea.sh", 0o755)
	l.folder("/var/lib/gitea", 0o750, 1000)
})

func giteaImage(tb testing.TB) v1.Image {
	tb.Helper()
	return newImage(tb, giteaLayer, v1.Config{
		User:       "1000:1000",
		Entrypoint: []string{"/entrypoint.sh"},
		Cmd:        []string{"gitea", "web"},
		WorkingDir: "/var/lib/gitea",
		Env:        []string{"GITEA_WORK_DIR=/var/lib/gitea", "HOME=/var/lib/gitea/git"},
	})
}
