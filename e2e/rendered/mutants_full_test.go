//go:build full

package rendered

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A mutant is a valid object with one change. Like the objects here, it is JSON's maps, lists and scalars.
type mutant struct {
	// change says what was done, and path where.
	change, path string
	data         any
}

func (m mutant) String() string { return m.path + ": " + m.change }

// The changes that tests tell apart.
const (
	deleted     = "deleted"
	lengthened  = "lengthened"
	madeUnknown = "made unknown"
	mistaken    = "a known mistake"
)

// mutantsOf makes every change to every part of a value. The mutants share what they leave alone.
func mutantsOf(path string, value any) []mutant {
	found := []mutant{{madeUnknown, path, "${UNKNOWN}"}}
	add := func(change string, data any) { found = append(found, mutant{change, path, data}) }
	switch value := value.(type) {
	case string:
		add("emptied", "")
		add("given bad characters", "Not valid!")
		add(lengthened, value+strings.Repeat("a", 64))
		add(lengthened, value+strings.Repeat("a", 254))
	case int64:
		for _, n := range []int64{-1, 0, 70000} {
			add(fmt.Sprint("set to ", n), n)
		}
		add("quoted", fmt.Sprint(value))
	case bool:
		add("negated", !value)
	case []any:
		add("emptied", []any{})
		for i, item := range value {
			add(fmt.Sprint("given a copy of item ", i), append(slices.Clone(value), item))
			for _, m := range mutantsOf(fmt.Sprintf("%s[%d]", path, i), item) {
				items := slices.Clone(value)
				items[i] = m.data
				found = append(found, mutant{m.change, m.path, items})
			}
		}
	case map[string]any:
		add("emptied", map[string]any{})
		found = append(found, fieldMutantsOf(path, value)...)
	}
	return found
}

func fieldMutantsOf(path string, fields map[string]any) []mutant {
	var found []mutant
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		at := path + "." + key
		without := maps.Clone(fields)
		delete(without, key)
		renamed := maps.Clone(without)
		renamed[key+"!"] = fields[key]
		found = append(found, mutant{deleted, at, without}, mutant{"given a bad key", at, renamed})
		for _, m := range mutantsOf(at, fields[key]) {
			changed := maps.Clone(fields)
			changed[key] = m.data
			found = append(found, mutant{m.change, m.path, changed})
		}
	}
	return found
}
