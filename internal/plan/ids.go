package plan

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// idVariable matches the variables by which images are told whom to change to, such as PUID and USER_GID.
var idVariable = regexp.MustCompile(`(UID|GID|USER_ID|GROUP_ID)$`)

// IDsInVariables returns the ids that a container's variables tell it to change to, in the order of their names.
func (w *Workload) IDsInVariables() (users, groups []int) {
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		id, err := strconv.ParseUint(string(w.Env[name]), 10, 30)
		switch suffix := idVariable.FindString(name); {
		case err != nil || suffix == "":
		case strings.HasPrefix(suffix, "U"):
			users = append(users, int(id))
		default:
			groups = append(groups, int(id))
		}
	}
	return users, groups
}
