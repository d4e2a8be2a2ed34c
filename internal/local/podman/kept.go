package podman

import "slices"

// Kept lists, in order, user and group ids that mean the same in a container as on the machine. The files that the
// container makes in a folder of the machine's have those owners, and the devices of those groups open for it.
type Kept struct {
	Users  []int `json:"users,omitempty"`
	Groups []int `json:"groups,omitempty"`
}

// keptBase is added to an id of the machine's to give the engine's. No id from there up can be kept.
const keptBase = 1 << 30

// With returns the ids of both. Root's is left out: a container's root is never the machine's.
func (k Kept) With(other Kept) Kept {
	join := func(a, b []int) []int {
		ids := slices.DeleteFunc(slices.Concat(a, b), func(id int) bool { return id == 0 })
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	return Kept{join(k.Users, other.Users), join(k.Groups, other.Groups)}
}

// IsEmpty reports whether k has no id.
func (k Kept) IsEmpty() bool { return len(k.Users)+len(k.Groups) == 0 }

// Equal reports whether both have the same ids.
func (k Kept) Equal(other Kept) bool {
	return slices.Equal(k.Users, other.Users) && slices.Equal(k.Groups, other.Groups)
}

// Keep divides the wanted ids into those that the engine may give to a container, and the rest.
func (ids IDs) Keep(wanted Kept) (kept, lacking Kept) {
	divide := func(wanted []int, spans []span) (kept, lacking []int) {
		for _, id := range wanted {
			if _, mapped := translate(spans, keptBase+id); mapped {
				kept = append(kept, id)
			} else {
				lacking = append(lacking, id)
			}
		}
		return kept, lacking
	}
	kept.Users, lacking.Users = divide(wanted.Users, ids.keptUsers)
	kept.Groups, lacking.Groups = divide(wanted.Groups, ids.keptGroups)
	return kept, lacking
}

// CanBeKept reports whether any server may keep an id.
func CanBeKept(id int) bool { return 0 < id && id < keptBase }

// keepAllBut leaves out root's id and the account's, which no container may have.
func keepAllBut(account int) []span {
	spans := []span{{keptBase + 1, 1, keptBase - 1}}
	return without(spans, keptBase+account)
}

// splitKept takes the single ids out of the account's own and its subordinate ones.
func splitKept(all []span) (lent, kept []span) {
	account := all[0]
	lent = []span{account}
	for _, s := range all[1:] {
		if s.Count > 1 {
			lent = append(lent, span{end(lent), s.Outside, s.Count})
		}
	}
	for _, s := range all[1:] {
		// The kernel refuses a mapping that has an id twice.
		hasIt := func(other span) bool { return other.Outside <= s.Outside && s.Outside < other.Outside+other.Count }
		if s.Count == 1 && CanBeKept(s.Outside) && !slices.ContainsFunc(slices.Concat(lent, kept), hasIt) {
			kept = append(kept, span{keptBase + s.Outside, s.Outside, 1})
		}
	}
	return lent, kept
}

// spansKeeping maps the container's user or group ids to the engine's. It is the one mapping behind Podman's and behind
// a backup's.
func (b Block) spansKeeping(kept []int) []span {
	spans := b.spans()
	for _, id := range kept {
		spans = append(without(spans, id), span{id, keptBase + id, 1})
	}
	return spans
}

// without returns a mapping that lacks one inside id.
func without(spans []span, id int) (rest []span) {
	for _, s := range spans {
		before := id - s.Inside
		if before < 0 || before >= s.Count {
			rest = append(rest, s)
			continue
		}
		after := span{id + 1, s.Outside + before + 1, s.Count - before - 1}
		rest = append(rest, span{s.Inside, s.Outside, before}, after)
	}
	return slices.DeleteFunc(rest, func(s span) bool { return s.Count == 0 })
}

// translate returns the outside id for an inside one.
func translate(spans []span, id int) (int, bool) {
	for _, s := range spans {
		if s.Inside <= id && id < s.Inside+s.Count {
			return s.Outside + id - s.Inside, true
		}
	}
	return 0, false
}

// OnMachine returns the ids that one of a container's users has on the machine.
func (ids IDs) OnMachine(block Block, user User) User {
	app := ids.ofApp(block)
	uid, _ := translate(app.users, user.UID)
	gid, _ := translate(app.groups, user.GID)
	return User{uid, gid}
}

// A Range is consecutive numbers, with both its ends.
type Range struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// Contains reports whether a number is in the range.
func (r Range) Contains(number int) bool { return r.First <= number && number <= r.Last }

// UsersOf lists every uid of the machine that a container with the block can have.
func (ids IDs) UsersOf(block Block) (ranges []Range) {
	for _, uid := range block.Kept.Users {
		ranges = append(ranges, Range{uid, uid})
	}
	for _, s := range compose([]span{{0, block.First, block.end() - block.First}}, ids.users) {
		ranges = append(ranges, Range{s.Outside, s.Outside + s.Count - 1})
	}
	return ranges
}
