package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// The apps of these tests. Backups cover all of their data but the volume cache.
const (
	oneApp = "  one: {local: {command: [sleep, '9999']}, database: true, volumes: {data: {}},\n" +
		"    env: {DB: ((database.url)), DATA: ((volumes.data))}}\n"
	twoApp = "  two: {local: {command: [sleep, '9999']}, database: true,\n" +
		"    volumes: {files: {}, cache: {backup: false}, work: {scratch: true}},\n" +
		"    env: {DB: ((database.url)), DATA: ((volumes.files)), CACHE: ((volumes.cache)), W: ((volumes.work))}}\n"
)

// step runs a subtest on a platform that the next one needs in order, and so ends the test if it fails.
func (p *platform) step(t *testing.T, name string, run func()) {
	t.Helper()
	passed := t.Run(name, func(t *testing.T) {
		p.TB = t
		run()
	})
	if p.TB = t; !passed {
		t.FailNow()
	}
}

func (p *platform) variable(app, name string) string {
	p.TB.Helper()
	return strings.TrimSpace(p.Croft("exec", app, "printenv", name))
}

// fill gives an app a row and a file.
func (p *platform) fill(app string) {
	p.TB.Helper()
	database := connect(p.TB, p.variable(app, "DB"))
	_, err := database.Exec(p.TB.Context(), "CREATE TABLE kept AS SELECT current_user::text")
	must(p.TB, err)
	p.Croft("exec", app, "sh", "-c", `echo "$0" > "$DATA/kept"`, app)
}

// checkFilled demands what fill has stored, in a platform that is healthy.
func (p *platform) checkFilled(apps ...string) {
	p.TB.Helper()
	p.AwaitHealthy()
	for _, app := range apps {
		row := queryText(p.TB, connect(p.TB, p.variable(app, "DB")), "SELECT * FROM kept")
		must(p.TB, differs(strings.ReplaceAll(app, "-", ""), row))
		must(p.TB, differs(app+"\n", p.Croft("exec", app, "sh", "-c", `cat "$DATA/kept"`)))
	}
}

func (p *platform) countTables(app string) string {
	p.TB.Helper()
	const query = "SELECT count(*)::text FROM pg_tables WHERE schemaname = 'public'"
	return queryText(p.TB, connect(p.TB, p.variable(app, "DB")), query)
}

func (p *platform) deleteData(path string) {
	p.TB.Helper()
	must(p.TB, os.RemoveAll(filepath.Join(p.State, "data", path)))
}

func (p *platform) checkNoData(path string) {
	p.TB.Helper()
	if _, err := os.Stat(filepath.Join(p.State, "data", path)); !errors.Is(err, os.ErrNotExist) {
		p.TB.Errorf("data/%s is there: %v", path, err)
	}
}

// stopsAtLoss demands that an up fails, and advises exactly the given commands.
func (p *platform) stopsAtLoss(up string, advice ...string) string {
	p.TB.Helper()
	r := p.Try("", strings.Fields(up)...)
	var advised []string
	for _, match := range regexp.MustCompile(`(?m)^  croft (.*)$`).FindAllStringSubmatch(r.Stderr, -1) {
		advised = append(advised, match[1])
	}
	if err := differs(advice, advised); r.Code != 1 || err != nil || strings.Contains(r.Stdout, "is up") {
		p.TB.Fatalf("croft %s: exit %d, %v\n%s%s", up, r.Code, err, r.Stdout, r.Stderr)
	}
	return r.Stderr
}

// restoreAsAdvised demands that an up advises one restore, and that this alone brings everything back.
func (p *platform) restoreAsAdvised(up, restore, startEmpty string) {
	p.TB.Helper()
	restore = "backup restore " + restore + " --local"
	p.stopsAtLoss(up, restore, up+" --start-empty "+startEmpty)
	p.Croft(strings.Fields(restore + " --yes")...)
	p.checkFilled("one", "two")
}

