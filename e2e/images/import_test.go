//go:build linux && full

package images

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const cachePassword = "kq7-Vd2-real-password"

// TestFullImportedAppsRun takes compose files to apps that people use, and one of those on through its life.
func TestFullImportedAppsRun(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, usersMachine(t), "bare")
	gitea := rootlessGiteaImage(t)
	for _, tag := range []string{"1", "1.25", "1.25.5"} {
		p.registry.push(t, "gitea:"+tag, gitea)
	}
	p.registry.push(t, "echo:1.0.0", echoImage(t, "1.0"))
	p.registry.push(t, "valkey:9.1.0", valkeyImage(t))
	p.registry.push(t, "miniflux:2.3.5", minifluxImage(t))
	p.copyCompose("gitea")
	p.copyCompose("notes")
	p.Write("notes/.env", "CACHE_PASSWORD="+cachePassword+"\n")
	p.Write("compose.yaml", strings.ReplaceAll(gettingStartedCompose(t), "docker.io/miniflux", p.registry.address()))

	// Its SSH port is left for the user to turn on, which needs a look.
	contains(t, p.importApp(1, "gitea/compose.yaml"), "2222", "croft backup load gitea")
	contains(t, p.importNotes(), "MAIL_TOKEN")
	p.importApp(0, "compose.yaml", "--name", "news")
	text := p.Read("croft.yaml")
	contains(t, text, "/gitea:1.25.5 ")
	if strings.Contains(text, cachePassword) {
		t.Errorf("croft.yaml has a password:\n%s", text)
	}
	p.SetSecret("NOTES_MAIL_TOKEN", "for the mail")
	p.upAll()

	for _, step := range []struct {
		name string
		run  func(*platform)
	}{
		{"Gitea has the shared PostgreSQL and the login", checkImportedGitea},
		{"the app of Getting started can be signed in to", checkImportedNews},
		{"the job has run, and Valkey has its password", checkImportedNotes},
		{"existing data is brought in", checkLoadedData},
		{"an upgrade moves every container", checkUpgradeOfImport},
		{"a removed app finds its data again", checkRemovalOfImport},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(p.in(t)) })
	}
}

// copyCompose copies a folder of testdata/compose into the platform's.
func (p *platform) copyCompose(name string) {
	p.TB.Helper()
	must(p.TB, os.CopyFS(filepath.Join(p.Dir, name), os.DirFS(filepath.Join("testdata", "compose", name))))
	file := filepath.Join(name, "compose.yaml")
	p.Write(file, strings.ReplaceAll(p.Read(file), "REGISTRY", p.registry.address()))
}

// gettingStartedCompose returns the compose file in the manual's first page.
func gettingStartedCompose(tb testing.TB) string {
	tb.Helper()
	page, err := os.ReadFile("../../docs/getting-started.md")
	must(tb, err)
	_, rest, _ := strings.Cut(string(page), "```yaml compose\n")
	text, _, found := strings.Cut(rest, "```")
	if !found {
		tb.Fatal("Getting started has no compose file")
	}
	return text
}

// importApp demands an exit code, and returns both streams.
func (p *platform) importApp(code int, args ...string) string {
	p.TB.Helper()
	r := p.Try("", append([]string{"import"}, args...)...)
	if r.Code != code {
		p.TB.Fatalf("croft import %s: exit %d, want %d\n%s%s", args[0], r.Code, code, r.Stdout, r.Stderr)
	}
	return r.Stdout + r.Stderr
}

// importNotes expects to be told of the secret that has no value.
func (p *platform) importNotes() string {
	p.TB.Helper()
	return p.importApp(1, "notes/compose.yaml", "--name", "notes")
}

