package holdings

import (
	"fmt"
	"maps"
	"slices"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/suggest"
)

// A Stranding is data that an edit would cut off from the component that uses it.
type Stranding struct {
	// Component is the name that the message starts with.
	Component string
	// Cause says what happens to the component, as in "moves to node edge".
	Cause string
	// Left is what stays behind, under the name that its owner had.
	Left Location

	// successors names those that are added while the component is removed. One may be the same under a new name.
	successors []string
	// successorHasKeys is set if one of those has keys, which are kept under an app's name.
	successorHasKeys bool
	// takesOver is set if the component would be given the database in Left, which is another's. No flag allows that.
	takesOver bool
}

// String names the component, what stays where, and the way out.
func (s Stranding) String() string {
	switch {
	case s.takesOver:
		return fmt.Sprintf("%[1]s: would be given the database %[2]s, which holds the data of %[3]s, "+
			"since a database's name has no hyphens. Name the app %[3]s to keep that data, or choose another name. "+
			"To start empty under this one, remove %[3]s by itself, and then run croft data delete %[3]s",
			s.Component, s.Left.Database, s.Left.Component)
	case s.Left.IsRemote():
		return fmt.Sprintf("%[1]s: %[2]s, but its files stay where they are, encrypted as they were. "+
			"Follow docs/remotes.md in croft's manual, "+
			"whether to carry them over or to start empty, and then go ahead with --leave-data %[1]s",
			s.Component, s.Cause)
	}
	var keys string
	if s.successorHasKeys {
		keys = " A renamed app also gets new ((random.NAME)) keys, unless you copy them."
	}
	return fmt.Sprintf("%[1]s: %[2]s, but its data stays in %[3]s.%[4]s Follow docs/moving-data.md in croft's manual, "+
		"whether to carry the data over or to start empty, and then go ahead with --leave-data %[1]s",
		s.Component, s.Cause, s.Left.Describe(), keys)
}

// names lists those by which --leave-data accepts the stranding.
func (s Stranding) names() []string { return append([]string{s.Component}, s.successors...) }

// A Review is what an edit does to the data in a record.
type Review struct {
	// Strandings lists what has to be accepted before the edit is carried out.
	Strandings []Stranding
	// removed names the components that go and leave data. That needs no --leave-data, but may be given one.
	removed []string
}

// Review compares the record with the locations that croft.yaml now asks for. Those list every component, with data
// or without, since one that is not among them counts as removed.
func (r Record) Review(locations []Location) Review {
	var review Review
	before, now := byComponent(r.Held), byComponent(locations)
	var newApps, newRemotes []string
	for _, name := range slices.Sorted(maps.Keys(now)) {
		l := now[name]
		_, existed := before[name]
		if l.Absent && !l.App {
			// No other component can be one of the platform's own under a new name, so that is a plain removal.
			if before[name].HasData() {
				review.removed = append(review.removed, name)
			}
			continue
		}
		owned := Of(r.Held, name)
		if !existed && !l.Absent {
			// One that comes back has to find all that it left.
			owned = Of(r.Removed, name)
			if l.App {
				newApps = append(newApps, name)
			} else if l.IsRemote() {
				newRemotes = append(newRemotes, name)
			}
		}
		review.Strandings = slices.Concat(review.Strandings, r.takeover(l), r.moves(l), partings(owned, l, before, now))
	}
	for _, old := range merge(r.Held) {
		old = old.own()
		if _, stays := now[old.Component]; stays || !old.HasData() {
			continue
		}
		successors := newApps
		if old.IsRemote() {
			successors = newRemotes
		} else if old.IsFolder() {
			successors = nil // each app that mounted it is judged by itself
		}
		review.removed = append(review.removed, old.Component)
		if len(successors) > 0 {
			review.Strandings = append(review.Strandings, Stranding{
				Component: old.Component, Left: old, successors: successors,
				Cause: "is removed in the same edit that adds " + prose.List(successors),

				successorHasKeys: slices.ContainsFunc(successors, func(name string) bool { return now[name].HasKeys }),
			})
		}
	}
	return review
}

// Refusals says why the edit may not go ahead, given the names after --leave-data.
func (r Review) Refusals(leave []string) []string {
	var reasons []string
	known := slices.Clone(r.removed)
	for _, s := range r.Strandings {
		known = append(known, s.names()...)
		isAccepted := slices.ContainsFunc(s.names(), func(name string) bool { return slices.Contains(leave, name) })
		if s.takesOver {
			known = append(known, s.Left.Component)
		}
		if s.takesOver || !isAccepted {
			reasons = append(reasons, s.String())
		}
	}
	for _, name := range leave {
		if !slices.Contains(known, name) {
			reasons = append(reasons, fmt.Sprintf(
				"--leave-data: this edit strands no data of %q%s; go ahead without it",
				name, suggest.Hint(name, known)))
		}
	}
	return reasons
}

// takeover returns a stranding if l is about to get a database that another component has filled.
func (r Record) takeover(l Location) []Stranding {
	hasIt := func(old Location) bool { return old.Database == l.Database }
	if l.Database == "" || slices.ContainsFunc(Of(r.Held, l.Component), hasIt) {
		return nil
	}
	// An older croft let two names share a database, and either may come back to it.
	if slices.ContainsFunc(Of(r.Removed, l.Component), hasIt) {
		return nil
	}
	all := r.All()
	i := slices.IndexFunc(all, hasIt)
	if i < 0 {
		return nil
	}
	left := Location{Component: all[i].Component, Database: l.Database}
	return []Stranding{{Component: l.Component, Left: left, takesOver: true}}
}

// movesAway reports whether l starts with empty volumes while those of its former self are on another node.
func movesAway(old, l Location) bool {
	hasVolumesOnANode := func(l Location) bool { return l.Node != "" && len(l.own().Volumes) > 0 }
	return old.Node != l.Node && hasVolumesOnANode(old) && hasVolumesOnANode(l)
}

// moves returns a stranding for each other node on which the component has volumes, even removed ones.
func (r Record) moves(l Location) (all []Stranding) {
	for _, old := range merge(Of(r.All(), l.Component)) {
		if movesAway(old, l) {
			old.Database = ""
			all = append(all, Stranding{Component: l.Component, Cause: "moves to node " + l.Node, Left: old.own()})
		}
	}
	return all
}

// partings returns a stranding for what the component has owned until now, and would no longer have.
func partings(owned []Location, l Location, before, now map[string]Location) (all []Stranding) {
	for _, old := range merge(owned) {
		left := withoutReached(old.Without(l), l, before, now)
		if movesAway(old, l) {
			// The move already names every volume of its own.
			left = left.withoutVolumes(func(v Volume) bool { return v.Kind != Shared })
		}
		var cause string
		switch {
		case old.IsRemote() && old.Source != l.Source:
			cause, left = "points to another place", old
		case old.Keys != l.Keys:
			cause, left = "gets another password or salt", old
		case !left.HasData():
			continue
		case l.IsFolder():
			cause = "points to another place"
		case l.Absent && !left.own().HasData():
			continue
		case l.Absent:
			cause = "has only local, so the cluster would no longer run it"
		default:
			cause = "would run without " + describeParted(left)
		}
		all = append(all, Stranding{Component: l.Component, Cause: cause, Left: left})
	}
	return all
}

func describeParted(left Location) string {
	var parts []string
	if len(left.Volumes) == 1 {
		parts = append(parts, "a volume")
	} else if len(left.Volumes) > 1 {
		parts = append(parts, "volumes")
	}
	if left.Database != "" {
		parts = append(parts, "the database")
	}
	return prose.List(parts) + " that it had"
}
