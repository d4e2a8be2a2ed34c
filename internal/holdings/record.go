package holdings

import (
	"cmp"
	"maps"
	"slices"
)

// A Record is what a target remembers of its data.
type Record struct {
	// Held has a location for each component that the last render or up knew, with data or without.
	Held []Location `json:"holdings"`
	// Removed is the data that has outlived the app or the volume that it belonged to.
	Removed []Location `json:"removed,omitempty"`
}

// All lists the locations that are held, and then those that are removed.
func (r Record) All() []Location { return slices.Concat(r.Held, r.Removed) }

// Next returns the record as it is once the components have the given locations. Volumes left by a move are forgotten:
// a move is recorded only once the user has accepted it, and the claim on the new node takes the old one's name.
func (r Record) Next(locations []Location) Record {
	var next Record
	for _, l := range locations {
		if !l.Absent {
			next.Held = append(next.Held, l)
		}
	}
	now := byComponent(next.Held)
	for _, old := range r.All() {
		left := withoutHandedOver(old.own().Without(now[old.Component]), next.Held)
		if movesAway(old, now[old.Component]) {
			left.Volumes = nil
		}
		delete(left.Volumes, remoteRootsKey)
		// An older croft gave a database to any app whose name led to it.
		if slices.ContainsFunc(next.Held, func(l Location) bool { return l.Database == left.Database }) {
			left.Database = ""
		}
		if left.HasData() {
			next.Removed = append(next.Removed, left)
		}
	}
	return next
}

// Ownerless returns the removed data in order, with one location for each component and node.
func (r Record) Ownerless() []Location {
	return merge(r.Next(r.Held).Removed)
}

// Forget returns the record without some removed data, which has been deleted.
func (r Record) Forget(deleted []Location) Record {
	r.Removed = slices.Clone(r.Removed)
	for i := range r.Removed {
		for _, l := range deleted {
			if l.Component == r.Removed[i].Component {
				r.Removed[i] = r.Removed[i].Without(l)
			}
		}
	}
	r.Removed = slices.DeleteFunc(r.Removed, func(l Location) bool { return !l.HasData() })
	return r
}

// merge joins the locations of one component on one node, and sorts the result.
func merge(locations []Location) (merged []Location) {
	for _, l := range locations {
		i := slices.IndexFunc(merged, func(m Location) bool { return m.Component == l.Component && m.Node == l.Node })
		if i < 0 {
			i, merged = len(merged), append(merged, l)
			merged[i].Volumes = map[string]string{}
		}
		maps.Copy(merged[i].Volumes, l.Volumes)
		merged[i].Database = cmp.Or(merged[i].Database, l.Database)
		merged[i].Locale = cmp.Or(merged[i].Locale, l.Locale)
	}
	slices.SortFunc(merged, func(a, b Location) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Node, b.Node))
	})
	return merged
}

// Of returns the locations of one component.
func Of(locations []Location, component string) []Location {
	return slices.DeleteFunc(slices.Clone(locations), func(l Location) bool { return l.Component != component })
}

func byComponent(locations []Location) map[string]Location {
	index := make(map[string]Location, len(locations))
	for _, l := range locations {
		index[l.Component] = l
	}
	return index
}
