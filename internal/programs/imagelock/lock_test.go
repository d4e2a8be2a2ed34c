package imagelock

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var digestA, digestB = "sha256:" + strings.Repeat("a", 64), "sha256:" + strings.Repeat("b", 64)

func TestSaveAndLoad(t *testing.T) {
	dir := t.TempDir()
	absent, err := Load(dir)
	check(t, err)
	equal(t, Lock{}, absent)

	lock := Lock{"example.com/web:1": digestA, "example.com/db:2": digestB}
	check(t, lock.Save(dir))
	text, err := os.ReadFile(filepath.Join(dir, FileName))
	check(t, err)
	want := header + "version: 1\nimages:\n  example.com/db:2: " + digestB + "\n  example.com/web:1: " + digestA + "\n"
	equal(t, want, string(text))
	loaded, err := Load(dir)
	check(t, err)
	equal(t, lock, loaded)

	check(t, Lock(nil).Save(dir))
	emptied, err := Load(dir)
	check(t, err)
	equal(t, Lock{}, emptied)
	files, err := os.ReadDir(dir)
	check(t, err)
	equal(t, 1, len(files))
}

func TestLoadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"version: 2\nimages: [new]\nmore: 1\n": "use a newer croft",
		"":                                     "damaged",
		"images: {}\n":                         "damaged",
		"version: 1\n---\nimages: {}\n":        "line 3: a second document",
		"version: &a 1\nimages: *a\n":          "line 2: an alias is not allowed",
		"images: " + strings.Repeat("[", 70) + strings.Repeat("]", 70): "nested more than 64 deep",
		strings.Repeat("#", 1<<20+1):                                   "larger than the limit of 1 MiB",
		"version: 1\nimage: {}\n":                                      "damaged",
		"version: 1\n<<<<<<< HEAD\nimages: {}\n":                       "damaged",
		"version: 1\nimages: {web:1: latest}\n":                        `web:1: "latest" is not a digest`,
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o644))
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("loading %.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestApply(t *testing.T) {
	lock := Lock{"web:1": digestA, "web:1@" + digestB: digestA}
	equal(t, "web:1@"+digestA, lock.Apply("web:1"))
	equal(t, "web:2", lock.Apply("web:2"))
	equal(t, "web:1@"+digestB, lock.Apply("web:1@"+digestB))
	equal(t, "web:1", Lock(nil).Apply("web:1"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
