package secrets_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

var (
	password = plan.UserPassword("admin")
	hash     = plan.Secret{Name: "hash", Recipe: plan.Bcrypt, From: password.Name}
	token    = plan.Secret{Name: "token", Recipe: plan.Token}
	supplied = plan.Secret{Name: "KEY", Recipe: plan.Supplied}
	all      = []plan.Secret{hash, password, token, supplied}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestValuesAreMadeOnceAndHashesFollowTheirPasswords(t *testing.T) {
	values := secrets.Values{"random/removed-app/KEY": "kept"}
	must(t, values.Fill(all))
	generated := regexp.MustCompile(`^[A-Za-z0-9]{32}$`).MatchString(values["token"])
	if !generated || values["KEY"] != "" || values["random/removed-app/KEY"] != "kept" {
		t.Errorf("the values are %v", values)
	}
	first := maps.Clone(values)
	must(t, values.Fill(all))
	if !maps.Equal(first, values) {
		t.Error("a second fill changed something")
	}
	must(t, values.Set(password, "a better password", all))
	must(t, values.Fill(all))
	must(t, bcrypt.CompareHashAndPassword([]byte(values["hash"]), []byte("a better password")))
}

func TestAValueThatWouldBreakItsReaderIsRefused(t *testing.T) {
	for _, test := range []struct {
		secret      plan.Secret
		value, want string
	}{
		{supplied, "", "empty"},
		{supplied, "hunter2\x00", "not UTF-8 text"},
		{supplied, "hunter2\xff", "not UTF-8 text"},
		{supplied, strings.Repeat("x", 100<<10+1), "longer than"},
		{password, "hunter2", "8 to 72"},
		{password, strings.Repeat("x", 73), "8 to 72"},
		{token, "hunter2'" + strings.Repeat("x", 24), "letters and digits"},
		{hash, "hunter2", "set that instead"},
	} {
		values := secrets.Values{}
		err := values.Set(test.secret, test.value, all)
		if !saysWithoutLeaking(err, test.want) || len(values) > 0 {
			t.Errorf("setting %s to %.20q: %v, want %q", test.secret.Name, test.value, err, test.want)
		}
	}
}

// saysWithoutLeaking reports whether there is an error that has some words, and not the tests' secret.
func saysWithoutLeaking(err error, want string) bool {
	return err != nil && strings.Contains(err.Error(), want) && !strings.Contains(err.Error(), "hunter2")
}

func TestATokenThatWasEditedInItsFileIsRefused(t *testing.T) {
	err := secrets.Values{token.Name: "hunter2' \\! x"}.Fill(all)
	if !saysWithoutLeaking(err, "the secret token: it must be exactly 32 letters and digits") {
		t.Errorf("got %v", err)
	}
}

func TestAValueIsReadHoweverItsFileWasSaved(t *testing.T) {
	for saved, want := range map[string]string{
		"hunter2":                      "hunter2",
		" hunter2 \n":                  " hunter2 ", //nolint:gocritic // the spaces are the case
		"hunter2\r\n\r\n":              "hunter2",
		"\ufeffhunter2\r\n":            "hunter2",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é",
		"BEGIN\r\n\r\nEND\r\n":         "BEGIN\n\nEND\n",
		"BEGIN\nEND":                   "BEGIN\nEND",
	} {
		if got, err := secrets.Read(strings.NewReader(saved)); got != want || err != nil {
			t.Errorf("%q reads as %q (%v), want %q", saved, got, err, want)
		}
	}
	for want, input := range map[string]io.Reader{
		"not UTF-8 text":      strings.NewReader("hunter2\xe9"),
		"longer than 100 KiB": rand.Reader,
	} {
		if _, err := secrets.Read(input); !saysWithoutLeaking(err, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	file := secrets.File(filepath.Join(t.TempDir(), "secrets.json"))
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			if _, err := file.Update(func(v secrets.Values) error { v[fmt.Sprint(i)] = "x"; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if values, err := file.Load(); err != nil || len(values) != 10 {
		t.Errorf("the file holds %v (%v)", values, err)
	}
}

func TestAFileThatCannotBeReadIsNotOverwritten(t *testing.T) {
	for content, want := range map[string]string{
		`{"version": 1, "secrets": {"KEY": hunter2`: "is damaged",
		`{"version": 2, "secrets": []}`:             "use a newer croft",
	} {
		path := filepath.Join(t.TempDir(), "secrets.json")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := secrets.File(path).Update(func(v secrets.Values) error { return v.Fill(all) })
		after, _ := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), want) || string(after) != content {
			t.Errorf("got %v, want %q, and the file is %s", err, want, after)
		}
	}
}
