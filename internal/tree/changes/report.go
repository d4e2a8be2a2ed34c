package changes

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/croft/croft/internal/tree/checkout"
)

// An item is an object or a file, and what there is to say about it.
type item struct {
	title string
	diff  []string
}

// A report is a comparison's changes, sorted by what they do to the cluster.
type report struct {
	deleted, orphaned, changed, added, moved []item
	edited, foreign                          []item

	before, after map[id][]object
}

func newReport(changes []checkout.Change) *report {
	r := &report{before: map[id][]object{}, after: map[id][]object{}}
	var parsed []checkout.Change
	for _, change := range changes {
		if change.Edited {
			r.edited = append(r.edited, item{title: change.Path})
		}
		if change.Foreign {
			r.foreign = append(r.foreign, item{title: change.Path})
			if change.Kind == checkout.Removed {
				continue
			}
			// What the file holds is not croft's to delete, or to show.
			change.Kind, change.Old = checkout.Added, nil
		}
		if r.read(change) {
			parsed = append(parsed, change)
		} else {
			r.addFile(change)
		}
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(r.before)), maps.Keys(r.after))
	slices.SortFunc(ids, func(a, b id) int {
		return cmp.Or(
			cmp.Compare(a.namespace, b.namespace),
			cmp.Compare(a.kind, b.kind),
			cmp.Compare(a.name, b.name),
			cmp.Compare(a.group, b.group),
		)
	})
	for _, id := range slices.Compact(ids) {
		r.addObjects(r.before[id], r.after[id])
	}
	// Plumbing, comments and layout are shown only when nothing else explains why a render is due.
	if len(slices.Concat(r.deleted, r.orphaned, r.changed, r.added, r.moved)) == 0 {
		for _, change := range parsed {
			r.addFile(change)
		}
	}
	return r
}

// read takes in a file's objects, or a kustomization.yaml's patches. It returns false for any other file.
func (r *report) read(change checkout.Change) bool {
	if path.Base(change.Path) == "kustomization.yaml" {
		before, oldOK := parsePatches(change.Old)
		after, newOK := parsePatches(change.New)
		if oldOK && newOK && !bytes.Equal(before, after) {
			r.changed = append(r.changed, item{"patches in " + change.Path, unified(before, after)})
		}
		return oldOK && newOK
	}
	before, oldOK := parseObjects(change.Path, change.Old, change.Sealed)
	after, newOK := parseObjects(change.Path, change.New, change.Sealed)
	if !oldOK || !newOK {
		return false
	}
	for _, o := range before {
		r.before[o.id] = append(r.before[o.id], o)
	}
	for _, o := range after {
		r.after[o.id] = append(r.after[o.id], o)
	}
	return true
}

func (r *report) addFile(change checkout.Change) {
	file := item{title: "file " + change.Path}
	switch {
	case change.Kind == checkout.Removed:
		r.deleted = append(r.deleted, file)
	case change.Kind == checkout.Added:
		r.added = append(r.added, file)
	case change.Sealed:
		r.changed = append(r.changed, item{title: file.title + encryptedAgain})
	case bytes.Contains(change.Old, []byte("ENC[AES256_GCM,")):
		r.changed = append(r.changed, item{title: file.title + noLongerEncrypted})
	default:
		r.changed = append(r.changed, item{file.title, unified(change.Old, change.New)})
	}
}

// addObjects takes the objects of one id. There are several where users' manifests leave the namespace to kustomize,
// so those that stay in their file are paired first.
func (r *report) addObjects(before, after []object) {
	var arrivals []object
	for _, o := range after {
		if i := slices.IndexFunc(before, func(old object) bool { return old.file == o.file }); i >= 0 {
			r.addPair(before[i], o)
			before = slices.Delete(before, i, i+1)
		} else {
			arrivals = append(arrivals, o)
		}
	}
	for _, o := range arrivals {
		if len(before) > 0 {
			r.addPair(before[0], o)
			before = before[1:]
		} else {
			r.added = append(r.added, item{title: o.String()})
		}
	}
	for _, old := range before {
		switch {
		case old.neverPruned:
			r.orphaned = append(r.orphaned, item{title: old.String()})
		case old.retained:
			r.deleted = append(r.deleted, item{title: old.String() + ", whose data stays"})
		default:
			r.deleted = append(r.deleted, item{title: old.String()})
		}
	}
}

const (
	encryptedAgain    = " will be encrypted again"
	noLongerEncrypted = " will no longer be encrypted"
)

func (r *report) addPair(old, o object) {
	switch {
	case o.sealed && !old.sealed:
		r.changed = append(r.changed, item{title: o.String() + " will be encrypted"})
	case o.sealed:
		keys := slices.Concat(keysOnlyIn(old, o, "-"), keysOnlyIn(o, old, "+"))
		r.changed = append(r.changed, item{o.String() + encryptedAgain, keys})
	case old.sealed:
		r.changed = append(r.changed, item{title: o.String() + noLongerEncrypted})
	case !bytes.Equal(old.text, o.text):
		r.changed = append(r.changed, item{o.String(), unified(old.text, o.text)})
	case old.file != o.file:
		r.moved = append(r.moved, item{title: o.String() + " to " + o.file})
	}
}

func keysOnlyIn(o, other object, sign string) []string {
	var lines []string
	for _, key := range o.keys {
		if !slices.Contains(other.keys, key) {
			lines = append(lines, sign+key)
		}
	}
	return lines
}

// unified returns the hunks of a diff, without its header.
func unified(before, after []byte) []string {
	_, hunks, _ := strings.Cut(string(diff.Diff("old", before, "new", after)), "+++ new\n")
	return strings.Split(strings.TrimSuffix(hunks, "\n"), "\n")
}
