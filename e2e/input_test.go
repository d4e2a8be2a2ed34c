package e2e

import (
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func (p *platform) read(name string) string {
	p.tb.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	must(p.tb, err)
	return string(content)
}

// git runs with none of the user's settings.
func (p *platform) git(args ...string) {
	p.tb.Helper()
	cmd := exec.Command("git", append([]string{"-C", p.dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		p.tb.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
}

// asPowerShellSaves returns text in UTF-16, with CRLF.
func asPowerShellSaves(tb testing.TB, text string) string {
	tb.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	must(tb, err)
	return encoded
}

func TestFilesAsGitAndEditorsSaveThemGiveTheSameTree(t *testing.T) {
	t.Parallel()
	p := firstFormats(t)
	p.croft("init")
	p.croft("render")
	unchanged := func(p *platform) {
		t.Helper()
		contains(t, p.croft("render", "--check"), "up to date")
		contains(t, p.croft("render"), "up to date")
	}
	clone := func() *platform {
		p.git("add", "--all")
		p.git("commit", "--message", "All")
		other := makePlatform(t, "")
		other.env = []string{"SOPS_AGE_KEY_FILE=" + p.dir + ".key"}
		p.git("clone", "--config", "core.autocrlf=true", ".", other.dir)
		return other
	}
	p.git("init")
	if strings.Contains(clone().read("hosts/core/install.sh"), "\r") {
		t.Error("git converts the scripts, in spite of what init wrote")
	}
	must(t, os.Remove(filepath.Join(p.dir, ".gitattributes")))
	converted := clone()
	for _, name := range []string{"croft.yaml", "croft.lock", "croft.owned.yaml", "secrets.sops.yaml", "flux/sync.yaml", "assets/logo.svg", "my files/notes.conf"} {
		contains(t, converted.read(name), "\r\n")
	}
	unchanged(converted)

	// With no comment above it, the key follows the mark directly.
	key := "../" + filepath.Base(p.dir) + ".key"
	p.write(key, regexp.MustCompile(`AGE-SECRET-KEY-.*\n`).FindString(p.read(key)))
	clean := map[string]string{}
	for _, name := range []string{"croft.yaml", "croft.lock", "croft.owned.yaml", "secrets.sops.yaml", ".sops.yaml", "my files/notes.conf", key} {
		clean[name] = p.read(name)
	}
	const lines = "BEGIN\n  é\nEND\n"
	for _, save := range []func(string) string{
		func(text string) string { return "\ufeff" + text },
		func(text string) string { return asPowerShellSaves(t, text) },
	} {
		for name, text := range clean {
			p.write(name, save(text))
		}
		unchanged(p)
		if r := p.try(save(lines), "secrets", "set", "KEY", "--cluster"); r.code != 0 {
			t.Fatal(r.stderr)
		}
		must(t, differs(lines, p.croft("secrets", "get", "KEY", "--cluster")))
	}
	contains(t, p.try("pasted \n", "secrets", "set", "KEY", "--cluster").stderr, "warning: the value starts or ends with a space")
}

// Names are letters and digits, so the worst that one can be is a keyword. Paths and what programs print can be anything.
func TestNamesAndPathsAreNeverTakenForSQLAScriptAQueryOrAPage(t *testing.T) {
	t.Parallel()
	const odd = `it's "$(touch ran)" ` + "`touch ran`; é*"
	p := newPlatform(t, "small")
	root := filepath.Dir(p.dir)
	must(t, os.Rename(p.dir, filepath.Join(root, odd)))
	p.dir, p.state = filepath.Join(root, odd), filepath.Join(root, odd+" state")
	p.edit("", `  select:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    database: {extensions: [pg_trgm]}
    volumes: {user: {}}
    env: {DATABASE_URL: ((database.url)), DATA: ((volumes.user))}
`)
	p.up()

	const pod, other = `a" or "b' <i>&x=%41\#`, "b"
	v := p.visitor()
	for _, name := range []string{pod, other} {
		v.do(v.request(http.MethodPost, p.direct("victoria-logs", "http")+"/insert/jsonline?_stream_fields=kubernetes.pod_name",
			strings.NewReader(fmt.Sprintf(`{"_msg": %q, "level": "fatal", "kubernetes": {"pod_name": %[1]q}}`, name))))
	}

	database := p.report("select").Env["DATABASE_URL"]
	conn, file := connect(t, database), filepath.Join(p.state, "data", "select", "user", odd)
	_, err := conn.Exec(t.Context(), "CREATE TABLE kept AS SELECT current_database() || ' ' || current_user AS names")
	must(t, err)
	must(t, os.WriteFile(file, []byte("kept"), 0o644))
	p.croft("backup", "now", "select")
	_, err = conn.Exec(t.Context(), "DROP TABLE kept")
	must(t, err)
	must(t, os.Remove(file))
	p.croft("backup", "restore", "select", "--yes")
	content, err := os.ReadFile(file)
	must(t, err)
	must(t, differs("select select, kept", queryText(t, connect(t, database), "SELECT names FROM kept")+", "+string(content)))

	// The home page shows the pod's name as text, and links to a query that finds that pod alone.
	shown := ">" + html.EscapeString(pod) + "</a>"
	link := regexp.MustCompile(`query=([^"]*)"` + regexp.QuoteMeta(shown)).FindStringSubmatch(awaitPage(p, "apps", shown, ">"+other+"</a>"))
	query, err := url.QueryUnescape(html.UnescapeString(link[1]))
	must(t, err)
	if found := searchLogs(p, query); len(found) != 1 || found[0].Message != pod {
		t.Errorf("%s finds %+v", query, found)
	}

	// A command that croft prints can be pasted into a shell.
	advice := regexp.MustCompile(`Then (croft .*) up tries it here`).FindStringSubmatch(p.try("", "-C", p.dir, "init").stderr)
	shell := exec.CommandContext(t.Context(), "sh", "-c", advice[1]+" secrets list --local")
	shell.Dir, shell.Env = root, p.command().Env
	out, err := shell.Output()
	must(t, err)
	contains(t, string(out), "database/select")

	p.croft("down")
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "ran" {
			t.Errorf("a command in a path was run, and made %s", path)
		}
		return err
	}))
}
