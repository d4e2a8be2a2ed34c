// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

// listLimit is the most choices that a message spells out.
const listLimit = 24

// Closest returns the choice nearest to word, if one is near enough to be a slip of the hand. A choice such
// as "notes.db" is nearest of all to its last part.
func Closest(word string, choices []string) (string, bool) {
	choices = slices.Sorted(slices.Values(choices))
	for _, choice := range choices {
		if strings.HasSuffix(strings.ToLower(choice), "."+strings.ToLower(word)) {
			return choice, true
		}
	}
	if word == "" {
		return "", false
	}
	best, limit := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		if n := slips(lower(word), lower(choice)); n < limit && resembles(word, choice) {
			best, limit = choice, n
		}
	}
	return best, best != ""
}

// Hint returns the tail of an error about an unknown word: ` (did you mean "core"?)`, or else the choices. It is
// empty when there are no choices, or too many to read.
func Hint(word string, choices []string) string {
	if best, ok := Closest(word, choices); ok {
		return fmt.Sprintf(" (did you mean %q?)", best)
	}
	if len(choices) == 0 || len(choices) > listLimit {
		return ""
	}
	return " (choose from " + strings.Join(slices.Compact(slices.Sorted(slices.Values(choices))), ", ") + ")"
}
