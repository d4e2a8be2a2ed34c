package e2e

import (
	"bufio"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/croft/croft/e2e/backups"
)

// mishaps is the platform of testdata/platforms/mishaps.yaml, with the password of its backups quick to check.
type mishaps struct {
	*platform
	target backups.Target
}

func newMishaps(t *testing.T) mishaps {
	t.Helper()
	m := mishaps{platform: newPlatform(t, "mishaps")}
	m.Up()
	m.target = m.backupTarget("one")
	m.in("diary", `echo first >"$D/entries"`)
	m.Croft("backup", "now", "diary")
	backups.WeakenKey(t, m.target)
	return m
}

func (m mishaps) run(t *testing.T, name string, test func(mishaps)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		own := *m.platform
		own.TB = t
		test(mishaps{&own, m.target})
	})
}

// in runs a script as an app, whose volume is $D.
func (m mishaps) in(app, script string) string {
	m.TB.Helper()
	return strings.TrimSpace(m.Croft("exec", app, "sh", "-ec", script))
}

func (m mishaps) sqlAs(app, statements string) string {
	m.TB.Helper()
	return strings.TrimSpace(m.Croft("exec", app, "sh", "-c", `psql "$DB" -XAtq -c "$0"`, statements))
}

func (m mishaps) sqlByHand(database, statements string) string {
	m.TB.Helper()
	return strings.TrimSpace(m.Croft("exec", "postgres", "psql", "-XAtq", "-c", statements, database))
}

// expect runs croft, and returns all that it printed.
func (m mishaps) expect(code int, command string, wanted ...string) string {
	m.TB.Helper()
	r := m.Try("", strings.Fields(command)...)
	if r.Code != code {
		m.TB.Fatalf("croft %s: exit %d, want %d\n%s%s", command, r.Code, code, r.Stdout, r.Stderr)
	}
	contains(m.TB, r.Stdout+r.Stderr, wanted...)
	return r.Stdout + r.Stderr
}

// write gives a tenant's database and its volume the same marker, and marker returns both.
func (m mishaps) write(app, marker string) {
	m.sqlAs(app, "DROP TABLE IF EXISTS marker; CREATE TABLE marker AS SELECT '"+marker+"' AS text")
	m.in(app, `echo `+marker+` >"$D/marker"`)
}

func (m mishaps) marker(app string) string {
	return m.sqlAs(app, "TABLE marker") + " " + m.in(app, `cat "$D/marker"`)
}

