package pgdump

import (
	"bytes"
	"regexp"
	"strings"
)

// A statement is one SQL statement, with its semicolon and the end of its line.
type statement struct {
	text string
	// outline is the text with an underscore for each byte between quotes. Patterns are matched against it, so that no
	// name or string that a tenant chose can pass for a keyword.
	outline string
}

func (s statement) is(pattern *regexp.Regexp) bool { return pattern.MatchString(s.outline) }

// find returns the text that each of a pattern's groups matches, or nil.
func (s statement) find(pattern *regexp.Regexp) (groups []string) {
	at := pattern.FindStringSubmatchIndex(s.outline)
	for i := 2; i < len(at); i += 2 {
		groups = append(groups, s.text[at[i]:at[i+1]])
	}
	return groups
}

// replace returns the text with something else in place of what a pattern's first group matches.
func (s statement) replace(pattern *regexp.Regexp, with string) statement {
	at := pattern.FindStringSubmatchIndex(s.outline)
	if at == nil {
		return s
	}
	return statement{s.text[:at[2]] + with + s.text[at[3]:], s.outline[:at[2]] + with + s.outline[at[3]:]}
}

var dollarQuote = regexp.MustCompile(`^\$(?:[A-Za-z_]\w*)?\$`)

// A splitter follows as much of SQL as pg_dump writes, to tell where statements end.
type splitter struct {
	// line is the start of one that has come in pieces.
	line          []byte
	text, outline []byte
	// quote is what ends the string or the name that it is in.
	quote []byte
	// A semicolon inside brackets, or in a function's BEGIN ATOMIC, ends no statement.
	depth  int
	atomic bool
}

// add takes the next piece of a line, and returns the statement that this completes, if any.
func (s *splitter) add(piece []byte) (next statement, complete bool) {
	if s.line = append(s.line, piece...); !bytes.HasSuffix(s.line, []byte("\n")) {
		return statement{}, false
	}
	line := s.line
	s.line = s.line[:0]
	if len(s.text) == 0 && (len(line) == 1 || bytes.HasPrefix(line, []byte("--"))) {
		return statement{}, false
	}
	s.text = append(s.text, line...)
	start := len(s.outline)
	s.scan(line)
	switch string(s.outline[start:]) {
	case "    BEGIN ATOMIC\n":
		s.atomic = true
	case "END;\n":
		s.atomic = false
	}
	isOpen := s.quote != nil || s.depth > 0 || s.atomic
	if isOpen || !bytes.HasSuffix(s.outline, []byte(";\n")) {
		return statement{}, false
	}
	next = statement{string(s.text), string(s.outline)}
	s.text, s.outline = s.text[:0], s.outline[:0]
	return next, true
}

func (s *splitter) scan(line []byte) {
	for len(line) > 0 {
		if s.quote != nil {
			// A doubled quote ends one string and starts another, which comes to the same.
			quoted, rest, closed := bytes.Cut(line, s.quote)
			s.outline = append(s.outline, bytes.Repeat([]byte("_"), len(quoted))...)
			if line = rest; closed {
				s.outline, s.quote = append(s.outline, s.quote...), nil
			}
			continue
		}
		switch char := line[0]; char {
		case '(':
			s.depth++
		case ')':
			s.depth--
		case '\'', '"':
			s.quote = []byte{char}
		case '$':
			s.quote = bytes.Clone(dollarQuote.Find(line))
		}
		length := max(len(s.quote), 1)
		s.outline, line = append(s.outline, line[:length]...), line[length:]
	}
}

// unquote returns the name that an identifier stands for.
func unquote(identifier string) string {
	if inner, quoted := strings.CutPrefix(identifier, `"`); quoted {
		return strings.ReplaceAll(strings.TrimSuffix(inner, `"`), `""`, `"`)
	}
	return identifier
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// quoteText returns a string that means the same under any standard_conforming_strings.
func quoteText(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}
