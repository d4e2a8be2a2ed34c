package spec

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// parseYAML returns the file's top node, or nil once it has reported why there is none. needs tells the writer of an
// empty file what belongs in it.
func parseYAML(l *ledger, lines []string, needs string) *yaml.Node {
	for i, line := range lines {
		if at := strings.IndexFunc(line, isInvisible); at >= 0 {
			r, _ := utf8.DecodeRuneInString(line[at:])
			l.report(placeIn(lines, i, at), nil, "the invisible character %U is not allowed; remove it", r)
			return nil
		}
	}
	roots, err := documents(strings.Join(lines, "\n"))
	if err != nil {
		reportSyntax(l, lines)
		return nil
	}
	if len(roots) == 0 {
		l.report(top, nil, "the file is empty; it needs %s", needs)
		return nil
	}
	if len(roots) > 1 {
		l.report(placeOf(roots[1]), nil, `a second document starts here; remove the "---" above it`)
		return nil
	}
	return roots[0]
}

// isInvisible matches what the parser refuses without a position, or takes for a line end when no editor does.
func isInvisible(r rune) bool {
	return r != '\t' && unicode.IsControl(r) || strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", r)
}

// documents returns the top node of each document that is not empty.
func documents(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
}

// syntaxHints explain the usual mistakes. Each pattern is matched against the offending line, and its group marks
// the column.
var syntaxHints = []struct {
	complaint string
	line      *regexp.Regexp
	message   string
}{
	{"", regexp.MustCompile(`^[ -]*(\t)`), "YAML is indented with spaces; replace this tab"},
	{"", regexp.MustCompile(`^(<{7}|={7}|>{7})`), "this is the marker of a merge conflict; resolve it"},
	{"", regexp.MustCompile("^(```)"), "this is a Markdown code fence; remove it"},
	{"", regexp.MustCompile(`[:-] +(\{\{)`), quoteBraces},
	{
		"unknown anchor",
		regexp.MustCompile(`(?:^|[ \[{,])(\*)`),
		`no anchor of this name comes before it; if this is text that starts with "*", put it in quotes`,
	},
	{"escape", backslash, useSingleQuotes},
	{"expected hex", backslash, useSingleQuotes},
	{openQuote, regexp.MustCompile(`(["'])`), "this quote is never closed"},
	{
		"",
		regexp.MustCompile(`[:-] +(\[)[^\]]*\] *[^\s#,\]}]`),
		`a value that starts with "[" is read as a list; put it in quotes`,
	},
	{
		"",
		regexp.MustCompile("[:-] +([@`%*]|[&!|>][^\\s])"),
		"YAML gives this character a meaning at the start of a value; put the value in quotes",
	},
	{
		"',' or '}'",
		regexp.MustCompile(`(\{)`),
		`this "{" is not closed, or a value inside it holds one of , ? [ ] { } and needs quotes`,
	},
	{
		"',' or ']'",
		regexp.MustCompile(`(\[)`),
		`this "[" is not closed, or a value inside it holds one of , ? [ ] { } and needs quotes`,
	},
	{
		"mapping values",
		regexp.MustCompile(`: .*(:)(?: |$)`),
		`a colon here starts another key; put the value in quotes`,
	},
	{"mapping values", firstWord, `this key is indented too far, or the line above lacks ": " after its key`},
	{"expected ':'", firstWord, `expected "key: value", with a space after the colon`},
	{
		"",
		regexp.MustCompile(`[:-] +(?:"[^"]*"|'[^']*') *([^\s#,\]}])`),
		"text follows the closing quote; put the whole value in quotes of the other kind",
	},
	{"expected key", firstWord, misaligned},
	{"expected '-'", firstWord, misaligned},
	{"document start", firstWord, misaligned},
	{"max depth", firstWord, textfile.TooDeep},
}

const (
	quoteBraces     = `a value that starts with "{{" is read as keys and values; put it in quotes`
	useSingleQuotes = "a backslash starts an escape inside double quotes; use single quotes"
	misaligned      = "this line does not line up with those above it; check its indentation"
)

// openQuote is the parser's complaint about a quote that is never closed.
const openQuote = "end of stream"

var (
	backslash      = regexp.MustCompile(`"[^"\\]*(\\)`)
	noBreakSpace   = regexp.MustCompile(`^[ -]*(?:\S+:)?(\x{a0})`)
	blankOrComment = regexp.MustCompile(`^\s*(#|$)`)
	firstWord      = regexp.MustCompile(`^\s*(\S)`)
	errorPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	quotedAnchor   = regexp.MustCompile(`anchor '.*'`)
)

// ExplainSyntax says on which line a text stops being YAML, and why. It never quotes the text.
func ExplainSyntax(text string) (line int, message string) {
	l := newLedger()
	reportSyntax(l, splitLines(text))
	return l.problems[0].Line, l.problems[0].Message
}

// reportSyntax explains why lines are not YAML.
func reportSyntax(l *ledger, lines []string) {
	i, complaint := firstComplaint(lines)
	// A quote left open runs on to the next one, and only there does the parser stumble.
	if strings.Contains(complaintAbout(lines[:i]), openQuote) {
		i, complaint = firstComplaint(lines[:i])
	}
	// A no-break space, as pasted from a web page, leaves its own line valid, and the next one takes the blame.
	previous := max(i-1, 0)
	for previous > 0 && blankOrComment.MatchString(lines[previous]) {
		previous--
	}
	for _, j := range []int{previous, i} {
		if match := noBreakSpace.FindStringSubmatchIndex(lines[j]); match != nil {
			l.report(placeIn(lines, j, match[2]), nil, "YAML needs a plain space here; replace this no-break space")
			return
		}
	}
	for _, hint := range syntaxHints {
		match := hint.line.FindStringSubmatchIndex(lines[i])
		if match != nil && strings.Contains(complaint, hint.complaint) {
			l.report(placeIn(lines, i, match[2]), nil, "%s", hint.message)
			return
		}
	}
	l.report(placeIn(lines, i, indentOf(lines[i])), nil, "this is not valid YAML: %s", complaint)
}

// firstComplaint returns the index of the line that the parser stumbles on, and its words for it.
//
// The parser itself names no column, and as its line the start of the enclosing block, at times less one. The real
// line is the first at which the file, cut off there, draws the same complaint.
func firstComplaint(lines []string) (int, string) {
	complaint := complaintAbout(lines)
	i := sort.Search(len(lines)-1, func(i int) bool { return complaintAbout(lines[:i+1]) == complaint })
	return i, quotedAnchor.ReplaceAllString(errorPrefix.ReplaceAllString(complaint, ""), "anchor")
}

func complaintAbout(lines []string) string {
	// For a block that starts on the very first line, the parser names the last one, which moves with the cut.
	if _, err := documents("\n" + strings.Join(lines, "\n") + "\n"); err != nil {
		return err.Error()
	}
	return ""
}

func placeIn(lines []string, line, offset int) place {
	return place{FileName, line + 1, utf8.RuneCountInString(lines[line][:offset]) + 1}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
