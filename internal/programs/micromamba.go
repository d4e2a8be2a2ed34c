package programs

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// micromambaPins holds the package that a bundle takes micromamba from, on each platform that has bundles. Of the
// machine, these builds need only glibc 2.17 and its certificate authorities.
var micromambaPins = map[platform]condaPackage{
	{"linux", "amd64"}: {
		Name: "micromamba", Version: "2.9.0", Build: "0",
		SHA256: "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd",
	},
	{"linux", "arm64"}: {
		Name: "micromamba", Version: "2.9.0", Build: "0",
		SHA256: "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f",
	},
}

// A micromambaSource takes micromamba and its licences out of a conda package. Unlike a prefix, they can be moved.
type micromambaSource struct {
	pinned condaPackage
}

// micromambaEntry returns the place of the pinned micromamba, which only a bundle or the making of one fills.
func micromambaEntry(cache string, target platform) entry {
	return newEntry(cache, micromamba.name, micromambaSource{micromambaPins[target]}, target)
}

func (s micromambaSource) inputs(string) []string { return []string{s.pinned.SHA256} }
func (s micromambaSource) command() []string      { return []string{micromamba.name} }
func (s micromambaSource) installer() tool        { return micromamba }

func (s micromambaSource) install(ctx context.Context, j *job) error {
	prefix := condaSource{locked: []condaPackage{s.pinned}}
	if err := prefix.install(ctx, j); err != nil {
		return err
	}
	// The prefix's copy has the prefix's path written into it, so the package's own is taken.
	unpacked, err := s.unpackedFolder(j.dir)
	if err != nil {
		return fmt.Errorf("find the unpacked package: %w", err)
	}
	if err := os.RemoveAll(j.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(j.bin(), 0o755); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(unpacked, "bin", micromamba.name), j.executable()); err != nil {
		return err
	}

	var text licenseText
	licenses := filepath.Join(unpacked, "info", "licenses")
	err = fs.WalkDir(os.DirFS(licenses), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return text.add(name, filepath.Join(licenses, name))
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(j.dir, licensesFile), text.Bytes(), 0o644)
}

func (s micromambaSource) unpackedFolder(prefix string) (string, error) {
	name := fmt.Sprintf("%s-%s-%s.json", s.pinned.Name, s.pinned.Version, s.pinned.Build)
	text, err := os.ReadFile(filepath.Join(prefix, "conda-meta", name))
	if err != nil {
		return "", err
	}
	var record struct {
		Folder string `json:"extracted_package_dir"`
	}
	err = json.Unmarshal(text, &record)
	return record.Folder, err
}
