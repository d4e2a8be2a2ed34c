package compose

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

var update = flag.Bool("update", false, "rewrite the files named imported.txt")

// standInResolver knows one version of an image with no tag, and fails for a tag with no dot.
func standInResolver(images []string) (resolutions []Resolution) {
	for _, image := range images {
		switch tag := imagename.Split(image).Tag; {
		case tag == "":
			resolutions = append(resolutions, Resolution{Image: image + ":9.9.9"})
		case strings.Contains(tag, "."):
			resolutions = append(resolutions, Resolution{Image: image})
		default:
			resolutions = append(resolutions, Resolution{Err: errors.New("no registry was asked")})
		}
	}
	return resolutions
}

// files holds the contents of a folder by path.
type files map[string]string

func (f files) write(tb testing.TB) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "site")
	for name, content := range f {
		path := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
		if err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// importFrom does not recover from a panic.
func importFrom(t *testing.T, dir string, changes ...func(*Options)) (*App, error) {
	t.Helper()
	options := Options{Files: []string{dir}, Resolve: standInResolver}
	for _, change := range changes {
		change(&options)
	}
	return convert(t.Context(), options)
}

func mustImport(t *testing.T, dir string, changes ...func(*Options)) *App {
	t.Helper()
	app, err := importFrom(t, dir, changes...)
	if err != nil {
		t.Fatal(err)
	}
	parsed(t, app)
	return app
}

// parsed returns the app as croft.yaml reads it.
func parsed(t *testing.T, app *App) spec.App {
	t.Helper()
	const site = "version: 1\ndomain: example.com\nnodes: {core: {mesh: 100.64.0.1}}\n" +
		"users: {admin: {email: a@example.com, groups: [administrators]}}\n"
	content, err := spec.AddApp([]byte(site), app.Text)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, app.Text)
	}
	s, err := spec.ParseDraft(content, t.TempDir())
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, content)
	}
	return s.Apps[app.Name]
}

// shown returns all that a person gets to see.
func shown(app *App) string {
	lines := []string{app.Text}
	for _, note := range app.Notes {
		lines = append(lines, when(note.NeedsLook, "! ")+note.String())
	}
	return strings.Join(lines, "\n") + "\n"
}

func expectShown(t *testing.T, app *App, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if !strings.Contains(shown(app), text) {
			t.Errorf("want %q in:\n%s", text, shown(app))
		}
	}
}

func ownFolders(tb testing.TB) []string {
	tb.Helper()
	dirs, err := filepath.Glob("testdata/*/compose.yaml")
	if err != nil || len(dirs) == 0 {
		tb.Fatal("no compose files:", err)
	}
	for i, path := range dirs {
		dirs[i] = filepath.Dir(path)
	}
	return dirs
}

// testPassword matches the passwords in these tests.
var testPassword = regexp.MustCompile(`[A-Z][a-z][0-9]{2}[- ]\w+`)

func TestGoldenTexts(t *testing.T) {
	for _, dir := range ownFolders(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			app := mustImport(t, dir)
			got := shown(app)
			if password := testPassword.FindString(got); password != "" {
				t.Errorf("the password %s is shown", password)
			}
			got += fmt.Sprintf("\nsecrets: %q\ndata: %q\n", app.Secrets, app.Data)
			golden := filepath.Join(dir, "imported.txt")
			if *update {
				if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(golden)
			if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
				t.Errorf("run with -update if this is meant: %v\n%s", err, diff)
			}
		})
	}
}

func TestEncodingsGiveTheSameResult(t *testing.T) {
	encodings := map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":  func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			var encoded []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
				encoded = append(encoded, byte(unit), byte(unit>>8))
			}
			return string(encoded)
		},
	}
	for _, dir := range []string{"testdata/worker", "testdata/layers", "testdata/stores"} {
		want := mustImport(t, dir)
		for name, encode := range encodings {
			encoded := files{}
			for _, pattern := range []string{"/*.*", "/*/*"} {
				paths, _ := filepath.Glob(dir + pattern)
				for _, path := range paths {
					content, _ := os.ReadFile(path)
					encoded[strings.TrimPrefix(path, dir)] = encode(string(content))
				}
			}
			if diff := cmp.Diff(want, mustImport(t, encoded.write(t))); diff != "" {
				t.Errorf("%s in %s:\n%s", dir, name, diff)
			}
		}
	}
}

const oneService = "services:\n  app:\n    image: example/app:1.0.0\n    ports: [80]\n"

func TestTextStaysText(t *testing.T) {
	for _, value := range []string{
		"((url))", "$((1 + 2))", "(((", "a\nlogin: none", "a\n\n", "\n a", " a", "\x1b[2Ja", "a\u2028b: c",
		"a\u202eb", "# a", "a #b", "a: b", "null", "~", "",
		"'", `"\`, "- a", "*a", "!a", "[a", "a\tb\n\tc\n", "a\r\nb", "0755", "é",
	} {
		written := scalar(strings.ReplaceAll(value, "$", "$$"), true)
		content := fmt.Sprintf(oneService+"    environment: {V: %s}\n    command: [%[1]s]\n    dns: [%[1]s]\n"+
			"  %s: {image: example/other:1.0.0, pid: host}\n", written, scalar("x"+value, true))
		app := mustImport(t, files{"compose.yaml": content}.write(t))
		got := parsed(t, app)
		for _, text := range slices.Concat(got.Args, []plan.Text{got.Env["V"]}) {
			if text != plan.Literal(value) {
				t.Errorf("%q became %q, in:\n%s", value, text, app.Text)
			}
		}
		isUnsafe := func(r rune) bool { return r != '\n' && r != '\t' && needsEscape(r) }
		if strings.ContainsFunc(shown(app), isUnsafe) || len(got.Services) != 1 || len(got.Args) != 1 {
			t.Errorf("%q broke out of its place:\n%q", value, shown(app))
		}
	}
}

func TestProfilesAndOverrides(t *testing.T) {
	dir := files{
		"compose.yaml":          oneService + "  extra: {image: example/extra:1.0.0, profiles: [more]}\n",
		"compose.override.yaml": "services:\n  app:\n    environment: {MODE: '${MODE}'}\n",
		"other.env":             "MODE=fast\nCOMPOSE_PROFILES=more\n",
	}.write(t)
	expectShown(t, mustImport(t, dir), "it needs --profile more",
		"! compose.yaml:1: compose.override.yaml was not read")
	expectShown(t, mustImport(t, dir, func(o *Options) { o.Profiles = []string{"more"} }), "    extra:\n")
	expectShown(t, mustImport(t, dir, func(o *Options) {
		o.Files = append(o.Files, filepath.Join(dir, "compose.override.yaml"))
		o.EnvFiles = []string{filepath.Join(dir, "other.env")}
	}), "MODE: fast", "    extra:\n")
	if _, err := importFrom(t, dir, func(o *Options) { o.Profiles = []string{"most"} }); err == nil {
		t.Error("an unknown profile was taken")
	}
}

func FuzzImport(f *testing.F) {
	for _, dir := range ownFolders(f) {
		content, err := os.ReadFile(filepath.Join(dir, "compose.yaml"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(content), "DB_PASSWORD=a\nVERSION=${X:-1}\n")
	}
	f.Fuzz(func(t *testing.T, content, env string) {
		app, err := importFrom(t, files{"compose.yaml": content, ".env": env}.write(t))
		if err == nil {
			parsed(t, app)
		} else if !isFatal(err) {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
