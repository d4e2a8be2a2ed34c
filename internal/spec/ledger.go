package spec

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A place is a position in a file, counted in characters from 1.
type place struct {
	file         string
	line, column int
}

var top = place{FileName, 1, 1}

func placeOf(n *yaml.Node) place { return place{FileName, n.Line, n.Column} }

func (p place) problem(at Path, message string) Problem {
	return Problem{File: p.file, Line: p.line, Column: p.column, Path: at, Message: message}
}

// A pathSet holds paths by their ids.
type pathSet map[string]bool

// covers reports whether the set holds at or something above it.
func (s pathSet) covers(at Path) bool {
	for n := range len(at) + 1 {
		if s[at[:n].id()] {
			return true
		}
	}
	return false
}

// A ledger records where each value was written and what is wrong with it, so that one mistake gives one problem.
type ledger struct {
	problems Problems
	// places holds the position of each key and list item.
	places map[string]place
	// origins holds the first character of each text whose lines are lines of a file.
	origins map[string]place
	// names holds the keys of each map, in the file's order.
	names map[string][]string
	// reported holds the paths of the problems, and failed those of the values that cannot be relied on.
	reported, failed pathSet
	// troubled holds the paths in either of those, and all the paths above them.
	troubled pathSet
}

func newLedger() *ledger {
	return &ledger{
		places: map[string]place{}, origins: map[string]place{}, names: map[string][]string{},
		reported: pathSet{}, failed: pathSet{}, troubled: pathSet{},
	}
}

// report records a problem that leaves the value usable.
func (l *ledger) report(where place, at Path, format string, args ...any) {
	l.problems = append(l.problems, where.problem(at, fmt.Sprintf(format, args...)))
	l.reported[at.id()] = true
	l.trouble(at)
}

// fail records a problem with a value, unless it or what holds it has failed already.
func (l *ledger) fail(at Path, format string, args ...any) {
	if !l.failed.covers(at) {
		l.report(l.locate(at), at, format, args...)
		l.discard(at)
	}
}

// discard marks a value as failed, for a reason that is reported elsewhere.
func (l *ledger) discard(at Path) {
	l.failed[at.id()] = true
	l.trouble(at)
}

func (l *ledger) trouble(at Path) {
	for n := range len(at) + 1 {
		l.troubled[at[:n].id()] = true
	}
}

// doubtful reports whether a mistake at, above or below a path may have left its value other than the user meant.
func (l *ledger) doubtful(at Path) bool { return l.troubled[at.id()] || l.failed.covers(at) }

func (l *ledger) written(at Path) bool {
	_, ok := l.places[at.id()]
	return ok
}

// given reports whether the user wrote a key, or may have meant to.
func (l *ledger) given(at Path) bool { return l.written(at) || l.failed.covers(at) }

// locate returns the position of a path, or of the nearest thing above it that is in the file.
func (l *ledger) locate(at Path) place {
	for n := len(at); n > 0; n-- {
		if where, ok := l.places[at[:n].id()]; ok {
			return where
		}
	}
	return top
}

// locateMention returns the position of something in the text at a path, as nearly as it is known.
func (l *ledger) locateMention(at Path, m mention) place {
	origin, ok := l.origins[at.id()]
	if !ok {
		return l.locate(at)
	}
	return place{origin.file, origin.line + m.line, origin.column + m.column}
}

// err returns the problems in order, or nil.
func (l *ledger) err() error {
	if len(l.problems) == 0 {
		return nil
	}
	rank := func(p Problem) string {
		if p.File == FileName {
			return ""
		}
		return p.File
	}
	slices.SortStableFunc(l.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return slices.CompactFunc(l.problems, func(a, b Problem) bool { return a.String() == b.String() })
}
