//go:build linux

package backup

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
)

// lookalikes has statements that resemble those which are left out, and the other way round.
func (b loadBench) lookalikes() {
	_, err := b.loadSQL(`CREATE OR REPLACE VIEW v AS SELECT NULL::int AS a, 1 AS b;
		CREATE TABLE public.attribute (owner int); ALTER TABLE public.attribute OWNER TO docker;
		CREATE TABLE rename (); ALTER TABLE rename OWNER TO docker;
		ALTER TABLE attribute RENAME COLUMN owner TO n;`+
		"-- a comment\rINSERT INTO attribute -- and another\rVALUES (7);", "")
	must(b.t, err)
	equal(b.t, "the database", b.sql("notes", "SELECT b, n FROM v, attribute"), "1|7")
}

func (b loadBench) settings() {
	b.warnings = new([]string)
	_, err := b.loadSQL(`\connect postgres
		ALTER DATABASE app SET work_mem = '6MB'; ALTER DATABASE other SET work_mem = '7MB';
		\connect app
		CREATE SCHEMA docker; ALTER SCHEMA docker OWNER TO docker; CREATE TABLE docker.t ();
		CREATE SCHEMA notes AUTHORIZATION notes;
		ALTER DATABASE notes SET work_mem = '8MB';
		\connect postgres
		ALTER DATABASE app SET temp_buffers = '9MB';`, "")
	must(b.t, err)
	equal(b.t, "the settings", b.sql("notes", "SHOW work_mem; SHOW temp_buffers"), "6MB\n9MB")
	warned := strings.Join(*b.warnings, "\n")
	holds(b.t, errors.New(warned), "line 2 gives a database a setting, which is not in force",
		`line 6 gives another database than "app" a setting`, `the schema "docker" has its former owner's name`)
	equal(b.t, "whether the app's own schema is warned of", strings.Contains(warned, `schema "notes"`), false)
}

// wayBack does as the manual says.
func (b loadBench) wayBack() {
	t := b.t
	load := func(name, sql string) (database, folder string) {
		dump := Input{Part: Part{Component: "notes"}, File: strings.NewReader(sql)}
		outcomes, err := b.session().Load(t.Context(), "load", []Input{dump, b.folderInput(name)})
		must(t, err)
		return outcomes[0].Kept, outcomes[1].Kept
	}
	b.sh("mkdir right wrong; touch right/right wrong/wrong")
	load("right", "CREATE TABLE t AS SELECT 'right'; ALTER DATABASE app SET work_mem = '6MB';")
	database, folder := load("wrong", "CREATE TABLE t AS SELECT 'wrong';")
	b.sh("cp -a " + folder + " former")
	load("former", b.sh("pg_dump --create "+database))
	equal(t, "the database", b.sql("notes", "TABLE t; SHOW work_mem"), "right\n6MB")
	equal(t, "the volume", b.sh("ls data"), "right\n")
	must(t, b.session().dropDatabases(t.Context(), replaced))
}

// growingFolder is read no further than it was long, as one that has the volume's copy in it would be for ever.
func (b loadBench) growingFolder() {
	b.sh("mkdir growing; touch growing/first")
	folder := b.folderInput("growing").Folder
	b.sh("echo added >growing/second")
	var archive strings.Builder
	_, err := folder.archive(&archive, nil)
	holds(b.t, err, "changed while it was read")
	equal(b.t, "whether the new file was read", strings.Contains(archive.String(), "added"), false)
}

func TestACommandThatGunzipsIsGivenOnlyAWholeGzip(t *testing.T) {
	const start, end = "-- MariaDB dump 10.19\nrow\n", "-- Dump completed\n"
	give := func(w io.Writer, file string) error {
		return copyForCommand(w, bufio.NewReader(strings.NewReader(file)), "sh -c gunzip | mariadb")
	}
	whole := gzipped(start + end)
	holds(t, give(io.Discard, start+end), "not compressed")
	holds(t, give(io.Discard, whole[:len(whole)-12]), "truncated")
	holds(t, give(io.Discard, gzipped(start)), "truncated")
	holds(t, give(io.Discard, gzipped("")), "empty")
	for _, file := range []string{whole, whole + strings.Repeat("\x00", 10240)} {
		var given strings.Builder
		must(t, give(&given, file))
		equal(t, "whether the command is given the file as it is", given.String() == file, true)
	}
}
