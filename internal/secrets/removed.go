package secrets

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// tombstoneKind starts the name of an entry that takes the place of a removed user's password. It tells a password that
// croft has deleted from one that is lost, and is stored and merged together with the passwords.
const tombstoneKind = "removed-user"

// userOf returns the user whose password a secret is, or "".
func userOf(name string) string {
	if user, isPassword := strings.CutPrefix(name, plan.UserPassword("").Name); isPassword {
		return user
	}
	return ""
}

// TombstoneOf names the entry that is there once a password has been deleted with its user. It is "" for any other
// secret.
func TombstoneOf(name string) string {
	if user := userOf(name); user != "" {
		return tombstoneKind + "/" + user
	}
	return ""
}

// IsNote reports whether an entry is only croft's note about a password or a session, which no program reads.
func IsNote(name string) bool {
	kind, _, hasKind := strings.Cut(name, "/")
	return hasKind && (kind == tombstoneKind || kind == checksumKind) || IsSessionNote(name)
}

// IsRemovedUsers reports whether an entry is the password, or its hash, of somebody who is not among the users.
// A platform always has a user, so an empty list means that they are not known, and removes nobody.
func IsRemovedUsers(name string, users []string) bool {
	if len(users) == 0 {
		return false
	}
	user := userOf(SourceOf(name))
	return user != "" && name != TombstoneOf(SourceOf(name)) && !slices.Contains(users, user)
}

// KeepOnlyUsers deletes everyone else's password, so that the next person under such a name gets a new one.
func (v Values) KeepOnlyUsers(users []string) {
	for name := range v {
		if IsRemovedUsers(name, users) {
			delete(v, name)
			v[TombstoneOf(SourceOf(name))] = "removed"
		}
	}
}

// WasRemoved reports whether a secret is a password that was deleted with its user.
func (v Values) WasRemoved(name string) bool { return v[name] == "" && v[TombstoneOf(name)] != "" }
