//go:build linux && release

package images

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/croft/croft/internal/programs/imagelock"
)

// dumpedService has a dump, whose first load hangs.
const dumpedService = `    services:
      store:
        image: REGISTRY/echo:1.0
        port: 8080
        volumes: {store: {path: /store, backup: false}}
        backup:
          dump: [cat, /store/value]
          load: [sh, -c, '[ -e /store/seen ] || { touch /store/seen; sleep 600; }; cat >/store/value']
  plain:
`

func TestReleaseUpgradesAreBackedUpOrRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	repository := filepath.Join(filepath.Dir(s.Dir), "disk", "backups")
	must(t, os.MkdirAll(repository, 0o755))
	s.Edit("apps:", "backup: {repository: '"+repository+"'}\napps:")
	s.addApps(upgradedApps)
	s.serveNotes()
	s.pushNotes("2.0", "2.0", workingVersion)
	s.pushNotes("3.0", "3.0", workingVersion)

	t.Log("With the repository gone, neither a running nor a stopped server upgrades.")
	must(t, os.Rename(repository, repository+".unplugged"))
	s.Edit("notes:1.0", "notes:2.0")
	pids := s.PIDs()
	s.Refused("serve --detach", "notes could not be backed up", "is gone from", "croft serve --no-backup")
	must(t, differs(pids, s.PIDs()))
	s.Croft("down", "--server")
	s.Refused("serve --detach", "notes could not be backed up")
	contains(t, s.Try("", "status", "--server").Stderr, "not running")

	t.Log("A stopped server makes the backup without starting the old version.")
	must(t, os.Rename(repository+".unplugged", repository))
	contains(t, s.serve(), "Backing up notes")
	s.expectVersion("2.0", "1.0 2.0")

	t.Log("An upgrade that became ready is rolled back too, after its set would have expired.")
	s.echo("notes").sql("INSERT INTO notes VALUES ('second')")
	for range 3 {
		s.Croft("backup", "now", "notes", "--server")
	}
	s.Croft("run", "--server", "croft", "expire")
	s.Croft("down", "--server")
	s.Croft("rollback", "notes", "--yes")
	s.expectVersion("1.0", "1.0 1.0")

	t.Log("A server that has not taken its repository over upgrades only when told to do without a backup.")
	other := exec.Command(filepath.Join(supplies.Bin["restic"], "restic"), "backup", "--no-cache", "--repo", repository,
		"--host=notes", "--tag=installation:other", filepath.Join(s.Dir, "croft.yaml"))
	other.Env = []string{"RESTIC_PASSWORD=" + s.Secret("backup/password")}
	must(t, other.Run())
	s.Edit("notes:1.0", "notes:3.0")
	s.Refused("serve --detach", "notes could not be backed up", "backup take-over")
	contains(t, s.serve("--no-backup"), "not back up")
	s.Refused("rollback notes", "the upgrade made no backup")
	s.Croft("rollback", "notes", "--yes")
	s.expectVersion("1.0", "1.0 1.0 3.0 1.0")

	t.Log("An app with no data needs no backup, and a digest in the lock is an upgrade like any other.")
	s.Croft("pin")
	contains(t, s.serve(), "Nothing has changed")
	lock, err := imagelock.Load(s.Dir)
	must(t, err)
	name := s.registry.address() + "/echo:1.0"
	s.registry.push(t, "echo:1.0", echoImage(t, "rebuilt"))
	s.Croft("pin", "--update")
	contains(t, s.serve(), "plain from "+name+"@sha256:", "Restarted plain.")
	must(t, differs("rebuilt", s.versionOf("plain")))
	s.Croft("rollback", "plain", "--yes")
	must(t, differs("1.0", s.versionOf("plain")))
	contains(t, s.Read("croft.yaml"), "image: "+name+"@"+lock[name]+"\n")
	contains(t, s.serve(), "Nothing has changed")
}

func TestReleaseARollbackThatIsCutShortIsFinished(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	s.addApps(strings.Replace(upgradedApps, "  plain:\n", dumpedService, 1))
	s.serveNotes()
	inStore := func(script string) string { return s.Croft("exec", "--server", "notes.store", "sh", "-ec", script) }
	inStore("echo before >/store/value")

	t.Log("A service's image is an upgrade of its app. Another app has the same one, through an alias.")
	s.registry.push(t, "echo:2.0", echoImage(t, "2.0"))
	images, anchor := regexp.MustCompile(`image: \S+/echo:1.0`), "image: &echo "+s.registry.address()+"/echo:2.0"
	s.Write("croft.yaml", images.ReplaceAllString(s.Read("croft.yaml"), "image: *echo"))
	s.Edit("image: *echo", anchor)
	contains(t, s.serve(), "notes.store from", "plain from", "Backing up notes")
	inStore("echo after >/store/value")
	s.echo("notes").sql("INSERT INTO notes VALUES ('second')")

	rollback := s.Command("rollback", "notes", "--yes")
	must(t, rollback.Start())
	eventually(t, "the load has begun", func() error {
		_, err := os.Stat(filepath.Join(s.stateDir(), "data", "notes", "store", "seen"))
		return err
	})
	must(t, rollback.Process.Kill())
	_ = rollback.Wait() // it was killed
	s.Refused("backup restore --server", "croft rollback notes")
	r := s.Try("", "rollback", "notes", "--yes")
	contains(t, r.Stdout+r.Stderr, "Finishing the rollback", "Rolled notes back", "croft.yaml was not edited",
		"notes.store: image: "+s.registry.address()+"/echo:1.0")
	s.expectVersion("1.0", "1.0 1.0")
	must(t, differs("1.0 before\n", inStore("echo $VERSION $(cat /store/value)")))
	must(t, differs("2.0", s.versionOf("plain")))

	t.Log("The file that could not be edited is refused until it agrees.")
	s.Refused("serve --detach", "notes.store was rolled back from")
	s.Edit(anchor, "image: "+s.registry.address()+"/echo:1.0")
	s.Edit("*echo", s.registry.address()+"/echo:2.0")
	contains(t, s.serve(), "Nothing has changed")
}
