package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// A palette colours text, or leaves it alone if it is false.
type palette bool

// Select Graphic Rendition codes.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func paletteFor(stream any) palette {
	return palette(isTerminal(stream) && os.Getenv("NO_COLOR") == "")
}

func (p palette) paint(code, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

var shellSafe = regexp.MustCompile(`^[A-Za-z0-9_./:@=+-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// printRows prints a table. Unlike text/tabwriter it does not count colour codes, and leaves out empty columns.
func printRows(w io.Writer, indent string, rows [][]string) {
	width := func(cell string) int { return utf8.RuneCountInString(colourCode.ReplaceAllString(cell, "")) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", widths[i]-width(cell)+2))
			}
		}
		fmt.Fprintln(w, indent+strings.TrimRight(line.String(), " "))
	}
}
