package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// A Place is a line of a file, which is named from the folder of the compose file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", prose.OneLine(p.File), p.Line) }

// An Error is a mistake in a file, or a limit that it is past.
type Error struct {
	Place
	Message string
}

func (e *Error) Error() string { return e.String() + ": " + prose.OneLine(e.Message) }

func (p Place) errorf(format string, args ...any) error {
	return &Error{p, fmt.Sprintf(format, args...)}
}

// A Note says what became of something in a file. It is one line, which is safe to print.
type Note struct {
	Place
	Message   string
	NeedsLook bool
}

func (n Note) String() string { return n.Place.String() + ": " + n.Message }

// inform tells the user of something that needs no action.
func (im *importer) inform(at Place, format string, args ...any) {
	im.notes = append(im.notes, Note{Place: at, Message: fmt.Sprintf(format, args...)})
}

// warn tells the user of something that needs a look.
func (im *importer) warn(at Place, format string, args ...any) Note {
	note := Note{Place: at, Message: fmt.Sprintf(format, args...), NeedsLook: true}
	im.notes = append(im.notes, note)
	return note
}

// remark is [importer.warn], and leaves a comment at the end of the app.
func (im *importer) remark(at Place, format string, args ...any) {
	im.remarks = append(im.remarks, im.warn(at, format, args...))
}

// flag is [importer.warn], and leaves a comment in a container. Both go if the container does.
func (c *container) flag(at Place, format string, args ...any) {
	c.remarks = append(c.remarks, Note{Place: at, Message: fmt.Sprintf(format, args...), NeedsLook: true})
}

// mention is [container.flag] with no comment, for what would be untrue once existing data has been loaded.
func (c *container) mention(at Place, format string, args ...any) {
	c.notes = append(c.notes, Note{Place: at, Message: fmt.Sprintf(format, args...), NeedsLook: true})
}

// offer tells the user of a line that is commented out, which needs no comment besides.
func (c *container) offer(at Place, what string) {
	c.mention(at, "%s is commented out, since it widens access; turn it on if the app needs it", what)
}

// maxQuoted is how much of a stranger's text a note repeats.
const maxQuoted = 80

func shortened(text string) string {
	if runes := []rune(text); len(runes) > maxQuoted {
		return string(runes[:maxQuoted]) + "..."
	}
	return text
}

// displayed makes a message fit for a terminal or a comment.
func (im *importer) displayed(message string) string {
	for _, password := range im.hidden {
		message = strings.ReplaceAll(message, password, "...")
	}
	return strings.Map(func(r rune) rune {
		if needsEscape(r) {
			return ' '
		}
		return r
	}, prose.OneLine(im.marks.spelled(message)))
}

// quoted returns some of a stranger's text for a note, without any password that it holds.
func (im *importer) quoted(text string) string {
	for _, span := range slices.Backward(passwordsInText(text, false)) {
		text = text[:span.start] + "..." + text[span.end:]
	}
	if len([]rune(text)) > maxQuoted {
		// Cutting inside a word could leave half of a password, which would no longer be known for one.
		text = text[:strings.LastIndexAny(shortened(text), " /")+1] + "..."
	}
	return text
}

func (im *importer) finishedNotes() []Note {
	notes := im.notes
	for _, c := range im.containers {
		notes = slices.Concat(notes, c.remarks, c.notes)
	}
	var finished []Note
	seen := map[Note]bool{}
	for _, note := range notes {
		// Services that share an anchor or an env file have the same notes.
		if !seen[note] {
			seen[note] = true
			finished = append(finished, Note{note.Place, im.displayed(note.Message), note.NeedsLook})
		}
	}
	slices.SortStableFunc(finished, im.compareNotes)
	return finished
}

// compareNotes orders them by place, with the compose file itself first.
func (im *importer) compareNotes(a, b Note) int {
	otherFile := func(n Note) string { return when(n.File != im.start.File, n.File) }
	return cmp.Or(cmp.Compare(otherFile(a), otherFile(b)), cmp.Compare(a.Line, b.Line))
}