func checkImportedGitea(p *platform) {
	p.Visitor().Expect(http.StatusFound, p.URL("gitea"))
	settings := p.signIn("gitea").Expect(http.StatusOK, p.URL("gitea")+"/user/settings").Body
	contains(p.TB, settings, `value="alice"`, "gitea.in.croft.localhost")
	must(p.TB, differs("alice\n", p.Croft("exec", "postgres", "psql", "gitea", "-Atc", `SELECT name FROM "user"`)))
	// This is the database's word too, and is no reference.
	must(p.TB, differs("gitea\n", p.shell("gitea", "echo $GITEA__repository__DEFAULT_BRANCH")))
	if ports := p.Component("gitea").Ports; len(ports) != 1 {
		p.TB.Errorf("it has more than its web port: %v", ports)
	}
}

func checkImportedNews(p *platform) {
	p.Visitor().Expect(http.StatusFound, p.URL("news"))
	contains(p.TB, p.signIn("news").Expect(http.StatusOK, p.URL("news")+"/").Body, `name="password"`)
	request := p.Visitor().Request(http.MethodGet, p.Direct("news", "http")+"/v1/me", nil)
	request.SetBasicAuth("admin", p.Secret("random/news/ADMIN_PASSWORD"))
	contains(p.TB, p.Visitor().Do(request).Body, `"username":"admin"`)
}

func checkImportedNotes(p *platform) {
	p.signIn("notes")
	notes, env := p.echo("notes"), p.Report("notes").Env
	must(p.TB, differs("migrated to 1.0\n", notes.do("read", "/data/migrations", "")))
	must(p.TB, differs("Welcome, $USER.\n", notes.do("read", "/etc/motd", "")))
	must(p.TB, differs("costs $5 ((or less))", env["GREETING"]))
	must(p.TB, differs("for the mail", env["MAIL_TOKEN"]))
	must(p.TB, differs(cachePassword, env["CACHE_PASSWORD"]))
	contains(p.TB, p.valkey("CACHE", "SET note kept"), "+OK\r\n+OK")
	contains(p.TB, notes.do("talk", env["CACHE"], "GET note\r\nQUIT\r\n"), "NOAUTH")
	eventually(p.TB, "the worker writes to the app's volume", func() error {
		_, err := notes.try("read", "/data/worker", "")
		return err
	})
}

func checkLoadedData(p *platform) {
	must(p.TB, os.Mkdir(filepath.Join(p.Dir, "from-docker"), 0o755))
	p.Write("from-docker/shopping", "milk")
	p.Croft("backup", "load", "notes", "--volume", "notes", "from-docker", "--yes")
	p.AwaitHealthy()
	notes := p.echo("notes")
	must(p.TB, differs("milk", notes.do("read", "/data/shopping", "")))
	notes.do("write", "/data/shopping", "milk and bread")
}

func checkUpgradeOfImport(p *platform) {
	p.registry.push(p.TB, "echo:1.1.0", echoImage(p.TB, "1.1"))
	p.registry.push(p.TB, "echo:2.0.0", echoImage(p.TB, "2.0"))
	contains(p.TB, p.Try("", "outdated").Stdout, "1.1.0", "2.0.0")
	before := p.Read("croft.yaml")
	p.Croft("upgrade", "notes")
	must(p.TB, differs(strings.ReplaceAll(before, "/echo:1.0.0", "/echo:1.1.0"), p.Read("croft.yaml")))
	p.upAll()
	contains(p.TB, p.echo("notes").do("read", "/data/migrations", ""), "migrated to 1.1\n")
	must(p.TB, differs("1.1\n", p.shell("notes.worker", "echo $VERSION")))
}

func checkRemovalOfImport(p *platform) {
	removed := p.Try("", "remove", "notes")
	contains(p.TB, removed.Stderr, "The volumes cache and notes stay in "+p.volume("notes", ""))
	contains(p.TB, p.upAll(), "data delete notes")

	p.Try("", "import", "notes/compose.yaml", "--name", "notes")
	p.upAll()
	must(p.TB, differs("milk and bread", p.echo("notes").do("read", "/data/shopping", "")))
	contains(p.TB, p.valkey("CACHE", "GET note"), "kept")
}