func (m mishaps) restic(script string) string {
	m.TB.Helper()
	out, err := m.target.Shell(m.TB.Context(), script).CombinedOutput()
	if err != nil {
		m.TB.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestBackupsSurviveOrdinaryMishaps(t *testing.T) {
	t.Parallel()
	m := newMishaps(t)
	m.run(t, "a set outlives other apps' backups", mishaps.setStaysWhole)
	m.run(t, "an app is stopped for the read", mishaps.stopsForTheRead)
	m.run(t, "an app dumps and loads its own data", mishaps.dumpsAndLoads)
	m.run(t, "SQLite files are named and checked", mishaps.checksSQLite)
	m.run(t, "a host volume is backed up only if that is asked", mishaps.hostVolumes)
	m.run(t, "a failed part stops no other", mishaps.failuresStayApart)
	m.run(t, "a dump of the first release loads", mishaps.firstDumps)
	m.run(t, "a cluster's job marks what is partial", mishaps.nightlyJob)
}

func (m mishaps) setStaysWhole() {
	m.write("one", "before")
	made := m.Croft("backup", "now", "one")
	id := regexp.MustCompile(`(?m)^(\w+) .* the volume data of one$`).FindStringSubmatch(made)
	m.write("one", "after")
	m.write("two", "before")
	for range 4 {
		m.Croft("backup", "now", "two")
	}
	list := m.Croft("backup", "list")
	must(m.TB, differs([]int{3, 3}, []int{strings.Count(list, "two's database"), strings.Count(list, "data of two")}))
	if out := m.expect(0, "backup restore one --yes --snapshot "+id[1]); strings.Contains(out, "warning") {
		m.TB.Errorf("a whole set is restored with a warning:\n%s", out)
	}
	must(m.TB, differs("before before", m.marker("one")))
}

func (m mishaps) stopsForTheRead() {
	isRunning := func() error { return differs("running", m.in("still", `cat "$D/state"`)) }
	m.expect(0, "backup now still", "Stopping still", "Starting still")
	eventually(m.TB, "it runs again", isRunning)
	m.expect(0, "backup get still data/state --to fetched")
	must(m.TB, differs("stopped\n", m.Read("fetched/state")))

	killed := m.Command("backup", "now", "still")
	progress, err := killed.StderrPipe()
	must(m.TB, err)
	must(m.TB, killed.Start())
	for lines := bufio.NewScanner(progress); lines.Scan() && lines.Text() != "Backing up still"; {
		m.TB.Log(lines.Text())
	}
	must(m.TB, killed.Process.Kill())
	_ = killed.Wait()
	eventually(m.TB, "it runs after the backup was killed", isRunning)
	m.AwaitHealthy()
}

func (m mishaps) dumpsAndLoads() {
	entries := func() string { return m.in("diary", `cat "$D/entries"`) }
	m.in("diary", `rm "$D/entries"`)
	m.expect(1, "backup now diary", "its dump command failed", "No such file")
	m.expect(1, "backup drill diary", "a restore takes an older one")

	m.in("diary", `echo second >"$D/entries"`)
	before := m.Component("diary").PID
	m.expect(0, "backup restore diary --yes", "is passed over", "the dump of diary")
	must(m.TB, differs("first", entries()))
	if m.Component("diary").PID == before {
		m.TB.Error("the app was not restarted, and may have the old data open")
	}

	m.in("diary", `echo third >"$D/entries"; touch "$D/broken"`)
	out := m.expect(2, "backup restore diary --yes", `it is "broken"`, "may have done part of its work")
	m.in("diary", `rm "$D/broken"`)
	back := regexp.MustCompile(`to go back, give (--snapshot \S+)`).FindStringSubmatch(out)
	m.expect(0, "backup restore diary --dump --yes "+back[1])
	must(m.TB, differs("third", entries()))

	m.in("diary", `rm -r "$D"`)
	m.expect(1, "up --detach", "--start-empty diary", "backup restore diary --dump --local")
	m.Up("--start-empty", "diary")
	m.expect(0, "backup restore diary --dump --local --yes", "will not be kept")
	must(m.TB, differs("first", entries()))

	m.expect(0, "backup discard --yes", "the set replaced-diary-")
	if list := m.Croft("backup", "list"); strings.Contains(list, "replaced-") {
		m.TB.Errorf("what was replaced is still there:\n%s", list)
	}
}

func (m mishaps) checksSQLite() {
	file := filepath.Join(m.in("one", `mkdir "$D/a folder"; echo "$D"`), "a folder", "no extension")
	database, err := sql.Open("sqlite", file)
	must(m.TB, err)
	_, err = database.Exec(`CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 2000)
		SELECT i FROM n; CREATE INDEX by_i ON t (i)`)
	must(m.TB, err)
	must(m.TB, database.Close())
	const named = "of one while it runs, so they may come back corrupt: data/a folder/no extension"
	m.expect(0, "status", named)
	m.expect(0, "backup now one", named)
	m.expect(0, "backup drill one", "1 checked as SQLite")

	// One page has its table's other rows, as if it had been read at another time.
	content, err := os.ReadFile(file)
	must(m.TB, err)
	const page = 4096
	copy(content[3*page:4*page], content[2*page:])
	must(m.TB, os.WriteFile(file, content, 0o644))
	m.Croft("backup", "now", "one")
	m.expect(1, "backup drill one", "the SQLite file a folder/no extension is corrupt")
	m.expect(0, "backup restore one --yes", "is corrupt")

	m.in("one", `rm -r "$D/a folder"`)
	m.Croft("backup", "now", "one")
	if status := m.Croft("status"); strings.Contains(status, "SQLite") {
		m.TB.Errorf("a file that has gone is named:\n%s", status)
	}
}

func (m mishaps) hostVolumes() {
	m.in("shelf", `echo before >"$D/marker"`)
	m.in("shelf", `cd "$D"; echo odd >./-rf; echo odd >"$(printf 'lat\351n')"`)
	if out := m.expect(0, "backup now shelf", "the volume data of shelf"); strings.Contains(out, "media") {
		m.TB.Errorf("a host folder is backed up unasked:\n%s", out)
	}
	for _, name := range []string{"-rf", "lat\xe9n"} {
		m.Croft("backup", "get", "shelf", "data/"+name, "--to", "fetched")
		must(m.TB, differs("odd\n", m.Read("fetched/"+name)))
	}
	m.in("shelf", `echo after >"$D/marker"`)
	m.expect(0, "backup restore shelf --yes")
	must(m.TB, differs("before", m.in("shelf", `cat "$D/marker"`)))
}

func (m mishaps) failuresStayApart() {
	m.write("one", "before")
	m.write("two", "before")
	// No load can take this row.
	m.sqlAs("one", `CREATE FUNCTION ok() RETURNS bool LANGUAGE sql AS 'SELECT true';
		CREATE TABLE picky (n int CHECK (ok())); INSERT INTO picky VALUES (1);
		CREATE OR REPLACE FUNCTION ok() RETURNS bool LANGUAGE sql AS 'SELECT false';
		ALTER DATABASE one IS_TEMPLATE true`)
	m.Croft("backup", "now")
	m.write("one", "after")
	m.write("two", "after")
	m.expect(1, "backup drill", "picky_check", "1 of ")
	m.expect(2, "backup restore --all --yes", "nothing of one was replaced", "picky_check", "Restored")
	must(m.TB, differs("after after, before before", m.marker("one")+", "+m.marker("two")))
	m.sqlAs("one", "DROP TABLE picky")

	m.in("one", `cd "$D"; name=$(printf %0200d 0); mkdir deep
		for n in $(seq 22); do mkdir up; mv deep up/$name; mv up deep; done`)
	m.expect(1, "backup now", "the volume data of one (partial)", "the volume data of two\n")
	m.in("one", `rm -r "$D/deep"`)
	m.Croft("backup", "now", "one")
	m.expect(0, "backup restore one --yes")
	m.expect(0, "backup discard --yes")
	must(m.TB, differs("", m.sqlByHand("postgres", `SELECT datname FROM pg_database WHERE datname ~ '^croft_'
		UNION SELECT rolname FROM pg_roles WHERE rolname ~ '^croft_'`)))
}

// firstDumps makes snapshots as the first release did: with pg_dumpall, and in no set.
func (m mishaps) firstDumps() {
	m.write("two", "released")
	m.sqlAs("two", "CREATE EXTENSION hstore")
	m.sqlByHand("two", "CREATE EXTENSION pageinspect")
	m.restic(`restic backup --host postgres --stdin-filename /postgres-postgres.sql --stdin-from-command -- \
			pg_dumpall --no-role-passwords '--exclude-database=croft_*'
		cd ../../../backups/views/two && restic backup --host two data/data`)
	m.write("two", "after")
	m.expect(0, "backup restore two --yes")
	must(m.TB, differs("released released", m.marker("two")))
	const owners = "SELECT extname || ' ' || extowner::regrole FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY 1"
	must(m.TB, differs("hstore two\npageinspect postgres", m.sqlAs("two", owners)))
}

// nightlyJob calls the script that a cluster's jobs have for restic, as K8up's restic/cli does.
func (m mishaps) nightlyJob() {
	dir := m.TB.TempDir()
	script, err := os.ReadFile("../internal/platform/k8up/restic.sh")
	must(m.TB, err)
	script = []byte(strings.ReplaceAll(string(script), "PARTIAL_TAG", "partial"))
	must(m.TB, os.WriteFile(filepath.Join(dir, "wrapper"), script, 0o644))
	job := func(command string) string {
		return strings.TrimSpace(m.restic(fmt.Sprintf(`cd '%s'; export TMPDIR=$PWD BACKUP_DIR=$PWD/data
			backup() { sh wrapper backup --host job --json "$@" >>log 2>&1; printf '%%s ' $?; }
			%s`, dir, command)))
	}
	job(`mkdir -p data/a data/b deep; echo b >data/b/file; name=$(printf %0200d 0)
		for n in $(seq 22); do mkdir up; mv deep up/$name; mv up deep; done; mv deep data/a`)
	defer func() { must(m.TB, exec.Command("rm", "-r", filepath.Join(dir, "data")).Run()) }()

	// K8up goes on after 3, and fails the job at 1.
	must(m.TB, differs("3 1", job(`backup $BACKUP_DIR/a; backup $BACKUP_DIR/b`)))
	must(m.TB, differs("0", job(`backup $BACKUP_DIR/b`)))
	must(m.TB, differs("3 0", job(`backup $BACKUP_DIR/a --tag set:x; backup $BACKUP_DIR/b --tag set:x`)))
	must(m.TB, differs("1 0", job(`for failed in " one" ""; do
		printf '%s\n' "-- Dumped: two" "-- Failed:$failed" -- end -- |
			backup --stdin --stdin-filename /postgres-postgres.sql
	done`)))
	list := m.Croft("backup", "list")
	for held, want := range map[string]int{"a of job, which croft.yaml does not back up (partial)": 2, "b of job": 3} {
		must(m.TB, differs(want, strings.Count(list, held)))
	}
}

// This has a platform of its own, because it mostly waits.
func TestALockHoldsUpOnlyItsOwnDatabaseAndNotForLong(t *testing.T) {
	t.Parallel()
	m := newMishaps(t)
	m.write("one", "before")
	m.write("two", "before")
	m.sqlAs("one", "CREATE VIEW seen AS TABLE marker; ALTER DATABASE one SET role = one")
	m.Croft("backup", "now", "one")
	m.write("two", "later")
	_, err := connect(t, m.in("one", `echo "$DB"`)).Exec(t.Context(), "BEGIN; ALTER VIEW seen RENAME TO hidden")
	must(t, err)

	m.expect(0, "backup now two")
	m.expect(1, "backup now", "every database (partial: without one)", "database one: gave up", "lock on public.seen")
	m.write("two", "after")
	m.expect(1, "backup drill", "the database of one could not be dumped", "1 of ")
	m.expect(0, "backup restore --all --database --yes", "is passed over", "not everything is from the same time")
	must(t, differs("before before, later after", m.marker("one")+", "+m.marker("two")))
}
