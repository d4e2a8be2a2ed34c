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

	"github.com/croft/croft/e2e/procfs"
)

func TestTheStarterRunsWithNoFileAtAll(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "")
	first := p.Up()
	password := p.Secret("users/admin")
	contains(t, first, p.URL("glance"), p.URL("reader"), "admin@example.com", password, p.Status().CA)
	checkReader(p, p.SignedIn("guest"), "guest")

	if entries, _ := os.ReadDir(p.Dir); len(entries) > 0 {
		t.Errorf("up wrote %v into the folder", entries)
	}
	// The file that init writes is the starter.
	p.Croft("init")
	again := p.Up()
	contains(t, again, "Nothing has changed", "croft secrets get users/admin --local")
	p.Refused("users link admin", "croft secrets get users/admin --local")
	p.Croft("down")
	if strings.Contains(again+p.Up(), password) {
		t.Error("the password was shown twice")
	}
}

func TestUpAgainRestartsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	admin, guest := p.SignedIn("admin"), p.SignedIn("guest")
	var output string
	change := func(what string, do func(), want ...string) {
		t.Helper()
		before := p.PIDs()
		do()
		output = p.Up()
		after := p.PIDs()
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
		p.Edit("", "# a comment\n")
		p.Env = []string{"PATH=" + os.Getenv("PATH") + ":/elsewhere"}
	})
	change("an app's variable", func() { p.Edit("hello", "goodbye") }, "notes")
	if got := p.Report("notes").Env["GREETING"]; got != "goodbye" {
		t.Errorf("the variable is %q", got)
	}
	change("an app's groups", func() { p.Edit("    health:", "    groups: [administrators]\n    health:") }, "glance")
	guest.Expect(http.StatusForbidden, p.URL("notes"))

	const tasks = "  tasks:\n    local: {command: [croft-echo, -listen, ((listen))]}\n" +
		"    port: 8080\n    database: true\n" +
		"    env: {DATABASE_URL: ((database.url))}\n"
	change("a new app with a database", func() { p.Edit("", tasks) }, "gatus", "glance")
	address := p.URL("tasks")
	admin.Expect(http.StatusOK, address)
	database := connect(t, p.Report("tasks").Env["DATABASE_URL"])
	_, err := database.Exec(t.Context(), "CREATE TABLE kept AS SELECT 'yes' AS answer")
	must(t, err)
	change("removing it", func() { p.Edit(tasks, "") }, "gatus", "glance", "tasks")
	admin.Expect(http.StatusNotFound, address)
	change("putting it back with a new password", func() {
		p.Edit("", tasks)
		p.SetSecret("database/tasks", strings.Repeat("n3w", 10)+"pw")
	}, "gatus", "glance")
	queryText(t, connect(t, p.Report("tasks").Env["DATABASE_URL"]), "SELECT answer FROM kept")

	change("a user's password", func() { p.SetSecret("users/admin", "a new password") }, "dex", "oauth2-proxy")
	guest = p.SignedIn("guest")
	change("removing a user", func() {
		p.Edit("  guest: {email: guest@example.com, groups: [users]}\n", "")
	}, "dex", "glance", "oauth2-proxy")
	if r := guest.Get(p.URL("glance")); r.Status == http.StatusOK {
		t.Error("a removed user's session still works")
	}
	admin = p.SignedIn("admin")
	change("demoting an administrator", func() {
		const heir = "  heir: {email: heir@example.com, groups: [administrators]}"
		p.Edit("groups: [administrators]}", "groups: [users]}\n"+heir)
	}, "dex", "glance", "oauth2-proxy")
	contains(t, output, "For heir@example.com, who is new: croft secrets get users/heir --local")
	admin.Expect(http.StatusFound, p.URL("victoria-logs"))

	before := p.PIDs()
	p.Edit("", "  broken: {prot: 1}\n")
	if r := p.Try("", "up", "--detach"); r.Code != 2 || !maps.Equal(before, p.PIDs()) {
		t.Errorf("up with a bad file: %+v", r)
	}
}

func TestTakenPortsAreAvoided(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	ports := func() (all []int) {
		for _, c := range p.Status().Components {
			all = slices.AppendSeq(all, maps.Values(c.Ports))
		}
		return all
	}
	first := ports()
	p.Croft("down")
	var held []int
	for _, port := range first {
		// If this fails, another test's platform has taken the port, which does as well.
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer listener.Close()
			held = append(held, port)
		}
	}
	p.Up()
	isHeld := func(port int) bool { return slices.Contains(held, port) }
	if second := ports(); len(second) != len(first) || slices.ContainsFunc(second, isHeld) {
		t.Errorf("the ports were %v, and are now %v", first, second)
	}
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))
}

