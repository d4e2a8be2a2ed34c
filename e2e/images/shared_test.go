//go:build linux && full

package images

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

const oddSecret = "s3cret $X ${X} {{ x }} \"double\" 'single' back\\slash ((url)) #hash: é\nand a second line"

// sharedStart is what starting the shared platform left.
var sharedStart struct {
	once     sync.Once
	platform *platform
	// hostFolder is the real folder that an app names as its host volume.
	hostFolder string
	// commandLines are those that were seen on the machine during croft up.
	commandLines []string
}

// shared returns root's platform with the apps of testdata/apps/shared.yaml, running. It makes the test parallel.
func shared(t *testing.T) *platform {
	t.Helper()
	t.Parallel()
	sharedStart.once.Do(func() {
		p := makePlatform(t, rootsMachine(t), "whole")
		p.registry.push(t, "gitea:1.25.5", giteaImage(t))
		p.addAppsFrom("shared")
		p.machine.write("photos/real.jpg", "a real photo")
		sharedStart.hostFolder = filepath.Join(p.machine.dir, "photos")
		p.Edit("HOST_FOLDER", sharedStart.hostFolder)
		p.SetSecret("ODD", oddSecret)
		// Podman passes proxy variables on unless it is told not to.
		p.Env = append(p.Env, "INHERITED=from the shell", "ftp_proxy=http://127.0.0.1:1")
		sharedStart.commandLines = watchCommandLines(func() { p.upAll() })
		sharedStart.platform = p
	})
	if sharedStart.platform == nil {
		t.Fatal("the shared platform did not start")
	}
	return sharedStart.platform.in(t)
}

// watchCommandLines returns every command line that it sees while work runs, and once more afterwards.
func watchCommandLines(work func()) []string {
	seen := map[string]bool{}
	look := func() {
		for _, pid := range procfs.All() {
			seen[procfs.CommandLine(pid)] = true
		}
	}
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-ticks:
				look()
			case <-done:
				return
			}
		}
	})
	func() {
		defer close(done) // also if work ends the test
		work()
	}()
	watcher.Wait()
	look()
	return slices.Collect(maps.Keys(seen))
}

func TestFullGiteaSignsInWithOIDCAndTakesAPushOverSSH(t *testing.T) {
	p := shared(t)
	v, site := p.Visitor(), p.URL("gitea")
	provider := v.Expect(http.StatusTemporaryRedirect, site+"/user/oauth2/sso").Header.Get("Location")
	// Gitea answers a refusal with a sign-in form of its own, which must not be taken for the provider's.
	if next := v.Get(provider).Header.Get("Location"); strings.HasPrefix(next, site) {
		t.Fatalf("the provider sent the visitor straight back, to %s", next)
	}
	p.SignIn(v, "alice", provider)
	must(t, differs("127.0.0.1:2222", p.published("gitea", "ssh")))
	checkPushOverSSH(p, v, checkGitea(p, v))
}

// checkGitea demands that Gitea knows the visitor as alice, and has her make a repository. It returns her token.
func checkGitea(p *platform, v *testbed.Visitor) (token string) {
	t, site := p.TB, p.URL("gitea")
	contains(t, v.Expect(http.StatusOK, site+"/user/settings/account").Body, "alice@example.com")
	users := p.Croft("exec", "postgres", "psql", "gitea", "-Atc", `SELECT name FROM "user"`)
	must(t, differs("alice\n", users))

	words := strings.Fields(p.shell("gitea", "gitea admin user generate-access-token --username alice --raw"))
	token = words[len(words)-1]
	createInGitea(p, v, token, "repos", `{"name": "garden", "description": "Beans and peas", "auto_init": true}`)
	contains(t, v.Expect(http.StatusOK, site+"/alice/garden/raw/branch/main/README.md").Body, "Beans and peas")
	_, err := os.Stat(filepath.Join(p.volume("gitea", "data"), "data/gitea-repositories/alice/garden.git/HEAD"))
	must(t, err)
	return token
}

