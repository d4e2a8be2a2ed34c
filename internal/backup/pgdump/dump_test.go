package pgdump

import (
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
	d, err := Open(r)
	for err == nil && d.Database != "" {
		var script strings.Builder
		section := copied{Database: d.Database}
		var result Copied
		result, err = d.Copy(&script, "scratch", Tenant{Role: "notes"})
		section.Script, section.Rows = script.String(), result.Rows
		sections = append(sections, section)
	}
	return sections, err
}

func skipAll(r io.Reader) (databases []string, err error) {
	d, err := Open(r)
	for ; err == nil && d.Database != ""; err = d.Skip() {
		databases = append(databases, d.Database)
	}
	return databases, err
}

// dumpOf returns a dump of one database, which holds some text.
func dumpOf(text string) string {
	return "\\restrict one\n\\unrestrict one\n-- Database \"notes\" dump\n" + restrict(text) + End
}

func restrict(text string) string { return "\\restrict two\n" + text + "\\unrestrict two\n" }

// connectionAt says who is connected when a script comes to some text, which it has to hold once.
func connectionAt(t *testing.T, script, text string) string {
	t.Helper()
	if count := strings.Count(script, text); count != 1 {
		t.Fatalf("the script has %q %d times:\n%s", text, count, script)
	}
	before, _, _ := strings.Cut(script, text)
	connections := regexp.MustCompile(`(?m)^\\connect -reuse-previous=off .*`).FindAllString(before, -1)
	if len(connections) > 0 && strings.Contains(connections[len(connections)-1], "user=scratch") {
		return "tenant"
	}
	return "superuser"
}

func TestARealDumpIsSplitWhereItsStatementsEnd(t *testing.T) {
	sections, err := copyAll(iotest.OneByteReader(strings.NewReader(dumpAll)))
	must(t, err)
	var databases []string
	var rows [][]int64
	for _, s := range sections {
		databases, rows = append(databases, s.Database), append(rows, s.Rows)
	}
	equal(t, "databases", databases, []string{"template1", "notes", "postgres", "user"})
	equal(t, "rows", rows, [][]int64{nil, {10, 0, 2, 1, 0}, nil, {1, 0}})
	for text, want := range map[string]string{
		"CREATE DATABASE scratch WITH":                  "superuser",
		"\nALTER DATABASE notes RENAME TO body;\n":      "tenant",
		"\nALTER DATABASE notes RENAME TO atomic;":      "tenant",
		"\nALTER DATABASE notes RENAME TO row;\n":       "tenant",
		"ALTER TABLE public.a_rows OWNER TO postgres;":  "superuser",
		"REVOKE CONNECT,TEMPORARY ON DATABASE scratch ": "superuser",
	} {
		equal(t, text, connectionAt(t, sections[1].Script, text), want)
	}

	skipped, err := skipAll(strings.NewReader(dumpAll))
	must(t, err)
	equal(t, "databases when skipped", skipped, databases)
}

