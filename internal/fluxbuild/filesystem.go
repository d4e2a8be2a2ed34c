package fluxbuild

import (
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// mount is where kustomize sees the artifact. It is not the root, so that a path which climbs out finds nothing.
const mount = "/artifact"

// A buildFS shows kustomize an artifact, with some files replaced.
type buildFS struct {
	// The methods that a build never calls land in an empty file system in memory.
	filesys.FileSystem
	artifact *artifact
	replaced map[string][]byte
}

func inArtifact(name string) (string, bool) {
	name = path.Clean(name)
	if !within(name, mount) {
		return "", false
	}
	return relative(name, mount), true
}

func (f buildFS) IsDir(name string) bool {
	name, ok := inArtifact(name)
	return ok && f.artifact.isFolder(name)
}

func (f buildFS) Exists(name string) bool {
	inside, ok := inArtifact(name)
	return ok && (f.artifact.isFile(inside) || f.replaced[inside] != nil || f.artifact.isFolder(inside))
}

func (f buildFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	switch {
	case f.IsDir(name):
		return filesys.ConfirmedDir(name), "", nil
	case f.Exists(name):
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	return "", "", notFound(name)
}

func (f buildFS) ReadFile(name string) ([]byte, error) {
	inside, _ := inArtifact(name)
	if name == standIn {
		return []byte(unknown("download")), nil
	}
	if content, ok := f.replaced[inside]; ok {
		return content, nil
	}
	if !f.artifact.isFile(inside) {
		return nil, notFound(name)
	}
	text := f.artifact.checkout.read(f.artifact.files[inside])
	if text.err != nil {
		return nil, text.err
	}
	return []byte(text.raw), checkAliases(text.content)
}

func notFound(name string) error {
	return &fs.PathError{Op: "open", Path: strings.TrimPrefix(name, mount+"/"), Err: fs.ErrNotExist}
}
