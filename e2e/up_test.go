package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestTheStarterRunsWithNoFileAtAll(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "")
	first := p.up()
	password := p.secret("users/admin")
	contains(t, first, p.url("glance"), p.url("reader"), "admin@example.com", password, p.status().CA)
	checkReader(p, p.signedIn("guest"), "guest")

	if entries, _ := os.ReadDir(p.dir); len(entries) > 0 {
		t.Errorf("up wrote %v into the folder", entries)
	}
	// The file that init writes is the starter.
	p.croft("init")
	again := p.up()
	contains(t, again, "Nothing has changed", "croft secrets get users/admin --local")
	p.refused("users link admin", "croft secrets get users/admin --local")
	p.croft("down")
	if strings.Contains(again+p.up(), password) {
		t.Error("the password was shown twice")
	}
}

func TestUpAgainRestartsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.up()
	admin, guest := p.signedIn("admin"), p.signedIn("guest")
	var output string
	change := func(what string, do func(), want ...string) {
		t.Helper()
		before := p.pids()
		do()
		output = p.up()
		after := p.pids()
		var got []string
		for name := range before {
			if before[name] != after[name] {
				got = append(got, name)
			}
		}
		slices.Sort(got)
		if err := differs(want, got); err != nil {
			t.Errorf("%s ended other programs than it should %v", what, err)
		}
	}

	change("a comment, from another shell", func() {
		p.edit("", "# a comment\n")
		p.env = []string{"PATH=" + os.Getenv("PATH") + ":/elsewhere"}
	})
	change("an app's variable", func() { p.edit("hello", "goodbye") }, "notes")
	if got := p.report("notes").Env["GREETING"]; got != "goodbye" {
		t.Errorf("the variable is %q", got)
	}
	change("an app's groups", func() { p.edit("    health:", "    groups: [administrators]\n    health:") }, "glance")
	guest.expect(http.StatusForbidden, p.url("notes"))

	const tasks = "  tasks:\n    local: {command: [croft-echo, -listen, ((listen))]}\n    port: 8080\n    database: true\n" +
		"    env: {DATABASE_URL: ((database.url))}\n"
	change("a new app with a database", func() { p.edit("", tasks) }, "gatus", "glance")
	address := p.url("tasks")
	admin.expect(http.StatusOK, address)
	_, err := connect(t, p.report("tasks").Env["DATABASE_URL"]).Exec(t.Context(), "CREATE TABLE kept AS SELECT 'yes' AS answer")
	must(t, err)
	change("removing it", func() { p.edit(tasks, "") }, "gatus", "glance", "tasks")
	admin.expect(http.StatusNotFound, address)
	change("putting it back with a new password", func() {
		p.edit("", tasks)
		p.setSecret("database/tasks", strings.Repeat("n3w", 10)+"pw")
	}, "gatus", "glance")
	queryText(t, connect(t, p.report("tasks").Env["DATABASE_URL"]), "SELECT answer FROM kept")

	change("a user's password", func() { p.setSecret("users/admin", "a new password") }, "dex")
	p.signedIn("admin")
	change("removing a user", func() { p.edit("  guest: {email: guest@example.com, groups: [users]}\n", "") }, "dex", "oauth2-proxy")
	if r := guest.get(p.url("glance")); r.status == http.StatusOK {
		t.Error("a removed user's session still works")
	}
	admin.expect(http.StatusOK, p.url("glance"))
	change("demoting an administrator", func() {
		p.edit("groups: [administrators]}", "groups: [users]}\n  heir: {email: heir@example.com, groups: [administrators]}")
	}, "dex", "oauth2-proxy")
	contains(t, output, "For heir@example.com, who is new: croft secrets get users/heir --local")
	admin.expect(http.StatusFound, p.url("victoria-logs"))

	before := p.pids()
	p.edit("", "  broken: {prot: 1}\n")
	if r := p.try("", "up", "--detach"); r.code != 2 || !maps.Equal(before, p.pids()) {
		t.Errorf("up with a bad file: %+v", r)
	}
}

func TestTakenPortsAreAvoided(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.up()
	ports := func() (all []int) {
		for _, c := range p.status().Components {
			all = slices.AppendSeq(all, maps.Values(c.Ports))
		}
		return all
	}
	first := ports()
	p.croft("down")
	var held []int
	for _, port := range first {
		// If this fails, another test's platform has taken the port, which does as well.
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer listener.Close()
			held = append(held, port)
		}
	}
	p.up()
	if second := ports(); len(second) != len(first) || slices.ContainsFunc(second, func(port int) bool { return slices.Contains(held, port) }) {
		t.Errorf("the ports were %v, and are now %v", first, second)
	}
	p.signedIn("admin").expect(http.StatusOK, p.url("notes"))
}

