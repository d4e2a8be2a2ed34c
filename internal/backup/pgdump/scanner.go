package pgdump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// A LineError says why a file cannot be loaded, and at which of its lines.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e LineError) Unwrap() error { return e.Err }

// ErrMySQL is the error of a file that has the syntax of MySQL.
var ErrMySQL = errors.New("this is SQL for MySQL or MariaDB, which PostgreSQL cannot read")

// statementLimit bounds what is held in memory, as after a quote that is never closed. Rows of a COPY do not count.
const statementLimit = 256 << 20

var (
	errNotText     = errors.New("this is not text, since it has a zero byte")
	errNotSQL      = errors.New("this is not SQL; give a dump that pg_dump has made, or a folder")
	errUnfinished  = fmt.Errorf("%w, or this statement lacks its closing quote or semicolon", ErrTruncated)
	errEndlessRows = fmt.Errorf(`%w, since the rows that start here have no \. after them`, ErrTruncated)
	errTooLong     = fmt.Errorf("the statement that starts here is longer than %d MiB; "+
		"close its quotes, or make the dump without --inserts", statementLimit>>20)
)

type itemKind int

const (
	sqlItem itemKind = iota
	// commentItem and commandItem are the rest of a line that starts, between statements, with -- or a backslash.
	commentItem
	commandItem
)

// An item is one piece of a file. As a statement it has neither comments nor its semicolon, and its outline is in
// upper case, with a space for any white space.
type item struct {
	statement
	kind itemKind
	line int
}

// A scanner divides any SQL as psql does. It decides what is left out and what is refused, but keeps nothing from
// running: if psql reads a text otherwise, that is still only SQL of the tenant's.
type scanner struct {
	in   *bufio.Reader
	line int
	// backslashesEscape is set while standard_conforming_strings is off.
	backslashesEscape bool
	// hasStatement is set once a whole one has been read.
	hasStatement bool

	// The rest is about the statement that is being read.
	start         int
	text, outline []byte
	// A semicolon ends no statement inside brackets, or inside the blocks of a function's BEGIN ATOMIC.
	brackets, blocks int
}

func newScanner(r io.Reader) *scanner { return &scanner{in: bufio.NewReaderSize(r, 256<<10), line: 1} }

// next returns io.EOF at the end of the file.
func (s *scanner) next() (item, error) {
	s.text, s.outline, s.brackets, s.blocks = s.text[:0], s.outline[:0], 0, 0
	for {
		isBetween := len(s.text) == 0
		if isBetween {
			s.start = s.line
		}
		char, err := s.read()
		switch {
		case err != nil && isBetween:
			return item{}, err
		case err != nil:
		case char == '-' && s.comes("-"):
			var rest string
			line := s.line
			switch rest, err = s.readUntil("\r\n"); {
			case isBetween && err == nil:
				return item{statement{text: "-" + rest}, commentItem, s.start}, nil
			case s.line > line:
				s.addSpace('\n')
			default:
				s.addSpace(' ')
			}
		case char == '\\':
			return s.command(isBetween)
		case char == '/' && s.comes("*"):
			err = s.blockComment()
		case char == ';' && s.brackets == 0 && s.blocks == 0:
			if !isBetween {
				s.hasStatement = true
				end := len(bytes.TrimRight(s.outline, " "))
				return item{statement{string(s.text[:end]), string(s.outline[:end])}, sqlItem, s.start}, nil
			}
		default:
			err = s.token(char)
		}
		if errors.Is(err, io.EOF) {
			return item{}, LineError{s.start, s.whyUnfinished()}
		} else if err != nil {
			return item{}, err
		}
	}
}

// sqlStart matches the outline of a statement with which a file may begin, and one that is cut off in its first word.
var sqlStart = regexp.MustCompile(`^(?:[A-Z]*$|(?:ALTER|BEGIN|COMMENT|COPY|CREATE|DELETE|DO|DROP|GRANT|INSERT|REVOKE|` +
	`SELECT|SET|START|TRUNCATE|UPDATE|WITH) )`)

