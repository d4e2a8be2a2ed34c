package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/backuplayout"
)

// startOf returns enough of a file to tell what it is. A failure to read is left for the next read.
func startOf(file *bufio.Reader) []byte {
	start, _ := file.Peek(file.Size())
	return start
}

func startsWith(file *bufio.Reader, mark string) bool {
	return bytes.HasPrefix(startOf(file), []byte(mark))
}

const gzipMark = "\x1f\x8b"

// gunzip returns what a file holds, if gzip has compressed it, and otherwise the file.
func gunzip(file *bufio.Reader) (*bufio.Reader, error) {
	if !startsWith(file, gzipMark) {
		return file, nil
	}
	content, err := gzip.NewReader(file)
	if err != nil {
		return nil, explainGzip(err)
	}
	return bufio.NewReader(readerFunc(func(data []byte) (int, error) {
		length, err := content.Read(data)
		return length, explainGzip(err)
	})), nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(data []byte) (int, error) { return f(data) }

func explainGzip(err error) error {
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w, since what gzip has made of it ends early", pgdump.ErrTruncated)
	}
	return fmt.Errorf("it cannot be uncompressed: %w", err)
}

// archiveMark starts the table of contents of pg_dump's archives.
const archiveMark = "PGDMP"

// isArchive reports whether a file is what pg_dump makes in its formats custom and tar.
func isArchive(file *bufio.Reader) bool {
	return startsWith(file, archiveMark) || startsWith(file, "toc.dat\x00")
}

// checkIsText names what people take for a dump, and is none.
func checkIsText(file *bufio.Reader) error {
	const pipe = "it is compressed with %[1]s; pipe the output of %[1]s -dc to croft, and give - as the file"
	const tarMarkAt = 257
	switch start := startOf(file); {
	case startsWith(file, "\x28\xb5\x2f\xfd"):
		return fmt.Errorf(pipe, "zstd")
	case startsWith(file, "\xfd7zXZ"):
		return fmt.Errorf(pipe, "xz")
	case startsWith(file, "BZh"):
		return fmt.Errorf(pipe, "bzip2")
	case startsWith(file, backuplayout.SQLiteHeader):
		return errors.New("it is an SQLite database, which PostgreSQL cannot read; load the folder that it is in")
	case startsWith(file, "PK\x03\x04"), bytes.HasPrefix(start[min(tarMarkAt, len(start)):], []byte("ustar\x00")),
		bytes.HasPrefix(start[min(tarMarkAt, len(start)):], []byte("ustar  \x00")):
		return errors.New("it is an archive of files; unpack it, and load the dump or the folder that it holds")
	}
	return nil
}

func isUTF16(file *bufio.Reader) bool {
	return startsWith(file, "\xff\xfe") || startsWith(file, "\xfe\xff")
}

// asText undoes what a terminal or PowerShell has done to a dump: UTF-16, a byte order mark, and a CR before each LF.
// Each line loses only as many CRs as the first has, since any others belong to the data.
func asText(file *bufio.Reader) *bufio.Reader {
	const utf8Mark = "\ufeff"
	if isUTF16(file) {
		file = bufio.NewReader(unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(file))
	}
	if startsWith(file, utf8Mark) {
		_, _ = file.Discard(len(utf8Mark)) // it has been seen
	}
	first, _, ends := bytes.Cut(startOf(file), []byte("\n"))
	returns := first[len(bytes.TrimRight(first, "\r")):]
	if !ends || len(returns) == 0 {
		return file
	}
	return bufio.NewReader(transform.NewReader(file, lineEnds{ending: append(bytes.Clone(returns), '\n')}))
}

// lineEnds replaces an ending with LF.
type lineEnds struct {
	transform.NopResetter
	ending []byte
}

func (l lineEnds) Transform(to, from []byte, atEOF bool) (written, read int, err error) {
	for read < len(from) {
		switch rest := from[read:]; {
		case written == len(to):
			return written, read, transform.ErrShortDst
		case rest[0] != '\r':
		case bytes.HasPrefix(rest, l.ending):
			read += len(l.ending) - 1
		case !atEOF && bytes.HasPrefix(l.ending, rest):
			return written, read, transform.ErrShortSrc
		}
		to[written] = from[read]
		written, read = written+1, read+1
	}
	return written, read, nil
}
