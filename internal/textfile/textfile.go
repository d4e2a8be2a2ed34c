// Package textfile turns files into text however an editor or git has saved them, and refuses what is past a limit.
package textfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// MiB is the unit of a limit.
const MiB = 1 << 20

// An Error says where a file stops being readable, and why. It never quotes the file.
type Error struct {
	// File is empty where the caller names it.
	File         string
	Line, Column int
	Reason       string
}

func (e *Error) Error() string {
	if e.File == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Reason)
}

// Load is [Read] and [Decode] for a path.
func Load(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := Read(file, limit)
	if err != nil {
		return "", err
	}
	return Decode(filepath.Base(path), data, limit)
}

// Read reads just enough for [Decode] to tell that a file is too large.
func Read(r io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, int64(limit)+1))
}

// Decode returns a file as UTF-8, without the byte order mark and the CRLF line ends that it may have been saved with.
// The error is an [*Error]. If it is about a byte that is not UTF-8, the text comes with it.
func Decode(name string, data []byte, limit int) (string, error) {
	if len(data) > limit {
		return "", &Error{name, 1, 1, fmt.Sprintf("the file is larger than the limit of %d MiB", limit/MiB)}
	}
	text, wasUTF16 := ToUTF8(string(data))
	if wasUTF16 && strings.ContainsRune(text, utf8.RuneError) {
		return "", &Error{name, 1, 1, "the file is not valid UTF-16; save it as UTF-8"}
	}
	text = WithLF(text)
	for i, r := range text {
		invalid := r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError))
		if r == 0 || invalid {
			line, column := Advance(0, 0, text[:i])
			return text, &Error{name, line + 1, column + 1, "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

// ToUTF8 drops a byte order mark, and converts the text if the mark is that of UTF-16. It refuses nothing: what is not
// valid UTF-16 becomes U+FFFD, and any other text keeps its bytes.
func ToUTF8(raw string) (text string, wasUTF16 bool) {
	wasUTF16 = strings.HasPrefix(raw, "\xff\xfe") || strings.HasPrefix(raw, "\xfe\xff")
	if wasUTF16 {
		// The mark gives the byte order, and the decoder fails only without one.
		raw, _ = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().String(raw)
	}
	return strings.TrimPrefix(raw, "\ufeff"), wasUTF16
}

// WithLF drops every CR before an LF, so that a file that was converted twice reads the same too.
func WithLF(text string) string {
	if !strings.Contains(text, "\r\n") {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if content, ended := strings.CutSuffix(line, "\n"); ended {
			line = strings.TrimRight(content, "\r") + "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// Advance moves a line and a column, both counted from 0, past some text.
func Advance(line, column int, text string) (int, int) {
	for _, r := range text {
		column++
		if r == '\n' {
			line, column = line+1, 0
		}
	}
	return line, column
}
