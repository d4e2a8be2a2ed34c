//go:build linux && (full || release)

package images

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// The programs of the app that is upgraded. Each notes its start. A working one also writes as it stops, and a broken
// one migrates the rows and the files before it fails.
const (
	workingVersion = `echo $VERSION >>/data/starts; trap 'echo stopped >/data/last; exit' TERM; croft-echo & wait`
	brokenVersion  = `echo $VERSION >>/data/starts; echo migrated >/data/note
		LISTEN=127.0.0.1:9999 croft-echo &
		until wget -qO- --post-data 'DELETE FROM notes' 'http://127.0.0.1:9999/errand/sql?at=$DATABASE_URL'; do
			sleep 0.1
		done
		exit 1`
)

const upgradedApps = `  notes:
    image: "REGISTRY/notes:1.0"   # a comment that stays
    port: 8080
    database: true
    env: {DATABASE_URL: ((database.url))}
    volumes: {data: {path: /data}}
  plain:
    image: REGISTRY/echo:1.0
    port: 8080
    env: {GREETING: hello}
`

func (s *server) pushNotes(tag, version, script string) {
	s.TB.Helper()
	s.registry.push(s.TB, "notes:"+tag, newImage(s.TB, echoLayer, v1.Config{
		User: "nobody", Entrypoint: []string{"sh", "-c", script},
		Env: []string{"ERRANDS=1", "LISTEN=:8080", "VERSION=" + version},
	}))
}

// serveNotes starts the server with notes 1.0, which gets a row and a file.
func (s *server) serveNotes() {
	s.TB.Helper()
	s.pushNotes("1.0", "1.0", workingVersion)
	s.serve()
	s.echo("notes").sql("CREATE TABLE notes (body text); INSERT INTO notes VALUES ('first')")
	s.echo("notes").do("write", "/data/note", "first")
}

// expectVersion demands the version that runs, the first data alone, and the versions that have started on the files.
func (s *server) expectVersion(version, starts string) {
	s.TB.Helper()
	notes := s.echo("notes")
	must(s.TB, differs([]string{version, "first", "first", starts}, []string{
		s.versionOf("notes"),
		notes.sql("SELECT string_agg(body, ' ' ORDER BY body) FROM notes"),
		notes.do("read", "/data/note", ""),
		strings.Join(strings.Fields(notes.do("read", "/data/starts", "")), " "),
	}))
}

func (s *server) versionOf(app string) string {
	s.TB.Helper()
	return strings.TrimSpace(s.Croft("exec", "--server", app, "sh", "-c", "echo $VERSION"))
}

// serveBroken runs a serve that leaves notes failing, and returns both its streams.
func (s *server) serveBroken() string {
	s.TB.Helper()
	r := s.Try("", "serve", "--detach")
	contains(s.TB, fmt.Sprint("exit ", r.Code, "\n", r.Stderr), "exit 1\n", "\n  croft rollback notes\n")
	return r.Stdout + r.Stderr
}

// filesAtRest describes every file of the project and of the state that running programs do not change.
func (s *server) filesAtRest() map[string]string {
	s.TB.Helper()
	busy := regexp.MustCompile(`/server/(logs|data/postgres|croft-images/engine|croft-jobs.json)$`)
	files := map[string]string{}
	for _, root := range []string{s.Dir, s.State} {
		must(s.TB, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case busy.MatchString(path) && entry.IsDir():
				return fs.SkipDir
			case !busy.MatchString(path) && entry.Type().IsRegular():
				content, err := os.ReadFile(path)
				files[path] = string(content)
				return err
			}
			files[path] = entry.Type().String()
			return nil
		}))
	}
	return files
}

