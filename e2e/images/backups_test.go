//go:build linux && (full || release)

package images

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// A wiki is a platform with the apps of testdata/apps/backups.yaml.
type wiki struct{ *platform }

func (w wiki) query(statement string) (string, error) {
	const script = `MYSQL_PWD=$MARIADB_PASSWORD mariadb -u wiki -N wiki -e "$0"`
	r := w.Try("", "exec", "wiki.db", "sh", "-c", script, statement)
	if r.Code != 0 {
		return "", fmt.Errorf("%s: %s", statement, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout), nil
}

// payments counts them, and demands that the other table agrees.
func (w wiki) payments() int {
	w.TB.Helper()
	answer, err := w.query("SELECT count(*), sum(amount) - (SELECT amount FROM total) FROM payments")
	must(w.TB, err)
	count, difference, _ := strings.Cut(answer, "\t")
	must(w.TB, differs("0", difference))
	number, err := strconv.Atoi(count)
	must(w.TB, err)
	return number
}

func (w wiki) awaitPayments(moreThan int) {
	w.TB.Helper()
	eventually(w.TB, "payments are being made", func() error {
		answer, err := w.query(fmt.Sprintf("SELECT count(*) > %d FROM payments", moreThan))
		if err != nil {
			return err
		}
		return differs("1", answer)
	})
}

// owners returns those of a file of each container, as that container sees them.
func (w wiki) owners() string {
	w.TB.Helper()
	const stat = "stat -c '%n %u:%g %a' "
	return w.shell("wiki", stat+"/pages/private /pages/shared /scans/by-wiki /scans/by-scanner") +
		w.shell("wiki.search", stat+"/index/words; cat /pages/shared") +
		w.Croft("run", "wiki", "report")
}

// restoresSound backs MariaDB up while it is written to, and restores it over later data and onto an empty machine.
func restoresSound(t *testing.T, m *machine) {
	t.Helper()
	w := wiki{newPlatform(t, m, "bare")}
	w.registry.push(t, "mariadb:11", mariadbImage(t))
	w.addAppsFrom("backups")
	w.upAll()
	w.shell("scanner", "umask 077; echo scan >/scans/by-scanner")
	w.Edit("{path: /scans, host: /srv/scans}", "{path: /scans, folder: scans}")
	w.upAll()
	w.shell("wiki", "umask 077; touch /pages/private /scans/by-wiki; umask 027; echo page >/pages/shared")
	w.shell("wiki.search", "umask 077; touch /index/words")
	owners := w.owners()
	contains(t, owners, "/pages/private 1000:2000 600\n", "/scans/by-scanner 1005:2000 600\n",
		"/index/words 1001:70001 600\npage\n", "1002:1004 600\n")

	w.awaitPayments(50)
	_, err := w.query("CREATE TABLE marker AS SELECT 'before' AS text")
	must(t, err)
	least := w.payments()
	contains(t, w.Croft("backup", "now"), "the dump of wiki.db\n", "the volume reports of wiki\n", "the folder scans\n")
	w.awaitPayments(w.payments())
	_, err = w.query("UPDATE marker SET text = 'after'")
	must(t, err)
	w.shell("wiki", "rm /pages/private")

	checkRestored := func() {
		t.Helper()
		marker, err := w.query("SELECT text FROM marker")
		must(t, err)
		must(t, differs("before", marker))
		count := w.payments()
		if count < least {
			t.Errorf("%d payments came back, of at least %d", count, least)
		}
		must(t, differs(owners, w.owners()))
		w.awaitPayments(count)
	}
	w.Croft("backup", "restore", "wiki", "--yes")
	checkRestored()

	repository, kept := filepath.Join(w.State, "backups"), w.State+".backups"
	password := w.Secret("backup/password")
	must(t, os.Rename(repository, kept))
	w.Croft("down", "--purge", "--yes")
	w.SetSecret("backup/password", password)
	w.upAll()
	must(t, os.Rename(kept, repository))
	w.Croft("backup", "restore", "--all", "--yes")
	checkRestored()
}
