package history

import (
	"fmt"
	"iter"
	"strings"
)

// mainlineChanges is how far back [History.Mainline] looks.
const mainlineChanges = 30

// Mainline yields the latest versions that a file has had on this branch, the latest first. It follows only the first
// parent of a merge, so each version took the place of the next, and one that came back is yielded again.
func (h History) Mainline(name string) iter.Seq[Version] {
	return func(yield func(Version) bool) {
		if h.head == "" {
			return
		}
		limit := fmt.Sprint("--max-count=", mainlineChanges)
		listed, _ := h.git("rev-list", "--first-parent", limit, h.head, "--", name) // what git cannot list is not known
		commits := strings.Fields(listed)
		if len(commits) == 0 {
			return
		}
		var objects []string
		for _, commit := range commits {
			objects = append(objects, commit+":./"+name)
		}
		for i, found := range h.objects(objects) {
			if !yield(Version{commits[i], found.text}) {
				return
			}
		}
	}
}