// whyUnfinished is for a file that ends inside a statement.
func (s *scanner) whyUnfinished() error {
	if s.hasStatement || sqlStart.Match(s.outline) {
		return errUnfinished
	}
	return errNotSQL
}

func (s *scanner) read() (byte, error) {
	char, err := s.in.ReadByte()
	switch {
	case err != nil:
		return 0, err
	case char == 0:
		return 0, LineError{s.line, errNotText}
	case len(s.text) > statementLimit:
		return 0, LineError{s.start, errTooLong}
	case char == '\n':
		s.line++
	}
	return char, nil
}

// comes reports whether some text comes next. A failure to read is left for the next read.
func (s *scanner) comes(text string) bool {
	ahead, _ := s.in.Peek(len(text))
	return string(ahead) == text
}

func (s *scanner) add(char, inOutline byte) {
	s.text, s.outline = append(s.text, char), append(s.outline, inOutline)
}

// addAhead adds bytes that have been peeked at, among which is no line's end.
func (s *scanner) addAhead(length int, inOutline byte) {
	for range length {
		char, _ := s.in.ReadByte() // it is in the buffer
		s.add(char, inOutline)
	}
}

func (s *scanner) addSpace(char byte) {
	if len(s.text) > 0 {
		s.add(char, ' ')
	}
}

func (s *scanner) restOfLine() (string, error) { return s.readUntil("\n") }

// readUntil reads past the first of some characters. It returns no more than any of a dump's own lines needs, and an
// ellipsis for any text beyond that.
func (s *scanner) readUntil(ends string) (string, error) {
	const limit = 512
	var rest []byte
	for {
		char, err := s.read()
		if strings.IndexByte(ends, char) >= 0 || errors.Is(err, io.EOF) {
			return strings.TrimSpace(string(rest)), nil
		} else if err != nil {
			return "", err
		}
		if len(rest) < limit {
			rest = append(rest, char)
		} else if char > ' ' {
			rest = append(rest[:limit], "..."...)
		}
	}
}

