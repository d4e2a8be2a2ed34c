package compose

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/croft/croft/internal/plan"
)

// A mark stands in a text for what is not plain text: a variable with no value, a password or a reference. Each is one
// character of Unicode's last private area, which no file may hold. So it survives substitution, splitting into words
// and regular expressions, and a stranger cannot write one.
type mark struct {
	markKey
	at Place
	// isRequired is set by ${NAME:?}, and isPassword by the name or by where it is used.
	isRequired, isPassword bool
	// isLeftElsewhere is set if its value stays in a text where it may be no password.
	isLeftElsewhere bool
	// reference is what it becomes in croft.yaml. Without one it becomes nothing.
	reference string
}

// markKey tells marks apart.
type markKey struct {
	kind markKind
	// name is that of the variable or the key, or else the reference.
	name string
	// value is a password's, and inURL the same as a URL spells it, if that differs.
	value, inURL string
}

type markKind int

const (
	unsetVariable markKind = iota
	passwordVariable
	// passwordDefault is from ${NAME:-value}, where the value may be blank.
	passwordDefault
	passwordLiteral
	reference
)

const (
	firstMark  = '\U00100000'
	maxMarks   = 10_000
	markClass  = `\x{100000}-\x{10FFFF}`
	markInText = "this holds a character for private use, which croft cannot carry"
)

func isMark(r rune) bool { return r >= firstMark }

func hasMark(text string) bool { return strings.ContainsFunc(text, isMark) }

func isOneMark(text string) bool {
	r, size := utf8.DecodeRuneInString(text)
	return isMark(r) && size == len(text)
}

// marks holds those of one import.
type marks struct {
	all   []*mark
	index map[markKey]int
	// err is set once there are too many.
	err error
}

// add returns the text of a mark.
func (ms *marks) add(key markKey, at Place) string {
	i, known := ms.index[key]
	if !known && len(ms.all) == maxMarks {
		ms.err = at.errorf("the compose file has more variables than the limit of %d", maxMarks)
	} else if !known {
		if ms.index == nil {
			ms.index = map[markKey]int{}
		}
		i, ms.index[key] = len(ms.all), len(ms.all)
		m := &mark{markKey: key, at: at, isPassword: key.value != ""}
		if key.kind == reference {
			m.reference = key.name
		}
		ms.all = append(ms.all, m)
	}
	return string(firstMark + rune(i))
}

func (ms *marks) unset(name string, at Place) string {
	return ms.add(markKey{kind: unsetVariable, name: name}, at)
}

// ref returns the text of a reference such as database.host.
func (ms *marks) ref(name string) string {
	return ms.add(markKey{kind: reference, name: name}, Place{})
}

// only returns the mark that is all of a text, or nil.
func (ms *marks) only(text string) *mark {
	if !isOneMark(text) {
		return nil
	}
	return ms.in(text)[0]
}

func (ms *marks) in(text string) (found []*mark) {
	for _, r := range text {
		if isMark(r) {
			found = append(found, ms.all[r-firstMark])
		}
	}
	return found
}

// replace puts what with returns in the place of each mark. It is also given the mark's own text.
func (ms *marks) replace(text string, with func(m *mark, own string) string) string {
	if !hasMark(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isMark(r) {
			out.WriteString(with(ms.all[r-firstMark], string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// revealed puts the passwords back, for a comparison.
func (ms *marks) revealed(text string) string {
	return ms.replace(text, func(m *mark, own string) string {
		if m.value == "" {
			return own
		}
		return m.value
	})
}

// spelled returns a text for people to read.
func (ms *marks) spelled(text string) string {
	return ms.replace(text, func(m *mark, _ string) string {
		switch m.kind {
		case reference:
			return string(plan.Ref(m.name))
		case passwordLiteral:
			return "..."
		default:
			return fmt.Sprintf("${%s}", m.name)
		}
	})
}

// written returns a text as croft.yaml has it.
func (ms *marks) written(text string) string {
	// The blanks go first, since brackets on both sides of one would otherwise meet unescaped.
	text = ms.replace(text, func(m *mark, own string) string {
		if m.reference == "" {
			return ""
		}
		return own
	})
	return ms.replace(string(plan.Literal(text)), func(m *mark, _ string) string {
		return string(plan.Ref(m.reference))
	})
}
