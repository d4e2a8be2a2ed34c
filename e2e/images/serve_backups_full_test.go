//go:build linux && full

package images

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/secrets/sopsfile"
)

func TestFullAServerIsBackedUpRehearsedOnASpareAndTakenOver(t *testing.T) {
	t.Parallel()
	s, repository := newServer(t, rootsMachine(t)), newDisk(t)
	s.Edit("  glance: {enabled: false}\n", "")
	s.addBackedUpNotes()
	contains(t, s.serve(), "no backup leaves this machine")
	contains(t, s.Croft("status", "--server"), "no backup leaves this machine")
	s.writeNotes("first")

	t.Log("A location has to be one that a nightly job can use.")
	s.backUpTo("repository: backups")
	s.Refused("serve --detach", "backup.repository", "give the whole path")
	s.backUpTo(`repository: "sftp:nas:/backups"`)
	s.Refused("serve --detach", "name the user", "key: ((secret.NAME))")
	s.backUpTo("repository: " + filepath.Join(s.stateDir(), "kept"))
	s.Refused("serve --detach", "backup.repository", "which a purge deletes")
	s.backUpTo("repository: " + repository)
	contains(t, s.serve(), "on the same disk as the data")
	s.weakenKey(t, repository)

	contains(t, s.Croft("run", "--server", "croft", "backup"), "Made the set all-")
	s.writeNotes("second")
	s.missesANight()
	s.losesItsDisk(repository)

	t.Log("A spare machine needs the location and the key, and a forged password does not mislead it.")
	spare := s.newSpare(t)
	s.plantPassword(repository, "a stranger's")
	spare.Refused("backup recover "+filepath.Dir(repository), "no server has backed up")
	keyless := spare.Platform
	keyless.Env = []string{"HOME=" + spare.machine.home()}
	keyless.Refused("backup recover "+repository, "needs an operator's age key")
	s.Refused("backup recover "+repository, "nothing was written", "exists already")
	files := filesIn(t, repository)
	contains(t, spare.Croft("backup", "recover", repository), "conf/notes.conf", "backup take-over --server")
	must(t, differs(s.Read("croft.yaml"), spare.Read("croft.yaml")))
	spare.Write("croft.yaml", strings.ReplaceAll(spare.Read("croft.yaml"), s.network+".", spare.network+"."))

	t.Log("It restores beside the original, and leaves the repository as it was.")
	contains(t, spare.serve(), "belongs to another server")
	must(t, differs(true, spare.backupStatus().Backups.NotTakenOver))
	spare.Croft("backup", "restore", "--all", "--server", "--yes")
	spare.expectNotes("second")
	spare.Refused("backup now --server", "backup take-over --server")
	for _, duty := range []string{"backup", "expire"} {
		contains(t, spare.Croft("run", "--server", "croft", duty), "Nothing is done")
	}
	must(t, differs(files, filesIn(t, repository)))
	s.Croft("status", "--server")

	t.Log("Once it has taken over, the original stands down.")
	spare.Refused("backup take-over --server", "--yes")
	contains(t, spare.Croft("backup", "take-over", "--server", "--yes"), "this server's now")
	s.expectUnhealthy("status --server", "belongs to another server")
	s.Refused("backup now --server", "backup take-over --server")
	s.Croft("down", "--server")
	spare.Croft("backup", "now", "--server")

	t.Log("So does a server whose repository a cluster writes to.")
	inRepository := resticShell(repository, s.Secret("backup/password"), "/")
	must(t, inRepository(t.Context(), "echo dump | restic backup --host postgres --stdin").Run())
	// A run on the schedule may be in the way.
	eventually(t, "the server looks", func() error {
		return differs(0, spare.Try("", "run", "--server", "croft", "repository").Code)
	})
	contains(t, spare.Croft("logs", "--server", "croft.repository"), "belongs to a cluster")
	spare.expectUnhealthy("status --server", "belongs to a cluster")

	t.Log("A loss is accepted only when asked.")
	spare.Refused("backup start-over --server --yes", "is not lost")
	must(t, os.Rename(repository, repository+".covered"))
	spare.Refused("backup start-over --server", "--yes")
	spare.Croft("backup", "start-over", "--server", "--yes")
	contains(t, spare.Croft("status", "--server"), "none yet")

	t.Log("The one that was given up does not pass for the new one when that one's disk drops out.")
	must(t, errors.Join(os.RemoveAll(repository), os.Rename(repository+".covered", repository)))
	spare.Refused("backup now --server", "another is in its place")
	must(t, differs(true, spare.backupStatus().Backups.Missing))
	contains(t, spare.Croft("backup", "start-over", "--server", "--yes"), "goes on with that repository")
	contains(t, spare.Croft("backup", "list", "--server"), "notes")

	s.refusesAStrangersRepository(repository + "-forged")
}

