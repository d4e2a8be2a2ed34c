package spec

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the expected problems and docs/croft-yaml.md")

// head is a valid file of four lines, so that what a test adds starts on line 5.
const head = `version: 1
domain: example.com
nodes: {core: {mesh: 100.64.0.11}}
users: {admin: {email: admin@example.com, groups: [administrators]}}
`

func problemsOf(t *testing.T, err error) Problems {
	t.Helper()
	problems, ok := errors.AsType[Problems](err)
	if !ok {
		t.Fatalf("got error %v, want problems", err)
	}
	return problems
}

func report(t *testing.T, text string, checks ...Check) string {
	t.Helper()
	_, err := Parse([]byte(text), t.TempDir(), checks...)
	return problemsOf(t, err).Error()
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func readFile(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

// Each archive is a platform's folder, and ends with the problems that loading it gives.
func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	names, err := filepath.Glob("testdata/problems/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, dir := txtar.Parse([]byte(readFile(t, name))), t.TempDir()
			if err := txtar.Write(archive, dir); err != nil {
				t.Fatal(err)
			}
			_, err := Load(dir)
			if errors.Is(err, fs.ErrNotExist) {
				t.Error("the error claims that there is no croft.yaml")
			}
			got, want := problemsOf(t, err).Error()+"\n", &archive.Files[len(archive.Files)-1]
			if *update {
				want.Data = []byte(got)
				writeFile(t, name, string(txtar.Format(archive)))
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestSyntaxErrorsHaveAPositionAndAHint(t *testing.T) {
	const env = head + "apps:\n  a:\n    env:\n      FIRST: 1\n"
	const rest = "\n      LAST: 1\nname: home\n"
	for _, test := range []struct{ name, text, position, hint string }{
		{"empty", "# nothing\n", "1:1", "the file is empty"},
		{"list", "- a\n", "1:1", "expected keys and values"},
		{"first line", "version: 1: 2\ndomain: a\n", "1:11", "put the value in quotes"},
		{"two documents", head + "---\nname: a\n", "6:1", "a second document"},
		{"tab", env + "\tA: b" + rest, "9:1", "replace this tab"},
		{"tab after spaces", env + "    \tA: b" + rest, "9:5", "replace this tab"},
		{"no-break space", env + "\u00a0\u00a0A: b" + rest, "9:1", "no-break space"},
		{"no-break space after a key", "version:\u00a01\n\n# a\ndomain: a\n", "1:9", "no-break space"},
		{"code fence", "```yaml\n" + head + "```\n", "1:1", "Markdown"},
		{"template", env + "      A: {{ x }}/y" + rest, "9:10", `starts with "{{"`},
		{"bracket", env + "      A: [STATUS] == 200" + rest, "9:10", `starts with "["`},
		{"star", env + "      A: *.example.com" + rest, "9:10", "in quotes"},
		{"cron", env + "      A: * * * * *" + rest, "9:10", "in quotes"},
		{"unknown anchor", env + "      A: *other" + rest, "9:10", "no anchor of this name"},
		{"at sign", env + "      A: @daily" + rest, "9:10", "in quotes"},
		{"colon", env + "      A: note: this" + rest, "9:14", "in quotes"},
		{"no space", env + "      A:b" + rest, "9:7", "a space after the colon"},
		{"equals", env + "      A=b" + rest, "9:7", `expected "key: value"`},
		{"too far in", env + "        A: b" + rest, "9:9", "indented too far"},
		{"between levels", env + "     A: b" + rest, "9:6", "does not line up"},
		{"open quote", env + `      A: "b` + rest, "9:10", "never closed"},
		{"open quote before another", env + "      A: \"b\n      B: \"c\"" + rest, "9:10", "never closed"},
		{"after quote", env + `      A: 'it's'` + rest, "9:14", "follows the closing quote"},
		{"backslash", env + `      A: "C:\dir"` + rest, "9:13", "use single quotes"},
		{"backslash and U", env + `      A: "C:\Users"` + rest, "9:13", "use single quotes"},
		{"open brace", env + "      A: {b: c" + rest, "9:10", `"{" is not closed`},
		{"open bracket", env + "      A: [b, c" + rest, "9:10", `"[" is not closed`},
		{"conflict", env + "<<<<<<< HEAD" + rest, "9:1", "merge conflict"},
		{"escape character", env + "      A: é\x1b" + rest, "9:11", "U+001B"},
		{"line separator", env + "      A: b\u2028c" + rest, "9:11", "U+2028"},
		{"Latin-1", env + "      A: caf\xe9" + rest, "9:13", "save the file as UTF-8"},
		{"cut UTF-16", "\xff\xfea\x00b", "1:1", "not valid UTF-16"},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := report(t, test.text)
			oneAtPosition := strings.HasPrefix(got, "croft.yaml:"+test.position+": ") && !strings.Contains(got, "\n")
			if !oneAtPosition || !strings.Contains(got, test.hint) {
				t.Errorf("got %s\nwant one problem at %s with %q", got, test.position, test.hint)
			}
		})
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	bomb := func(leaf string, levels int) string {
		var text strings.Builder
		fmt.Fprintf(&text, "a0: &a0 %s\n", leaf)
		for i := range levels {
			fmt.Fprintf(&text, "a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
		}
		return text.String()
	}
	for _, test := range []struct{ name, text, want string }{
		{"size", "#" + strings.Repeat(" ", maxFileSize), "larger than the limit of 1 MiB"},
		{"nesting", "a: " + strings.Repeat("[", 70) + strings.Repeat("]", 70), "nested more than 64 deep"},
		{"nesting past the parser's limit", "a: " + strings.Repeat("[", 20_000), "nested more than 64 deep"},
		{"alias of itself", "a: &a [*a]", "nested more than 64 deep"},
		{"merge of itself", "a: &a {<<: *a}", "nested more than 64 deep"},
		{"many values", bomb("x", 12), "limit of 100000 values"},
		{"much text", bomb(strings.Repeat("x", 100_000), 2), "or 8 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := report(t, head+test.text); !strings.Contains(got, test.want) || strings.Contains(got, "\n") {
				t.Errorf("got %.300s\nwant one problem with %q", got, test.want)
			}
		})
	}
}

func TestProblemsNeverShowASecret(t *testing.T) {
	const app = "apps:\n  a:\n    image: a:1\n    "
	for _, text := range []string{
		"monitoring: {alerts: {slack: https://hooks.example.com/hunter2}}",
		"monitoring: {alerts: {heartbeat: https://example.com/hunter2/((secret.A))}}",
		"monitoring: {scrape: [{name: a, targets: [a], token: hunter2}]}",
		"backup: {endpoint: https://me:hunter2@s3.example.com, bucket: b, keyID: ((secret.A)), key: ((secret.B))}",
		"backup: {endpoint: https://s3.example.com, bucket: b, keyID: ((secret.A)), key: hunter2}",
		"git: {url: https://me:hunter2@example.com/home.git}",
		"remotes: {box: {type: sftp, options: {pass: hunter2}}}",
		"status: {endpoints: [{name: a, url: me:hunter2@example.com}]}",
		app + "env: {A: a((hunter2}",
		app + "env: {A: a,hunter2}",
		app + "env: {A=hunter2}",
		app + "env: [A=hunter2]",
		app + "env:\n      A: !hunter2",
		app + "env:\n      A: *hunter2",
		app + "env:\n      A: @hunter2",
		app + "env:\n      A: {hunter2}",
		app + "port: 1\n    health: health?token=hunter2",
	} {
		if got := report(t, head+text); strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngives %s", text, got)
		}
	}
}

func TestPathsPrintAsTheyAreWritten(t *testing.T) {
	for want, path := range map[string]Path{
		"apps.links.node":         {"apps", "links", "node"},
		"apps.x.init[0][12]":      {"apps", "x", "init", "0", "12"},
		"status.endpoints[1].url": {"status", "endpoints", "1", "url"},
		`apps.x.env."TWO\nLINES"`: {"apps", "x", "env", "TWO\nLINES"},
	} {
		if got := path.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
