package backups

import (
	"os"
	"path/filepath"
	"strings"
)

// foreignDump is as pg_dump --create prints it on another server.
const foreignDump = `--
-- PostgreSQL database dump
--
\restrict key
CREATE DATABASE app WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE = 'en_US.utf8';
\unrestrict key
\connect app
SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.brought (text text);
ALTER TABLE public.brought OWNER TO docker;
COPY public.brought (text) FROM stdin;
MARKER
\.
-- PostgreSQL database dump complete
`

// load brings data from elsewhere, and ends with the app restored.
func (s suite) load() {
	dir := s.t.TempDir()
	dump, folder := filepath.Join(dir, "dump.sql"), filepath.Join(dir, "files")
	load := strings.Join([]string{"backup load", app, dump, folder}, " ")
	write := func(marker, more string) {
		s.must(os.MkdirAll(filepath.Join(folder, "empty"), 0o700))
		s.must(os.WriteFile(filepath.Join(folder, "marker"), []byte(marker), 0o600))
		s.must(os.WriteFile(dump, []byte(strings.Replace(foreignDump, "MARKER", marker, 1)+more), 0o600))
	}
	has := func(marker string) {
		s.t.Helper()
		s.equal("the file that the app sees", s.report(s.client).Files["MARKER_FILE"], marker)
		const change = "UPDATE brought SET text = text RETURNING text"
		s.equal("the row, which the app may change", s.sql(s.url, change), marker)
		s.equal("the volume", s.shell("stat -c '%n %a' *"), "empty 700\nmarker 600")
		s.equal("the list of copies", s.copies("new"), "")
	}

	s.writeLater()
	write("first", `\! true`)
	s.croft(2, load, "the database of "+app, "the volume data of "+app, "--yes")
	s.croft(2, load+" --yes", "nothing was replaced", `dump.sql:15: \! is a command`)
	s.untouched()

	write("first", "")
	before := s.Instances(s.t)
	s.croft(0, load+" --yes", "1 table, 1 row", "1 file", "croft_old_", ".croft-old-", "backup discard")
	has("first")
	s.equal("what restarted", s.restarted(before), app)
	s.discard()

	// The database's swap succeeds, and then the volume has no copy.
	write("second", "")
	s.kill("Stopping", load+" --yes")
	_, copied, _ := strings.Cut(s.copies("new"), "\n")
	s.shell("rm -r '" + copied + "'")
	s.croft(2, "backup restore", "Swapping the database", "Putting everything back", "nothing was replaced")
	has("first")

	s.kill("Swapping the volume", load+" --yes")
	s.croft(0, load+" --yes", "Finishing the load")
	has("second")

	s.croft(0, restore)
	s.restored()
	s.croft(0, "backup discard --yes")
}
