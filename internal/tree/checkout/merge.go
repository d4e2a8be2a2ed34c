package checkout

import (
	"maps"
	"reflect"
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/textfile"
)

// A Merge is what git knows of a merge that is under way or has just been committed. If there is none, it has
// only Earlier.
type Merge struct {
	// Base, Ours and Theirs are the record's text on each side.
	Base, Ours, Theirs string
	// Modified lists the files that have changed since git wrote them.
	Modified []string
	Earlier  Earlier
}

// recordSides is the record on each side of a merge. Without a base, nothing counts as removed by either side.
type recordSides struct {
	base, ours, theirs record
}

// sides returns the records of a merge, from git or else from the conflict markers in the record's own text.
func (m Merge) sides(recorded string) (sides recordSides, found bool) {
	candidates := []Merge{m}
	if textfile.ConflictLine(recorded) > 0 {
		ours, theirs := textfile.ConflictSides(recorded)
		candidates = append(candidates, Merge{Ours: ours, Theirs: theirs})
	}
	for _, texts := range candidates {
		ours, ourErr := decodeRecord([]byte(texts.Ours))
		theirs, theirErr := decodeRecord([]byte(texts.Theirs))
		if ourErr == nil && theirErr == nil {
			base, _ := decodeRecord([]byte(texts.Base)) // there need not be one
			return recordSides{base, ours, theirs}, true
		}
	}
	return recordSides{}, false
}

// readMergedRecord is [readRecord] for a folder that a merge may have left in any state. The result has what either
// side recorded, and owns the files that git put there.
func readMergedRecord(f *folder, merge Merge) (record, []byte, error) {
	last, recorded, readErr := readRecord(f)
	text := string(recorded)
	if readErr != nil {
		there, _ := f.look(RecordName) // readErr says why it cannot be read
		text = string(there.content)
	}
	sides, merged := merge.sides(text)
	conflicted := textfile.ConflictLine(text) > 0
	switch {
	case !merged, readErr != nil && !conflicted:
		return last, recorded, readErr
	case conflicted, text == merge.Ours, text == merge.Theirs:
		last, recorded = sides.join(), []byte(text)
	default:
		last.secrets = sortedNames(last.secrets, sides.ours.secrets, sides.theirs.secrets)
	}
	return last, recorded, sides.adoptFiles(f, last.files, merge.Modified)
}

func (s recordSides) join() record {
	joined := record{
		files:     map[string]entry{},
		secrets:   sortedNames(s.ours.secrets, s.theirs.secrets),
		locations: joinLocations(s.base.locations, s.ours.locations, s.theirs.locations),
		removed:   joinLocations(s.base.removed, s.ours.removed, s.theirs.removed),
		forgotten: joinTombstones(s.ours.forgotten, s.theirs.forgotten),
	}
	maps.Copy(joined.files, s.theirs.files)
	maps.Copy(joined.files, s.ours.files)
	// A component that one side has removed stays removed, with all the data that either side knows of.
	for _, l := range slices.Clone(joined.locations) {
		removedOnASide := s.ours.hasRemoved(l.Component) || s.theirs.hasRemoved(l.Component)
		if removedOnASide && !s.base.hasRemoved(l.Component) {
			joined.locations = slices.DeleteFunc(joined.locations, isLocation(l))
			joined.removed = append(joined.removed, l)
		}
	}
	joined.locations, joined.removed = s.withoutForgotten(joined.locations), s.withoutForgotten(joined.removed)
	return joined
}

// withoutForgotten takes from the locations that only one side has the data that the other has deleted or forgotten.
func (s recordSides) withoutForgotten(locations []DataLocation) []DataLocation {
	for i, l := range locations {
		if !slices.ContainsFunc(s.ours.holdings().All(), isLocation(l)) {
			locations[i] = l.WithoutAny(forgottenSince(s.theirs, s.ours.forgotten))
		} else if !slices.ContainsFunc(s.theirs.holdings().All(), isLocation(l)) {
			locations[i] = l.WithoutAny(forgottenSince(s.ours, s.theirs.forgotten))
		}
	}
	return locations
}

func (r record) hasRemoved(component string) bool {
	return len(holdings.Of(r.locations, component)) == 0 && len(holdings.Of(r.removed, component)) > 0
}

// joinLocations keeps each location that both sides have, or that one has added.
func joinLocations(base, ours, theirs []DataLocation) (joined []DataLocation) {
	for _, l := range slices.Concat(ours, theirs) {
		isIn := func(side []DataLocation) bool { return slices.ContainsFunc(side, isLocation(l)) }
		survives := isIn(ours) && isIn(theirs) || !isIn(base)
		if survives && !isIn(joined) {
			joined = append(joined, l)
		}
	}
	return joined
}

func isLocation(l DataLocation) func(DataLocation) bool {
	return func(other DataLocation) bool { return reflect.DeepEqual(l, other) }
}

// adoptFiles adds to owned each file that is as one side rendered it, or as git has mixed it from both.
func (s recordSides) adoptFiles(f *folder, owned map[string]entry, modified []string) error {
	ourPaths, theirPaths := slices.Collect(maps.Keys(s.ours.files)), slices.Collect(maps.Keys(s.theirs.files))
	for _, path := range sortedNames(ourPaths, theirPaths) {
		base, ours, theirs := s.base.files[path], s.ours.files[path], s.theirs.files[path]
		if ours == theirs && owned[path] == ours {
			continue
		}
		there, err := f.look(path)
		if err != nil {
			return err
		}
		bothChanged := ours != base && theirs != base
		switch {
		case !there.isFile() || there.hash == owned[path].Hash:
		case there.hash == ours.Hash:
			owned[path] = ours
		case there.hash == theirs.Hash:
			owned[path] = theirs
		case there.isConflicted(), bothChanged && !slices.Contains(modified, path):
			owned[path] = mixedEntry(path, there, ours.Inputs != "" || theirs.Inputs != "")
		}
	}
	return nil
}

// mixedEntry owns a file as it is. If the file is sealed, no inputs match it.
func mixedEntry(path string, there found, sealed bool) entry {
	mixed := entry{Path: path, Hash: there.hash}
	if sealed {
		mixed.Inputs = "mixed"
	}
	return mixed
}

func (f found) isConflicted() bool { return textfile.ConflictLine(string(f.content)) > 0 }
