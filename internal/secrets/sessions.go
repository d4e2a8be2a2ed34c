package secrets

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A session of the login is only a signed cookie, which nothing can recall but a new key. So the store has notes of
// whom the present key may have signed in, and the key is replaced as soon as one of them is no longer true. A note's
// name says all that croft.yaml says of its subject, so that this can be seen without decrypting anything.
const (
	userNoteKind  = "session-user"
	groupNoteKind = "session-group"
)

var (
	// SessionKey signs and encrypts the login's cookies.
	SessionKey = plan.RandomSecret("oauth2-proxy", "COOKIE", plan.Token)
	// SessionDigest changes whenever SessionKey does, and does not give it away.
	SessionDigest = plan.Secret{Name: "digest/session-key", Recipe: plan.Digest, From: SessionKey.Name}
)

// People is what croft.yaml says of those who sign in.
type People struct {
	Provider string
	Users    []plan.User
	// Groups lists those whose members pass the login.
	Groups []string
}

// A userNote is the value of the note about one user.
type userNote struct {
	Name     string `json:"name"`
	Email    string `json:"email"`
	Provider string `json:"provider"`
	// Password is a digest. It never leaves the store, which has the password itself.
	Password string `json:"password"`
}

// IsSessionNote reports whether an entry is a note of whom [SessionKey] may have signed in.
func IsSessionNote(name string) bool {
	return strings.HasPrefix(name, userNoteKind+"/") || strings.HasPrefix(name, groupNoteKind+"/")
}

// NoteNames lists, in order, the notes that a store has once it is in step with the people.
func (p People) NoteNames() []string { return slices.Sorted(maps.Keys(p.notes(nil))) }

func (p People) notes(v Values) Values {
	notes := Values{}
	for _, user := range p.Users {
		groups := slices.Compact(slices.Sorted(slices.Values(user.Groups)))
		facts := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", p.Provider, user.Email, groups))
		password := fmt.Sprintf("%.16x", sha256.Sum256([]byte(v[plan.UserPassword(user.Name).Name])))
		note, _ := json.Marshal(userNote{user.Name, user.Email, p.Provider, password}) // strings always encode
		notes[fmt.Sprintf("%s/%s/%.8x", userNoteKind, user.Name, facts)] = string(note)
	}
	for _, group := range p.Groups {
		notes[groupNoteKind+"/"+group] = "signs in"
	}
	return notes
}

// A PeopleChange says how the people differ from those that a store had notes of.
type PeopleChange struct {
	// Changed names the users who were changed or removed, and the groups that no longer sign in. If there are any,
	// every session has ended.
	Changed []string
	// FormerProvider is set if the provider is another now.
	FormerProvider string
	Handovers      []Handover
}

// A Handover is an address that has passed from one user to another.
type Handover struct {
	Email, From, To string
	// LooksLikeRename is set if the first user is gone, and the second is new.
	LooksLikeRename bool
}

// FollowPeople brings the notes in step with the people, whose passwords must have been made. It ends every session
// unless people were only added.
func (v Values) FollowPeople(people People) (change PeopleChange) {
	wanted := people.notes(v)
	var former []userNote
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if !IsSessionNote(name) {
			continue
		}
		var note userNote
		if json.Unmarshal([]byte(v[name]), &note) == nil {
			former = append(former, note)
		}
		if v[name] != wanted[name] {
			change.Changed = append(change.Changed, subjectOf(name))
			delete(v, name)
		}
	}
	maps.Copy(v, wanted)
	if len(change.Changed) == 0 {
		return change
	}
	v.EndSessions()
	change.Changed = slices.Compact(change.Changed)
	for _, note := range former {
		if note.Provider != people.Provider {
			change.FormerProvider = note.Provider
		}
	}
	change.Handovers = handovers(former, people.Users)
	return change
}

// FollowPeopleSince is [Values.FollowPeople] for a platform that runs with earlier values. The store may have been put
// back from any time, so the people are compared with the platform's own notes, and a session key that is not the
// platform's is replaced: it could be one whose sessions had ended.
func (v Values) FollowPeopleSince(running Values, people People) PeopleChange {
	if key := running[SessionKey.Name]; key != "" {
		if v[SessionKey.Name] != key {
			v.EndSessions()
		}
		maps.DeleteFunc(v, func(name, _ string) bool { return IsSessionNote(name) })
		for name, note := range running {
			if IsSessionNote(name) {
				v[name] = note
			}
		}
	}
	return v.FollowPeople(people)
}

// subjectOf returns the user or the group that a note is about, as a sentence names them.
func subjectOf(note string) string {
	kind, rest, _ := strings.Cut(note, "/")
	subject, _, _ := strings.Cut(rest, "/")
	if kind == groupNoteKind {
		return "the group " + subject
	}
	return subject
}

func handovers(former []userNote, users []plan.User) (found []Handover) {
	for _, user := range users {
		for _, note := range former {
			if note.Name == user.Name || !strings.EqualFold(note.Email, user.Email) {
				continue
			}
			giverStays := slices.ContainsFunc(users, func(other plan.User) bool { return other.Name == note.Name })
			takerIsKnown := slices.ContainsFunc(former, func(other userNote) bool { return other.Name == user.Name })
			found = append(found, Handover{user.Email, note.Name, user.Name, !giverStays && !takerIsKnown})
		}
	}
	return slices.Compact(found)
}

// EndSessions replaces [SessionKey], and its digest if there is one.
func (v Values) EndSessions() {
	v[SessionKey.Name] = generate(SessionKey.Recipe)
	if v[SessionDigest.Name] != "" {
		v.fillDigests([]plan.Secret{SessionDigest})
	}
}

// fillDigests also follows a source that was edited with sops, and not through Set.
func (v Values) fillDigests(secrets []plan.Secret) {
	for _, secret := range secrets {
		if secret.Recipe == plan.Digest {
			v[secret.Name] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(secret.Name+"\x00"+v[secret.From])))
		}
	}
}