func TestTheSuperuserRunsNothingThatATenantCanHaveWritten(t *testing.T) {
	const table = "CREATE TABLE public.t (\n    a integer\n);\n"
	for want, statements := range map[string][]string{
		"tenant": {
			"COPY public.t (a) FROM stdin;\n\\.",
			"CREATE INDEX i ON public.t USING btree (public.f(a));",
			"ALTER TABLE ONLY public.t ALTER COLUMN a SET DEFAULT ' OWNER TO \"'::public.\"d\";",
			`ALTER TABLE public.t CLUSTER ON "i OWNER TO ""postgres""";`,
			"CREATE FUNCTION public.f() RETURNS text\n    LANGUAGE sql\n    AS $$\n    LANGUAGE c\n$$;",
			"CREATE FUNCTION public.\"f\n    LANGUAGE c \"() RETURNS text\n    LANGUAGE plpgsql\n    AS $$ $$;",
			"CREATE FUNCTION public.f() RETURNS text\n    LANGUAGE sql SET a.b TO ' LEAKPROOF'\n    AS $$ $$;",
			"CREATE FUNCTION public.f() RETURNS bigint\n    LANGUAGE sql\n    BEGIN ATOMIC\n SELECT 1;\n" +
				"SELECT pg_catalog.setval('s', 1, true);\nEND;",
			"CREATE RULE r AS\n    ON INSERT TO public.t DO ( NOTIFY a;\nSELECT pg_catalog.setval('s', 1, true);\n);",
			"CREATE TYPE public.c AS (\n\ta integer\n);",
		},
		"superuser": {
			"COPY public.spatial_ref_sys (srid) FROM stdin;\n\\.",
			"CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;",
			"CREATE FUNCTION public.f() RETURNS text\n    LANGUAGE c STRICT\n    AS 'library', 'f';",
			"CREATE EVENT TRIGGER e ON sql_drop\n   EXECUTE FUNCTION public.f();",
			`ALTER TABLE public.t OWNER TO "the reporter";`,
			"GRANT SELECT ON TABLE public.t TO reporter;",
		},
	} {
		for _, statement := range statements {
			sections, err := copyAll(strings.NewReader(dumpOf(table + statement + "\n")))
			must(t, err)
			equal(t, statement, connectionAt(t, sections[0].Script, statement), want)
		}
	}
}

func TestADatabaseThatFailedHasNoEndAndHidesNoOther(t *testing.T) {
	const failure = "\n\\unrestrict two\n" + failedMark
	for _, cut := range []string{
		"", "\\restrict two\nCOMMENT ON TABLE t IS 'ha", "\\restrict two\nCOPY public.t FROM stdin;\nro",
	} {
		stuck := "-- Database \"stuck\" dump\n" + cut + failure
		text := strings.Replace(dumpOf("SELECT 1;\n"), "-- Database", stuck+"-- Database", 1)
		sections, err := copyAll(strings.NewReader(text))
		must(t, err)
		isFinished := func(s copied) bool { return strings.Contains(s.Script, LastLine) }
		if len(sections) != 2 || isFinished(sections[0]) || !isFinished(sections[1]) {
			t.Errorf("after %q, the sections are %+v", cut, sections)
		}
	}
}

func TestOnlyTheEndOfADumpListsItsContents(t *testing.T) {
	const list = "\n-- Dumped: dex notes\n-- Failed: stuck\n"
	contents, err := ReadContents([]byte(list + End))
	must(t, err)
	equal(t, "the contents", contents, &Contents{Dumped: []string{"dex", "notes"}, Failed: []string{"stuck"}})
	contents, err = ReadContents([]byte(dumpOf("COMMENT ON TABLE t IS '" + list + End + "';\n")))
	must(t, err)
	equal(t, "the contents of pg_dumpall's output", contents, nil)
}

