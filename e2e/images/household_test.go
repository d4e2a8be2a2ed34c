//go:build linux && full

package images

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/procfs"
)

func TestFullRootRunsAHousehold(t *testing.T) {
	t.Parallel()
	runHousehold(t, rootsMachine, usersMachine)
}

func TestFullAnOrdinaryUserRunsAHousehold(t *testing.T) {
	t.Parallel()
	runHousehold(t, usersMachine, rootsMachine)
}

// runHousehold takes one platform through its whole life. On the way, its backups are restored on another machine.
func runHousehold(t *testing.T, first, other func(testing.TB) *machine) {
	t.Helper()
	p := newPlatform(t, first(t), "bare")
	p.addHousehold()
	mounts := p.machine.mounts()
	p.upAll()
	p.seed()
	for _, step := range []struct {
		name string
		run  func(*platform)
	}{
		{"Miniflux is behind the login", checkMiniflux},
		{"nginx drops to its own user", checkNginx},
		{"declared calls work and others are refused", checkCalls},
		{"each app has its own ids", checkIDs},
		{"an app sees only its own files", checkFiles},
		{"a restore keeps owners", checkRestore},
		{"a snapshot fits other ids", func(p *platform) { checkRestoreOn(p, other(p.TB)) }},
		{"secrets rotate", checkRotation},
		{"a killed app or pasta restarts", checkKills},
		{"an upgrade keeps the data", checkUpgrade},
		{"nothing survives a killed croft", checkKilledCroft},
		{"purge leaves nothing", func(p *platform) { checkPurge(p, mounts) }},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(p.in(t)) })
	}
}

// siteFiles are the owners and modes in the volume of web after seed, as the app sees them.
const siteFiles = `/srv/private 0:0 700
/srv/private/key 0:0 600
/srv/private/nobodys 65534:65534 640
/srv/uploads 101:101 755
/srv/uploads/link 101:101 777
/srv/uploads/mixed 1000:101 664
/srv/uploads/photo 101:101 600
`

// seed gives the apps data, which checkSeed then demands.
func (p *platform) seed() {
	p.TB.Helper()
	notes := p.echo("notes")
	notes.sql("CREATE TABLE notes AS SELECT 'seeded' AS note")
	notes.do("write", "/data/note", "seeded")
	p.echo("tasks").do("write", "/data/task-list", "seeded")
	p.valkey("CACHE", "SET note seeded")
	p.shell("web", `cd /srv
		mkdir -m 700 private
		add() { printf seeded >$1; chown $2 $1; chmod $3 $1; }
		add private/key 0:0 600
		add private/nobodys 65534:65534 640
		add uploads/mixed 1000:101 664
		add uploads/photo 101:101 600
		ln -s photo uploads/link
		chown -h 101:101 uploads/link
		printf seeded >/tables/all`)
}

func (p *platform) checkSeed() {
	p.TB.Helper()
	notes := p.echo("notes")
	must(p.TB, differs("seeded", notes.sql("SELECT note FROM notes")))
	must(p.TB, differs("seeded", notes.do("read", "/data/note", "")))
	must(p.TB, differs("1000:1000 600\n", p.shell("notes", "stat -c '%u:%g %a' /data/note")))
	notes.do("write", "/data/writable", "yes")
	contains(p.TB, p.valkey("CACHE", "GET note"), "seeded")
	must(p.TB, differs("seeded", p.shell("web", "cat /tables/all")))
	must(p.TB, differs(siteFiles, p.shell("web", "find /srv -mindepth 1 | sort | xargs stat -c '%n %u:%g %a'")))
	must(p.TB, differs("seeded", p.Visitor().Expect(http.StatusOK, p.Direct("web", "http")+"/uploads/link").Body))
}

// valkey has notes send Valkey a command, at the address in one of its variables.
func (p *platform) valkey(variable, command string) string {
	p.TB.Helper()
	env := p.Report("notes").Env
	return p.echo("notes").do("talk", env[variable], "AUTH "+env["CACHE_PASSWORD"]+"\r\n"+command+"\r\nQUIT\r\n")
}

func checkMiniflux(p *platform) {
	p.Visitor().Expect(http.StatusFound, p.URL("reader"))
	v := p.signIn("reader")
	contains(p.TB, v.Expect(http.StatusOK, p.URL("reader")+"/unread").Body, "no unread entries")
	users := p.Croft("exec", "postgres", "psql", "reader", "-Atc", "SELECT username FROM users")
	must(p.TB, differs("alice\n", users))
}

