// Package sopsfile keeps the operator's secrets in a SOPS file, and encrypts Secrets for the cluster.
//
// The file is a flat map of names to text, encrypted to the operators alone. One of its entries is the cluster's
// private key, which opens the Secrets that Seal makes and never the file itself. Two entries are in the clear, so
// that a render can be checked without a key: the format's version, and the cluster's public key.
//
// Only age is used, and keys are looked up here and not by SOPS, which may prompt, run a plugin or call a key service.
package sopsfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/secrets"
)

const (
	// FileName is the operator's secrets file, beside croft.yaml.
	FileName = "secrets.sops.yaml"
	// RulesName is the file that tells the sops command whom to encrypt to.
	RulesName = ".sops.yaml"
	// ClusterKey names the secret that is the cluster's private age key.
	ClusterKey = "cluster/age-key"
)

// A Store is the secrets file as it was last read. Revision, Recipients and Seal may be called concurrently with
// each other, but not with Load or Update.
type Store struct {
	dir    string
	file   *document
	values secrets.Values // nil until decrypted
}

// Open reads the secrets file in dir, which needs no key. If there is none, the error is [ErrGone].
func Open(dir string) (*Store, error) {
	file, err := read(dir)
	if err != nil {
		return nil, err
	}
	return &Store{dir: dir, file: file}, nil
}

// Has reports whether a secret is set. It needs no key.
func (s *Store) Has(name string) bool { return s.Revision(name) != "" }

// Names lists the secrets that are set, sorted. It needs no key.
func (s *Store) Names() []string {
	names := slices.Sorted(maps.Keys(s.file.ciphertexts))
	return slices.DeleteFunc(names, func(name string) bool { return !s.Has(name) })
}

// Revision returns a hash of a value's ciphertext, or "" if it is unset. It changes when the value does.
func (s *Store) Revision(name string) string {
	ciphertext := s.file.ciphertexts[name]
	if ciphertext == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(ciphertext))
	return hex.EncodeToString(sum[:16])
}

// ClusterRecipient returns the public half of the cluster's key.
func (s *Store) ClusterRecipient() string { return s.file.cluster }

// Recipients returns the public keys that Seal encrypts to, sorted: the operators' and the cluster's.
func (s *Store) Recipients() []string {
	return slices.Sorted(slices.Values(append([]string{s.file.cluster}, s.file.operators...)))
}

// Load decrypts and verifies the values, ClusterKey among them. The result is the caller's to change.
func (s *Store) Load() (secrets.Values, error) {
	if s.values == nil {
		values, _, err := s.file.unlock()
		if err != nil {
			return nil, err
		}
		s.values = values
	}
	return maps.Clone(s.values), nil
}

// Update lets change alter the values as they now are on disk, and stores all of that or none. Other processes wait
// their turn. Comments and the values that stay the same keep their ciphertext.
func (s *Store) Update(change func(secrets.Values) error) (secrets.Values, error) {
	lock, err := lockFolder(s.dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return s.update(change)
}

// Rehearse returns what [Store.Update] would, and stores nothing.
func (s *Store) Rehearse(change func(secrets.Values) error) (secrets.Values, error) {
	values, err := s.Load()
	if err != nil {
		return nil, err
	}
	return values, change(values)
}

// Try is [Store.Update], and returns a function that puts the file back as it was, unless it has changed again since.
func (s *Store) Try(change func(secrets.Values) error) (values secrets.Values, undo func() error, err error) {
	lock, err := lockFolder(s.dir)
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	path := filepath.Join(s.dir, FileName)
	before, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if values, err = s.update(change); err != nil {
		return nil, nil, err
	}
	after, err := os.ReadFile(path)
	return values, func() error {
		lock, err := lockFolder(s.dir)
		if err != nil {
			return err
		}
		defer lock.Close()
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, after) || bytes.Equal(now, before) {
			return err
		}
		return replaceFile(s.dir, FileName, before)
	}, err
}

func (s *Store) update(change func(secrets.Values) error) (secrets.Values, error) {
	file, err := read(s.dir)
	if err != nil {
		return nil, err
	}
	before, dataKey, err := file.unlock()
	if err != nil {
		return nil, err
	}
	values := maps.Clone(before)
	if err := change(values); err != nil {
		return nil, err
	}
	if !maps.Equal(before, values) {
		tree, err := revise(file.tree, dataKey, before, values)
		if err != nil {
			return nil, err
		}
		if file, err = write(s.dir, tree); err != nil {
			return nil, err
		}
	}
	s.file, s.values = file, maps.Clone(values)
	return values, nil
}

// lockFolder locks the folder itself: the file is replaced by every write, and a lock file would litter the repository.
func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock secrets: %w", err)
	}
	return lock, nil
}

// replaceFile writes a file whole or not at all. One that exists keeps its permissions.
func replaceFile(dir, name string, content []byte) error {
	if err := renameio.WriteFile(filepath.Join(dir, name), content, 0o666, renameio.WithTempDir(dir)); err != nil {
		return fmt.Errorf("save %s: %w", name, err)
	}
	return nil
}
