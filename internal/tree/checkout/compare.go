// Package checkout puts rendered files into the user's repository, all or nothing.
//
// [Compare] reads the ownership record and the files, and says what differs. [Comparison.Write] then
//
//  1. refuses if it would lose a hand edit, touch what is not croft's, or strand data;
//  2. seals the files that need it;
//  3. locks the folder, and checks that the comparison still holds;
//  4. stages every new file, and a claim that lists them, under .croft-render/;
//  5. renames them into place and the record last, or on failure renames everything back;
//  6. removes the folders that it emptied, and .croft-render/.
//
// After a merge, the records of both sides are joined, and a file that git has mixed from two renders is no hand edit.
//
// A render that is killed leaves its claim, by which the next one knows those files for croft's and carries on.
package checkout

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/croft/croft/internal/holdings"
)

// A File is one file of a render.
type File struct {
	// Path is slash-separated, and lies under flux/, infra/, nodes/, config/ or hosts/.
	Path string
	// Content is, for a sealed file, its outline: the same manifest with placeholders for the values.
	Content []byte
	// Inputs is set for a sealed (encrypted) file. It is a hash of all that decides its plaintext and recipients.
	Inputs string
	// Seal makes the ciphertext, and needs the key. Only Write calls it, and only when Inputs differs from the
	// record or the file is missing or edited. Several run at once.
	Seal func() ([]byte, error)
	// Entries describes a sealed file's values.
	Entries []SecretEntry
}

func (f File) sealed() bool { return f.Inputs != "" }

// A Kind is what a change does to its file.
type Kind int

// The kinds of change.
const (
	Added Kind = iota
	Changed
	Removed
)

// A Change is a file that is not as the render wants it.
type Change struct {
	Path    string
	Kind    Kind
	Old     []byte // what is there now, with LF line endings
	New     []byte // the outline, if sealed
	Sealed  bool
	Edited  bool // the file is croft's, and was edited by hand
	Foreign bool // what is there is not croft's

	obstacle string      // why no file can be written at Path
	mode     fs.FileMode // of the file that is there, which its replacement keeps
}

// A Comparison is the difference between a folder and a render.
type Comparison struct {
	Changes []Change // sorted by path

	dir       string
	files     map[string]File
	locations []DataLocation
	merge     Merge

	last        record // as found, with what a merge or a killed render adds to it
	recorded    []byte // the record as found; nil if there is none
	interrupted bool
	next        record           // lacks the hashes of the files that are still to be sealed
	dropped     map[string]entry // owned, and no longer rendered
	review      holdings.Review
}

// Compare reads dir and says how it differs from a render. It writes nothing and needs no key.
// Locations lists every component, with data or without, since one that is absent counts as removed.
func Compare(dir string, files []File, locations []DataLocation) (*Comparison, error) {
	return Merge{}.Compare(dir, files, locations)
}

// Compare is [Compare] for a folder in which git has merged two renders.
func (m Merge) Compare(dir string, files []File, locations []DataLocation) (*Comparison, error) {
	byPath := make(map[string]File, len(files))
	for _, file := range files {
		if err := checkPath(file.Path); err != nil {
			return nil, err
		}
		if _, ok := byPath[file.Path]; ok {
			return nil, fmt.Errorf("%s is rendered twice", file.Path)
		}
		byPath[file.Path] = file
	}
	f, err := openFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer f.close()
	return compare(f, byPath, locations, m)
}

// Stale reports whether Write has anything to do, if only to the record.
func (c *Comparison) Stale() bool {
	return len(c.Changes) > 0 || c.interrupted || !bytes.Equal(c.recorded, c.next.encode())
}

func compare(f *folder, files map[string]File, locations []DataLocation, merge Merge) (*Comparison, error) {
	c := &Comparison{dir: f.root.Name(), files: files, locations: locations, merge: merge, dropped: map[string]entry{}}
	last, recorded, err := readMergedRecord(f, merge)
	if err != nil {
		return nil, err
	}
	last = merge.Earlier.recall(last)
	c.last, c.recorded = last, recorded
	if c.interrupted, err = honourClaims(f, last.files); err != nil {
		return nil, err
	}
	c.review = last.holdings().Review(locations)
	held := last.holdings().Next(locations)
	c.next = record{
		secrets:   last.secrets,
		files:     make(map[string]entry, len(files)),
		locations: held.Held,
		removed:   held.Removed,
		forgotten: last.forgotten,
	}
	// What the next render would recall goes in now, or this one would leave the record stale.
	c.next = merge.Earlier.recall(c.next)

	paths := slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(last.files))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		there, err := f.look(path)
		if err != nil {
			return nil, err
		}
		c.compareFile(path, there, last.files[path])
	}
	return c, nil
}

// compareFile notes what becomes of one path. Its entry is zero if croft does not own it.
func (c *Comparison) compareFile(path string, there found, owned entry) {
	file, rendered := c.files[path]
	change := Change{
		Path:     path,
		Kind:     Changed,
		Old:      there.content,
		New:      file.Content,
		Sealed:   file.sealed(),
		Foreign:  there.obstacle != "" || there.isFile() && owned.Hash == "",
		obstacle: there.obstacle,
		mode:     there.mode,
	}
	change.Edited = there.isFile() && !change.Foreign && there.hash != owned.Hash && !there.isConflicted()

	if !rendered {
		c.dropped[path] = owned
		if !there.isVacant() {
			change.Kind, change.Sealed = Removed, owned.Inputs != ""
			c.Changes = append(c.Changes, change)
		}
		return
	}
	wanted := entry{Path: path, Inputs: file.Inputs}
	switch {
	case !file.sealed():
		wanted.Hash = hash(file.Content)
	case file.Inputs == owned.Inputs:
		wanted.Hash = owned.Hash
	}
	c.next.files[path] = wanted
	if !there.isFile() {
		change.Kind = Added
	} else if there.hash == wanted.Hash {
		return
	}
	c.Changes = append(c.Changes, change)
}
