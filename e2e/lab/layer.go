//go:build full

package lab

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A layer is a tar file in the making. It collects its errors, and finish returns them.
type layer struct {
	data bytes.Buffer
	tar  *tar.Writer
	err  error
}

func newLayer() *layer {
	l := new(layer)
	l.tar = tar.NewWriter(&l.data)
	return l
}

func (l *layer) add(header tar.Header, content []byte) {
	header.Name, header.Size = strings.TrimPrefix(header.Name, "/"), int64(len(content))
	l.data.Grow(len(content))
	headerErr := l.tar.WriteHeader(&header)
	_, err := l.tar.Write(content)
	l.err = errors.Join(l.err, headerErr, err)
}

func (l *layer) write(name string, content []byte) {
	l.add(tar.Header{Name: name, Mode: 0o755}, content)
}

func (l *layer) folder(name string, mode int64) {
	l.add(tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}, nil)
}

func (l *layer) link(name, target string) {
	l.add(tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}, nil)
}

func (l *layer) copy(name, source string) {
	content, err := os.ReadFile(source)
	l.err = errors.Join(l.err, err)
	l.write(name, content)
}

// copyPrefix adds a conda prefix at its own path, without what only compilers and readers use.
func (l *layer) copyPrefix(prefix string) {
	unused := []string{"conda-meta", "include", "man", "share/doc", "share/man", "share/terminfo"}
	err := filepath.WalkDir(prefix, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(unused, strings.TrimPrefix(name, prefix+"/")):
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(name)
			l.link(name, target)
			return err
		case !entry.IsDir() && filepath.Ext(name) != ".a":
			l.copy(name, name)
		}
		return nil
	})
	l.err = errors.Join(l.err, err)
}

// copyLibcFor adds this machine's loader and C library, unless the executable is static.
func (l *layer) copyLibcFor(executable string) {
	file, err := elf.Open(executable)
	if err != nil {
		l.err = errors.Join(l.err, err)
		return
	}
	defer file.Close()
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return
	}
	const loader = "/lib64/ld-linux-x86-64.so.2"
	l.copy(loader, loader)
	libraries := []string{"c.so.6", "dl.so.2", "m.so.6", "pthread.so.0", "resolv.so.2", "rt.so.1", "util.so.1"}
	for _, library := range libraries {
		name := "/lib/x86_64-linux-gnu/lib" + library
		l.copy(name, name)
	}
}

func (l *layer) finish() ([]byte, error) {
	err := errors.Join(l.err, l.tar.Close())
	return l.data.Bytes(), err
}

// archive returns an image with only this layer, in the format of `docker save`.
func (l *layer) archive(name string, config imageConfig) ([]byte, error) {
	content, err := l.finish()
	if err != nil {
		return nil, err
	}
	type rootFS struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	}
	description, descriptionErr := json.Marshal(struct {
		OS           string      `json:"os"`
		Architecture string      `json:"architecture"`
		Config       imageConfig `json:"config"`
		RootFS       rootFS      `json:"rootfs"`
	}{"linux", runtime.GOARCH, config, rootFS{"layers", []string{fmt.Sprintf("sha256:%x", sha256.Sum256(content))}}})
	manifest, manifestErr := json.Marshal([]struct {
		Config           string
		RepoTags, Layers []string
	}{{"config.json", []string{name}, []string{"layer.tar"}}})
	if err := errors.Join(descriptionErr, manifestErr); err != nil {
		return nil, err
	}

	archive := newLayer()
	archive.write("manifest.json", manifest)
	archive.write("config.json", description)
	archive.write("layer.tar", content)
	return archive.finish()
}
