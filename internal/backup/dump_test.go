package backup

import (
	"bytes"
	_ "embed"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// dumpAll is what pg_dumpall prints for testdata/source.sql, whose rows, names and bodies look like a dump's own lines.
//
//go:embed testdata/dumpall.sql
var dumpAll string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type copied struct {
	Database, Script string
	Rows             []int64
}

// copyAll copies each section to the name "scratch".
func copyAll(r io.Reader) (sections []copied, err error) {
	d, err := openDump(r)
	for err == nil && d.Database != "" {
		var script strings.Builder
		section := copied{Database: d.Database}
		section.Rows, err = d.Copy(&script, "scratch")
		section.Script = script.String()
		sections = append(sections, section)
	}
	return sections, err
}

func skipAll(r io.Reader) (databases []string, err error) {
	d, err := openDump(r)
	for ; err == nil && d.Database != ""; err = d.Skip() {
		databases = append(databases, d.Database)
	}
	return databases, err
}

// dumpOf returns a dump of one database, which holds some text.
func dumpOf(text string) string {
	return "\\restrict one\n\\unrestrict one\n-- Database \"notes\" dump\n" + restrict(text) + dumpEnd
}

func restrict(text string) string { return "\\restrict two\n" + text + "\\unrestrict two\n" }

func TestACopyOfARealDumpDiffersOnlyInTheDatabasesName(t *testing.T) {
	sections, err := copyAll(iotest.OneByteReader(strings.NewReader(dumpAll)))
	must(t, err)
	var databases []string
	var rows [][]int64
	globals, _, _ := strings.Cut(dumpAll, `-- Database "template1" dump`)
	pieces := []string{globals}
	for _, s := range sections {
		databases, rows = append(databases, s.Database), append(rows, s.Rows)
		pieces = append(pieces, `-- Database "`+s.Database+"\" dump\n"+s.Script)
	}
	equal(t, "databases", databases, []string{"template1", "notes", "postgres", "user"})
	equal(t, "rows", rows, [][]int64{nil, {10, 0, 2, 1, 0}, nil, {1, 0}})
	equal(t, "the scripts", strings.Join(pieces, "")+strings.TrimPrefix(dumpEnd, "--\n"), strings.NewReplacer(
		"\\connect template1\n", "\\connect scratch\n",
		"\\connect postgres\n\n", "\\connect scratch\n\n",
		"\\connect notes\n", "\\connect scratch\n",
		"\\connect \"user\"\n", "\\connect scratch\n",
		"DATABASE notes RENAME", "DATABASE notes RENAME", // in a row, a body or a comment
		"DATABASE notes ", "DATABASE scratch ",
		`DATABASE "user" `, "DATABASE scratch ",
	).Replace(dumpAll))

	skipped, err := skipAll(strings.NewReader(dumpAll))
	must(t, err)
	equal(t, "databases when skipped", skipped, databases)
}

func TestOnlyStatementsAboutTheDatabaseAreRenamed(t *testing.T) {
	// Each @ is the database's name where that has to change.
	for _, text := range []string{
		"CREATE DATABASE @ WITH TEMPLATE = template0 ENCODING = 'UTF8';",
		"ALTER DATABASE @ OWNER TO notes;",
		"ALTER DATABASE @ SET application_name TO 'ALTER DATABASE notes';",
		"ALTER ROLE notes IN DATABASE @ SET search_path TO 'notes';",
		"COMMENT ON DATABASE @ IS 'notes;\nCOMMENT ON DATABASE notes IS ''';",
		"SECURITY LABEL FOR anon ON DATABASE @ IS 'notes';",
		"GRANT CONNECT,TEMPORARY ON DATABASE @ TO notes WITH GRANT OPTION;",
		"REVOKE ALL ON DATABASE @ FROM PUBLIC;",
		"GRANT ALL ON TABLE notes TO notes;",
		"-- Name: it's \"; Type: TABLE\nALTER DATABASE @ OWNER TO notes;",
		"CREATE SERVER s OPTIONS (\n    path E'it''s;\nALTER DATABASE notes \\\\'\n);\n" +
			"ALTER DATABASE @ OWNER TO notes;",
		"COMMENT ON TABLE t IS 'C:\\';\nALTER DATABASE @ OWNER TO notes;",
		"CREATE TABLE \"a\"\";\nALTER DATABASE notes\" ();\nALTER DATABASE @ OWNER TO notes;",
		"CREATE FUNCTION f(int) AS $_$ $1; $$;\nALTER DATABASE notes $_$;\nALTER DATABASE @ OWNER TO notes;",
		"CREATE FUNCTION f(int)\n    RETURN ($1 + $1);\nALTER DATABASE @ OWNER TO notes;",
	} {
		for _, name := range []string{"notes", `"user"`} {
			sections, err := copyAll(strings.NewReader(dumpOf(strings.ReplaceAll(text, "@", name) + "\n")))
			must(t, err)
			script := restrict(strings.ReplaceAll(text, "@", "scratch")+"\n") + "--\n"
			equal(t, text, sections, []copied{{"notes", script, nil}})
		}
	}
}

func TestTheRestOfALongLineIsNotTakenForALine(t *testing.T) {
	d, err := openDump(strings.NewReader(dumpAll))
	must(t, err)
	endings := []string{
		"", `\.`, `\unrestrict two`, `\connect notes`, `-- Database "user" dump`, "ALTER DATABASE notes",
	}
	for _, rest := range endings {
		for _, length := range []int{d.in.Size() - 1, d.in.Size(), d.in.Size() + 1, 2 * d.in.Size()} {
			line := strings.Repeat("x", length) + rest
			text := "COMMENT ON TABLE t IS '\n" + line + "';\nCOPY t (a) FROM stdin;\n" + line + "\nshort\n\\.\n"
			sections, err := copyAll(strings.NewReader(dumpOf(text)))
			isWhole := err == nil && len(sections) == 1 && sections[0].Script == restrict(text)+"--\n"
			if !isWhole || !slices.Equal(sections[0].Rows, []int64{2}) {
				t.Errorf("a line with %q after %d bytes is changed or miscounted (%v)", rest, length, err)
			}
		}
	}
}

func TestADumpThatIsCutAnywhereIsTruncated(t *testing.T) {
	// Each reader has large buffers, so the settings, which are most of the text, are left out.
	whole := regexp.MustCompile(`(?m)^(SET|SELECT pg_catalog|-- Name:|-- Data for) .*\n`).ReplaceAllString(dumpAll, "")
	for length := range len(whole) + 1 {
		want := errTruncated
		if length == len(whole) {
			want = nil
		}
		if _, err := copyAll(strings.NewReader(whole[:length])); !errors.Is(err, want) {
			t.Fatalf("%d of %d bytes give %v, want %v", length, len(whole), err, want)
		}
	}
}

func TestADumpWithoutRestrictLinesIsRefused(t *testing.T) {
	_, err := openDump(strings.NewReader(regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAllString(dumpAll, "")))
	if !errors.Is(err, errUnrestricted) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedReadIsNotTakenForTruncation(t *testing.T) {
	lost := errors.New("connection lost")
	for _, length := range []int{0, len(dumpAll) / 2, len(dumpAll) - 1} {
		input := io.MultiReader(strings.NewReader(dumpAll[:length]), iotest.ErrReader(lost))
		if _, err := copyAll(input); !errors.Is(err, lost) {
			t.Errorf("after %d bytes: got %v", length, err)
		}
	}
}

func TestACopyThatIsNotReadStillReachesTheNextSection(t *testing.T) {
	text := dumpOf("COPY t (a) FROM stdin;\n" + strings.Repeat("row\n", 200_000) + "\\.\n")
	d, err := openDump(strings.NewReader(text))
	must(t, err)
	script, feed := io.Pipe()
	script.Close()
	rows, err := d.Copy(feed, "scratch")
	must(t, err)
	equal(t, "rows", rows, []int64{200_000})
	equal(t, "the next database", d.Database, "")
}

func FuzzDump(f *testing.F) {
	f.Add(dumpAll)
	f.Add("';\n$$;\n\\.\n\\connect notes\nALTER DATABASE notes OWNER TO notes;\nCOPY t FROM stdin;\n")
	f.Fuzz(func(t *testing.T, text string) {
		// As a dump, it has the same sections whether they are copied or skipped.
		sections, copyErr := copyAll(strings.NewReader(text))
		databases, skipErr := skipAll(strings.NewReader(text))
		isNamed := func(s copied, name string) bool { return s.Database == name }
		if !errors.Is(copyErr, skipErr) || !slices.EqualFunc(sections, databases, isNamed) {
			t.Errorf("copying finds %d sections (%v), and skipping %q (%v)", len(sections), copyErr, databases, skipErr)
		}

		// As a string, a name and rows, it is passed on unchanged, unless it knows the key.
		if strings.Contains(text, `\unrestrict two`) {
			return
		}
		var body bytes.Buffer
		body.WriteString("COMMENT ON TABLE t IS '" + strings.ReplaceAll(text, "'", "''") + "';\n")
		body.WriteString(`COPY t ("` + strings.ReplaceAll(text, `"`, `""`) + "\") FROM stdin;\n")
		body.WriteString(strings.ReplaceAll(text, `\`, `\\`) + "\n\\.\n")
		sections, err := copyAll(strings.NewReader(dumpOf(body.String() + "ALTER DATABASE notes OWNER TO notes;\n")))
		must(t, err)
		script := restrict(body.String()+"ALTER DATABASE scratch OWNER TO notes;\n") + "--\n"
		equal(t, "the copy", sections, []copied{{"notes", script, []int64{int64(strings.Count(text, "\n") + 1)}}})
	})
}
