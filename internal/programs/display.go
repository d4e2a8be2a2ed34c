package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	frameTime = 100 * time.Millisecond
	barWidth  = 24
	heading   = "Obtaining programs (only the first run does this)"
	// detailTime is the least time between two lines that only tell how far a phase has come.
	detailTime = 5 * time.Second

	// A wrapped line would spoil the count of lines to redraw, so wrapping is off while a frame is written.
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
	linesUp    = "\x1b[%dF"
	eraseBelow = "\x1b[J"
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// A Display shows the progress of Obtain, or of pulling images. It writes nothing until the first event, and leaves the
// text of errors to whoever has the results.
type Display struct {
	w        io.Writer
	terminal bool
	// heading comes first, and verb starts the summary.
	heading, verb string

	mu      sync.Mutex
	rows    []Event // each program's latest, in order of appearance
	start   time.Time
	timer   *time.Timer // draws the next frame
	drawn   int         // lines in the last frame
	written time.Time   // when the last line was, if there are no frames
	closed  bool
}

// NewDisplay returns a display that redraws a block on a terminal, and otherwise writes a line for each change.
func NewDisplay(w io.Writer, terminal bool) *Display {
	return &Display{
		w: w, terminal: terminal, heading: heading, verb: "Obtained",
	}
}

// ForImages returns a display for the pulls that follow what d has shown.
func (d *Display) ForImages() *Display {
	return &Display{w: d.w, terminal: d.terminal, heading: "Pulling images", verb: "Pulled"}
}

// Report shows an event.
func (d *Display) Report(e Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	first := len(d.rows) == 0
	detailIsDue := e.Detail != "" && (d.terminal || time.Since(d.written) >= detailTime)
	switch i := slices.IndexFunc(d.rows, func(row Event) bool { return row.Program == e.Program }); {
	case i < 0:
		d.rows = append(d.rows, e)
	case d.rows[i].Phase == e.Phase && !detailIsDue:
		return
	default:
		d.rows[i] = e
	}

	if first {
		d.start = time.Now()
		fmt.Fprintln(d.w, d.heading)
	}
	if !d.terminal {
		fmt.Fprintf(d.w, "  %s: %s\n", e.Program, describe(e))
		d.written = time.Now()
	} else if first {
		d.timer = time.AfterFunc(frameTime, d.animate)
	}
}

// Close replaces the progress with a summary. Nothing is written after it returns.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	d.closed = true
	if len(d.rows) == 0 {
		return
	}
	summary := fmt.Sprintf("%s %d of %d in %s", d.verb, d.count(Done), len(d.rows), d.elapsed())
	if !d.terminal {
		fmt.Fprintln(d.w, summary)
		return
	}
	d.timer.Stop()
	d.draw(append(d.details(func(e Event) bool { return describe(e) == string(Failed) }), summary))
}

func (d *Display) animate() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	finished := d.count(Done) + d.count(Failed)
	filled := barWidth * finished / len(d.rows)
	status := fmt.Sprintf("%c %s%s %d/%d  %s", spinner[int(time.Since(d.start)/frameTime)%len(spinner)],
		strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), finished, len(d.rows), d.elapsed())
	d.draw(append([]string{status}, d.details(func(e Event) bool { return e.Phase != Queued && e.Phase != Done })...))
	d.timer.Reset(frameTime)
}

// draw replaces the last frame, in a single write.
func (d *Display) draw(lines []string) {
	var back string
	if d.drawn > 0 {
		back = fmt.Sprintf(linesUp, d.drawn) + eraseBelow
	}
	fmt.Fprint(d.w, back+wrapOff+strings.Join(lines, "\n")+"\n"+wrapOn)
	d.drawn = len(lines)
}

// details returns an aligned line for each program that is to be shown.
func (d *Display) details(show func(Event) bool) []string {
	width := 0
	for _, row := range d.rows {
		width = max(width, len(row.Program))
	}
	var lines []string
	for _, row := range d.rows {
		if show(row) {
			lines = append(lines, fmt.Sprintf("  %-*s  %s", width, row.Program, describe(row)))
		}
	}
	return lines
}

func (d *Display) count(phase Phase) int {
	n := 0
	for _, row := range d.rows {
		if row.Phase == phase {
			n++
		}
	}
	return n
}

func (d *Display) elapsed() time.Duration { return time.Since(d.start).Truncate(time.Second) }

// describe tells a program that was given up from one that is to blame.
func describe(e Event) string {
	if errors.Is(e.Err, context.Canceled) {
		return "stopped"
	}
	if e.Detail != "" {
		return string(e.Phase) + ", " + e.Detail
	}
	return string(e.Phase)
}
