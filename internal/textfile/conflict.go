package textfile

import "strings"

// ConflictLine returns the number of the line on which git's first conflict marker stands, or 0 if there is none.
func ConflictLine(text string) int {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if isMarker(line, "<") || isMarker(line, ">") {
			return number
		}
	}
	return 0
}

// ConflictSides returns a text as it would be with every conflict resolved for one side, and for the other.
func ConflictSides(text string) (ours, theirs string) {
	var ourLines, theirLines strings.Builder
	inOurs, inTheirs := true, true
	for line := range strings.Lines(text) {
		inConflict := !inOurs || !inTheirs
		switch {
		case isMarker(line, "<"):
			inOurs, inTheirs = true, false
		case inConflict && isMarker(line, "|"):
			inOurs, inTheirs = false, false
		case inConflict && isMarker(line, "="):
			inOurs, inTheirs = false, true
		case isMarker(line, ">"):
			inOurs, inTheirs = true, true
		default:
			if inOurs {
				ourLines.WriteString(line)
			}
			if inTheirs {
				theirLines.WriteString(line)
			}
		}
	}
	return ourLines.String(), theirLines.String()
}

// isMarker reports whether a line starts with a word of seven or more of a character.
func isMarker(line, character string) bool {
	word, _, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
	return len(word) >= 7 && strings.Trim(word, character) == ""
}