func (p *platform) crash(name string) {
	p.TB.Helper()
	// It may have ended by itself without its files.
	if pid := p.Component(name).PID; pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func (p *platform) awaitHeldBack(name string) {
	p.TB.Helper()
	eventually(p.TB, name+" is held back", func() error {
		if c := p.Component(name); c.State != "failed" || !strings.Contains(c.Reason, "is gone") {
			return fmt.Errorf("%+v", c)
		}
		return nil
	})
}

func (p *platform) dropDatabase(name string) {
	p.TB.Helper()
	p.Croft("exec", "postgres", "sh", "-c", `dropdb --force "$0" --username=postgres`, name)
}

func TestLostDataStopsUpUntilItIsRestoredOrGivenUp(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("", oneApp+twoApp)
	p.Up()
	p.fill("one")
	p.fill("two")
	p.Croft("backup", "now")

	p.step(t, "a volume, while the app runs", func() {
		p.deleteData("two/files")
		p.deleteData("../scratch/two/work")
		p.awaitFinding("croft backup restore two --volume files --local")
		contains(p.TB, p.Try("", "backup", "now", "two").Stderr, "the volume files of two is gone")
		p.crash("two")
		p.awaitHeldBack("two")
		p.Up("one")
		p.checkNoData("two/files")
		p.restoreAsAdvised("up --detach", "two --volume files", "two")
	})
	p.step(t, "a database, which no restart of the server makes again", func() {
		p.dropDatabase("one")
		p.crash("postgres")
		p.awaitFinding("croft backup restore one --database --local")
		p.Croft("down")
		p.restoreAsAdvised("up", "one --database", "one")
	})
	p.step(t, "the server's folder is emptied while it runs", func() {
		files, _ := filepath.Glob(filepath.Join(p.State, "data", "postgres", "data", "cluster", "*"))
		for _, file := range files {
			_ = os.RemoveAll(file) // the server may be writing there
		}
		p.crash("postgres")
		p.awaitHeldBack("postgres")
		p.restoreAsAdvised("up --detach", "--all --database", "postgres")
	})
	p.step(t, "the server of a platform that runs one app", func() {
		p.Up("one")
		p.Croft("down")
		p.deleteData("postgres/data/cluster")
		contains(p.TB, p.Try("", "status").Stdout, "croft up one --detach --start-empty postgres")
		p.Croft("backup", "restore", "--all", "--database", "--local", "--yes")
		p.Up()
		p.checkFilled("one", "two")
	})
	p.step(t, "a folder that was only moved", func() {
		p.Croft("down")
		folder := filepath.Join(p.State, "data", "postgres")
		must(p.TB, os.Rename(folder, folder+".away"))
		p.stopsAtLoss("up --detach", "backup restore --all --database --local", "up --detach --start-empty postgres")
		p.checkNoData("postgres")
		must(p.TB, os.Rename(folder+".away", folder))
		p.Up()
		p.checkFilled("one", "two")
	})
	p.step(t, "everything, from a croft that kept no record", func() {
		p.Croft("down")
		p.deleteData("")
		must(p.TB, os.Remove(filepath.Join(p.State, "croft-data.json")))
		const startEmpty = "up --detach --start-empty postgres --start-empty one --start-empty two"
		said := p.stopsAtLoss("up --detach", "backup restore --all --local", startEmpty)
		contains(p.TB, said, "the volume data of victoria-metrics is gone, and starts empty")
		p.Croft("backup", "restore", "--all", "--local", "--yes")
		contains(p.TB, p.stopsAtLoss("up --detach", "up --detach --start-empty two"), "cache", "no backup covers it")
		p.Up("--start-empty", "two")
		p.checkFilled("one", "two")
	})
	p.step(t, "a restore that is between its renames", func() {
		p.Croft("down")
		folder := filepath.Join(p.State, "data", "one", "data")
		must(p.TB, os.Rename(folder, folder+".croft-old-1"))
		p.writeState("held.json", []byte(`["one"]`))
		if r := p.Try("", "status"); strings.Contains(r.Stdout, "gone") {
			p.TB.Errorf("status said:\n%s", r.Stdout)
		}
		must(p.TB, os.Rename(folder+".croft-old-1", folder))
		p.writeState("held.json", []byte(`[]`))
	})
	p.step(t, "starting empty takes only what is named, and only once", func() {
		p.Up()
		p.dropDatabase("one")
		p.dropDatabase("two")
		p.Try("", "up", "--detach", "--start-empty", "one")
		must(p.TB, differs("0", p.countTables("one")))
		p.dropDatabase("one")
		p.stopsAtLoss("up --detach", "backup restore one --database --local", "backup restore two --database --local",
			"up --detach --start-empty one --start-empty two")
		p.deleteData("postgres/data/cluster/PG_VERSION")
		p.Up("--start-empty", "postgres")
		must(p.TB, differs("0", p.countTables("two")))
		must(p.TB, differs("two\n", string(p.readState("data/two/files/kept"))))
	})
}

// ownerless returns the names in status --json.
func (p *platform) ownerless() (names []string) {
	p.TB.Helper()
	var status struct{ Ownerless []struct{ Name string } }
	must(p.TB, json.Unmarshal([]byte(p.Croft("status", "--json")), &status))
	for _, data := range status.Ownerless {
		names = append(names, data.Name)
	}
	return names
}

func TestUpPartsNoAppFromItsDataUnasked(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	webUI := strings.Replace(oneApp, "one", "open-webui", 1)
	p.Edit("", webUI)
	p.Up()
	p.fill("open-webui")
	original := p.Read("croft.yaml")
	edit := func(pairs ...string) { p.Write("croft.yaml", strings.NewReplacer(pairs...).Replace(original)) }

	p.step(t, "edits that strand data", func() {
		for _, pairs := range [][]string{
			{"open-webui:", "chat:"},
			{"{data: {}}", "{store: {}}", "volumes.data", "volumes.store"},
			{"{data: {}}", "{data: {scratch: true}}"},
			{"database: true, ", "", "DB: ((database.url)), ", ""},
		} {
			edit(pairs...)
			p.Refused("up --detach", "nothing was changed", "--leave-data open-webui")
		}
		edit("{data: {}}", "{data: {size: 5Gi, backup: false, path: /elsewhere}}")
		p.Up()
		p.checkFilled("open-webui")
	})
	p.step(t, "an app that does not run keeps its data", func() {
		edit()
		p.Up("notes")
		must(p.TB, differs([]string(nil), p.ownerless()))
		edit("{command: [sleep, '9999']}", "false, image: example.org/chat:1", "{data: {}}", "{data: {path: /data}}")
		p.Up()
		must(p.TB, differs([]string(nil), p.ownerless()))
		p.Refused("data delete open-webui --yes", "has an owner")
	})
	p.step(t, "an up that fails leaves a running app its data", func() {
		edit()
		p.Up()
		edit(webUI, "")
		must(p.TB, os.Remove(filepath.Join(p.State, "croft-data.json")))
		p.Refused("up --detach --new-secret nothing", "no generated secret")
		must(p.TB, differs([]string(nil), p.ownerless()))
		p.Refused("data delete open-webui --yes", "has an owner")
	})
	p.step(t, "a removed app's data is named, and waits for the same name", func() {
		edit(webUI, "")
		r := p.Try("", "up", "--detach")
		must(p.TB, differs(0, r.Code))
		contains(p.TB, r.Stderr, "volume data and database openwebui", "croft data delete open-webui --local")
		must(p.TB, differs([]string{"open-webui"}, p.ownerless()))
		edit("open-webui:", "openwebui:")
		p.Refused("up --detach --leave-data openwebui", "holds the data of open-webui")
		edit()
		p.Refused("data delete open-webui --yes", "has an owner")
		withoutOwner := p.readState("croft-data.json")
		p.Up()

		// The record says that it has gone, and the daemon runs it.
		p.writeState("croft-data.json", withoutOwner)
		edit(webUI, "")
		p.Refused("data delete open-webui --yes", "open-webui still runs")
		edit()
		p.Up()
		p.checkFilled("open-webui")
	})
	p.step(t, "a volume that was left is deleted alone", func() {
		edit("{data: {}}", "{store: {}}", "volumes.data", "volumes.store")
		p.Up("--leave-data", "open-webui")
		contains(p.TB, p.Croft("data", "list"), "open-webui  volume data\n")
		p.Refused("data delete open-webui", "--yes")
		p.Croft("data", "delete", "open-webui", "--yes")
		p.checkNoData("open-webui/data")
		must(p.TB, differs("1", p.countTables("open-webui")))
	})
	p.step(t, "an earlier croft's is found, and deleted on request", func() {
		edit(webUI, "")
		must(p.TB, os.Remove(filepath.Join(p.State, "croft-data.json")))
		p.Up()
		contains(p.TB, p.Croft("data", "delete", "open-webui", "--yes"), "the database openwebui", "open-webui/store")
		p.checkNoData("open-webui")
		must(p.TB, differs([]string(nil), p.ownerless()))
		edit("open-webui:", "openwebui:")
		p.Up()
		must(p.TB, differs("0", p.countTables("openwebui")))
	})
	p.step(t, "what is gone already is not reported as deleted", func() {
		edit(webUI, "")
		p.Up()
		p.dropDatabase("openwebui")
		p.deleteData("openwebui")
		const want = "There was nothing to delete, so it is only forgotten.\n"
		must(p.TB, differs(want, p.Croft("data", "delete", "openwebui", "--yes")))
	})
}
