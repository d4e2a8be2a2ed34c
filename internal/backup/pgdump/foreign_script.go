package pgdump

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
)

// A foreignScript is the input of a psql that is connected as the tenant, and takes no commands. Each statement is on
// the line that it has in the file, so that psql's errors are about the file.
type foreignScript struct {
	out  *bufio.Writer
	line int
	// hasNoPath is set while the file has an empty search path, as a dump has, and seesSchemas while the script departs
	// from that, for the sake of functions that name others without a schema.
	hasNoPath, seesSchemas bool
	// hasUnpinned is set if there are functions that pin.sql has not seen.
	hasUnpinned bool
}

// WriteScript writes the file as a script that fills the database name, and then prints [LastLine]. It calls check
// before each extension, and returns how many rows the script's COPY statements have at least.
func (f *Foreign) WriteScript(w io.Writer, name string, check func(Extension) error) (rows int64, err error) {
	script := &foreignScript{out: bufio.NewWriterSize(w, 256<<10), line: 1}
	for {
		s, err := f.next()
		if errors.Is(err, io.EOF) {
			return rows, script.finish(f.in.line + 1)
		} else if err != nil {
			return rows, err
		}
		if extension, found := extensionIn(s); found {
			if err := check(extension); err != nil {
				return rows, err
			}
		}
		if s.is(rowsFollow) {
			count, err := script.copyRows(s, f.in)
			if err != nil {
				return rows, err
			}
			if f.openDumps > 0 && s.is(rowPerLine) {
				rows += count
			}
		} else {
			script.run(adapt(s, name))
		}
		// The writer keeps its first error.
		if _, err := script.out.Write(nil); err != nil {
			return rows, err
		}
	}
}

// adapt returns a statement that works in the database name, which has its extensions and their schemas already.
func adapt(s item, name string) item {
	if schema := s.find(anySchema); schema != nil {
		const create = "CREATE SCHEMA IF NOT EXISTS "
		s.statement = statement{create + schema[0], create + strings.Repeat("_", len(schema[0]))}
	}
	s.statement = s.replace(anyExtension, "IF NOT EXISTS ").replace(databaseSetting, quoteName(name))
	return s
}

// write leaves a failure with the writer.
func (w *foreignScript) write(text string) {
	_, _ = w.out.WriteString(text)
	w.line += strings.Count(text, "\n")
}

func (w *foreignScript) advanceTo(line int) {
	for w.line < line {
		w.write("\n")
	}
}

func (w *foreignScript) run(s item) {
	w.advanceTo(s.line)
	w.preparePath(s)
	// With a backslash before it, psql does not take a colon for the start of one of its variables.
	text, outline := s.text, s.outline
	for at := strings.IndexByte(outline, ':'); at >= 0; at = strings.IndexByte(outline, ':') {
		w.write(text[:at])
		w.write(`\:`)
		text, outline = text[at+1:], outline[at+1:]
	}
	w.write(text)
	w.write(";")
}

// copyRows leaves out a COPY of no rows. A dump has those for an extension's tables, which the tenant may not fill.
func (w *foreignScript) copyRows(s item, in *scanner) (int64, error) {
	count, err := in.rows(w.out, func() {
		w.run(s)
		w.write("\n")
	})
	if err == nil && count > 0 {
		w.line += int(count)
		w.write("\\.\n")
	}
	return count, err
}

var sqlComment = regexp.MustCompile(`(?m)^--.*$`)

func onOneLine(sql string) string {
	return strings.Join(strings.Fields(sqlComment.ReplaceAllString(sql, "")), " ")
}

// These do on one line what a restore's script does.
var (
	emptyPathLine = onOneLine(emptySearchPath)
	widenPathLine = onOneLine(strings.Replace(searchPathSQL, ":rolePath", "NULL", 1))
	pinLine       = "DO $$ DECLARE pin text; BEGIN FOR pin IN " + onOneLine(pinSQL) +
		" LOOP EXECUTE pin; END LOOP; END $$;"
)

// preparePath has a dump's functions find what they name, while its rows load and its indexes are built.
func (w *foreignScript) preparePath(s item) {
	addsRows := strings.HasPrefix(s.outline, "INSERT ") || strings.HasPrefix(s.outline, "COPY ")
	switch emptiesPath := s.text == strings.TrimSuffix(emptyPathLine, ";"); {
	case emptiesPath, s.is(pathSetting):
		w.hasNoPath, w.seesSchemas = emptiesPath, false
	case !w.hasNoPath:
	case s.is(newRoutine):
		w.seeSchemas(false)
		w.hasUnpinned = true
	default:
		if w.hasUnpinned {
			w.seeSchemas(true)
			w.write(pinLine)
			w.hasUnpinned = false
		}
		w.seeSchemas(addsRows)
	}
}

func (w *foreignScript) seeSchemas(wanted bool) {
	switch {
	case wanted == w.seesSchemas:
	case wanted:
		w.write(widenPathLine)
	default:
		w.write(emptyPathLine)
	}
	w.seesSchemas = wanted
}

// OpenTransaction is in psql's error if the file has begun a transaction and has not committed it. Without that error,
// the server would roll it back in silence.
const OpenTransaction = "DISCARD ALL cannot run inside a transaction block"

func (w *foreignScript) finish(line int) error {
	w.advanceTo(line)
	w.write("DISCARD ALL;\n" + unpinSQL + "SELECT '" + LastLine + "';\n")
	return w.out.Flush()
}
