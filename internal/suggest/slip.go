package suggest

import (
	"slices"
	"strings"
	"unicode"
)

// IsSlip reports whether a slip of the hand would turn the name of one object into that of another. It is stricter than
// [Closest], so that it can count as evidence of a mistake.
func IsSlip(name, other string) bool {
	// Siblings differ by a number or by a short last word, as db-1 and db-2 or db-ro and db-rw do.
	const shortestWord, shortestForTwoSlips = 4, 8
	stem := func(s string) string { return strings.TrimRight(s, "0123456789") }
	cut := strings.LastIndex(name, "-") + 1
	siblings := stem(name) == stem(other) || len(name)-cut < shortestWord && strings.HasPrefix(other, name[:cut])
	limit := 1
	if len(name) >= shortestForTwoSlips {
		limit = 2
	}
	closeInLength := max(len(name)-len(other), len(other)-len(name)) <= limit
	return closeInLength && !siblings && slips([]rune(name), []rune(other)) <= limit
}

// IsTypo reports whether a name is another with one letter added or left out, with two swapped, or with one replaced in
// a long word. Names that are both meant hardly ever differ so, as short words do: mysql and mssql.
func IsTypo(name, other string) bool {
	a, b := []rune(name), []rune(other)
	digits := func(s string) []rune {
		return slices.DeleteFunc([]rune(s), func(r rune) bool { return !unicode.IsDigit(r) })
	}
	sameLetters := slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	const longWord = 8
	differsInShortWord := slices.ContainsFunc(strings.Split(name, "-"), func(word string) bool {
		return len(word) < longWord && !slices.Contains(strings.Split(other, "-"), word)
	})
	mayBeMeant := len(a) == len(b) && !sameLetters && differsInShortWord
	return IsSlip(name, other) && slips(a, b) == 1 && !mayBeMeant && slices.Equal(digits(name), digits(other))
}