func checkNginx(p *platform) {
	page := p.signIn("web").Expect(http.StatusOK, p.URL("web")+"/?from-the-test")
	must(p.TB, differs("Welcome to web.in.croft.localhost", page.Body))
	processes := p.shell("web", "ps -o user,args")
	for _, want := range []string{`root +nginx: master`, `nginx +nginx: worker`} {
		if !regexp.MustCompile(want).MatchString(processes) {
			p.TB.Errorf("no process matches %q:\n%s", want, processes)
		}
	}
	// nginx opens /dev/stdout by name, which works only if the container's root may.
	eventually(p.TB, "the request is in the log", func() error {
		if logs := p.Croft("logs", "web"); !strings.Contains(logs, "from-the-test") {
			return errors.New(logs)
		}
		return nil
	})
}

func checkCalls(p *platform) {
	contains(p.TB, p.valkey("CACHE", "PING"), "+PONG")
	contains(p.TB, p.valkey("CACHE_TYPED_OUT", "PING"), "+PONG")
	called := p.call("notes", "tasks")
	must(p.TB, differs("tasks", called.Env["NAME"]))
	if isFromIngress(p.TB, called) {
		p.TB.Errorf("tasks sees notes at %s, inside %s", called.Remote, called.Env["INGRESS"])
	}

	p.expectReach("notes", "cache", "postgres", "tasks")
	p.expectReach("tasks")
	if _, err := p.echo("tasks").try("talk", "127.0.0.1:6379", ""); err == nil {
		p.TB.Error("tasks reaches the declared port of an app that it does not call")
	}
}

func checkIDs(p *platform) {
	owners := map[string]string{"0": "root", "65534": "the platform's programs", strconv.Itoa(p.machine.uid): "croft"}
	for _, app := range []string{"cache", "notes", "reader", "tasks", "web"} {
		for _, pid := range procfs.Family(p.Component(app).PID) {
			uid := procfs.Status(pid, "Uid")
			if owner, taken := owners[uid]; taken && owner != app {
				p.TB.Errorf("%s runs as %s on the machine, as does %s", app, uid, owner)
			}
			owners[uid] = app
		}
	}
	must(p.TB, differs("valkey\n", p.shell("cache", "id -un")))
}

func checkFiles(p *platform) {
	port := p.Component("postgres").Ports["postgres"]
	secrets := filepath.Join(p.State, "secrets.json")
	otherVolume := filepath.Join(p.volume("tasks", "data"), "task-list")
	socket := filepath.Join(p.State, "run", "postgres", fmt.Sprintf(".s.PGSQL.%d", port))
	for _, file := range []string{secrets, otherVolume, socket} {
		_, err := os.Stat(file)
		must(p.TB, err)
		if _, err := p.echo("notes").try("read", file, ""); err == nil || !strings.Contains(err.Error(), "no such") {
			p.TB.Errorf("notes reads %s: %v", file, err)
		}
	}
	// web is root in its container, so it would find them under any path.
	const search = `find / \( -path /proc -o -path /sys \) -prune -o \
		\( -type s -o -name secrets.json -o -name task-list -o -name croft.yaml -o -name index.html \) -print`
	must(p.TB, differs("/usr/share/nginx/html/index.html\n", p.shell("web", search)))
	if processes := p.shell("web", "ps"); strings.Contains(processes, "croft-echo") {
		p.TB.Errorf("web sees other apps' processes:\n%s", processes)
	}
}

func checkRestore(p *platform) {
	contains(p.TB, p.Croft("backup", "now"), "the volume data of notes", "the volume site of web")
	notes := p.echo("notes")
	notes.sql("UPDATE notes SET note = 'later'")
	notes.do("write", "/data/note", "later")
	p.valkey("CACHE", "SET note later")
	p.shell("web", "chown -R 0:0 /srv/*; rm /srv/uploads/photo; touch /srv/later; echo later >/tables/all")

	before := p.PIDs()
	if r := p.Try("", "backup", "drill"); r.Code != 0 {
		p.TB.Errorf("the drill failed:\n%s%s", r.Stdout, r.Stderr)
	}
	must(p.TB, differs("later", notes.do("read", "/data/note", "")))
	must(p.TB, differs(before, p.PIDs()))

	for _, app := range []string{"cache", "notes", "web"} {
		p.Croft("backup", "restore", app, "--yes")
	}
	p.AwaitHealthy()
	p.checkSeed()
	must(p.TB, differs(before["tasks"], p.Component("tasks").PID))
	p.Croft("backup", "discard", "--yes")
	copies, err := filepath.Glob(p.volume("*", "*.croft-*"))
	must(p.TB, errors.Join(err, differs([]string(nil), copies)))
}

