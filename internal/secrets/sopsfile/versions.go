package sopsfile

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/textfile"
)

// ErrGone means that there is no secrets file, or that it is empty. It is also [fs.ErrNotExist].
var ErrGone error = goneError{}

type goneError struct{}

func (goneError) Error() string { return FileName + " is missing or empty" }
func (goneError) Unwrap() error { return fs.ErrNotExist }

// ErrConflicted means that the secrets file has git's conflict markers.
var ErrConflicted = errors.New(FileName + " has a merge conflict; join both sides with: croft secrets merge")

// ErrDamaged means that the secrets file is no SOPS file any more, or fails its integrity check.
var ErrDamaged = errors.New("restore it from git with: croft secrets merge")

// checkPresence refuses a text that is not worth parsing.
func checkPresence(text string) error {
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "" || trimmed == "{}":
		return ErrGone
	case textfile.ConflictLine(text) > 0:
		return ErrConflicted
	}
	return nil
}

var entryLine = regexp.MustCompile(`^["']?([^\s"'#]+)["']?: ["']?(ENC\[[^\]]+\])`)

// Ciphertexts returns the encrypted values in a version of the secrets file, by name. It needs no key, and reads line
// by line, so that it is quick over a long history and works on a damaged file. A name has two values only in a
// conflict.
func Ciphertexts(text string) map[string][]string {
	found := map[string][]string{}
	for line := range strings.Lines(text) {
		match := entryLine.FindStringSubmatch(line)
		if match != nil && !slices.Contains(found[match[1]], match[2]) {
			found[match[1]] = append(found[match[1]], match[2])
		}
	}
	return found
}

// Holds reports whether a version of the secrets file has a value for a name. It needs no key.
func Holds(text, name string) bool {
	return strings.Contains(text, name) && len(Ciphertexts(text)[name]) > 0
}

// ChangedSince names the secrets that a version of the file has too, but with another ciphertext. It needs no key.
func (s *Store) ChangedSince(text string) []string {
	then := Ciphertexts(text)
	return slices.DeleteFunc(s.Names(), func(name string) bool {
		return len(then[name]) == 0 || slices.Contains(then[name], s.file.ciphertexts[name])
	})
}

// IsAsIn reports whether a version of the file has a secret's present ciphertext. It needs no key.
func (s *Store) IsAsIn(text, name string) bool {
	return s.Has(name) && strings.Contains(text, s.file.ciphertexts[name])
}

// Overruled names the secrets that one side of a merge changed, and of which the store has the other side's value all
// the same. It needs no key. A value that [Folder.Merge] has chosen is encrypted anew, and so is neither side's.
func (s *Store) Overruled(sides Sides) (names []string) {
	base, ours, theirs := Ciphertexts(sides.Base), Ciphertexts(sides.Ours), Ciphertexts(sides.Theirs)
	for _, name := range s.Names() {
		overrules := func(kept, other map[string][]string) bool {
			otherChanged := len(other[name]) > 0 && !slices.Equal(other[name], base[name])
			current := s.file.ciphertexts[name]
			return otherChanged && slices.Contains(kept[name], current) && !slices.Contains(other[name], current)
		}
		if overrules(ours, theirs) || overrules(theirs, ours) {
			names = append(names, name)
		}
	}
	return names
}
