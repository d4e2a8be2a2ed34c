// Package prose prepares text for people to read: it joins words as a sentence does, and makes text that came from
// elsewhere safe to show in a terminal.
package prose

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// List joins words as in "a, b and c".
func List(words []string) string { return join(words, "and") }

// Alternatives joins words as in "a, b or c".
func Alternatives(words []string) string { return join(words, "or") }

func join(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Count writes a number with a noun whose plural ends in s, as in "1 file" and "2 files".
func Count[N int | int64](number N, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}

// Printable keeps a line of a program's output from driving the terminal. It replaces each control character but the
// tab with U+FFFD, so that the reader sees that something was there.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// OneLine makes text from elsewhere fit inside one of croft's own sentences. It puts a space in place of each
// character that could move the cursor, start a line or change the direction of the text.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}

// Time writes a moment in its own zone, in a form that the flag --at takes.
func Time(t time.Time) string { return t.Format(time.DateTime + " MST") }