// createInGitea adds to one of the collections of a token's user.
func createInGitea(p *platform, v *testbed.Visitor, token, collection, settings string) {
	p.TB.Helper()
	create := v.Request(http.MethodPost, p.URL("gitea")+"/api/v1/user/"+collection, strings.NewReader(settings))
	create.Header.Set("Authorization", "token "+token)
	create.Header.Set("Content-Type", "application/json")
	if r := v.Do(create); r.Status != http.StatusCreated {
		p.TB.Fatalf("adding to %s: %d %s", collection, r.Status, r.Body)
	}
}

// checkPushOverSSH has alice push to her repository through the published port, with the real git and ssh.
func checkPushOverSSH(p *platform, v *testbed.Visitor, token string) {
	t, dir := p.TB, p.TB.TempDir()
	key, clone := filepath.Join(dir, "key"), filepath.Join(dir, "garden")
	run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	public, err := os.ReadFile(key + ".pub")
	must(t, err)
	createInGitea(p, v, token, "keys", fmt.Sprintf(`{"title": "laptop", "key": %q}`, public))

	remote := "ssh://git@" + p.published("gitea", "ssh") + "/alice/garden.git"
	ssh := "ssh -F none -o BatchMode=yes -o StrictHostKeyChecking=accept-new -i " + key +
		" -o UserKnownHostsFile=" + filepath.Join(dir, "hosts")
	run(t, "git", "clone", "--config", "core.sshCommand="+ssh, remote, clone)
	must(t, os.WriteFile(filepath.Join(clone, "sown"), []byte("radishes"), 0o644))
	run(t, "git", "-C", clone, "add", "sown")
	run(t, "git", "-C", clone, "-c", "user.name=Alice", "-c", "user.email=alice@example.com", "commit", "-m", "Sow")
	run(t, "git", "-C", clone, "push")
	contains(t, v.Expect(http.StatusOK, p.URL("gitea")+"/alice/garden/raw/branch/main/sown").Body, "radishes")
}

func TestFullValuesArriveAsInACluster(t *testing.T) {
	p := shared(t)
	typed, plain := p.Report("typed"), p.Report("callee")
	for _, value := range []struct {
		name      string
		got, want any
	}{
		{"command and args", typed.Args, []string{"from-command", "$X ${X} $$ $(X) {{ x }}", "two words", "9000"}},
		{"the image's own arguments", plain.Args, []string{"from-image"}},
		{"user and group", []int{typed.UID, typed.GID}, []int{1234, 1234}},
		{"the image's own user", plain.UID, 65534},
		{"a variable of several lines", typed.Env["LINES"], "one\n  two = 2\n\n#three\n"},
		{"a variable with a dot", typed.Env["dotted.name"], "dotted"},
		{"a secret in a variable", typed.Env["COMPOSED"], "before " + oddSecret + " after"},
		{"the image's own variable", plain.Env["VERSION"], "1.0"},
		{"the image's own PATH", plain.Env["PATH"], "/usr/local/bin:/bin"},
		{"a variable that replaces the image's", typed.Env["VERSION"], "from croft.yaml"},
		{"HOME and TMPDIR", typed.Env["HOME"] + " " + typed.Env["TMPDIR"], "/var/lib/typed /work"},
		{"a variable that the engine reads too", typed.Env["CONTAINERS_CONF"], "/nowhere"},
		{"the shell's variables", typed.Env["INHERITED"] + typed.Env["ftp_proxy"], ""},
		{"a file's path", typed.Env["TYPED_FILE"], "/etc/typed/typed.conf"},
		{"a bare file's path", typed.Env["BARE_FILE"], "/etc/croft/files/bare.conf"},
		{"a file", typed.Files["TYPED_FILE"], "$X ${X} ((not.a.reference)) " + oddSecret + "\n"},
		{"a bare file", typed.Files["BARE_FILE"], "bare"},
		{"a volume's path", typed.Env["MADE_FILE"], "/var/lib/typed/made"},
		{"what init wrote", typed.Files["MADE_FILE"], "first as 1234, then expanded"},
	} {
		if err := differs(value.want, value.got); err != nil {
			t.Errorf("%s %v", value.name, err)
		}
	}
	if value, set := typed.Env["EMPTY"]; !set || value != "" {
		t.Errorf("the empty variable is %q, and set is %t", value, set)
	}
	if listen := plain.Env["LISTEN"]; !slices.Contains([]string{":8080", "0.0.0.0:8080", "[::]:8080"}, listen) {
		t.Errorf("((listen)) is %q", listen)
	}
}

