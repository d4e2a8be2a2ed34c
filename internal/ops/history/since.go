package history

import (
	"iter"
	"slices"
	"strings"
)

// VersionsSince yields each version of a file in the commits that descend from one, and lead to HEAD or to what is
// being merged.
func (h History) VersionsSince(commit, name string) iter.Seq[Version] {
	return func(yield func(Version) bool) {
		tips := slices.DeleteFunc([]string{h.head, h.sides.pending}, func(id string) bool { return id == "" })
		arguments := slices.Concat([]string{"rev-list", "--ancestry-path", "^" + commit}, tips, []string{"--"})
		listed, _ := h.git(arguments...) // what git cannot list is not known
		h.distinctVersions(name, strings.Fields(listed), yield)
	}
}
