package spec

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// maxFileSize bounds croft.yaml and each file that it names. It is also the most that a ConfigMap holds.
const maxFileSize = 1 << 20

// readLimited reads just enough of a file for toText to tell that it is too large.
func readLimited(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, maxFileSize+1))
}

// toText returns a file as UTF-8, without the byte order mark and the CRLF line ends that an editor may have added.
func toText(file string, data []byte) (string, *Problem) {
	start := place{file, 1, 1}
	if len(data) > maxFileSize {
		return "", new(start.problem(nil, fmt.Sprintf("the file is larger than the limit of %d MiB", maxFileSize>>20)))
	}
	if order, ok := utf16Order(data); ok {
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return "", new(start.problem(nil, "the file is not valid UTF-16; save it as UTF-8"))
		}
		data = decoded
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			line, column := advance(0, 0, text[:i])
			return "", new(place{file, line + 1, column + 1}.problem(nil, "this is not UTF-8 text; save the file as UTF-8"))
		}
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its byte order mark.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, bytes.HasPrefix(data, []byte{0xff, 0xfe})
}

// advance moves a line and a column, both counted from 0, past some text.
func advance(line, column int, text string) (int, int) {
	for _, r := range text {
		column++
		if r == '\n' {
			line, column = line+1, 0
		}
	}
	return line, column
}
