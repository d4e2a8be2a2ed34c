// Package pgdump reads a dump of a PostgreSQL server, and turns one database's section of it into a psql script that
// loads a copy as that database's tenant. A [Dump] is one of croft's own, whose owners and grants come back. A
// [Foreign] is anyone's, and all of it becomes the tenant's. It does no I/O but on the streams that it is given.
package pgdump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
)

const (
	// End closes every dump.
	End = "--\n-- PostgreSQL database cluster dump complete\n--\n\n"
	// failedMark follows what there is of a database that could not be dumped.
	failedMark = "-- The dump of this database failed.\n"
	// identifier matches a name as PostgreSQL prints it.
	identifier = `(?:"(?:[^"]|"")*"|\w+)`
)

var (
	// ErrTruncated is the error of a dump that ends early.
	ErrTruncated    = errors.New("the dump is truncated")
	errUnrestricted = errors.New(`the dump has no \restrict lines, ` +
		`without which its data cannot be told from its commands; see docs/without-croft.md in croft's manual`)

	sectionStart = regexp.MustCompile(`^-- Database "(.+)" dump\n$`)
	contentsList = regexp.MustCompile(`\n-- Dumped:(.*)\n-- Failed:(.*)\n` + End + `$`)
)

// Contents lists the databases that a dump holds, and those that could not be dumped.
type Contents struct{ Dumped, Failed []string }

// ReadContents reads the list at the end of a dump. It returns nil for the output of pg_dumpall itself, which has none.
func ReadContents(tail []byte) (*Contents, error) {
	if !bytes.HasSuffix(tail, []byte(End)) {
		return nil, ErrTruncated
	}
	match := contentsList.FindSubmatch(tail)
	if match == nil {
		return nil, nil
	}
	return &Contents{Dumped: strings.Fields(string(match[1])), Failed: strings.Fields(string(match[2]))}, nil
}

// A Dump reads one database's section after another, and holds no row in memory.
//
// All that comes from a database stands between \restrict KEY and \unrestrict KEY, with a key that was drawn at random
// for this dump. So no row and no function's body can pass for the start or the end of a section.
type Dump struct {
	Roles Roles
	// Database names the section that comes next. It is empty at the end.
	Database string

	in *bufio.Reader
	// closer is the line that ends the restricted part, and nil outside one.
	closer  []byte
	midLine bool
}

// Open reads the roles, which come before the first section.
func Open(r io.Reader) (*Dump, error) {
	d := &Dump{in: bufio.NewReaderSize(r, 256<<10)}
	var sql splitter
	return d, d.section(func(piece []byte, _, restricted bool) {
		if !restricted {
			return
		}
		if s, complete := sql.add(piece); complete {
			d.Roles.add(s)
		}
	})
}

// Skip reads to the next section.
func (d *Dump) Skip() error { return d.section(func([]byte, bool, bool) {}) }

// section passes on what is left of a section, as pieces of at most a line that last until the next call.
func (d *Dump) section(each func(piece []byte, startsLine, restricted bool)) error {
	for isTrusted := false; ; {
		piece, err := d.in.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return ErrTruncated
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
			d.closer, isTrusted = append([]byte(`\unrestrict `), key...), true
		case string(piece) == failedMark:
			isTrusted = true // pg_dump may have printed nothing
		case sectionStart.Match(piece), string(piece) == "-- PostgreSQL database cluster dump complete\n":
			if !isTrusted {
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

// end reads the last bytes, so that a dump is whole here exactly if [ReadContents] takes it to be.
func (d *Dump) end() error {
	const rest = "--\n\n"
	got, err := d.in.Peek(len(rest))
	if string(got) != rest && (err == nil || errors.Is(err, io.EOF)) {
		return ErrTruncated
	}
	return err
}