func TestTwoUpsAtOnceMakeOnePlatform(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	outputs, errs := make([][]byte, 2), make([]error, 2)
	var wg sync.WaitGroup
	for i := range outputs {
		wg.Go(func() { outputs[i], errs[i] = p.Command("up", "--detach").CombinedOutput() })
	}
	wg.Wait()
	both := string(slices.Concat(outputs...))
	if errs[0] != nil || errs[1] != nil || strings.Count(both, "Nothing has changed") != 1 {
		t.Fatalf("%v\n%s", errs, both)
	}
	p.SignedIn("admin")
}

func TestWhatCannotBeHadIsUnavailableAndTheRestStarts(t *testing.T) {
	t.Parallel()
	shared(t) // obtains the other programs while the registry is there
	p := newPlatform(t, "small")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	p.Env = []string{"GOPROXY=file://" + t.TempDir()}
	p.Edit("", `  unbuilt: {local: {go: example.com/absent@v1.0.0}}
  unfound: {local: {command: [no-such-command]}}
  fixed: {port: `+strconv.Itoa(port)+`, local: {command: [croft-echo, -listen, "127.0.0.1:`+strconv.Itoa(port)+`"]}}
  unset: {port: 8080, local: {command: [croft-echo, -listen, ((listen))]}, env: {KEY: ((secret.KEY))}}
`)
	contains(t, p.Up(), "unavailable")
	for name, reason := range map[string]string{
		"unbuilt": "example.com/absent", "unfound": `no command "no-such-command"`,
		"fixed": "pass ((port))", "unset": "croft secrets set KEY --local",
	} {
		if c := p.Component(name); c.State != "unavailable" || !strings.Contains(c.Reason, reason) {
			t.Errorf("%+v, want it unavailable with %q", c, reason)
		}
		contains(t, p.Croft("status"), reason)
	}
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))

	must(t, taken.Close())
	p.SetSecret("KEY", "line one\nline two\n")
	p.Up()
	if got := p.Report("unset").Env["KEY"]; got != "line one\nline two\n" {
		t.Errorf("the secret arrived as %q", got)
	}
	if got := p.Component("fixed"); got.State != "ready" || got.Ports["http"] != port {
		t.Errorf("with its port free, the app is %+v", got)
	}
}

func TestAnAppThatCrashesFailsUpAndSaysWhy(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Write("run.sh", "echo 'error: the frobnicator is missing'; echo goodbye; exit 3")
	p.Edit("", "  crasher: {port: 8080, local: {command: [sh, run.sh, ((port))]}}\n")
	r := p.Try("", "up", "--detach")
	if r.Code != 1 {
		t.Errorf("up exited %d", r.Code)
	}
	contains(t, r.Stdout, "exited with status 3: error: the frobnicator is missing")
	if r := p.Try("", "status"); r.Code != 1 {
		t.Errorf("status exited %d", r.Code)
	}
	contains(t, p.Croft("logs", "crasher"), "goodbye", "starting again in 100ms", "starting again in 200ms")
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))

	p.Write("run.sh", "exec croft-echo -listen 127.0.0.1:$1")
	p.Up()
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
		p.User = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
		must(t, os.Chown(filepath.Dir(p.State), uid, uid))
	}
	p.State = filepath.Join(p.State, strings.Repeat("long, é ", 20)+"path")
	p.Up()
	if got := p.Report("notes").UID; got != uid {
		t.Errorf("the app runs as %d, want %d", got, uid)
	}
	storeNote(t, p)
	p.Croft("down")
	p.Up()
	checkNote(t, p)
	p.SignedIn("admin").Expect(http.StatusOK, p.URL("notes"))
}

func TestPurgeDeletesTheStateAndNothingElse(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	must(t, os.Mkdir(p.State, 0o700))
	must(t, os.WriteFile(filepath.Join(p.State, "mine"), nil, 0o600))
	p.Up()
	if r := p.Try("y\n", "down", "--purge"); r.Code != 2 || !strings.Contains(r.Stderr, "--yes") {
		t.Errorf("purge without --yes: %+v", r)
	}
	processes := procfs.Family(p.Status().PID)
	p.AwaitHealthy()
	p.Croft("down", "--purge", "--yes")
	must(t, procfs.AllGone(processes[1:]))
	if left, _ := filepath.Glob(filepath.Join(p.State, "*")); len(left) != 1 || filepath.Base(left[0]) != "mine" {
		t.Errorf("the folder holds %v", left)
	}
}
