package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/backups"
)

func TestServicesAndSharedFoldersAreBackedUpAndRestored(t *testing.T) {
	t.Parallel()
	m := mishaps{platform: newPlatform(t, "service-backups")}
	m.Up()
	m.target = m.backupTarget("wiki")
	m.writeWiki("first")
	m.Croft("backup", "now", "tidy")
	backups.WeakenKey(t, m.target)

	m.run(t, "each container has its own dump, and a service loads alone", mishaps.servicesDumpAndLoad)
	m.run(t, "a dump under a former name is reported, and can be fetched", mishaps.dumpOfAFormerName)
	m.run(t, "a dump that fails or is cut short is never taken", mishaps.badServiceDumps)
	m.run(t, "a load that fails or is killed loses nothing", mishaps.badServiceLoads)
	m.run(t, "a service takes a dump from elsewhere, with a folder that no backup covers", mishaps.loadsIntoAService)
	m.run(t, "a service is stopped for the read, and a job's volume comes back", mishaps.stopsAServiceAlone)
	m.run(t, "a shared folder is no app's", mishaps.sharedFolders)
	m.run(t, "edits of a shared folder lose none of its files", mishaps.editsOfFolders)
}

// writeWiki gives each container of the wiki the same marker, and readWiki returns all three.
func (m mishaps) writeWiki(marker string) {
	m.in("wiki", `echo `+marker+` >"$D/index"`)
	m.in("wiki.db", `echo `+marker+` >"$D/rows"`)
	m.in("wiki.worker", `echo `+marker+` >"$D/next"`)
}

func (m mishaps) readWiki() string {
	return strings.Join([]string{
		m.in("wiki", `cat "$D/index"`), m.in("wiki.db", `cat "$D/rows"`), m.in("wiki.worker", `cat "$D/next"`),
	}, " ")
}

// restarted runs some work, and names those of some containers that have another process afterwards.
func (m mishaps) restarted(containers string, work func()) string {
	before := m.PIDs()
	work()
	m.AwaitHealthy()
	after := m.PIDs()
	isSame := func(name string) bool { return before[name] == after[name] }
	return strings.Join(slices.DeleteFunc(strings.Fields(containers), isSame), " ")
}

const everyContainer = "wiki wiki.db wiki.worker mill mill.store shelf"

func (m mishaps) servicesDumpAndLoad() {
	m.expect(0, "backup now wiki", "the dump of wiki.db\n", "the dump of wiki\n", "the volume queue of wiki\n")
	contains(m.TB, m.restic("restic snapshots --json"), `"/wiki-wiki.dump"`, `"/wiki-wiki-db.dump"`)
	m.expect(0, "backup drill wiki", "the dump of wiki.db")
	m.expect(0, "backup files wiki", " db.dump\n", " wiki.dump\n", " queue/next\n")
	m.expect(0, "backup get wiki db.dump --to fetched")
	must(m.TB, differs("first\n", m.Read("fetched/db.dump")))

	m.writeWiki("second")
	restarted := m.restarted(everyContainer, func() { m.expect(0, "backup restore wiki --yes") })
	must(m.TB, differs("wiki wiki.db wiki.worker", restarted))
	must(m.TB, differs("first first first", m.readWiki()))
	must(m.TB, differs("db", m.in("wiki.db", `cat "$D/beside"`)))
	must(m.TB, differs("db\nmain\nworker", m.in("wiki", `cat "$D/beside"`)))

	m.writeWiki("third")
	m.expect(0, "backup restore wiki --yes --dump --service db")
	must(m.TB, differs("third first third", m.readWiki()))
	m.expect(0, "backup restore wiki --yes --service worker")
	must(m.TB, differs("third first first", m.readWiki()))
	m.expect(2, "backup restore wiki --yes --service cache", `nothing of a service "cache"`)
	m.expect(2, "backup now wiki.db", "is backed up with its app")

	m.Croft("down")
	must(m.TB, os.RemoveAll(filepath.Join(m.State, "data", "wiki", "tables")))
	const restore = "backup restore wiki --dump --service db --local"
	m.expect(1, "up --detach", restore)
	m.expect(0, restore+" --yes", "will not be kept")
	m.AwaitHealthy()
	must(m.TB, differs("third first first", m.readWiki()))
}

