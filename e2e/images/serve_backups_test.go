//go:build linux && (full || release)

package images

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/e2e/backups"
)

// backedUpNotes has a database, a volume, and a file that croft.yaml names.
const backedUpNotes = `  notes:
    image: REGISTRY/echo:1.0
    port: 8080
    database: true
    env: {DATABASE_URL: ((database.url))}
    files: {/etc/notes.conf: {from: conf/notes.conf}}
    volumes: {data: {path: /data}}
`

// addBackedUpNotes adds the app that writeNotes and expectNotes use.
func (s *server) addBackedUpNotes() {
	s.TB.Helper()
	s.addApps(backedUpNotes)
	must(s.TB, os.Mkdir(filepath.Join(s.Dir, "conf"), 0o755))
	s.Write("conf/notes.conf", "settings")
}

func (s *server) writeNotes(text string) {
	s.TB.Helper()
	notes := s.echo("notes")
	notes.do("write", "/data/note", text)
	notes.sql("DROP TABLE IF EXISTS marker")
	notes.sql("CREATE TABLE marker AS SELECT '" + text + "'::text AS text")
}

func (s *server) expectNotes(text string) {
	s.TB.Helper()
	notes := s.echo("notes")
	must(s.TB, differs([]string{text, text, "settings"}, []string{
		notes.do("read", "/data/note", ""), notes.sql("SELECT text FROM marker"),
		notes.do("read", "/etc/notes.conf", ""),
	}))
}

// backUpTo gives croft.yaml the keys of backup, in YAML's flow style.
func (s *server) backUpTo(keys string) {
	s.TB.Helper()
	before, after, _ := strings.Cut(s.Read("croft.yaml"), "\nbackup: ")
	if _, rest, found := strings.Cut(after, "\n"); found {
		s.Write("croft.yaml", before+"\n"+rest)
	}
	s.Edit("\napps:", "\nbackup: {"+keys+"}\napps:")
}

// newSpare returns an empty machine that has only the key of a server's operator.
func (s *server) newSpare(tb testing.TB) *server {
	tb.Helper()
	spare := newServer(tb, rootsMachine(tb))
	must(tb, os.RemoveAll(spare.Dir))
	must(tb, os.Mkdir(spare.Dir, 0o755))
	spare.Env = append(spare.Env, "SOPS_AGE_KEY_FILE="+s.Dir+".key")
	return spare
}

// newDisk returns the place of a repository, whose parent stands for a mount point.
func newDisk(tb testing.TB) string {
	tb.Helper()
	folder, err := supplies.Workspace.NewFolder()
	must(tb, err)
	must(tb, os.Mkdir(filepath.Join(folder, "usb"), 0o755))
	return filepath.Join(folder, "usb", "backups")
}

// resticShell returns a function that makes commands which run in a folder, with restic's variables.
func resticShell(repository, password, dir string) func(context.Context, string) *exec.Cmd {
	return func(ctx context.Context, script string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "sh", "-c", script)
		cmd.Dir, cmd.Env = dir, []string{
			"PATH=" + supplies.Bin["restic"] + ":" + os.Getenv("PATH"), "RESTIC_REPOSITORY=" + repository,
			"RESTIC_PASSWORD=" + password, "RESTIC_CACHE_DIR=" + supplies.Workspace.Dir + "/restic-cache",
		}
		return cmd
	}
}

// weakenKey makes the repository whose files are in a folder quick to open.
func (s *server) weakenKey(t *testing.T, folder string) {
	t.Helper()
	shell := resticShell(folder, s.Secret("backup/password"), "/")
	backups.WeakenKey(t, backups.Target{Repository: folder, Shell: shell})
}

// A backupStatus is what status --json says of backups.
type backupStatus struct {
	Problems, Warnings []string
	Backups            struct {
		LastGood, LastDrill                time.Time
		DrillFailed, Missing, NotTakenOver bool
	}
	Jobs []struct {
		Name string
		Last struct{ Result, Reason string }
	}
}

func (s *server) backupStatus() (status backupStatus) {
	s.TB.Helper()
	must(s.TB, json.Unmarshal([]byte(s.Try("", "status", "--server", "--json").Stdout), &status))
	return status
}

// expectUnhealthy demands exit code 1 of a command, and that it says all that is wanted.
func (s *server) expectUnhealthy(command string, wanted ...string) {
	s.TB.Helper()
	r := s.Try("", strings.Fields(command)...)
	if r.Code != 1 {
		s.TB.Errorf("croft %s: exit %d, want 1\n%s%s", command, r.Code, r.Stdout, r.Stderr)
	}
	contains(s.TB, r.Stdout+r.Stderr, wanted...)
}
