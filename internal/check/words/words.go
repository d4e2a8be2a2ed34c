// Package words reads the names of keys and variables word by word, so that "report" is not taken for a port.
package words

import (
	"slices"
	"strings"
	"unicode"
)

// Split returns the words of a name in lower case. A word ends at anything but a letter, and where a capital starts
// another, as in hostIP and DBHost.
func Split(name string) []string {
	var found []string
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		letters, start := []rune(part), 0
		for i := 1; i < len(letters); i++ {
			lowerFollows := i+1 < len(letters) && unicode.IsLower(letters[i+1])
			if unicode.IsUpper(letters[i]) && (unicode.IsLower(letters[i-1]) || lowerFollows) {
				found, start = append(found, strings.ToLower(string(letters[start:i]))), i
			}
		}
		found = append(found, strings.ToLower(string(letters[start:])))
	}
	return found
}

// Has reports whether a word of a name, or two in a row, spell one of some terms, which are in lower case. So
// useHostNetwork has "hostnetwork".
func Has(name string, terms ...string) bool {
	// Few names come close, and this spares splitting the others.
	letters := strings.Map(lowerLetter, name)
	if !slices.ContainsFunc(terms, func(term string) bool { return strings.Contains(letters, term) }) {
		return false
	}
	previous := ""
	for _, word := range Split(name) {
		if slices.Contains(terms, word) || slices.Contains(terms, previous+word) {
			return true
		}
		previous = word
	}
	return false
}

func lowerLetter(r rune) rune {
	if !unicode.IsLetter(r) {
		return -1
	}
	return unicode.ToLower(r)
}