// planIn returns the rows that follow a heading, each with single spaces.
func planIn(output, heading string) (rows []string) {
	_, rest, _ := strings.Cut(output, heading+"\n")
	for line := range strings.Lines(rest) {
		if !strings.HasPrefix(line, "  ") {
			break
		}
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	return rows
}

func TestFullAServeSaysWhatItChangesAndAFailedUpgradeIsRolledBack(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	s.addApps(upgradedApps)
	secretsBefore := s.Read("secrets.sops.yaml")
	contains(t, s.Croft("serve", "--dry-run"), "The server is not running", "notes, plain")
	if _, err := os.Stat(s.stateDir()); err == nil || s.Read("secrets.sops.yaml") != secretsBefore {
		t.Fatal("a dry run has made the state, or a secret")
	}
	s.serveNotes()
	contains(t, s.Croft("serve", "--dry-run"), "Nothing would start, restart, reload or stop.")
	s.Refused("rollback notes --yes", "has no upgrade to roll back")

	t.Log("An image that cannot be pulled changes nothing, not even what else was edited.")
	pids := s.PIDs()
	s.Edit("notes:1.0", "notes:2.0")
	s.Edit("hello", "goodbye")
	s.Refused("serve --detach", "nothing was changed", "notes:2.0")
	s.Croft("run", "--server", "croft", "upkeep")
	must(t, differs(pids, s.PIDs()))

	t.Log("A dry run touches nothing, and foresees what the serve then does.")
	s.pushNotes("2.0", "2.0", brokenVersion)
	s.addApps("  fresh:\n    image: REGISTRY/echo:1.0\n    port: 8080\n    hosts: [example.org]\n" +
		"    expose: edge\n    login: none\n    database: true\n    volumes: {data: {path: /data}}\n")
	files, requests := s.filesAtRest(), s.registry.requests("/")
	foreseen := planIn(s.Croft("serve", "--dry-run"), "This would:")
	must(t, differs(files, s.filesAtRest()))
	must(t, differs(requests, s.registry.requests("/")))
	must(t, differs(pids, s.PIDs()))
	address := s.registry.address()
	contains(t, strings.Join(foreseen, "\n"), "upgrade notes from "+address+"/notes:1.0 to "+address+"/notes:2.0",
		"back up notes first", "start fresh", "notes, plain", "reload ")
	s.echo("notes").do("write", "/data/last", "running")
	output := s.serveBroken()
	must(t, differs(foreseen, planIn(output, "This will:")))
	contains(t, s.Try("", "status", "--server").Stderr, "croft rollback notes")
	must(t, differs("0\n", s.Croft("exec", "--server", "postgres", "psql", "-d", "notes", "-Atc",
		"SELECT count(*) FROM notes")))

	t.Log("Neither a second attempt nor a prune takes the way back.")
	good := strings.Replace(s.Read("croft.yaml"), "notes:2.0", "notes:1.0", 1)
	s.pushNotes("2.1", "2.1", brokenVersion)
	upgraded := s.Try("", "upgrade", "notes")
	contains(t, upgraded.Stdout+upgraded.Stderr, "from 2.0 to 2.1", "which backs each app up first")
	contains(t, s.Croft("upgrade", "notes"), "There is nothing to upgrade.")
	contains(t, s.serveBroken(), "the way back to notes")
	pruned := s.Croft("images", "prune", "--server")
	must(t, differs([]string{"notes:2.0"}, regexp.MustCompile(`notes:[\d.]+`).FindAllString(pruned, -1)))

	t.Log("The rollback needs no registry, and serves no other edit.")
	s.registry.stop()
	pids = s.PIDs()
	s.Edit("goodbye", "unserved")
	s.Refused("rollback notes", "add --yes")
	contains(t, s.Croft("rollback", "notes", "--yes"), "the database of notes", "Rolled notes back")
	s.expectVersion("1.0", "1.0 1.0")
	must(t, differs("stopped\n", s.echo("notes").do("read", "/data/last", "")))
	after := s.PIDs()
	delete(pids, "notes")
	delete(after, "notes")
	must(t, differs(pids, after))
	s.Edit("unserved", "goodbye")
	must(t, differs(good, s.Read("croft.yaml")))
	s.Refused("rollback notes --yes", "has no upgrade to roll back")

	t.Log("The server starts from the old image by itself, and the next serve agrees.")
	s.killCroft()
	s.Croft("internal-duty", "upkeep", s.stateDir())
	s.expectVersion("1.0", "1.0 1.0 1.0")
	contains(t, s.serve(), "Nothing has changed")
	withoutFresh, _, _ := strings.Cut(good, "  fresh:")
	s.Write("croft.yaml", withoutFresh)
	if rows := planIn(s.serve(), "This will:"); !slices.Contains(rows, "stop fresh") {
		t.Errorf("a serve that removed an app announced %q", rows)
	}
}
