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

// git runs with none of the user's settings.
func (p *platform) git(args ...string) {
	p.TB.Helper()
	options := []string{"-C", p.Dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		p.TB.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
}

// asPowerShellSaves returns text in UTF-16, with CRLF.
func asPowerShellSaves(tb testing.TB, text string) string {
	tb.Helper()
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	encoded, err := encoder.String(strings.ReplaceAll(text, "\n", "\r\n"))
	must(tb, err)
	return encoded
}

func TestFilesAsGitAndEditorsSaveThemGiveTheSameTree(t *testing.T) {
	t.Parallel()
	p := firstFormats(t)
	p.Croft("init")
	p.Croft("render")
	unchanged := func(p *platform) {
		t.Helper()
		contains(t, p.Croft("render", "--check"), "up to date")
		contains(t, p.Croft("render"), "up to date")
	}
	clone := func() *platform {
		p.git("add", "--all")
		p.git("commit", "--message", "All")
		other := makePlatform(t, "")
		other.Env = []string{"SOPS_AGE_KEY_FILE=" + p.Dir + ".key"}
		p.git("clone", "--config", "core.autocrlf=true", ".", other.Dir)
		return other
	}
	p.git("init")
	if strings.Contains(clone().Read("hosts/core/install.sh"), "\r") {
		t.Error("git converts the scripts, in spite of what init wrote")
	}
	must(t, os.Remove(filepath.Join(p.Dir, ".gitattributes")))
	converted := clone()
	for _, name := range []string{
		"croft.yaml", "croft.lock", "croft.owned.yaml", "secrets.sops.yaml",
		"flux/sync.yaml", "assets/logo.svg", "my files/notes.conf",
	} {
		contains(t, converted.Read(name), "\r\n")
	}
	unchanged(converted)

	// With no comment above it, the key follows the mark directly.
	key := "../" + filepath.Base(p.Dir) + ".key"
	p.Write(key, regexp.MustCompile(`AGE-SECRET-KEY-.*\n`).FindString(p.Read(key)))
	clean := map[string]string{}
	for _, name := range []string{
		"croft.yaml", "croft.lock", "croft.owned.yaml", "secrets.sops.yaml", ".sops.yaml", "my files/notes.conf", key,
	} {
		clean[name] = p.Read(name)
	}
	const lines = "BEGIN\n  é\nEND\n"
	for _, save := range []func(string) string{
		func(text string) string { return "\ufeff" + text },
		func(text string) string { return asPowerShellSaves(t, text) },
	} {
		for name, text := range clean {
			p.Write(name, save(text))
		}
		unchanged(p)
		if r := p.Try(save(lines), "secrets", "set", "KEY", "--cluster"); r.Code != 0 {
			t.Fatal(r.Stderr)
		}
		must(t, differs(lines, p.Croft("secrets", "get", "KEY", "--cluster")))
	}
	pasted := p.Try("pasted \n", "secrets", "set", "KEY", "--cluster")
	contains(t, pasted.Stderr, "warning: the value starts or ends with a space")
}

// Names are letters and digits, so the worst that one can be is a keyword. Paths and what programs print can be
// anything.
func TestNamesAndPathsAreNeverTakenForSQLAScriptAQueryOrAPage(t *testing.T) {
	t.Parallel()
	const odd = `it's "$(touch ran)" ` + "`touch ran`; é*"
	p := newPlatform(t, "small")
	root := filepath.Dir(p.Dir)
	must(t, os.Rename(p.Dir, filepath.Join(root, odd)))
	p.Dir, p.State = filepath.Join(root, odd), filepath.Join(root, odd+" state")
	p.Edit("", `  select:
    local: {command: [croft-echo, -listen, ((listen))]}
    port: 8080
    database: {extensions: [pg_trgm]}
    volumes: {user: {}}
    env: {DATABASE_URL: ((database.url)), DATA: ((volumes.user))}
`)
	p.Up()

	const pod, other = `a" or "b' <i>&x=%41\#`, "b"
	v := p.Visitor()
	for _, name := range []string{pod, other} {
		insert := p.Direct("victoria-logs", "http") + "/insert/jsonline?_stream_fields=kubernetes.pod_name"
		v.Do(v.Request(http.MethodPost, insert,
			strings.NewReader(fmt.Sprintf(`{"_msg": %q, "level": "fatal", "kubernetes": {"pod_name": %[1]q}}`, name))))
	}

	database := p.Report("select").Env["DATABASE_URL"]
	conn, file := connect(t, database), filepath.Join(p.State, "data", "select", "user", odd)
	_, err := conn.Exec(t.Context(), "CREATE TABLE kept AS SELECT current_database() || ' ' || current_user AS names")
	must(t, err)
	must(t, os.WriteFile(file, []byte("kept"), 0o644))
	p.Croft("backup", "now", "select")
	_, err = conn.Exec(t.Context(), "DROP TABLE kept")
	must(t, err)
	must(t, os.Remove(file))
	p.Croft("backup", "restore", "select", "--yes")
	content, err := os.ReadFile(file)
	must(t, err)
	stored := queryText(t, connect(t, database), "SELECT names FROM kept")
	must(t, differs("select select, kept", stored+", "+string(content)))

	// The home page shows the pod's name as text, and links to a query that finds that pod alone.
	shown := ">" + html.EscapeString(pod) + "</a>"
	page := awaitPage(p, "apps", shown, ">"+other+"</a>")
	link := regexp.MustCompile(`query=([^"]*)"` + regexp.QuoteMeta(shown)).FindStringSubmatch(page)
	query, err := url.QueryUnescape(html.UnescapeString(link[1]))
	must(t, err)
	if found := searchLogs(p, query); len(found) != 1 || found[0].Message != pod {
		t.Errorf("%s finds %+v", query, found)
	}

	// A command that croft prints can be pasted into a shell.
	nextSteps := p.Try("", "-C", p.Dir, "init").Stderr
	advice := regexp.MustCompile(`Then (croft .*) up tries it here`).FindStringSubmatch(nextSteps)
	shell := exec.CommandContext(t.Context(), "sh", "-c", advice[1]+" secrets list --local")
	shell.Dir, shell.Env = root, p.Command().Env
	out, err := shell.Output()
	must(t, err)
	contains(t, string(out), "database/select")

	p.Croft("down")
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "ran" {
			t.Errorf("a command in a path was run, and made %s", path)
		}
		return err
	}))
}
