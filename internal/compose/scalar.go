package compose

import (
	"fmt"
	"strings"
	"unicode"
)

// needsEscape reports whether a character would drive a terminal, hide text or end a line.
func needsEscape(r rune) bool { return r != ' ' && !isMark(r) && !unicode.IsPrint(r) }

// scalar writes a value on one line, with quotes only if YAML needs them. croft reads text as typed, so a number or a
// switch needs none.
func scalar(value string, inFlow bool) string {
	switch {
	case isPlain(value, inFlow):
		return value
	case strings.ContainsAny(value, `"\`) && !strings.ContainsFunc(value, needsEscape):
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	var out strings.Builder
	for _, r := range value {
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case needsEscape(r) && r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		case needsEscape(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func isPlain(value string, inFlow bool) bool {
	if value == "" || hasWord("~ null Null NULL << - --- ... =", value) || strings.ContainsFunc(value, needsEscape) {
		return false
	}
	startsWithSyntax := strings.ContainsAny(value[:1], "?:,[]{}#&*!|>'\"%@` ") || strings.HasPrefix(value, "- ")
	holdsSyntax := strings.Contains(value, ": ") || strings.Contains(value, " #") ||
		inFlow && strings.ContainsAny(value, ",[]{}?: ")
	return !startsWithSyntax && !holdsSyntax && !strings.ContainsAny(value[len(value)-1:], ": ")
}

// block returns the header and the lines of a block scalar, if a text can be one.
func block(value string) (header string, lines []string, ok bool) {
	body := strings.TrimSuffix(value, "\n")
	isClean := !strings.ContainsFunc(body, func(r rune) bool { return r != '\n' && r != '\t' && needsEscape(r) })
	first := strings.TrimLeft(body, "\n")
	// A reader takes the indentation from the first line.
	startsAtMargin := first != "" && first[0] != ' ' && first[0] != '\t'
	switch {
	case !strings.Contains(value, "\n") || !isClean || !startsAtMargin:
		return "", nil, false
	case body == value:
		header = "|-"
	case strings.HasSuffix(body, "\n"):
		header = "|+"
	default:
		header = "|"
	}
	return header, strings.Split(body, "\n"), true
}

func flowList(items []string) string {
	var written []string
	for _, item := range items {
		written = append(written, scalar(item, true))
	}
	return "[" + strings.Join(written, ", ") + "]"
}
