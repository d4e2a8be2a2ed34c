package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const fileVersion = 1

// ErrDamaged means that a file of secrets is in no format of croft's.
var ErrDamaged = errors.New("is damaged")

// File is the path of an unencrypted store that only its owner can read.
type File string

type fileContent struct {
	Version int    `json:"version"`
	Secrets Values `json:"secrets"`
}

// Load returns the stored values, which are none if there is no file.
func (f File) Load() (Values, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return Values{}, nil
	}
	if err != nil {
		return nil, err
	}
	var content fileContent
	// The decoder's errors quote the input.
	damaged := json.Unmarshal(data, &content) != nil || content.Secrets == nil
	switch {
	case content.Version > fileVersion:
		return nil, fmt.Errorf("%s has format %d, and this croft knows up to %d; use a newer croft",
			f, content.Version, fileVersion)
	case damaged:
		return nil, fmt.Errorf("%s %w; restore it from a copy, or delete it: "+
			"a running platform then puts its values back, and otherwise all are made anew",
			f, ErrDamaged)
	}
	return content.Secrets, nil
}

// Has reports whether a secret can be had.
func (f File) Has(name string) bool {
	values, _ := f.Load() // whoever asks for the value learns why not
	return values[name] != ""
}

// Update lets change alter the values, and stores all of that or none. Other processes wait their turn.
func (f File) Update(change func(Values) error) (Values, error) {
	lock := flock.New(string(f) + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock secrets: %w", err)
	}
	defer lock.Close()
	values, err := f.Load()
	if err != nil {
		return nil, err
	}
	before := maps.Clone(values)
	if err := change(values); err != nil {
		return nil, err
	}
	if maps.Equal(before, values) {
		return values, nil
	}
	data, err := json.MarshalIndent(fileContent{fileVersion, values}, "", "  ")
	if err != nil {
		return nil, err
	}
	err = renameio.WriteFile(string(f), append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(string(f))))
	if err != nil {
		return nil, fmt.Errorf("save secrets: %w", err)
	}
	return values, nil
}