// checkRestoreOn recovers from the loss of a machine, as docs/recovery.md says to.
func checkRestoreOn(lost *platform, m *machine) {
	p := newPlatform(lost.TB, m, "bare")
	p.addApps("  another: {image: REGISTRY/echo:1.0, port: 8080}\n")
	p.addHousehold()
	password := lost.Secret("backup/password")
	if r := p.Try(password, "secrets", "set", "backup/password", "--local", "--yes"); r.Code != 0 {
		p.TB.Fatal(r.Stderr)
	}
	p.upAll()
	hostUID := func(on *platform) string { return procfs.Status(on.Component("notes").PID, "Uid") }
	if hostUID(p) == hostUID(lost) {
		p.TB.Fatalf("notes has the id %s on both machines", hostUID(p))
	}

	backups := filepath.Join(p.State, "backups")
	must(p.TB, os.MkdirAll(backups, 0o700))
	run(p.TB, "cp", "-r", filepath.Join(lost.State, "backups", "repository"), backups)
	m.give(backups)
	p.Croft("backup", "restore", "--all", "--local", "--yes")
	p.AwaitHealthy()
	p.checkSeed()
}

func checkRotation(p *platform) {
	old := p.Report("notes").Env
	p.Croft("secrets", "rotate", "database/notes")
	p.Croft("secrets", "rotate", "random/cache/PASSWORD", "--yes")
	p.AwaitHealthy()
	p.checkSeed()

	notes := p.echo("notes")
	answer, _ := notes.try("sql", old["DATABASE_URL"], "SELECT 1")
	contains(p.TB, answer, "password authentication failed")
	contains(p.TB, notes.do("talk", old["CACHE"], "AUTH "+old["CACHE_PASSWORD"]+"\r\nQUIT\r\n"), "WRONGPASS")
}

func checkKills(p *platform) {
	v, bystander := p.signIn("notes"), p.Component("tasks")
	p.killAndAwait("notes", p.Component("notes").PID)
	v.Expect(http.StatusOK, p.URL("notes"))
	p.killAndAwait("notes", p.pasta("notes"))
	v.Expect(http.StatusOK, p.URL("notes"))
	p.killAndAwait("cache", p.pasta("cache"))
	p.checkSeed()
	must(p.TB, differs(bystander, p.Component("tasks")))
	contains(p.TB, strings.ToLower(p.Croft("status")), "restart")
}

func checkUpgrade(p *platform) {
	before := p.PIDs()
	contains(p.TB, p.upAll(), "Nothing has changed")
	p.registry.push(p.TB, "echo:2.0", echoImage(p.TB, "2.0"))
	p.Edit("echo:1.0", "echo:2.0")
	p.upAll()
	must(p.TB, differs("2.0", p.Report("notes").Env["VERSION"]))
	p.checkSeed()
	after := p.PIDs()
	delete(before, "notes")
	delete(after, "notes")
	must(p.TB, differs(before, after))
}

func checkKilledCroft(p *platform) {
	var files []string
	for _, pid := range p.processes() {
		files = append(files, procfs.OpenFiles(pid)...)
	}
	p.registry.stop()
	p.killCroft()
	// Another test's platform may take a port that is free, so this looks for the very sockets.
	eventually(p.TB, "every port is closed", func() error {
		for socket, address := range procfs.AllListeners() {
			if slices.Contains(files, socket) {
				return fmt.Errorf("%s still listens on %s", socket, address)
			}
		}
		return nil
	})
	p.upAll()
	p.checkSeed()
}

func checkPurge(p *platform, mountsBefore string) {
	processes := p.processes()
	p.Croft("down", "--purge", "--yes")
	must(p.TB, procfs.AllGone(processes[1:]))
	if _, err := os.Stat(p.State); !errors.Is(err, fs.ErrNotExist) {
		p.TB.Errorf("the state folder is still there, with %v", filesIn(p.TB, p.State))
	}
	must(p.TB, differs(ownPodmanSettings, filesIn(p.TB, p.machine.home())))
	must(p.TB, differs(mountsBefore, p.machine.mounts()))
}