func (m mishaps) dumpOfAFormerName() {
	m.restic(`echo rows | restic backup --host wiki --tag set:former --stdin --stdin-filename /wiki-wiki-old.dump`)
	const wayOut = "croft backup get wiki old.dump --snapshot"
	m.expect(2, "backup restore wiki --yes --service old", "holds the dump of wiki.old", wayOut)
	m.expect(0, "backup get wiki old.dump --to fetched")
	must(m.TB, differs("rows\n", m.Read("fetched/old.dump")))
	m.restic("restic forget --quiet --tag set:former --unsafe-allow-remove-all")

	original := m.Read("croft.yaml")
	m.Write("croft.yaml", strings.NewReplacer(" db:", " maria:", "services.db.", "services.maria.").Replace(original))
	m.Up()
	m.expect(2, "backup restore wiki --yes", "nothing was replaced", "holds the dump of wiki.db", "get wiki db.dump")
	m.Write("croft.yaml", original)
	m.Up()
	must(m.TB, differs("third first first", m.readWiki()))
}

func (m mishaps) badServiceDumps() {
	m.in("wiki.db", `rm "$D/rows"`)
	m.expect(1, "backup now wiki", "back up wiki.db: its dump command failed", "the dump of wiki.db (partial)")
	m.in("wiki.db", `printf '%s\n' '-- MariaDB dump 10.19' 'INSERT INTO t VALUES (1),' >"$D/rows"`)
	m.expect(1, "backup now wiki", "is truncated", "the dump of wiki.db (partial)")
	m.expect(0, "backup restore wiki --yes", "is passed over")
	must(m.TB, differs("first first first", m.readWiki()))

	// A cluster's job takes the end of its connection for the end of the dump.
	m.restic(`echo '-- MariaDB dump 10.19' |
		restic backup --host wiki --tag set:cut --stdin --stdin-filename /wiki-wiki-db.dump`)
	m.expect(2, "backup restore wiki --yes --service db", "nothing was replaced", "is truncated")
	m.restic("restic forget --quiet --tag set:cut --unsafe-allow-remove-all")
	m.Croft("backup", "now", "wiki")
}

func (m mishaps) badServiceLoads() {
	m.writeWiki("newest")
	m.in("wiki.db", `echo 'echo no room >&2; exit 7' >"$D/hook"`)
	out := m.expect(2, "backup restore wiki --yes", "the load command of wiki.db failed", "no room", "its load failed",
		"to try again: croft backup restore wiki --dump --service db --snapshot")
	m.AwaitHealthy()
	m.in("wiki.db", `: >"$D/hook"`)
	back := regexp.MustCompile(`to go back, give (--snapshot \S+)`).FindStringSubmatch(out)
	m.expect(0, "backup restore wiki --dump --service db --yes "+back[1])
	must(m.TB, differs("first newest first", m.readWiki()))

	m.in("wiki.db", `touch "$D/damaged"`)
	m.Croft("down")
	m.expect(1, "up --detach")
	m.expect(2, "backup restore wiki --yes --service db",
		"the dump of wiki.db was not loaded", "--service db --snapshot")
	m.in("wiki.db", `rm "$D/damaged"`)
	m.Up()
	must(m.TB, differs("first newest first", m.readWiki()))

	// This load lasts until its hook is emptied.
	m.in("wiki.db", `echo 'while test -s "$D/hook"; do sleep 0.1; done' >"$D/hook"`)
	killed := m.Command("backup", "restore", "wiki", "--service", "db", "--yes")
	progress, err := killed.StderrPipe()
	must(m.TB, err)
	must(m.TB, killed.Start())
	for lines := bufio.NewScanner(progress); lines.Scan() && lines.Text() != "Loading the dump of wiki.db"; {
		m.TB.Log(lines.Text())
	}
	must(m.TB, killed.Process.Kill())
	_ = killed.Wait()
	m.Try("", "up", "--detach")
	must(m.TB, differs("db", m.in("wiki.db", `ls "$S"`)))
	contains(m.TB, m.Component("wiki.worker").Reason, "run croft backup restore again")
	m.in("wiki.db", `: >"$D/hook"`)
	m.expect(0, "backup restore", "Finishing the restore that was cut short")
	m.AwaitHealthy()
	must(m.TB, differs("first first first", m.readWiki()))
}

