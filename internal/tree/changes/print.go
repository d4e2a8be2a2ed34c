// Package changes shows what a render would change, by Kubernetes object, with anything that would be deleted first.
// It never shows the values of a sealed file, encrypted or not.
package changes

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/croft/croft/internal/tree/checkout"
)

// maxDiffLines keeps one large change, such as a dashboard, from burying the others.
const maxDiffLines = 40

// Select Graphic Rendition codes.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// Print writes what a render would do, and ends with a line that counts it.
func Print(w io.Writer, c *checkout.Comparison, colour bool) error {
	r := newReport(c.Changes)
	var stranded []item
	for _, s := range c.Stranded() {
		stranded = append(stranded, item{title: s.String()})
	}
	p := printer{colour: colour}
	var counts []string
	for _, section := range []struct {
		heading, counted, code string
		items                  []item
	}{
		{"Deleted", "deleted", red, r.deleted},
		{"Removed from the tree, but kept in the cluster", "kept in the cluster", yellow, r.kept},
		{"Changed", "changed", yellow, r.changed},
		{"Added", "added", green, r.added},
		{"Moved to another file, unchanged", "moved", faint, r.moved},
		{"Hand edits that would be lost (render needs --force)", "edited by hand", red, r.edited},
		{"In the way, and not croft's (render stops)", "in the way", red, r.foreign},
		{"Data that would be stranded (render stops)", "stranded", red, stranded},
	} {
		if len(section.items) == 0 {
			continue
		}
		p.line("", bold, section.heading+":")
		for _, item := range section.items {
			p.line("  ", section.code, item.title)
			p.diff(item.diff)
		}
		p.out.WriteString("\n")
		counts = append(counts, fmt.Sprintf("%d %s", len(section.items), section.counted))
	}
	switch {
	case len(counts) > 0:
		p.line("", "", strings.Join(counts, ", ")+".")
	case c.Stale():
		p.line("", "", "No object changes; a render would only bring "+checkout.RecordName+" up to date.")
	default:
		p.line("", "", "No changes.")
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}

type printer struct {
	out    strings.Builder
	colour bool
}

func (p *printer) diff(lines []string) {
	const indent = "    "
	for i, line := range lines {
		if i == maxDiffLines {
			p.line(indent, faint, fmt.Sprintf("... %d of %d lines shown", i, len(lines)))
			return
		}
		code := ""
		switch {
		case strings.HasPrefix(line, "-"):
			code = red
		case strings.HasPrefix(line, "+"):
			code = green
		case strings.HasPrefix(line, "@"):
			code = faint
		}
		p.line(indent, code, line)
	}
}

// line replaces control characters, with which a file could take over the terminal.
func (p *printer) line(indent, code, text string) {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if p.colour && code != "" {
		text = "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	p.out.WriteString(indent + text + "\n")
}
