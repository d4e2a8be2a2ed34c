package checkout

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/croft/croft/internal/holdings"
)

// Earlier holds the last few committed versions of the record, the latest first. A revert takes the record back with
// the rest of its commit, and only these then know of the data that the commit had added.
type Earlier struct{ versions []record }

// ReadEarlier leaves out what is damaged, and the records of a croft that listed no secrets, since that one let go of
// data without a trace.
func ReadEarlier(texts []string) (earlier Earlier) {
	for _, text := range texts {
		head, _, _ := strings.Cut(text, "\nfiles:\n")
		_, data, hasData := strings.Cut(text, "\nholdings:\n")
		if !hasData {
			continue
		}
		// The list of files is most of a record, and is of no use here.
		r, err := decodeRecord([]byte(head + "\nholdings:\n" + data))
		if err == nil && len(r.secrets) > 0 {
			earlier.versions = append(earlier.versions, r)
		}
	}
	return earlier
}

// recall returns the record with the data that an earlier version had, and that nobody has deleted or forgotten, as
// removed data.
func (e Earlier) recall(r record) record {
	tombstones := r.forgotten
	for _, version := range e.versions {
		tombstones = joinTombstones(tombstones, version.forgotten)
	}
	r.removed = slices.Clone(r.removed)
	for _, version := range e.versions {
		known := slices.Concat(r.holdings().All(), forgottenSince(version, tombstones))
		var dropped holdings.Record
		for _, l := range version.holdings().All() {
			dropped.Removed = append(dropped.Removed, l.WithoutAny(known))
		}
		r.removed = append(r.removed, dropped.Next(r.locations).Removed...)
	}
	return r
}

// A tombstone is data that the user has deleted or forgotten. It overrules the versions of the record that lack it,
// and so says nothing of an app that has come back since.
type tombstone struct {
	DataLocation `yaml:",inline"`
	// Serial tells it from the component's other tombstones, which may name the same data.
	Serial int `yaml:"serial"`
}

// forget takes removed data out of the record, and leaves a tombstone for each location.
func (r *record) forget(locations []DataLocation) {
	r.removed = r.holdings().Forget(locations).Removed
	for _, l := range locations {
		serial := 1
		for _, other := range r.forgotten {
			if other.Component == l.Component {
				serial = max(serial, other.Serial+1)
			}
		}
		data := DataLocation{Component: l.Component, Volumes: l.Volumes, Database: l.Database, Keys: l.Keys}
		r.forgotten = append(r.forgotten, tombstone{data, serial})
	}
}

// forgottenSince returns the data of the tombstones that a version of the record lacks.
func forgottenSince(version record, tombstones []tombstone) (locations []DataLocation) {
	for _, t := range tombstones {
		if !slices.ContainsFunc(version.forgotten, t.equals) {
			locations = append(locations, t.DataLocation)
		}
	}
	return locations
}

func (t tombstone) equals(other tombstone) bool { return reflect.DeepEqual(t, other) }

func joinTombstones(ours, theirs []tombstone) []tombstone {
	joined := slices.Clone(ours)
	for _, t := range theirs {
		if !slices.ContainsFunc(joined, t.equals) {
			joined = append(joined, t)
		}
	}
	return joined
}

func encodeTombstones(out *bytes.Buffer, tombstones []tombstone) {
	var entries []string
	for _, t := range tombstones {
		entries = append(entries, fmt.Sprintf("%s, serial: %d", locationFields(t.DataLocation), t.Serial))
	}
	encodeList(out, "forgotten", entries)
}