func TestTwoUpsAtOnceMakeOnePlatform(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	outputs, errs := make([][]byte, 2), make([]error, 2)
	var wg sync.WaitGroup
	for i := range outputs {
		wg.Go(func() { outputs[i], errs[i] = p.command("up", "--detach").CombinedOutput() })
	}
	wg.Wait()
	both := string(slices.Concat(outputs...))
	if errs[0] != nil || errs[1] != nil || strings.Count(both, "Nothing has changed") != 1 {
		t.Fatalf("%v\n%s", errs, both)
	}
	p.signedIn("admin")
}

func TestWhatCannotBeHadIsUnavailableAndTheRestStarts(t *testing.T) {
	t.Parallel()
	shared(t) // obtains the other programs while the registry is there
	p := newPlatform(t, "small")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	p.env = []string{"GOPROXY=file://" + t.TempDir()}
	p.edit("", `  unbuilt: {local: {go: example.com/absent@v1.0.0}}
  unfound: {local: {command: [no-such-command]}}
  untold: {port: `+strconv.Itoa(port)+`, local: {command: [croft-echo, -listen, "127.0.0.1:`+strconv.Itoa(port)+`"]}}
  unset: {port: 8080, local: {command: [croft-echo, -listen, ((listen))]}, env: {KEY: ((secret.KEY))}}
`)
	contains(t, p.up(), "unavailable")
	for name, reason := range map[string]string{
		"unbuilt": "example.com/absent", "unfound": `no command "no-such-command"`,
		"untold": "pass ((port))", "unset": "croft secrets set KEY --local",
	} {
		if c := p.component(name); c.State != "unavailable" || !strings.Contains(c.Reason, reason) {
			t.Errorf("%+v, want it unavailable with %q", c, reason)
		}
		contains(t, p.croft("status"), reason)
	}
	p.signedIn("admin").expect(http.StatusOK, p.url("notes"))

	must(t, taken.Close())
	p.setSecret("KEY", "line one\nline two\n")
	p.up()
	if got := p.report("unset").Env["KEY"]; got != "line one\nline two\n" {
		t.Errorf("the secret arrived as %q", got)
	}
	if got := p.component("untold"); got.State != "ready" || got.Ports["http"] != port {
		t.Errorf("with its port free, the app is %+v", got)
	}
}

func TestAnAppThatCrashesFailsUpAndSaysWhy(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.write("run.sh", "echo 'error: the frobnicator is missing'; echo goodbye; exit 3")
	p.edit("", "  crasher: {port: 8080, local: {command: [sh, run.sh, ((port))]}}\n")
	r := p.try("", "up", "--detach")
	if r.code != 1 {
		t.Errorf("up exited %d", r.code)
	}
	contains(t, r.stdout, "exited with status 3: error: the frobnicator is missing")
	if r := p.try("", "status"); r.code != 1 {
		t.Errorf("status exited %d", r.code)
	}
	contains(t, p.croft("logs", "crasher"), "goodbye", "starting again in 100ms", "starting again in 200ms")
	p.signedIn("admin").expect(http.StatusOK, p.url("notes"))

	p.write("run.sh", "exec croft-echo -listen 127.0.0.1:$1")
	p.up()
}

func TestAnOrdinaryUserCanRunItWithALongStatePath(t *testing.T) {
	t.Parallel()
	shared(t) // fills the cache, which the other user can only read
	p := newPlatform(t, "small")
	uid := os.Geteuid()
	if uid == 0 {
		other, err := user.Lookup("daemon")
		must(t, err)
		uid, err = strconv.Atoi(other.Uid)
		must(t, err)
		p.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
		must(t, os.Chown(filepath.Dir(p.state), uid, uid))
	}
	p.state = filepath.Join(p.state, strings.Repeat("long, é ", 20)+"path")
	p.up()
	if got := p.report("notes").UID; got != uid {
		t.Errorf("the app runs as %d, want %d", got, uid)
	}
	keepNote(t, p)
	p.croft("down")
	p.up()
	checkNote(t, p)
	p.signedIn("admin").expect(http.StatusOK, p.url("notes"))
}

func TestPurgeDeletesTheStateAndNothingElse(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	must(t, os.Mkdir(p.state, 0o700))
	must(t, os.WriteFile(filepath.Join(p.state, "mine"), nil, 0o600))
	p.up()
	if r := p.try("y\n", "down", "--purge"); r.code != 2 || !strings.Contains(r.stderr, "--yes") {
		t.Errorf("purge without --yes: %+v", r)
	}
	processes := family(p.status().PID)
	p.awaitHealthy()
	p.croft("down", "--purge", "--yes")
	must(t, allGone(processes[1:]))
	if left, _ := filepath.Glob(filepath.Join(p.state, "*")); len(left) != 1 || filepath.Base(left[0]) != "mine" {
		t.Errorf("the folder holds %v", left)
	}
}
