package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/prose"
)

// terminalOf returns the descriptor of a stream, if that is a terminal.
func terminalOf(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// canRedraw reports whether w is a terminal that understands escape codes.
func canRedraw(w io.Writer) bool {
	_, isTerminal := terminalOf(w)
	return isTerminal && os.Getenv("TERM") != "dumb"
}

func paletteFor(w io.Writer) ansi.Palette {
	return ansi.Palette(canRedraw(w) && os.Getenv("NO_COLOR") == "")
}

var shellSafe = regexp.MustCompile(`^[A-Za-z0-9_./:@=+-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// asCell makes a program's output fit one cell of a table.
func asCell(text string) string { return prose.Printable(strings.Join(strings.Fields(text), " ")) }

// printRows prints a table. Unlike text/tabwriter it does not count colour codes, and leaves out empty columns.
func printRows(w io.Writer, indent string, rows [][]string) {
	width := func(cell string) int { return utf8.RuneCountInString(ansi.Strip(cell)) }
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