func (m mishaps) loadsIntoAService() {
	m.writeWiki("former")
	m.Write("rows.sql", "brought\n")
	must(m.TB, os.Mkdir(filepath.Join(m.Dir, "brought"), 0o755))
	m.Write("brought/hook", "")
	m.expect(2, "backup load wiki.worker rows.sql --yes", "a dump can go to wiki.db or wiki.wiki")
	m.expect(2, "backup load wiki brought --yes", "give one --volume NAME", "queue")
	m.expect(2, "backup load wiki brought --volume scans --yes", "is a shared folder")
	m.expect(0, "backup load wiki.db rows.sql brought --volume tables --yes", "the dump of wiki.db")
	m.AwaitHealthy()
	must(m.TB, differs("former brought former", m.readWiki()))
	must(m.TB, differs("db", m.in("wiki.db", `cat "$D/beside"`)))

	kept := m.expect(2, "backup discard", "tables.croft-old-")
	m.Croft("backup", "load", "wiki.db", "--yes", regexp.MustCompile(`/.*-wiki\.db\.dump`).FindString(kept))
	must(m.TB, differs("former former former", m.readWiki()))
	m.expect(0, "backup discard --yes")
	m.expect(0, "backup discard", "Nothing is kept")
}

func (m mishaps) stopsAServiceAlone() {
	restarted := m.restarted(everyContainer, func() { m.expect(0, "backup now mill", "Stopping mill.store") })
	must(m.TB, differs("mill.store", restarted))
	if files := m.expect(0, "backup files mill", "signs/main"); strings.Contains(files, "signs/store") {
		m.TB.Errorf("the service ran while its volume was read:\n%s", files)
	}

	m.Croft("run", "tidy", "sweep")
	m.expect(0, "backup now tidy", "the volume notes of tidy")
	m.Croft("run", "tidy.sweep")
	m.expect(0, "backup restore tidy --yes")
	m.Croft("run", "tidy", "sweep")
	runs, err := os.ReadFile(filepath.Join(m.State, "data", "tidy", "notes", "runs"))
	must(m.TB, err)
	must(m.TB, differs("run\nrun\n", string(runs)))
}

func (m mishaps) sharedFolders() {
	scan := func() string { return m.in("mill", `cat "$F/bills/gas"`) }
	m.in("wiki", `mkdir "$F/bills"; echo before >"$F/bills/gas"; touch "$F/half.tmp"`)
	all := m.expect(0, "backup now")
	if strings.Count(all, "the folder scans\n") != 1 || strings.Contains(all, "media") {
		m.TB.Errorf("scans is not backed up once, or media is unasked:\n%s", all)
	}
	m.expect(0, "backup drill scans", "the folder scans", "1 file\n")
	m.expect(0, "backup files folders.scans", " bills/gas\n")
	m.expect(0, "backup get scans bills/gas --to fetched")
	must(m.TB, differs("before\n", m.Read("fetched/gas")))
	m.expect(2, "backup now media", "set folders.media.backup")
	m.expect(2, "backup restore mill --volume inbox --yes", "name folders.scans instead")

	m.in("wiki", `echo after >"$F/bills/gas"`)
	m.expect(0, "backup restore mill --yes")
	m.expect(0, "backup restore --all --without-folders --yes")
	must(m.TB, differs("after", scan()))
	restarted := m.restarted(everyContainer, func() {
		m.expect(0, "backup restore scans --yes", "croft stops mill and wiki", "only in the old folder")
	})
	must(m.TB, differs("wiki wiki.db wiki.worker mill mill.store", restarted))
	must(m.TB, differs("before", scan()))
	m.expect(0, "backup discard --yes", "scans.croft-old-", "is in no snapshot")

	m.Croft("down")
	must(m.TB, os.RemoveAll(filepath.Join(m.State, "folders")))
	m.expect(1, "up --detach", "the folder scans is gone", "backup restore folders.scans --local")
	must(m.TB, differs("failed", m.Component("mill").State))
	m.expect(2, "backup now scans", "the folder scans is gone")
	m.expect(0, "backup restore --all --yes")
	m.AwaitHealthy()
	must(m.TB, differs("before", scan()))
}

func (m mishaps) editsOfFolders() {
	m.in("shelf", `echo kept >"$F/novel"`)
	const folder = "  books: {host: /srv/books/}\n"
	m.Edit("folders:\n", "folders:\n"+folder)
	m.Edit("{books: {host: /srv/books}}", "{books: {folder: books}}")
	if out := m.Up(); strings.Contains(out, "no owner") {
		m.TB.Errorf("a host volume that became a folder has left data:\n%s", out)
	}
	must(m.TB, differs("kept", m.in("shelf", `cat "$F/novel"`)))

	m.Edit(folder, "")
	m.Edit("{books: {folder: books}}", "{books: {scratch: true}}")
	m.Up()
	m.expect(0, "data list", "folders.books")
	m.expect(0, "data delete folders.books --yes", "left for you to delete")
	m.expect(0, "data list", "All data has an owner")
	_, err := os.Stat(filepath.Join(m.State, "folders", "books", "novel"))
	must(m.TB, err)
}
