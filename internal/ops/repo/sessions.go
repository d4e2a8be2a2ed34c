package repo

import (
	"maps"
	"slices"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

// sessionsWentBack reports whether git has got round the end of some sessions, as a revert does: it has brought back a
// session key that had been replaced, or has taken someone out of the notes and kept that key. It decrypts nothing.
func sessionsWentBack(store *sopsfile.Store, h history.History) bool {
	laterNotes, wasReplaced := sessionNotes(store.Names()), false
	for version := range h.Mainline(sopsfile.FileName) {
		if !store.IsAsIn(version.Text, secrets.SessionKey.Name) {
			// The removal of an operator encrypts every value again, and replaces none but the cluster's key.
			hasOtherKey := sopsfile.Holds(version.Text, secrets.SessionKey.Name) &&
				store.IsAsIn(version.Text, sopsfile.ClusterKey)
			wasReplaced = wasReplaced || hasOtherKey
			continue
		}
		if !sopsfile.IsWellFormed(version.Text) {
			continue
		}
		notes := sessionNotes(slices.Sorted(maps.Keys(sopsfile.Ciphertexts(version.Text))))
		if wasReplaced || !containsAll(laterNotes, notes) {
			return true
		}
		laterNotes = notes
	}
	return false
}

func sessionNotes(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !secrets.IsSessionNote(name) })
}

func containsAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
}

// A dueVault is a secrets file whose session key the next render replaces. A tree that has the present key is stale.
type dueVault struct {
	*sopsfile.Store
}

func (v dueVault) Revision(name string) string {
	if name == secrets.SessionKey.Name || name == secrets.SessionDigest.Name {
		return v.Store.Revision(name) + " is due"
	}
	return v.Store.Revision(name)
}

// sessionKeyIsDue reports whether a render would end every session, as far as can be told without decrypting.
func (r Repository) sessionKeyIsDue(store *sopsfile.Store, h history.History) bool {
	return !containsAll(r.People.NoteNames(), sessionNotes(store.Names())) || sessionsWentBack(store, h)
}
