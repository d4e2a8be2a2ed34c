package local

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/secrets"
)

// A server runs from a copy of what it was given, so that it starts again with no checkout and no key. Each copy is a
// folder that never changes, and a link names the one that was last applied.
const (
	currentConfig = "current"
	configFiles   = "files"
	// unusedConfigTime is how long a copy stays after it was stored, or was last the current one. Another serve may be
	// about to apply it, or a backup to store it.
	unusedConfigTime = 24 * time.Hour
)

// ErrNeverServed says that a server has no current [Config].
var ErrNeverServed = errors.New("croft serve has not run on this machine")

// errSuperseded ends a resumption that another serve has overtaken.
var errSuperseded = errors.New("the server has been given another configuration meanwhile")

// A Config is one stored copy of all that a server is made from.
type Config struct{ dir string }

// Dir is the folder with croft.yaml, the files that it names, and the encrypted secrets file.
func (c Config) Dir() string { return filepath.Join(c.dir, configFiles) }

// Secrets returns the values of the secrets that the server needs.
func (c Config) Secrets() (secrets.Values, error) {
	return secrets.File(filepath.Join(c.dir, secretsFile)).Load()
}

// CurrentConfig returns the one that was last applied.
func (s State) CurrentConfig() (Config, error) {
	name, err := os.Readlink(s.path(configsDir, currentConfig))
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, ErrNeverServed
	}
	return Config{s.path(configsDir, name)}, err
}

// StoreConfig stores files, by their paths, and secrets. The server goes on as it is until [State.Up] applies them.
func (s State) StoreConfig(files map[string][]byte, values secrets.Values) (Config, error) {
	digest := sha256.New()
	encoder := json.NewEncoder(digest)
	if err := errors.Join(encoder.Encode(files), encoder.Encode(values)); err != nil {
		return Config{}, err
	}
	config, now := Config{s.path(configsDir, fmt.Sprintf("%.8x", digest.Sum(nil)))}, time.Now()
	if os.Chtimes(config.dir, now, now) == nil {
		return config, nil
	}
	if err := makeFolder(s.path(configsDir), 0o700); err != nil {
		return Config{}, err
	}
	draft, err := os.MkdirTemp(s.path(configsDir), "draft-")
	if err != nil {
		return Config{}, err
	}
	defer os.RemoveAll(draft)
	if err := (Config{draft}).write(files, values); err != nil {
		return Config{}, err
	}
	if err := os.Rename(draft, config.dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return Config{}, err
	}
	return config, nil
}

func (c Config) write(files map[string][]byte, values secrets.Values) error {
	for name, content := range files {
		path := filepath.Join(c.Dir(), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := writeFile(path, content, 0o600); err != nil {
			return err
		}
	}
	_, err := secrets.File(filepath.Join(c.dir, secretsFile)).Update(func(stored secrets.Values) error {
		maps.Copy(stored, values)
		return nil
	})
	return err
}

// makeCurrent has the server start from a config from now on. The caller holds the lock for changes.
func (s State) makeCurrent(config Config) error {
	// This follows the link, to the copy that has been in use until now.
	now := time.Now()
	if err := ignoreMissing(os.Chtimes(s.path(configsDir, currentConfig), now, now)); err != nil {
		return err
	}
	if err := renameio.Symlink(filepath.Base(config.dir), s.path(configsDir, currentConfig)); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.path(configsDir))
	for _, entry := range entries {
		path := s.path(configsDir, entry.Name())
		info, infoErr := entry.Info()
		isUnused := infoErr == nil && entry.IsDir() && path != config.dir
		if isUnused && time.Since(info.ModTime()) > unusedConfigTime {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
