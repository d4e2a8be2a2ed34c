package repo

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
)

// hasPasswordsToDelete reports whether people sign in with passwords, and the file still has a removed user's.
func (r Repository) hasPasswordsToDelete(store *sopsfile.Store) bool {
	isPassword := func(secret plan.Secret) bool { return secret.Recipe == plan.Password }
	isRemovedUsers := func(name string) bool { return secrets.IsRemovedUsers(name, r.Users) }
	return slices.ContainsFunc(r.Secrets(), isPassword) && slices.ContainsFunc(store.Names(), isRemovedUsers)
}

// wentWithItsUser reports whether a missing secret is the password of an earlier user under the same name, and so is
// not lost. last is the last version of the file that had it, if there is one.
func wentWithItsUser(secret plan.Secret, last history.Version, store *sopsfile.Store, h history.History) bool {
	if secret.Recipe != plan.Password {
		return false
	}
	tombstone := secrets.TombstoneOf(secret.Name)
	if last.Commit == "" {
		return store.Has(tombstone)
	}
	if store.Has(tombstone) && !predates(tombstone, last, store, h) {
		return true
	}
	// Reverting the commit that added a user removes them too, and leaves no tombstone.
	for version := range h.VersionsSince(last.Commit, spec.FileName) {
		if lacksOwnerOf(secret, version.Text) {
			return true
		}
	}
	return false
}

// predates reports whether an entry is older than a version that lacks it, as when the file alone has gone back.
func predates(entry string, later history.Version, store *sopsfile.Store, h history.History) bool {
	if store.IsAsIn(later.Text, entry) {
		return false
	}
	for version := range h.VersionsUpTo(later.Commit, sopsfile.FileName) {
		if store.IsAsIn(version.Text, entry) {
			return true
		}
	}
	return false
}

// lacksOwnerOf reports whether a version of croft.yaml has users, and a password is none of theirs.
func lacksOwnerOf(password plan.Secret, text string) bool {
	var file struct {
		Users map[string]yaml.Node `yaml:"users"`
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return false
	}
	for user := range file.Users {
		if plan.UserPassword(user) == password {
			return false
		}
	}
	return len(file.Users) > 0
}
