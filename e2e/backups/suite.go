package backups

import (
	_ "embed"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	//go:embed seed.sql
	seedSQL string
	//go:embed byhand.sql
	byHandSQL string
	//go:embed catalogue.sql
	catalogueSQL string
)

const (
	restore = "backup restore " + app + " --yes"
	// contents prints all that the seed makes.
	contents = `SELECT
		(SELECT md5(string_agg(id || ':' || coalesce(text, '-'), ',' ORDER BY id)) FROM books.entries),
		(SELECT count(*) FROM books.lines), (SELECT last_value FROM books.entries_id_seq), books.trap(),
		(SELECT text FROM books.seen), obj_description('books.entries'::regclass),
		(SELECT min(place) FROM books.lines), (SELECT key FROM books.titles WHERE books.plain(title) = 'cafe')`
	// folder prints all that there is to know of the volume's files, but for those that backups leave out.
	folder = `stat -c '%a %u:%g' .
		find . -mindepth 1 -name cache -prune -o -exec stat -c '%N %F %a %u:%g %h %Y' {} + | LC_ALL=C sort
		find . -name cache -prune -o -type f -exec cksum {} + | LC_ALL=C sort
		du -m sparse`
	markers = "SELECT string_agg(text, ' ' ORDER BY text) FROM books.marker"
)

// A suite is a run on a target whose newest snapshots have the marker "before".
type suite struct {
	run
	client *http.Client
	// url is the tenant's own, so that what it can still do shows that owners and grants came back.
	url string
	// These describe what the snapshots were made of.
	seeded, catalogue, folder string
}

func prepare(t *testing.T, target Target) suite {
	t.Helper()
	s := suite{run: run{target, t}, client: target.SignIn(t, target.URL(t, "glance"))}
	s.url = s.report(s.client).Env["DATABASE_URL"]
	s.sql(s.url, seedSQL)
	s.sql(app, byHandSQL)
	s.seeded, s.catalogue = s.sql(s.url, contents), s.sql(app, catalogueSQL)
	s.shell(`rm -rf ./*; mkdir cache 'a folder'
		printf before >marker; echo x >cache/big; echo y >"a folder/it's"; ln -s marker link
		truncate -s 64M sparse; echo end >>sparse; ln "a folder/it's" twin; mkfifo pipe; chmod 2750 'a folder'`)
	s.folder = s.shell(folder)
	s.croft(0, "backup now", "every database", "the volume data of "+app)
	s.weakenKey()
	return s
}

// Run has the target pass everything but a full disk.
func Run(t *testing.T, target Target) {
	t.Helper()
	s := prepare(t, target)
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"a drill touches nothing", suite.drill},
		{"a restore brings back one tenant", suite.restore},
		{"roles that were made by hand come back", suite.roles},
		{"a partial snapshot is passed over", suite.partial},
		{"files are listed and fetched", suite.files},
		{"a dropped database comes back alone", suite.dropped},
		{"a dump and a folder from elsewhere are loaded", suite.load},
		{"a failed swap is undone", suite.failedSwap},
		{"a truncated dump replaces nothing", suite.truncated},
		{"a wrong password replaces nothing", suite.wrongPassword},
		{"Ctrl-C in a swap brings the tenant back", suite.interrupted},
		{"a killed restore loses nothing", suite.killed},
		{"old values fail after rotation", suite.rotation},
		{"old snapshots expire", suite.retention},
	} {
		// Each builds on the state that the last has left.
		if !t.Run(test.name, func(t *testing.T) { s.t = t; test.run(s) }) {
			return
		}
	}
}

// FullDisk has a restore find no room. For each cause, fillDisk leaves too little, and returns a function that frees
// the room again.
func FullDisk(t *testing.T, target Target, fillDisk func(cause string) (freeDisk func()), causes ...string) {
	t.Helper()
	s := prepare(t, target)
	s.sql(s.url, `CREATE TABLE books.bulk AS
		SELECT md5(n::text) || repeat('x', 1000) FROM generate_series(1, 100000) n`)
	s.catalogue = s.sql(app, catalogueSQL)
	s.croft(0, "backup now "+app)
	s.writeLater()
	for _, cause := range causes {
		freeDisk := fillDisk(cause)
		s.croft(2, restore, "nothing was replaced", cause, "no room")
		s.untouched()
		freeDisk()
	}
	s.croft(0, restore)
	s.restored()
	s.croft(0, "backup discard --yes")
	s.sql(s.url, "DROP TABLE books.bulk")
}

