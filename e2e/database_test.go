package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

const knowsUnicode = `SELECT ('Éclair' ILIKE 'éclair' AND lower('ÄÖÜ') = 'äöü' AND similarity('привет', 'мир') = 0
	AND similarity('привет', 'привет') = 1
	AND to_tsvector('russian', 'Привет') @@ to_tsquery('russian', 'привет'))::text`

func TestTheSharedDatabase(t *testing.T) {
	t.Parallel()
	whole := newPlatform(t, "small")
	whole.Edit("database: true", "database: {extensions: [pg_trgm], connections: 3}")
	whole.Edit("", `  plain:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    database: {extensions: [hstore, pg_trgm], locale: C}
    env: {DATABASE_URL: ((database.url))}
`)
	usb := filepath.Join(whole.Dir, "usb")
	whole.Edit("\napps:\n", "\nbackup: {repository: \""+usb+"\"}\napps:\n")
	whole.Up()
	server := whole.Component("postgres").PID
	notes, plain := whole.Report("notes").Env["DATABASE_URL"], whole.Report("plain").Env["DATABASE_URL"]
	in := func(t *testing.T) *platform {
		t.Helper()
		own := *whole
		own.TB = t
		return &own
	}

	t.Run("a new database knows every letter and sorts by code point", func(t *testing.T) {
		conn := connect(t, notes)
		must(t, differs("true", queryText(t, conn, knowsUnicode)))
		const sorted = "SELECT string_agg(x, '' ORDER BY x) FROM unnest('{É,a,Z}'::text[]) x"
		must(t, differs("ZaÉ", queryText(t, conn, sorted)))
		must(t, differs("false", queryText(t, connect(t, plain), knowsUnicode)))
	})
	t.Run("a tenant at its limit is named, and stops no other", func(t *testing.T) {
		limitIsItsOwn(t, in(t), notes, plain)
	})
	t.Run("extensions", func(t *testing.T) { extensionsAreCreatedSafely(t, in(t), plain) })
	t.Run("a locale that the server lacks fails one app", func(t *testing.T) {
		p := in(t)
		p.Edit("", "  absent: {local: {command: [sleep, \"9999\"]}, database: {locale: xx_XX.UTF-8}}\n")
		r := p.Try("", "up", "--detach")
		must(t, differs(1, r.Code))
		contains(t, r.Stdout, "the server has no locale xx_XX.UTF-8")
		for _, c := range p.Status().Components {
			must(t, differs(c.Name == "absent", c.State == "failed"))
		}
		p.Edit("{locale: xx_XX.UTF-8}", "true")
		p.Up()
	})
	t.Run("another locale is reported until the database is converted", func(t *testing.T) {
		databaseIsConverted(t, in(t), plain)
	})

	must(t, differs(server, whole.Component("postgres").PID))
	_, err := os.Stat(usb)
	must(t, differs(true, os.IsNotExist(err)))
}

func mustExecute(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	must(t, err)
}

func limitIsItsOwn(t *testing.T, p *platform, notes, other string) {
	t.Helper()
	conn := connect(t, notes)
	_, err := conn.Exec(t.Context(), "ALTER ROLE notes CONNECTION LIMIT -1")
	contains(t, errorText(err), "permission denied")
	connect(t, notes)
	connect(t, notes)
	_, err = pgx.Connect(t.Context(), notes)
	contains(t, errorText(err), `too many connections for role "notes"`)

	connect(t, other)
	p.SignedIn("admin")
	r := p.Try("", "status")
	must(t, differs(1, r.Code))
	contains(t, r.Stdout, "its limit of 3 database connections", "apps.notes.database.connections")
	must(t, differs("failed", p.Component("notes").State))

	p.Edit(", connections: 3", "")
	p.Up()
	must(t, differs("50", queryText(t, conn, "SELECT rolconnlimit::text FROM pg_roles WHERE rolname = 'notes'")))
	p.Croft("status")
}

func errorText(err error) string {
	if err == nil {
		return "no error"
	}
	return err.Error()
}

func extensionsAreCreatedSafely(t *testing.T, p *platform, database string) {
	t.Helper()
	conn := connect(t, database)
	mustExecute(t, conn, "ALTER EXTENSION hstore UPDATE")
	// Each of these would reach a superuser's session that did not set its own.
	mustExecute(t, conn, `CREATE FUNCTION unnest(name[]) RETURNS SETOF name LANGUAGE sql AS 'SELECT (1 / 0)::name';
		CREATE FUNCTION format(text, name, name) RETURNS text LANGUAGE sql AS 'SELECT (1 / 0)::text';
		ALTER DATABASE plain SET search_path = public, pg_catalog;
		ALTER DATABASE plain SET default_transaction_read_only = on;
		ALTER DATABASE plain SET local_preload_libraries = absent`)
	p.Edit("[hstore, pg_trgm]", "[hstore, pg_trgm, earthdistance]")
	p.Up()
	must(t, differs("cube plain, earthdistance postgres, hstore plain, pg_trgm plain", queryText(t, conn,
		`SELECT string_agg(extname || ' ' || extowner::regrole, ', ' ORDER BY extname)
		FROM pg_extension WHERE extnamespace = 'public'::regnamespace`)))
	must(t, differs("0", queryText(t, conn, "SELECT earth_distance(ll_to_earth(1, 1), ll_to_earth(1, 1))::text")))
	mustExecute(t, conn, "ALTER DATABASE plain RESET ALL")
}

// databaseIsConverted follows the manual.
func databaseIsConverted(t *testing.T, p *platform, database string) {
	t.Helper()
	mustExecute(t, connect(t, database),
		"CREATE TABLE words (word text PRIMARY KEY); INSERT INTO words VALUES ('Éclair')")
	p.Edit("locale: C}", "locale: C.UTF-8}")
	r := p.Try("", "up", "--detach")
	must(t, differs(1, r.Code))
	contains(t, r.Stdout, "has the locale C, and database.locale asks for C.UTF-8")

	manual, err := os.ReadFile("../docs/database.md")
	must(t, err)
	script := "db=plain" + regexp.MustCompile("(?s)db=notes(.*?)```").FindStringSubmatch(string(manual))[1]
	convert := func() int { return p.Try(script, "exec", "postgres", "sh", "-e").Code }
	// Only the superuser can create earthdistance.
	must(t, differs(1, convert()))
	must(t, differs("Éclair", queryText(t, connect(t, database), "SELECT word FROM words")))
	p.Croft("exec", "postgres", "dropdb", "plain_new")
	script = strings.NewReplacer("pg_restore", "pg_restore --no-comments",
		"pg_dump", "psql -c 'CREATE EXTENSION earthdistance CASCADE' ${db}_new\npg_dump").Replace(script)
	must(t, differs(0, convert()))

	p.Up()
	must(t, differs("true", queryText(t, connect(t, database), knowsUnicode)))
	p.Croft("backup", "now", "plain")
	p.Croft("backup", "restore", "plain", "--yes")
	must(t, differs("Éclair", queryText(t, connect(t, database), "SELECT word FROM words WHERE word ILIKE 'éclair'")))
}