// command reads what follows a backslash. No dump has one inside a statement.
func (s *scanner) command(isBetween bool) (item, error) {
	line := s.line
	rest, err := s.restOfLine()
	found := item{statement{text: `\` + rest}, commandItem, line}
	if err == nil && !isBetween {
		err = refuseCommand(found)
	}
	return found, err
}

var commandName = regexp.MustCompile(`^\\(?:[A-Za-z_]{1,20}|[[:punct:]]?)`)

func refuseCommand(command item) error {
	return LineError{command.line, fmt.Errorf("%s is a command of psql's that no dump has there, "+
		"and croft runs only SQL; take it out", commandName.FindString(command.text))}
}

var mySQLComment = regexp.MustCompile(`^\*M?!\d{5}`)

// blockComment leaves only the comment's line ends. Such comments nest.
func (s *scanner) blockComment() error {
	if ahead, _ := s.in.Peek(len("*M!00000")); mySQLComment.Match(ahead) {
		return LineError{s.line, ErrMySQL}
	}
	_, _ = s.in.Discard(1) // the star has been seen
	s.addSpace(' ')
	for depth := 1; depth > 0; {
		char, err := s.read()
		switch {
		case err != nil:
			return err
		case char == '\n':
			s.addSpace(char)
		case char == '/' && s.comes("*"):
			depth++
			_, _ = s.in.Discard(1)
		case char == '*' && s.comes("/"):
			depth--
			_, _ = s.in.Discard(1)
		}
	}
	return nil
}

func startsWord(char byte) bool {
	return 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || char == '_' || char >= 0x80
}

func isDigit(char byte) bool { return '0' <= char && char <= '9' }

// token adds what starts with a character.
func (s *scanner) token(char byte) error {
	switch char {
	case ' ', '\t', '\n', '\r', '\f', '\v':
		s.addSpace(char)
		return nil
	case '`':
		return LineError{s.line, ErrMySQL}
	case '\'':
		return s.quoted(char, s.backslashesEscape)
	case '"':
		return s.quoted(char, false)
	case '$':
		return s.dollarQuoted()
	case '(':
		s.brackets++
	case ')':
		s.brackets = max(s.brackets-1, 0)
	}
	if startsWord(char) {
		return s.word(char)
	}
	s.add(char, char)
	return nil
}

var newRoutine = words(`^CREATE (?:OR REPLACE )?(?:FUNCTION|PROCEDURE)\b`)

func (s *scanner) word(char byte) error {
	start := len(s.outline)
	for {
		switch {
		case 'a' <= char && char <= 'z':
			s.add(char, char-'a'+'A')
		case char >= 0x80:
			s.add(char, '_')
		default:
			s.add(char, char)
		}
		ahead, _ := s.in.Peek(1)
		goesOn := len(ahead) == 1 && (startsWord(ahead[0]) || isDigit(ahead[0]) || ahead[0] == '$')
		if !goesOn {
			break
		}
		var err error
		if char, err = s.read(); err != nil {
			return err
		}
	}
	switch word := string(s.outline[start:]); {
	case word == "E" && s.comes("'"):
		_, _ = s.in.Discard(1) // the quote has been seen
		return s.quoted('\'', true)
	case s.brackets > 0:
	case word == "BEGIN" && newRoutine.Match(s.outline), word == "CASE" && s.blocks > 0:
		s.blocks++
	case word == "END" && s.blocks > 0:
		s.blocks--
	}
	return nil
}

// quoted adds a string or a name, whose first quote has been read.
func (s *scanner) quoted(quote byte, backslashesEscape bool) error {
	s.add(quote, quote)
	for isEscaped := false; ; {
		char, err := s.read()
		switch {
		case err != nil:
			return err
		case isEscaped:
			isEscaped = false
		case char == '\\' && backslashesEscape, char == quote && s.comes(string(quote)):
			isEscaped = true
		case char == quote:
			s.add(quote, quote)
			return nil
		}
		s.add(char, '_')
	}
}

// dollarQuoted adds a dollar sign that has been read, and the string that it opens, if it opens one.
func (s *scanner) dollarQuoted() error {
	s.add('$', '$')
	const longestTag = 256
	ahead, _ := s.in.Peek(longestTag)
	length := 0
	for length < len(ahead) && (startsWord(ahead[length]) || length > 0 && isDigit(ahead[length])) {
		length++
	}
	if length == len(ahead) || ahead[length] != '$' {
		return nil
	}
	tag := string(ahead[:length+1])
	s.addAhead(len(tag), '$')
	for {
		char, err := s.read()
		if err != nil {
			return err
		}
		if s.add(char, '_'); char == '$' && s.comes(tag) {
			s.addAhead(len(tag), '$')
			return nil
		}
	}
}

// rows passes on the lines that follow a COPY, but for the one that ends them, and counts them. It calls begin before
// the first, if there is any.
func (s *scanner) rows(w io.Writer, begin func()) (count int64, err error) {
	start := s.line
	if rest, err := s.restOfLine(); err != nil {
		return 0, err
	} else if rest != "" && !strings.HasPrefix(rest, "--") {
		return 0, LineError{start, errors.New("nothing may follow COPY FROM stdin on its line")}
	}
	for startsLine := true; ; {
		piece, err := s.in.ReadSlice('\n')
		switch {
		case startsLine && string(bytes.TrimRight(piece, "\r\n")) == `\.`:
			s.line++
			return count, nil
		case errors.Is(err, io.EOF):
			return count, LineError{start, errEndlessRows}
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return count, err
		case bytes.IndexByte(piece, 0) >= 0:
			return count, LineError{s.line, errNotText}
		case startsLine && count == 0:
			begin()
		}
		if startsLine = err == nil; startsLine {
			count++
			s.line++
		}
		if _, err := w.Write(piece); err != nil {
			return count, err
		}
	}
}

// words compiles a pattern for an item's outline. A space in it stands for any white space, and @ for an identifier.
func words(pattern string) *regexp.Regexp {
	return regexp.MustCompile(strings.NewReplacer(" ", " +", "@", `(?:"_*"|[\w$]+)`).Replace(pattern))
}