func (s suite) writeLater() {
	s.t.Helper()
	s.sql(s.url, "DELETE FROM books.marker WHERE text = 'later'; INSERT INTO books.marker VALUES ('later')")
	s.shell("printf later >marker; touch later")
}

// untouched demands what writeLater left, and no copies.
func (s suite) untouched() {
	s.t.Helper()
	s.intact()
	s.equal("the list of copies", s.copies("new")+s.copies("old"), "")
}

func (s suite) intact() {
	s.t.Helper()
	s.equal("the database's marker", s.sql(s.url, markers), "before later")
	s.equal("the file that the app sees", s.report(s.client).Files["MARKER_FILE"], "later")
}

func (s suite) copies(age string) string {
	s.t.Helper()
	databases := s.sql("postgres", "SELECT datname FROM pg_database WHERE starts_with(datname, 'croft_"+age+"')")
	folders := s.shell(`find .. -maxdepth 1 -name '*.croft-` + age + `-*'`)
	return strings.TrimSpace(databases + "\n" + folders)
}

func (s suite) restored() {
	s.t.Helper()
	s.equal("the file that the app sees", s.report(s.client).Files["MARKER_FILE"], "before")
	s.equal("the volume", s.shell(folder+"; ! test -e cache"), s.folder)
	s.equal("the catalogue", s.sql(app, catalogueSQL), s.catalogue)
	s.equal("the database's marker", s.sql(s.url, markers), "before")
	s.equal("the database", s.sql(s.url, contents), s.seeded)
	s.equal("the list of copies", s.copies("new"), "")
}

// discard demands that what was replaced has been kept.
func (s suite) discard() {
	s.t.Helper()
	database, folder, _ := strings.Cut(s.copies("old"), "\n")
	s.equal("the kept database's marker", s.sql(database, markers), "before later")
	s.equal("the kept file", s.shell("cat '"+folder+"/marker'"), "later")
	s.croft(0, "backup discard --yes", database)
	s.equal("what is kept", s.copies("old"), "")
}

// restarted lists the components that no longer have the same process.
func (s suite) restarted(before map[string]string) string {
	after := s.Instances(s.t)
	sameProcess := func(name string) bool { return before[name] == after[name] }
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(before)), sameProcess), " ")
}

func (s suite) drill() {
	s.writeLater()
	before := s.Instances(s.t)
	rows := s.sql(s.url, "SELECT 2 * count(*) + 3 FROM books.entries")
	s.croft(0, "backup drill", "5 tables, "+rows+" rows", "4 files")
	s.untouched()
	s.equal("what restarted", s.restarted(before), "")
}

func (s suite) restore() {
	first := regexp.MustCompile(`(?m)^(\w+) .*every database`).FindAllStringSubmatch(s.croft(0, "backup list"), -1)
	s.croft(2, "backup restore "+app, "the database of "+app, "the volume data of "+app, "--yes")
	s.untouched()

	before, finish := s.Instances(s.t), s.keepWriting()
	s.croft(0, restore+" --snapshot "+first[len(first)-1][1], "Restored")
	finish()
	s.restored()
	s.equal("what restarted", s.restarted(before), app)
	s.discard()
}

// keepWriting has the neighbour write over one connection. The function that it returns demands every row.
func (s suite) keepWriting() (finish func()) {
	s.sql(s.Neighbour, "CREATE TABLE steady (n int)")
	writer := s.psql(s.Neighbour)
	var complaints strings.Builder
	writer.Stderr = &complaints
	input, err := writer.StdinPipe()
	s.must(errors.Join(err, writer.Start()))
	stop, written := make(chan struct{}), make(chan int, 1)
	go func() {
		defer input.Close()
		for n := 1; ; n++ {
			_, err := io.WriteString(input, "INSERT INTO steady VALUES (1);\n")
			select {
			case <-time.After(20 * time.Millisecond):
				if err == nil {
					continue
				}
			case <-stop:
			}
			written <- n
			return
		}
	}()
	return func() {
		close(stop)
		if err := writer.Wait(); err != nil {
			s.t.Fatalf("the neighbour was disturbed: %v\n%s", err, &complaints)
		}
		rows := s.sql(s.Neighbour, "SELECT count(*) FROM steady; DROP TABLE steady")
		s.equal("the number of the neighbour's rows", rows, strconv.Itoa(<-written))
	}
}

