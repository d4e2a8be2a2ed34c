// Package changes shows what a render would change, by Kubernetes object, with anything that would be deleted first.
// It never shows the values of a sealed file, encrypted or not.
package changes

import (
	"fmt"
	"io"
	"strings"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/tree/checkout"
)

// maxDiffLines keeps one large change, such as a dashboard, from burying the others.
const maxDiffLines = 40

const onlyTheRecord = "No object changes; a render would only bring " + checkout.RecordName + " up to date."

// Print writes what a render would do, and ends with a line that counts it.
func Print(w io.Writer, c *checkout.Comparison, colours ansi.Palette) error {
	r := newReport(c.Changes)
	var stranded []item
	for _, s := range c.Stranded() {
		stranded = append(stranded, item{title: s.String()})
	}
	p := printer{colours: colours}
	var counts []string
	for _, section := range []struct {
		heading, counted string
		style            ansi.Style
		items            []item
	}{
		{"Deleted", "deleted", ansi.Red, r.deleted},
		{"Removed from the tree, but kept in the cluster", "kept in the cluster", ansi.Yellow, r.orphaned},
		{"Changed", "changed", ansi.Yellow, r.changed},
		{"Added", "added", ansi.Green, r.added},
		{"Moved to another file, unchanged", "moved", ansi.Faint, r.moved},
		{"Hand edits that would be lost (render needs --force)", "edited by hand", ansi.Red, r.edited},
		{"In the way, and not croft's (render stops)", "in the way", ansi.Red, r.foreign},
		{"Data that would be stranded (render stops)", "stranded", ansi.Red, stranded},
	} {
		if len(section.items) == 0 {
			continue
		}
		p.line("", ansi.Bold, section.heading+":")
		for _, item := range section.items {
			p.line("  ", section.style, item.title)
			p.diff(item.diff)
		}
		p.out.WriteString("\n")
		counts = append(counts, fmt.Sprintf("%d %s", len(section.items), section.counted))
	}
	switch {
	case len(counts) > 0:
		p.line("", ansi.Plain, strings.Join(counts, ", ")+".")
	case c.Stale():
		p.line("", ansi.Plain, onlyTheRecord)
	default:
		p.line("", ansi.Plain, "No changes.")
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}

type printer struct {
	out     strings.Builder
	colours ansi.Palette
}

func (p *printer) diff(lines []string) {
	const indent = "    "
	for i, line := range lines {
		if i == maxDiffLines {
			p.line(indent, ansi.Faint, fmt.Sprintf("... %d of %d lines shown", i, len(lines)))
			return
		}
		style := ansi.Plain
		switch {
		case strings.HasPrefix(line, "-"):
			style = ansi.Red
		case strings.HasPrefix(line, "+"):
			style = ansi.Green
		case strings.HasPrefix(line, "@"):
			style = ansi.Faint
		}
		p.line(indent, style, line)
	}
}

// line replaces control characters, with which a file could take over the terminal.
func (p *printer) line(indent string, style ansi.Style, text string) {
	p.out.WriteString(indent + p.colours.Paint(style, prose.Printable(text)) + "\n")
}
