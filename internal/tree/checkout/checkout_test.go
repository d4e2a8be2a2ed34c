package checkout

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func plain(path, body string) File {
	return File{Path: path, Content: []byte(generatedMark + "\n" + body + "\n")}
}

// sealed returns a file whose ciphertext, like the real one, differs every time.
func sealed(path, inputs string) File {
	return File{Path: path, Content: []byte("outline\n"), Inputs: inputs, Seal: func() ([]byte, error) {
		return []byte(generatedMark + "\nciphertext " + rand.Text() + "\n"), nil
	}}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func compared(tb testing.TB, dir string, files []File, locations ...DataLocation) *Comparison {
	tb.Helper()
	c, err := Compare(dir, files, locations)
	must(tb, err)
	return c
}

// render writes the files, and checks that nothing is left to do.
func render(tb testing.TB, dir string, options Options, files []File, locations ...DataLocation) {
	tb.Helper()
	must(tb, compared(tb, dir, files, locations...).Write(options))
	if c := compared(tb, dir, files, locations...); c.Stale() || len(c.Stranded()) > 0 {
		tb.Fatalf("stale after a render: changes %+v, stranded %v", c.Changes, c.Stranded())
	}
}

func rendered(tb testing.TB, files []File, locations ...DataLocation) string {
	tb.Helper()
	dir := tb.TempDir()
	render(tb, dir, Options{}, files, locations...)
	return dir
}

func put(tb testing.TB, dir, name, content string) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
	must(tb, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
}

const aFolder = "(folder)"

// snapshot returns everything under dir, by path.
func snapshot(tb testing.TB, dir string) map[string]string {
	tb.Helper()
	all := map[string]string{}
	must(tb, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case d.IsDir():
			all[name] = aFolder
		case d.Type() == fs.ModeSymlink:
			all[name], err = os.Readlink(filepath.Join(dir, name))
		default:
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, name))
			all[name] = string(content)
		}
		return err
	}))
	return all
}

func wantSnapshot(tb testing.TB, dir string, want map[string]string) {
	tb.Helper()
	if diff := cmp.Diff(want, snapshot(tb, dir)); diff != "" {
		tb.Fatalf("folder (-want +got):\n%s", diff)
	}
}

func wantError(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	if err == nil {
		tb.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			tb.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}

// wantRefusal checks that Write fails and changes nothing.
func wantRefusal(tb testing.TB, c *Comparison, options Options, parts ...string) {
	tb.Helper()
	before := snapshot(tb, c.dir)
	wantError(tb, c.Write(options), parts...)
	wantSnapshot(tb, c.dir, before)
}
