package sopsfile

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/secrets"
)

// canary is in every value that must not be seen.
const canary = "hunter2"

// awkward holds names and values that YAML or SOPS might treat as something else.
var awkward = secrets.Values{
	"users/admin":       canary,
	"KEY_unencrypted":   canary,
	"croft/format2":     canary,
	"x/croft/format":    canary,
	"0123":              "0123",
	"true":              "true",
	"null":              "null",
	"data":              "1.10",
	"date":              "2026-01-02",
	"empty":             "",
	"lines":             "-----BEGIN-----\n" + canary + "  \n\n",
	"indented":          "\n\t " + canary + "\r\n ",
	"looks/encrypted":   "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]",
	"random/app/SYMBOL": "# ${X}: 'é' \"\u2028",
}

// newHome gives the test a user who has no key, and returns where SOPS would look for one.
func newHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	for _, setting := range os.Environ() {
		if variable, _, _ := strings.Cut(setting, "="); strings.HasPrefix(variable, "SOPS_") {
			t.Setenv(variable, "")
			check(t, os.Unsetenv(variable))
		}
	}
	return filepath.Join(home, "config", "sops", "age", "keys.txt")
}

// become makes the test a user whose only key is this one.
func become(t *testing.T, key string) {
	t.Helper()
	newHome(t)
	t.Setenv("SOPS_AGE_KEY", key)
}

func newKey(tb testing.TB) (key, recipient string) {
	tb.Helper()
	identity, err := age.GenerateX25519Identity()
	check(tb, err)
	return identity.String(), identity.Recipient().String()
}

// newStore returns a new operator's store with these values, and all the values that it then holds.
func newStore(t *testing.T, values secrets.Values) (*Store, secrets.Values) {
	t.Helper()
	newHome(t)
	dir := t.TempDir()
	_, err := Init(dir)
	check(t, err)
	store := open(t, dir)
	return store, set(t, store, values)
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := Open(dir)
	check(t, err)
	return store
}

func load(t *testing.T, dir string) secrets.Values {
	t.Helper()
	values, err := open(t, dir).Load()
	check(t, err)
	return values
}

func set(t *testing.T, store *Store, values secrets.Values) secrets.Values {
	t.Helper()
	all, err := store.Update(func(all secrets.Values) error { maps.Copy(all, values); return nil })
	check(t, err)
	return all
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(content)
}

func writeText(t *testing.T, dir, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func list(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func discreet(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, canary) || strings.Contains(text, "AGE-SECRET-KEY-") {
		t.Errorf("a secret shows in:\n%s", text)
	}
}

// refused expects an error that says all of parts, and no secret.
func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", parts)
	}
	contains(t, err.Error(), parts...)
	discreet(t, err.Error())
}
