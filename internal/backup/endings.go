package backup

import (
	"bytes"
	"fmt"
	"strings"
)

// closingLines holds, by how a dump program starts its output, the line that it prints once it has dumped everything.
var closingLines = map[string]string{
	"-- MariaDB dump ":                      "-- Dump completed",
	"-- MySQL dump ":                        "-- Dump completed",
	"-- PostgreSQL database dump\n":         "-- PostgreSQL database dump complete",
	"-- PostgreSQL database cluster dump\n": "-- PostgreSQL database cluster dump complete",
}

// openingLength is how far into a dump its first comment may be. An archive's first header is longer.
const openingLength = 256

// An ending finds out whether a dump that is written to it was cut short. An exit code need not tell, as after a pipe,
// and neither does the backup operator when it loses its connection to a pod.
type ending struct {
	// lenient accepts any dump.
	lenient bool
	// opening is the start of the dump, and recent enough of its end to find a line that two writes share.
	opening, recent []byte
	// closed holds the closing lines that have been seen.
	closed map[string]bool
}

// endingOf is lenient with an app's own container, whose stored dumps were accepted without their closing lines.
func endingOf(part Part) *ending {
	return &ending{lenient: part.Workload == "", closed: map[string]bool{}}
}

func (e *ending) Write(data []byte) (int, error) {
	e.opening = append(e.opening, data[:min(len(data), openingLength-len(e.opening))]...)
	if e.lenient || len(e.opening) == openingLength && e.closingLine() == "" {
		return len(data), nil
	}
	e.recent = append(e.recent, data...)
	for _, line := range closingLines {
		e.closed[line] = e.closed[line] || bytes.Contains(e.recent, []byte("\n"+line))
	}
	e.recent = append(e.recent[:0], e.recent[max(0, len(e.recent)-openingLength):]...)
	return len(data), nil
}

// closingLine returns the line that the dump has to have, or "" if it is of no kind that is known.
func (e *ending) closingLine() (closing string) {
	opening := "\n" + string(e.opening)
	first := len(opening)
	for start, line := range closingLines {
		if at := strings.Index(opening, "\n"+start); at >= 0 && at < first {
			first, closing = at, line
		}
	}
	return closing
}

// check returns an error that continues a sentence about the dump.
func (e *ending) check() error {
	if line := e.closingLine(); !e.lenient && line != "" && !e.closed[line] {
		return fmt.Errorf("is truncated, since it lacks the line %q", line)
	}
	return nil
}
