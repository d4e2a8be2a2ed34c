package sopsfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	sopsage "github.com/getsops/sops/v3/age"

	"github.com/croft/croft/internal/newfile"
	"github.com/croft/croft/internal/textfile"
)

// A keyring holds the operator's private keys from the places where SOPS looks, in order.
type keyring struct {
	identities sopsage.ParsedIdentities
	recipients []string // the public key of each identity
	searched   []string // each place, and what it held
}

func findKeys() keyring {
	var ring keyring
	if text := os.Getenv(sopsage.SopsAgeKeyEnv); text != "" {
		ring.add("$"+sopsage.SopsAgeKeyEnv, text)
	} else {
		ring.note("$"+sopsage.SopsAgeKeyEnv, "not set")
	}
	if os.Getenv(sopsage.SopsAgeKeyFileEnv) == "" {
		ring.note("$"+sopsage.SopsAgeKeyFileEnv, "not set")
	}
	for _, path := range keyFiles() {
		// A key is ASCII, so it does not matter if a comment beside it is not UTF-8.
		if text, err := textfile.Load(path, textfile.MiB); err != nil && text == "" {
			ring.note(path, cmp.Or(errors.Unwrap(err), err).Error())
		} else {
			ring.add(path, text)
		}
	}
	return ring
}

// keyFiles returns the files that SOPS reads keys from, whether or not they exist.
func keyFiles() []string {
	var paths []string
	if path := os.Getenv(sopsage.SopsAgeKeyFileEnv); path != "" {
		paths = append(paths, path)
	}
	// SOPS follows XDG_CONFIG_HOME on macOS too, where Go does not.
	config := os.Getenv("XDG_CONFIG_HOME")
	if config == "" {
		config, _ = os.UserConfigDir()
	}
	if filepath.IsAbs(config) {
		paths = append(paths, filepath.Join(config, sopsage.SopsAgeKeyUserConfigPath))
	}
	return paths
}

// add takes the plain age keys in text, and passes over those that need a plugin or a passphrase.
func (r *keyring) add(place, text string) {
	had := len(r.recipients)
	// The variable may have been filled from a file with a byte order mark.
	text, _ = textfile.ToUTF8(text)
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if key, err := age.ParseX25519Identity(word); err == nil {
				r.identities, r.recipients = append(r.identities, key), append(r.recipients, key.Recipient().String())
			} else if key, err := age.ParseHybridIdentity(word); err == nil {
				r.identities, r.recipients = append(r.identities, key), append(r.recipients, key.Recipient().String())
			}
		}
	}
	if found := r.recipients[had:]; len(found) > 0 {
		r.note(place, "the key of "+strings.Join(found, ", "))
	} else {
		r.note(place, "no age key that works without a passphrase or a plugin")
	}
}

func (r *keyring) note(place, held string) {
	r.searched = append(r.searched, place+": "+held)
}

func (r *keyring) holds(recipient string) bool {
	return slices.Contains(r.recipients, recipient)
}

// open returns the data key from a group of age keys, or nil if the ring opens none of them.
func (r *keyring) open(group sops.KeyGroup) []byte {
	for _, member := range group {
		// Given no identity, SOPS would search for itself.
		if !r.holds(member.ToString()) {
			continue
		}
		key := sopsage.MasterKey{EncryptedKey: string(member.EncryptedDataKey())}
		r.identities.ApplyToMasterKey(&key)
		if dataKey, err := key.Decrypt(); err == nil {
			return dataKey
		}
	}
	return nil
}

// lacks explains why the ring does not open what a file encrypts to recipients.
func (r *keyring) lacks(file string, recipients []string) error {
	if slices.ContainsFunc(recipients, r.holds) {
		return errTampered
	}
	return fmt.Errorf("%s needs the age key of %s, and it is in none of these places:\n  %s\n"+
		"restore it to one of them, or run croft operators key, and have an operator add the recipient that it prints",
		file, strings.Join(recipients, " or "), strings.Join(r.searched, "\n  "))
}

// recipientsOf returns the public keys in groups, sorted, provided that each can be encrypted to offline and unasked.
func recipientsOf(groups []sops.KeyGroup) ([]string, error) {
	if len(groups) != 1 || len(groups[0]) == 0 {
		return nil, errors.New("croft needs exactly one group of age recipients")
	}
	var recipients []string
	for _, key := range groups[0] {
		recipient := key.ToString()
		if key.TypeToIdentifier() != sopsage.KeyTypeIdentifier || needsPlugin(recipient) {
			return nil, fmt.Errorf("croft cannot encrypt to the %s key %s; "+
				"use only age or SSH public keys that need no plugin", key.TypeToIdentifier(), recipient)
		}
		recipients = append(recipients, recipient)
	}
	slices.Sort(recipients)
	return slices.Compact(recipients), nil
}

// needsPlugin reports whether a recipient is of a kind that age itself does not know.
func needsPlugin(recipient string) bool {
	_, classicErr := age.ParseX25519Recipient(recipient)
	_, hybridErr := age.ParseHybridRecipient(recipient)
	return classicErr != nil && hybridErr != nil && !isSSH(recipient)
}

// generateKey writes a new operator's key where SOPS will find it, and returns that path and the public key.
func generateKey(repository string) (path, recipient string, err error) {
	paths := keyFiles()
	switch {
	case os.Getenv(sopsage.SopsAgeKeyEnv) != "":
		return "", "", fmt.Errorf("$%s holds no age key that works without a passphrase or a plugin; "+
			"correct or unset it", sopsage.SopsAgeKeyEnv)
	case len(paths) == 0:
		return "", "", fmt.Errorf("there is no configuration folder to keep an age key in; "+
			"set %s to a path for it", sopsage.SopsAgeKeyFileEnv)
	}
	if path, err = filepath.Abs(paths[0]); err != nil {
		return "", "", err
	}
	if within(repository, path) {
		return "", "", fmt.Errorf("a private key at %s could be committed; "+
			"set %s to a path outside the repository", path, sopsage.SopsAgeKeyFileEnv)
	}
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return "", "", err
	}
	content := fmt.Appendf(nil, "# public key: %s\n%s\n", key.Recipient(), key)
	err = newfile.Write(path, content, newfile.Private)
	switch {
	case errors.Is(err, fs.ErrExist):
		return "", "", fmt.Errorf("%s exists, but has no readable age key "+
			"that works without a passphrase or a plugin; set %s to another path", path, sopsage.SopsAgeKeyFileEnv)
	case err != nil:
		return "", "", fmt.Errorf("save age key: %w", err)
	}
	return path, key.Recipient().String(), nil
}

// within says whether an absolute path, which need not exist, lies in dir once links are followed.
func within(dir, path string) bool {
	root, _ := os.Stat(dir)
	for ; ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(root, info) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}
