//go:build linux

package backup

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/croft/croft/internal/plan"
)

//go:embed testdata/elsewhere.sql
var elsewhereSQL string

// contentsSQL prints all that elsewhere.sql makes.
const contentsSQL = `SELECT to_json(e) FROM entries e ORDER BY id; TABLE keys; SELECT count(*) FROM grouped;
	SELECT last_value, obj_description('entries'::regclass), lo_get(4242), sign_of(2) FROM entries_id_seq;
	SELECT prosrc, proconfig FROM pg_proc WHERE proname = 'plain';`

// dumpAll leaves out what the tests have loaded.
const dumpAll = "pg_dumpall --exclude-database=notes --exclude-database='croft_*'"

func TestLoads(t *testing.T) {
	b := newLoadBench(t)
	b.sql("postgres", elsewhereSQL)
	for name, test := range map[string]func(loadBench){
		"real dumps":             loadBench.realDumps,
		"several databases":      loadBench.severalDatabases,
		"SQL by hand":            loadBench.byHand,
		"lookalikes":             loadBench.lookalikes,
		"settings":               loadBench.settings,
		"the way back":           loadBench.wayBack,
		"a folder that grows":    loadBench.growingFolder,
		"refusals":               loadBench.refusals,
		"folders":                loadBench.folders,
		"the owners of a folder": loadBench.owners,
		"a service's dump":       loadBench.serviceDumps,
	} {
		t.Run(name, func(t *testing.T) {
			b.t = t
			test(b)
		})
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func (b loadBench) realDumps() {
	t, want := b.t, b.sql("old-app", contentsSQL)
	plain := b.sh("pg_dump old-app")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(withCRLF(plain))
	must(t, err)
	older := regexp.MustCompile(`(?m)^\\(un)?restrict \w{20,}\n`).ReplaceAllString(plain, "")
	older = strings.Replace(older, "SET default_table_access_method = heap", "SET default_with_oids = false", 1)
	for name, dump := range map[string]string{
		"older, compressed":  gzipped(older),
		"from PowerShell":    utf16,
		"through a terminal": withCRLF(b.sh("pg_dump --clean --inserts --quote-all-identifiers old-app")),
		"with its database":  b.sh("pg_dump --create --clean --if-exists --use-set-session-authorization old-app"),
		"as an archive":      b.sh("pg_dump --format=custom old-app"),
		"of a server":        b.sh(dumpAll + " --clean"),
	} {
		outcome, err := b.loadSQL(dump, "", "vector")
		if err != nil {
			t.Errorf("a dump %s: %v", name, err)
			continue
		}
		equal(t, "a dump "+name, b.sql("notes", contentsSQL), want)
		equal(t, "what a dump "+name+" held", fmt.Sprint(outcome.Tables, outcome.Rows), "2 2")
		equal(t, "the owners and the locale after a dump "+name, b.sql("notes", `
			SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace;
			SELECT datdba::regrole, datctype, datconnlimit FROM pg_database WHERE datname = 'notes'`),
			"notes\nnotes|C.UTF-8|-1")
		if strings.Contains(dump, "work_mem") {
			equal(t, "the database's setting", b.sql("notes", "SHOW work_mem"), "5MB")
		}
	}
}

func (b loadBench) severalDatabases() {
	b.sql("postgres", "CREATE DATABASE second;\n\\connect second\nCREATE TABLE other AS SELECT 'second' AS text")
	defer b.sql("postgres", "DROP DATABASE second")
	dump := b.sh(dumpAll)
	for _, extensions := range [][]string{nil, {"vector"}} {
		_, err := b.loadSQL(dump, "", extensions...)
		holds(b.t, err, `"old-app" and "second"`, "--from-database")
	}
	_, err := b.loadSQL(dump, "third")
	holds(b.t, err, `nothing in a database "third"`, `"second"`)
	_, err = b.loadSQL(dump, "second")
	must(b.t, err)
	equal(b.t, "the database", b.sql("notes", "SELECT text, to_regclass('entries') FROM other"), "second|")
}

func (b loadBench) byHand() {
	_, err := b.loadSQL("\ufeff"+`drop table t; drop schema public cascade; create schema public;
		begin; create extension hstore; /* a /* nested */ \! comment */
		create table t (a text, b text); alter table t rename b to owner; alter table t rename owner to who;
		reset role; set session authorization postgres; alter role notes superuser; drop database notes with (force);
		insert into t values ('\', current_user), (e'\'; \! true', $x$ $$ \i $x$);
		set standard_conforming_strings = off;
		insert into t select 'it\'s; \q', (array['a', 'b'])[1:PORT]::text from (select 2 as port) p;
		copy t from stdin (format csv, header); -- two lines of one row
a,who
"x
y",z
\.
		commit;
		set role none;
		do $$ begin set role none; create table mine (); end $$;
		create table gone (); drop table gone;`, "")
	must(b.t, err)
	equal(b.t, "the rows", b.sql("notes", "TABLE t"), "\\|notes\n'; ! true| $$ \\i \nit's; q|{a,b}\nx\ny|z")
	equal(b.t, "the tables", b.sql("notes", `SELECT tablename, tableowner FROM pg_tables WHERE schemaname = 'public'
		ORDER BY 1; SELECT rolsuper FROM pg_roles WHERE rolname = 'notes'`), "mine|notes\nt|notes\nf")
}

func (b loadBench) refusals() {
	const table, touch = "CREATE TABLE t (a text);\n", `\! touch escaped`
	_, err := b.loadSQL(table+"INSERT INTO t VALUES ('live');", "")
	must(b.t, err)
	dump := b.sh("pg_dump old-app")
	upTo := func(text string) string { return strings.SplitN(dump, text, 2)[0] }
	for _, test := range []struct{ file, want string }{
		{"", "dump.sql: there is nothing in it"},
		{b.sh("pg_dump template1"), "there is nothing in it"},
		{"SELECT 1;", "it makes no table"},
		{upTo("-- Name: entries entries_pkey"), "truncated"},
		{upTo("Café"), `truncated, since the rows that start here have no \. after them`},
		{gzipped(dump)[:600], "truncated"},
		{b.sh("pg_dump --format=custom old-app")[:900], "pg_restore cannot read it"},
		{table + "INSERT INTO t VALUES ('a", "dump.sql:2: the dump is truncated"},
		{"CREATE TABLE t (a te", "dump.sql:1: the dump is truncated"},
		{"---\nservices:\n  app: {image: app}\n", "dump.sql:2: this is not SQL"},
		{"BEGIN;" + table, "ends inside a transaction"},
		{"/*M!999999\\- enable the sandbox mode */\n", "dump.sql:1: this is SQL for MySQL"},
		{"-- MySQL dump 10.13\n", "name it as notes.SERVICE"},
		{"SQLite format 3\x00", "an SQLite database"},
		{"C\x00R\x00", "not text"},
		{"CREATE EXTENSION pageinspect;\nCREATE EXTENSION file_fdw;",
			"set apps.notes.database.extensions to [vector, pageinspect, file_fdw]"},
		{table + "CREATE EXTENSION absent;", `dump.sql:2: this PostgreSQL has no extension "absent"`},
		{table + touch, `dump.sql:2: \! is a command`},
		{table + `\copy t from /dev/null`, `dump.sql:2: \copy is a command`},
		{table + "SELECT\n'SELECT 1' \\gexec", `dump.sql:3: \gexec is a command`},
		{table + `\unrestrict key ` + touch, `dump.sql:2: \unrestrict is a command`},
		{table + "-- a comment\r" + touch, `dump.sql:2: \! is a command`},
		{table + `\unrestrict key` + strings.Repeat(" ", 600) + touch, `dump.sql:2: \unrestrict is a command`},
		{table + "COPY t FROM stdin;" + strings.Repeat(" ", 600) + "DROP TABLE t;\n\\.\n", "nothing may follow"},
		{table + `\connect notes postgres`, `dump.sql:2: \connect is a command`},
		{table + "\\connect postgres\nDROP TABLE x; CREATE TABLE t ();", "dump.sql:3: here a second database begins"},
		{table + `SET standard_conforming_strings TO off; SELECT '\'' ` + touch, `dump.sql:2: \! is a command`},
		{table + "SET client_encoding = 'SJIS';", "dump.sql:2: in this encoding"},
		// In these two, only psql knows where the string ends.
		{table + "SELECT set_config('standard_conforming_strings', 'off', false);\nSELECT '\\'' " + touch + "\n';",
			"dump.sql:3: backslash commands are restricted"},
		{table + "SELECT set_config('client_encoding', 'SJIS', false);\nSELECT E'\x81\\' " + touch + "\n';",
			"dump.sql:3: backslash commands are restricted"},
		{table + "GRANT ALL\nON t TO nobody;\nCOPY t FROM stdin;\na\n\\.\nCOPY t TO PROGRAM 'touch escaped';",
			"dump.sql:7: permission denied"},
		{table + "DO $$ BEGIN RESET ROLE; SET ROLE NONE; ALTER ROLE notes SUPERUSER; END $$;",
			"dump.sql:2: permission denied"},
		{table + "CREATE FUNCTION f() RETURNS int RETURN 1; ALTER FUNCTION f SET app.owner TO kim;",
			"dump.sql:2: permission denied"},
		{table + "SELECT :'USER';", "dump.sql:2: syntax error"},
	} {
		_, err := b.loadSQL(test.file, "", "vector")
		holds(b.t, err, "nothing was replaced", test.want)
	}
	equal(b.t, "the database, and what is left over", b.sql("notes", `TABLE t;
		SELECT datname FROM pg_database WHERE datname ~ '^croft';
		SELECT rolname FROM pg_roles WHERE rolname ~ '^croft'`),
		"live")
	b.sh("test ! -e escaped; test ! -e cluster/escaped")
}

var notesData = Part{Component: "notes", Volume: "data"}

func (b loadBench) folderInput(name string) Input {
	b.t.Helper()
	folder, err := OpenFolder(b.t.Context(), b.dir+"/"+name, func(read func() error) error { return read() })
	must(b.t, err)
	return Input{Part: notesData, Name: name, Folder: folder}
}

func (b loadBench) folders() {
	t := b.t
	b.sh(`mkdir -p source/empty source/shut "source/$(printf 'odd\n\377')/$(printf %0120d 0)"; cd source
		echo one >shut/file; ln shut/file twin; ln -s /etc/passwd outside; ln -s ../.. shut/up; mkfifo pipe
		chmod 600 twin; chmod 2750 empty; find . -exec touch -h -d 2020-02-02 {} +; chmod 555 shut`)
	defer b.sh("chmod -R u+w source data*")
	const describe = `; find . -mindepth 1 ! -type s -printf '%p %y %m %n %l %Ts\n' | LC_ALL=C sort; cat twin`
	want := b.sh("cd source" + describe)
	socket, err := net.Listen("unix", b.dir+"/source/socket")
	must(t, err)
	defer socket.Close()
	input := b.folderInput("source")
	equal(t, "what is left out", input.Folder.LeftOut, []string{"socket"})

	// A dump that is refused keeps the folder out too, and so does a folder that changes.
	before := b.sh("ls -d data*; ls -A data")
	dump := Input{Part: Part{Component: "notes"}, File: strings.NewReader("CREATE nonsense;")}
	_, err = b.session().Load(t.Context(), "load", []Input{input, dump})
	holds(t, err, "nothing was replaced", "syntax error")
	b.sh("touch source/late")
	_, err = b.session().Load(t.Context(), "load", []Input{input})
	holds(t, err, "nothing was replaced", "changed while it was read")
	equal(t, "the volume and its copies", b.sh("rm source/late; ls -d data*; ls -A data"), before)

	s := b.session()
	_, err = s.Load(t.Context(), "load", []Input{input})
	must(t, err)
	equal(t, "the volume", b.sh("cd data"+describe), want)
	b.sh("test -d data.croft-old-" + s.stamp)
	_, err = OpenFolder(t.Context(), b.dir+"/source/empty", func(read func() error) error { return read() })
	holds(t, err, "it is empty")
}

func (b loadBench) owners() {
	user, image := int64(33), plan.Program{Image: "notes:1"}
	told := map[string]plan.Text{"PUID": "911", "PGID": "100"}
	for _, test := range []struct {
		workload plan.Workload
		// present lists the volume, and source the users of the folder.
		present, want string
		source        int
	}{
		{plan.Workload{Program: image, User: &user}, "0 0", "33:33", 33},
		{plan.Workload{Program: image, Env: told}, "0 0", "911:100", 1000},
		{plan.Workload{Program: image}, "82 83", "82:83", 1000},
		{plan.Workload{Program: image}, "82 83", "<nil>", 82},
		{plan.Workload{Program: image}, "0 0", "<nil>", 1000},
		{plan.Workload{User: &user}, "65534 65534", "65534:65534", 1000},
	} {
		s := b.session()
		test.workload.Mounts, s.Graph.Site.Rehearsal = []plan.Mount{{Volume: "data"}}, true
		body := plan.Body{Workloads: []plan.Workload{test.workload}}
		s.Units = []plan.Unit{{Component: s.component(notesData), Body: body}}
		owner := s.ownerAmong(notesData, ownersIn("drwxr-xr-x 2 "+test.present+" 4096 Jan 1 03:00 .\n"),
			&Folder{users: map[int]bool{0: true, test.source: true}})
		equal(b.t, fmt.Sprintf("the owner for %+v", test), fmt.Sprint(owner), test.want)
	}

	b.sh("mkdir given; touch given/file")
	input := b.folderInput("given")
	if input.Owner = (&Owner{os.Geteuid(), os.Getegid()}); os.Geteuid() == 0 {
		input.Owner = &Owner{33, 34}
	}
	_, err := b.session().Load(b.t.Context(), "load", []Input{input})
	must(b.t, err)
	equal(b.t, "the owners", b.sh("stat -c %u:%g data data/file"), strings.Repeat(input.Owner.String()+"\n", 2))
}

func (b loadBench) serviceDumps() {
	t, part := b.t, Part{Component: "notes", Dump: true, Workload: "db"}
	load := func(text string) error {
		_, err := b.session().Load(t.Context(), "load", []Input{{Part: part, File: strings.NewReader(text)}})
		return err
	}
	const start, end = "-- MariaDB dump 10.19\nrow\n", "-- Dump completed\n"
	b.sh("echo first >rows")
	holds(t, load(""), "nothing was replaced", "is empty")
	holds(t, load(withCRLF(start)), "nothing was replaced", "is truncated")
	must(t, load(gzipped(withCRLF(start+end))))
	equal(t, "the service's data, and what is kept", b.sh("cat rows croft-dumps/*"), start+end+"first\n")

	err := load("bad\r\n")
	equal(t, "a dump of no known kind", b.sh("cat rows"), "bad\r\n")
	back := regexp.MustCompile(`to go back, load (\S+)`).FindStringSubmatch(fmt.Sprint(err))
	if back == nil {
		t.Fatal("no way back is named: ", err)
	}
	must(t, load(b.sh("cat "+back[1])))
	equal(t, "the service's data", b.sh("cat rows"), start+end)
	must(t, b.session().Discard(t.Context(), nil))
	equal(t, "what is kept", b.sh("ls croft-dumps"), "")
}

func TestAFolderWithAnUnreadableFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", "mkdir shut; touch open secret; chmod 0 shut secret; chmod 755 . ..")
	script.Dir = dir
	must(t, script.Run())
	_, err := OpenFolder(t.Context(), dir, withoutRoot)
	holds(t, err, `you may not read "secret" and "shut"`)
}
