package logs

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const (
	// maxLine is the length at which a line is cut. Replacing and escaping can triple it, which still fits the 256 KB
	// above which VictoriaLogs discards a line.
	maxLine = 64 << 10
	maxNote = 8 << 10

	truncated = " [truncated]"
)

// colourCode matches a terminal control sequence, or the start of one that the end of the text cut short.
var colourCode = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*(?:[@-~]|$)`)

// clean turns raw output into text that is safe to store and to show. Overlong says that raw is only a line's start.
func clean(raw string, overlong bool, secrets *redactor) string {
	// Colours go first, because one in the middle of a secret would disguise it.
	text := secrets.redact(stripColours(strings.TrimRight(raw, "\r\n")))
	if overlong {
		// The cut may have left the first part of a secret, which redact cannot recognise.
		text = text[:max(0, len(text)-secrets.longest())] + truncated
	}
	return strings.Map(printable, text)
}

func stripColours(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colourCode.ReplaceAllLiteralString(text, "")
}

// printable keeps a program from driving the terminal of whoever reads its log.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

// shorten cuts text after limit bytes and marks the cut.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + truncated
}

// note formats a line of croft's own as logfmt, so that the filter levels it like any other.
func note(level, text string) string {
	return fmt.Sprintf("level=%s source=croft msg=%q", level, shorten(text, maxNote))
}
