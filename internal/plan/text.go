package plan

import (
	"fmt"
	"regexp"
	"strings"
)

// Text is literal text with ((references)) in it. Four opening brackets stand for a literal two; nothing else is
// special.
type Text string

// A Reference is what stands between the brackets, such as "database.url".
type Reference string

// A Segment of a Text is a reference or, when Reference is empty, a literal.
type Segment struct {
	Literal   string
	Reference Reference
}

var referencePattern = regexp.MustCompile(`^ *([A-Za-z][A-Za-z0-9_./@-]*) *\)\)`)

// Literal returns the Text that means exactly s.
func Literal(s string) Text {
	return Text(strings.ReplaceAll(s, "((", "(((("))
}

// Ref returns the Text of one reference, given the words that dots separate.
func Ref(words ...string) Text {
	return Text("((" + strings.Join(words, ".") + "))")
}

// Segments splits t into its literals, unescaped, and its references.
func (t Text) Segments() ([]Segment, error) {
	var segments []Segment
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			segments = append(segments, Segment{Literal: literal.String()})
			literal.Reset()
		}
	}
	for rest := string(t); ; {
		start := strings.Index(rest, "((")
		if start < 0 {
			literal.WriteString(rest)
			flush()
			return segments, nil
		}
		literal.WriteString(rest[:start])
		after := strings.TrimLeft(rest[start:], "(")
		brackets := len(rest) - start - len(after)
		// Only the last two brackets of a run can open a reference, so "(((url)))" is a URL in brackets.
		literal.WriteString(strings.Repeat("(", brackets/4*2+brackets%2))
		rest = after
		if brackets%4 < 2 {
			continue
		}
		match := referencePattern.FindStringSubmatch(rest)
		if match == nil {
			line, _, _ := strings.Cut(rest, "\n")
			return nil, fmt.Errorf(`%.24q does not open a reference such as ((url)); write "((((" for a literal "(("`,
				"(("+line)
		}
		flush()
		segments = append(segments, Segment{Reference: Reference(match[1])})
		rest = rest[len(match[0]):]
	}
}

// References lists the references in t, in order. A malformed Text has none.
func (t Text) References() []Reference {
	segments, _ := t.Segments()
	var references []Reference
	for _, segment := range segments {
		if segment.Reference != "" {
			references = append(references, segment.Reference)
		}
	}
	return references
}

// Cut splits r after its first word.
func (r Reference) Cut() (word string, rest Reference) {
	word, after, _ := strings.Cut(string(r), ".")
	return word, Reference(after)
}
