// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// listLimit is the most choices that a message spells out.
const listLimit = 24

// Closest returns the choice nearest to word, if one is near enough to be a slip of the hand. A choice such
// as "notes.db" is nearest of all to its last part.
func Closest(word string, choices []string) (string, bool) {
	word = strings.ToLower(word)
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		if strings.HasSuffix(strings.ToLower(choice), "."+word) {
			return choice, true
		}
	}
	best, limit := "", max(2, len(word)/3)+1
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		if distance < limit && distance < max(len(word), len(choice)) {
			best, limit = choice, distance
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
