package infisical

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
)

// roots are the folders below which croft files secrets.
var roots = []string{"/infra/", "/nodes/", "/backup/"}

// A State is how one copy of a secret stands.
type State string

// The states. A survey finds the first three, and a sync brings about the rest.
const (
	InSync State = "in step"
	// Missing also covers a key with no value, which the cluster refuses just the same.
	Missing State = "missing"
	// Differs means that the copy differs from the operator's file or, for a secret that is not in it, from another
	// copy.
	Differs          State = "differs"
	Filed            State = "filed"
	Overwritten      State = "overwritten"
	AwaitingApproval State = "held for approval"
)

// UpToDate reports whether a copy needs nothing more.
func (s State) UpToDate() bool { return s == InSync || s == Filed || s == Overwritten }

// A Survey is how the project compares with what the tree reads.
type Survey struct {
	// Entries are sorted by name.
	Entries []*Entry
	// Unread lists the keys below croft's folders that nothing reads, as paths.
	Unread []string
	// emptyFolders lists the folders that hold nothing, and may not exist.
	emptyFolders []string
}

// An Entry is one secret and its copies.
type Entry struct {
	Secret plan.Secret
	Copies []*Copy
	// want is the value as it is to be filed, or "" if the operator's file has none.
	want string
}

// A Copy is a secret in one folder.
type Copy struct {
	Folder, Key string
	State       State
	exists      bool
	found       string
}

// Path joins the folder and the key.
func (c *Copy) Path() string { return path.Join(c.Folder, c.Key) }

// Known reports whether the operator's file has the value. If not, it is entered in Infisical's console.
func (e *Entry) Known() bool { return e.want != "" }

// Paths lists the copies that are in a state.
func (e *Entry) Paths(state State) []string {
	var paths []string
	for _, c := range e.in(state) {
		paths = append(paths, c.Path())
	}
	return paths
}

func (e *Entry) in(state State) []*Copy {
	return slices.DeleteFunc(slices.Clone(e.Copies), func(c *Copy) bool { return c.State != state })
}

// CopiesDiffer reports whether the survey found copies with different values.
func (e *Entry) CopiesDiffer() bool {
	values := map[string]bool{}
	for _, c := range e.Copies {
		values[c.found] = true
	}
	delete(values, "")
	return len(values) > 1
}

// Survey compares the project with the operator's values, and writes nothing.
func (c *Client) Survey(ctx context.Context, storedSecrets []StoredSecret, values secrets.Values) (*Survey, error) {
	survey := new(Survey)
	folders, entries, wanted := map[string]map[string]string{}, map[string]*Entry{}, map[string]bool{}
	for _, storedSecret := range storedSecrets {
		if folders[storedSecret.Folder] == nil {
			stored, err := c.read(ctx, storedSecret.Folder)
			if err != nil {
				return nil, err
			}
			folders[storedSecret.Folder] = stored
			if len(stored) == 0 {
				survey.emptyFolders = append(survey.emptyFolders, storedSecret.Folder)
			}
		}
		name := storedSecret.Secret.Name
		if entries[name] == nil {
			entries[name] = &Entry{Secret: storedSecret.Secret, want: Encode(values[name])}
		}
		found, exists := folders[storedSecret.Folder][storedSecret.Key]
		place := &Copy{Folder: storedSecret.Folder, Key: storedSecret.Key, exists: exists, found: found}
		entries[name].Copies = append(entries[name].Copies, place)
		wanted[path.Join(storedSecret.Folder, storedSecret.Key)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entries[name].setStates()
		survey.Entries = append(survey.Entries, entries[name])
	}

	// This also reaches the folder of an app that is gone.
	index, err := c.list(ctx, "/", true)
	if err != nil {
		return nil, explain("list the keys", err, "Describe Secret")
	}
	for _, r := range index {
		key := path.Join(r.Folder, r.Key)
		if !wanted[key] && slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(key, root) }) {
			survey.Unread = append(survey.Unread, prose.OneLine(key))
		}
	}
	slices.Sort(survey.Unread)
	return survey, nil
}

func (e *Entry) setStates() {
	for _, c := range e.Copies {
		switch {
		case c.found == "":
			c.State = Missing
		case e.Known() && c.found != e.want, !e.Known() && e.CopiesDiffer():
			c.State = Differs
		default:
			c.State = InSync
		}
	}
}
