package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// dumpEnd closes the output of pg_dumpall.
const dumpEnd = "--\n-- PostgreSQL database cluster dump complete\n--\n\n"

var (
	errTruncated    = errors.New("the dump is truncated")
	errUnrestricted = errors.New(`the dump has no \restrict lines, ` +
		`without which its data cannot be told from its commands; see docs/recovery.md in croft's manual`)

	sectionStart = regexp.MustCompile(`^-- Database "(.+)" dump\n$`)
	// aboutDatabase matches the statements in which pg_dump names the database, up to that name.
	aboutDatabase = regexp.MustCompile(`^((?:CREATE|ALTER|COMMENT ON|SECURITY LABEL FOR \S+ ON|` +
		`ALTER ROLE \S+ IN|(?:GRANT|REVOKE) [A-Z, ]+ ON) DATABASE )(?:"[^"]*"|\w+)`)
	dollarQuote = regexp.MustCompile(`^\$(?:[A-Za-z_]\w*)?\$`)
)

// A dump reads the output of pg_dumpall, one database's section after another, in constant memory.
//
// All that comes from a database stands between \restrict KEY and \unrestrict KEY, with a key that was drawn at random
// for this dump. So no row and no function's body can pass for the start or the end of a section.
type dump struct {
	in *bufio.Reader
	// closer is the line that ends the restricted part, and nil outside one.
	closer []byte
	// Database names the section that comes next. It is empty at the end.
	Database string
	midLine  bool
}

func openDump(r io.Reader) (*dump, error) {
	d := &dump{in: bufio.NewReaderSize(r, 256<<10)}
	return d, d.Skip()
}

// Skip reads to the next section.
func (d *dump) Skip() error { return d.section(func([]byte, bool, bool) {}) }

// section passes on what is left of a section, as pieces of at most a line that last until the next call.
func (d *dump) section(each func(piece []byte, startsLine, restricted bool)) error {
	for restricted := false; ; {
		piece, err := d.in.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return errTruncated
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		starts, inside := !d.midLine, d.closer != nil
		d.midLine = err != nil
		key, opens := bytes.CutPrefix(piece, []byte(`\restrict `))
		switch {
		case !starts:
		case inside && bytes.Equal(piece, d.closer):
			d.closer, inside = nil, false
		case inside:
		case opens:
			d.closer, restricted = append([]byte(`\unrestrict `), key...), true
		case sectionStart.Match(piece), string(piece) == "-- PostgreSQL database cluster dump complete\n":
			if !restricted {
				return errUnrestricted
			}
			if match := sectionStart.FindSubmatch(piece); match != nil {
				d.Database = string(match[1])
				return nil
			}
			d.Database = ""
			return d.end()
		}
		each(piece, starts, inside)
	}
}

// end reads the last bytes, so that a dump is whole here exactly if List takes it to be.
func (d *dump) end() error {
	const rest = "--\n\n"
	got, err := d.in.Peek(len(rest))
	if string(got) != rest && (err == nil || errors.Is(err, io.EOF)) {
		return errTruncated
	}
	return err
}

// Copy writes the section as a script that makes a database of another name, and returns the rows of each table. It
// reads all of the section even if w fails, which is for w's reader to report.
func (d *dump) Copy(w io.Writer, name string) (rows []int64, err error) {
	out := bufio.NewWriterSize(w, 256<<10)
	var sql scanner
	var line []byte
	err = d.section(func(piece []byte, startsLine, restricted bool) {
		switch {
		case sql.inData && startsLine && string(piece) == "\\.\n":
			sql.inData = false
		case sql.inData && startsLine:
			rows[len(rows)-1]++
		case sql.inData:
		case !restricted && bytes.HasPrefix(piece, []byte(`\connect `)):
			piece = fmt.Appendf(nil, "\\connect %s\n", name)
		case restricted:
			if line = append(line, piece...); !bytes.HasSuffix(line, []byte("\n")) {
				return
			}
			if piece, line = line, line[:0]; sql.betweenStatements() {
				piece = aboutDatabase.ReplaceAll(piece, []byte("${1}"+name))
			}
			if sql.scan(piece); sql.inData {
				rows = append(rows, 0)
			}
		}
		_, _ = out.Write(piece)
	})
	if err == nil {
		_ = out.Flush()
	}
	return rows, err
}

// A scanner follows as much of SQL as pg_dump writes, to tell where statements start.
type scanner struct {
	// quote is what ends the string or the name that it is in.
	quote []byte
	// open is set inside a statement, isCopy if that is a COPY, and inData among the rows that follow one.
	open, isCopy, inData bool
}

func (s *scanner) betweenStatements() bool { return !s.open }

func (s *scanner) scan(line []byte) {
	if !s.open {
		s.isCopy = bytes.HasPrefix(line, []byte("COPY "))
	}
	for len(line) > 0 {
		if s.quote != nil {
			// A doubled quote ends one string and starts another, which comes to the same.
			var closed bool
			if _, line, closed = bytes.Cut(line, s.quote); closed {
				s.quote = nil
			}
			continue
		}
		switch char := line[0]; {
		case bytes.HasPrefix(line, []byte("--")):
			return
		case char == ';':
			s.open, s.inData = false, s.isCopy
		case char == '\'' || char == '"':
			s.open, s.quote = true, []byte{char}
		case char == '$' && dollarQuote.Match(line):
			s.open, s.quote = true, bytes.Clone(dollarQuote.Find(line))
		case char > ' ':
			s.open = true
		}
		line = line[max(len(s.quote), 1):]
	}
}