// missesANight has the server off while a backup, an expiry and a drill were due.
func (s *server) missesANight() {
	s.TB.Helper()
	before := s.backupStatus().Backups.LastGood
	s.Croft("down", "--server")
	file := filepath.Join(s.stateDir(), "croft-jobs.json")
	content, err := os.ReadFile(file)
	var records map[string]map[string]any
	must(s.TB, errors.Join(err, json.Unmarshal(content, &records)))
	for _, name := range []string{"backup", "expire", "drill"} {
		records["croft."+name]["doneUntil"] = time.Now().AddDate(0, 0, -8)
		delete(records["croft."+name], "last")
	}
	content, err = json.Marshal(records)
	must(s.TB, errors.Join(err, os.WriteFile(file, content, 0o600)))
	s.serve()

	eventually(s.TB, "the runs are made up", func() error {
		results := map[string]string{}
		for _, job := range s.backupStatus().Jobs {
			results[job.Name] = job.Last.Result + job.Last.Reason
		}
		return differs("succeeded succeeded succeeded", results["backup"]+" "+results["expire"]+" "+results["drill"])
	})
	if now := s.backupStatus().Backups; !now.LastGood.After(before) || now.LastDrill.IsZero() || now.DrillFailed {
		s.TB.Errorf("after a backup at %v, the status has %+v", before, now)
	}
	page := s.signIn("glance").Expect(http.StatusOK, s.URL("glance")+"/api/pages/home/content/")
	contains(s.TB, page.Body, "Last good", "within the hour")
}

// losesItsDisk unplugs the disk, which leaves its mount point empty, and plugs it in again.
func (s *server) losesItsDisk(repository string) {
	s.TB.Helper()
	disk := filepath.Dir(repository)
	must(s.TB, errors.Join(os.Rename(disk, disk+".away"), os.Mkdir(disk, 0o755)))
	s.expectUnhealthy("status --server", "repository is gone", "backup start-over --server")
	must(s.TB, differs(true, s.backupStatus().Backups.Missing))
	contains(s.TB, s.serve(), "repository is gone")
	s.Refused("backup list --server", "repository is gone")
	s.Refused("backup now --server", "repository is gone")
	// The mount point can be removed only if nothing was made under it.
	must(s.TB, errors.Join(os.Remove(disk), os.Rename(disk+".away", disk)))
	s.Croft("status", "--server")
}

// plantPassword stores a password for the server's operators, as anyone could who can write to the storage.
func (s *server) plantPassword(repository, password string) {
	s.TB.Helper()
	store, err := sopsfile.Open(s.Dir)
	must(s.TB, err)
	encrypted, err := store.EncryptForOperators(fmt.Appendf(nil, `{"password": %q}`, password))
	must(s.TB, err)
	plant := resticShell(repository+"/croft-recovery", "", "/")(s.TB.Context(),
		`[ -d "$RESTIC_REPOSITORY" ] || restic --insecure-no-password init
		restic --insecure-no-password backup --stdin --stdin-filename /password.age`)
	plant.Stdin = bytes.NewReader(encrypted)
	must(s.TB, plant.Run())
}

// refusesAStrangersRepository makes a whole repository for the server's operators, without their key.
func (s *server) refusesAStrangersRepository(repository string) {
	s.TB.Helper()
	// That is a zip archive with nothing in it.
	must(s.TB, resticShell(repository, "a stranger's", "/")(s.TB.Context(), `restic init &&
		{ printf 'PK\005\006'; head -c 18 /dev/zero; } |
			restic backup --host croft.configuration --stdin --stdin-filename /configuration.zip`).Run())
	s.plantPassword(repository, "a stranger's")
	s.Refused("backup recover "+repository, "has never served their platform", "--yes")
}