func TestOnlyStatementsAboutTheDatabaseAreRenamed(t *testing.T) {
	// Each @ is the database's name where that has to change.
	for _, text := range []string{
		"CREATE DATABASE @ WITH TEMPLATE = template0 ENCODING = 'UTF8';",
		"ALTER DATABASE @ OWNER TO owner;",
		"ALTER DATABASE @ SET application_name TO 'ALTER DATABASE notes';",
		"ALTER ROLE notes IN DATABASE @ SET search_path TO 'notes';",
		"COMMENT ON DATABASE @ IS 'notes;\nCOMMENT ON DATABASE notes IS ''';",
		"SECURITY LABEL FOR anon ON DATABASE @ IS 'notes';",
		"GRANT CONNECT,TEMPORARY ON DATABASE @ TO notes WITH GRANT OPTION;",
		"REVOKE ALL ON DATABASE @ FROM PUBLIC;",
		"GRANT ALL ON TABLE notes TO notes;",
		"-- Name: it's \"; Type: TABLE\nALTER DATABASE @ OWNER TO owner;",
		"CREATE SERVER s OPTIONS (\n    path E'it''s;\nALTER DATABASE notes \\\\'\n);\n" +
			"ALTER DATABASE @ OWNER TO owner;",
		"COMMENT ON TABLE t IS 'C:\\';\nALTER DATABASE @ OWNER TO owner;",
		"CREATE TABLE \"a\"\";\nALTER DATABASE notes\" ();\nALTER DATABASE @ OWNER TO owner;",
		"CREATE FUNCTION f(int) AS $_$ $1; $$;\nALTER DATABASE notes $_$;\nALTER DATABASE @ OWNER TO owner;",
		"CREATE FUNCTION f(int)\n    RETURN ($1 + $1);\nALTER DATABASE @ OWNER TO owner;",
	} {
		for _, name := range []string{"notes", `"user"`} {
			sections, err := copyAll(strings.NewReader(dumpOf(strings.ReplaceAll(text, "@", name) + "\n")))
			must(t, err)
			for line := range strings.Lines(strings.ReplaceAll(text, "@", "scratch") + "\n") {
				if !strings.HasPrefix(line, "--") && !strings.Contains("\n"+sections[0].Script, "\n"+line) {
					t.Errorf("the script for %q lacks %q", text, line)
				}
			}
		}
	}
}

func TestTheRestOfALongLineIsNotTakenForALine(t *testing.T) {
	d, err := Open(strings.NewReader(dumpAll))
	must(t, err)
	endings := []string{
		"", `\.`, `\unrestrict two`, `\connect notes`, `-- Database "user" dump`, "ALTER DATABASE notes",
	}
	for _, rest := range endings {
		for _, length := range []int{d.in.Size() - 1, d.in.Size(), d.in.Size() + 1, 2 * d.in.Size()} {
			line := strings.Repeat("x", length) + rest
			text := "COMMENT ON TABLE t IS '\n" + line + "';\nCOPY public.t (a) FROM stdin;\n" + line + "\nshort\n\\.\n"
			sections, err := copyAll(strings.NewReader(dumpOf(text)))
			isWhole := err == nil && len(sections) == 1 && strings.Count(sections[0].Script, "\n"+line) == 2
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
		want := ErrTruncated
		if length == len(whole) {
			want = nil
		}
		if _, err := copyAll(strings.NewReader(whole[:length])); !errors.Is(err, want) {
			t.Fatalf("%d of %d bytes give %v, want %v", length, len(whole), err, want)
		}
	}
}

func TestADumpWithoutRestrictLinesIsRefused(t *testing.T) {
	_, err := Open(strings.NewReader(regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAllString(dumpAll, "")))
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
	text := dumpOf("COPY public.t (a) FROM stdin;\n" + strings.Repeat("row\n", 200_000) + "\\.\n")
	d, err := Open(strings.NewReader(text))
	must(t, err)
	script, feed := io.Pipe()
	script.Close()
	result, err := d.Copy(feed, "scratch", Tenant{Role: "notes"})
	must(t, err)
	equal(t, "rows", result.Rows, []int64{200_000})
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
		comment := "COMMENT ON TABLE t IS '" + strings.ReplaceAll(text, "'", "''") + "';\n"
		name := `public."` + strings.ReplaceAll(text, `"`, `""`) + `"`
		data := "COPY " + name + " (a) FROM stdin;\n" + strings.ReplaceAll(text, `\`, `\\`) + "\n\\.\n"
		sections, err := copyAll(strings.NewReader(dumpOf("CREATE TABLE " + name + " ();\n" + comment + data)))
		must(t, err)
		equal(t, "the rows", sections[0].Rows, []int64{int64(strings.Count(text, "\n") + 1)})
		equal(t, "who writes the comment", connectionAt(t, sections[0].Script, comment), "superuser")
		if !strings.Contains(sections[0].Script, "false);\n"+data) {
			t.Errorf("the tenant does not load the rows:\n%s", sections[0].Script)
		}
	})
}