func (s suite) dropped() {
	s.writeLater()
	s.sql("postgres", "DROP DATABASE "+app+" WITH (FORCE)")
	s.croft(2, restore+" --volume date", "the volume data of "+app)
	s.croft(0, restore+" --database")
	s.equal("the database", s.sql(s.url, contents), s.seeded)
	s.equal("the file that the app sees", s.report(s.client).Files["MARKER_FILE"], "later")
	s.croft(0, "backup discard --yes")
}

func (s suite) failedSwap() {
	s.writeLater()
	// The volume's swap succeeds, and then the database has no copy.
	s.kill("Stopping", restore)
	database, _, _ := strings.Cut(s.copies("new"), "\n")
	s.sql("postgres", "DROP DATABASE "+database)
	s.croft(2, restore, "Swapping the volume", "Putting everything back", "nothing was replaced")
	s.intact()
	s.croft(0, "backup discard --yes")
}

func (s suite) truncated() {
	s.writeLater()
	// The app's own section is whole.
	s.shell(`dump=/postgres-postgres.sql
		restic dump --host postgres latest $dump | head -c -60 |
			restic backup --quiet --host postgres --tag cut --stdin --stdin-filename $dump`)
	s.croft(0, "backup list", "every database (truncated)")
	s.croft(2, restore, "nothing was replaced", "truncated")
	s.croft(1, "backup drill "+app, "truncated")
	s.untouched()
	s.shell("restic forget --quiet --tag cut --unsafe-allow-remove-all")
}

func (s suite) wrongPassword() {
	s.shell("echo other | restic key passwd --new-password-file /dev/stdin")
	s.croft(2, restore, "backup/password does not open")
	s.croft(1, "backup drill", "backup/password does not open")
	s.untouched()
	s.shell(`echo "$RESTIC_PASSWORD" | RESTIC_PASSWORD=other restic key passwd --new-password-file /dev/stdin`)
	s.weakenKey()
}

func (s suite) interrupted() {
	_ = s.signal(os.Interrupt, "Stopping", restore) // it finishes the swap, and may then report the interrupt
	s.restored()
	s.discard()
	s.writeLater()
}

func (s suite) killed() {
	for _, step := range []string{"Loading a copy of the volume", "Loading a copy of the database"} {
		s.kill(step, restore)
		s.intact()
	}
	for _, step := range []string{"Stopping", "Swapping the volume", "Swapping the database", "Starting"} {
		s.writeLater()
		s.kill(step, restore)
		s.croft(2, "backup discard --yes", "cut short")
		s.croft(0, restore, "Finishing the restore")
		s.restored()
		s.discard()
	}
}

func (s suite) retention() {
	hosts := regexp.MustCompile(`"hostname":"([^"]+)"`).FindAllStringSubmatch(s.shell("restic snapshots --json"), -1)
	namespaces, running := map[string]bool{}, s.Instances(s.t)
	for _, host := range hosts {
		// An app that was removed keeps its snapshots.
		if running[host[1]] != "" {
			namespaces[host[1]] = true
		}
	}
	if !namespaces[app] || !namespaces["postgres"] {
		s.t.Fatalf("there are snapshots of %v", namespaces)
	}
	for namespace := range namespaces {
		// Of five on one day, restic keeps the last three and the oldest.
		s.shell(`for hour in 1 2 3 4 5; do
			echo old | restic backup --quiet --host ` + namespace + ` --tag old --stdin --time "2020-01-01 0$hour:00:00"
			echo old | restic backup --quiet --host ` + namespace + ` --tag only:gone,set:$hour --stdin
		done`)
		s.Expire(s.t, namespace)
		left := strings.Count(s.shell("restic snapshots --json --tag old --host "+namespace), `"short_id"`)
		s.equal("the number of old snapshots of "+namespace, strconv.Itoa(left), "4")
		left = strings.Count(s.shell("restic snapshots --json --tag only:gone --host "+namespace), `"short_id"`)
		s.equal("the number of another app's sets", strconv.Itoa(left), "5")
	}
	s.shell("restic forget --quiet --tag old --tag only:gone --unsafe-allow-remove-all")
}
