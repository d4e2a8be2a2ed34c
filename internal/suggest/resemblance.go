package suggest

import (
	"slices"
	"unicode"
)

// lettersPerSlip is how long a name must be for each slip in it after the first.
const lettersPerSlip = 4

// resembles reports whether one name may have been typed for another. Words that both start or end with count for
// nothing, or DB_HOST would resemble DB_PORT.
func resembles(word, choice string) bool {
	sameLetters := slices.Equal(slices.DeleteFunc(lower(word), isPunctuation),
		slices.DeleteFunc(lower(choice), isPunctuation))
	a, b := differingWords([]rune(word), []rune(choice))
	if len(a) > len(b) {
		a, b = b, a
	}
	n := slips(a, b)
	fewSlips := n < len(b) && n <= max(1, len(b)/lettersPerSlip)
	if max(len(word), len(choice)) <= 2 {
		// One slip turns any such name into many others.
		fewSlips = fewSlips && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return sameLetters || fewSlips || abbreviates(a, b)
}

// differingWords returns two names in lower case, without the whole words that both start or end with.
func differingWords(first, second []rune) (a, b []rune) {
	a, b = lower(string(first)), lower(string(second))
	shorter := min(len(a), len(b))
	start, end := 0, 0
	for n := 1; n <= shorter && a[n-1] == b[n-1]; n++ {
		if isWordBreak(first, n) && isWordBreak(second, n) {
			start = n
		}
	}
	for n := 1; start+n <= shorter && a[len(a)-n] == b[len(b)-n]; n++ {
		if isWordBreak(first, len(a)-n) && isWordBreak(second, len(b)-n) {
			end = n
		}
	}
	return a[start : len(a)-end], b[start : len(b)-end]
}

// isWordBreak reports whether a word starts or ends before a position in a name.
func isWordBreak(name []rune, i int) bool {
	if i == 0 || i == len(name) {
		return true
	}
	capitalFollows := unicode.IsLower(name[i-1]) && unicode.IsUpper(name[i])
	return isPunctuation(name[i-1]) || isPunctuation(name[i]) || capitalFollows
}

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// abbreviates reports whether a name is another with letters left out, though not its first.
func abbreviates(short, long []rune) bool {
	if len(short) > 0 && short[0] != long[0] {
		return false
	}
	for _, r := range short {
		i := slices.Index(long, r)
		if i < 0 {
			return false
		}
		long = long[i+1:]
	}
	return true
}

// slips counts the letters that must be added, dropped, changed or swapped with a neighbour to make one name another.
func slips(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			changed := last[j]
			if a[i] != b[j] {
				changed++
			}
			row[j+1] = min(changed, last[j+1]+1, row[j]+1)
			if swapped := i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j]; swapped {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}

func lower(name string) []rune {
	letters := []rune(name)
	for i, r := range letters {
		letters[i] = unicode.ToLower(r)
	}
	return letters
}