func TestFullAnAppWritesToItsVolumesAndNotToItsFiles(t *testing.T) {
	p := shared(t)
	app := p.echo("typed")
	for _, folder := range []string{"/var/lib/typed", "/work", "/photos", "/tmp"} {
		app.do("write", folder+"/new", "written")
	}
	content, err := os.ReadFile(filepath.Join(p.volume("typed", "data"), "new"))
	must(t, err)
	must(t, differs("written", string(content)))
	if _, err := app.try("write", "/etc/typed/typed.conf", "changed"); err == nil {
		t.Error("the app changed one of its files")
	}

	must(t, differs("new\n", p.shell("typed", "ls /photos")))
	must(t, differs([]string{"real.jpg"}, filesIn(t, sharedStart.hostFolder)))
}

func TestFullAnAppWithAUserHasNoPrivileges(t *testing.T) {
	status := shared(t).echo("typed").do("read", "/proc/self/status", "")
	contains(t, status, "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
}

func TestFullAnAppsMetricsAreScraped(t *testing.T) {
	p := shared(t)
	eventually(t, "the app's metric is stored", func() error {
		return differs(1, len(p.QueryMetrics(`echo_info{job="typed"}`)))
	})
}

func TestFullLogsAndStatusShowAContainer(t *testing.T) {
	p := shared(t)
	leak := "printed with " + p.Secret("database/gitea") + "\n"
	p.Visitor().Send(http.MethodPost, p.Direct("typed", "http")+"/print", leak)
	eventually(t, "the line is in the log", func() error {
		if logs := p.Croft("logs", "typed"); !strings.Contains(logs, "printed with [redacted]\n") {
			return errors.New(logs)
		}
		return nil
	})
	contains(t, p.Croft("logs", "typed"), "init has run")

	c := p.Component("typed")
	if c.State != "ready" || c.Restarts != 0 {
		t.Errorf("the app is %+v", c)
	}
	if line := procfs.CommandLine(c.PID); !strings.HasPrefix(line, "/usr/local/bin/croft-echo -listen") {
		t.Errorf("the app's pid is that of %q", line)
	}
	contains(t, p.Croft("status"), "typed", c.URL)
}

func TestFullExecRunsInTheContainer(t *testing.T) {
	p := shared(t)
	script := `printf '%s|' "$COMPOSED" "$INHERITED" "$(id -u)" "$(cat /etc/croft/files/bare.conf)"
		echo no >&2
		exit 7`
	want := testbed.Result{Stdout: "before " + oddSecret + " after||1234|bare|", Stderr: "no\n", Code: 7}
	must(t, differs(want, p.Try(script, "exec", "typed")))

	const binary = "one\x00two\r\n\xff"
	must(t, differs(testbed.Result{Stdout: binary}, p.Try(binary, "exec", "typed", "cat")))
	contains(t, p.shell("typed", "wget -qO- http://127.0.0.1:9000/"), "from-command")
	if r := p.Try("", "exec", "typed", "nohow"); r.Code == 0 || !strings.Contains(r.Stderr, "nohow") {
		t.Errorf("a command that the image lacks: %+v", r)
	}
}

func TestFullLocalDecidesWhetherAnImageRuns(t *testing.T) {
	p := shared(t)
	p.expectState("elsewhere", "cluster-only")
	p.expectState("program", "ready")
	if procfs.Namespace(p.Component("program").PID, "net") != procfs.Namespace(os.Getpid(), "net") {
		t.Error("an app with local runs in a container")
	}
	must(t, differs(0, p.registry.requests("/unused/")))
}

func TestFullNoSecretIsInAnArgumentList(t *testing.T) {
	p := shared(t)
	lines := slices.Concat(sharedStart.commandLines, watchCommandLines(func() { p.shell("typed", "true") }))
	// Gitea takes its client's secret only as an argument, which is the doing of the app's own init.
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "gitea admin auth") })
	contains(t, strings.Join(lines, "\n"), "from-command")
	secrets := p.Secrets()
	must(t, differs(oddSecret, secrets["ODD"]))
	for name, value := range secrets {
		for _, line := range lines {
			if strings.Contains(line, value) {
				t.Errorf("%s is in the arguments of %s", name, strings.Fields(line)[0])
			}
		}
	}
}
