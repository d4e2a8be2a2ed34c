package sopsfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/secrets"
)

func TestRoundTrip(t *testing.T) {
	store, values := newStore(t, awkward)
	want := maps.Clone(awkward)
	want[ClusterKey] = values[ClusterKey]
	equal(t, want, load(t, store.dir))
	discreet(t, readText(t, store.dir, FileName))
	equal(t, []string{RulesName, FileName}, list(t, store.dir))
}

func TestOpenWithoutFile(t *testing.T) {
	if _, err := Open(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestLoadKeepsItsOwnCopy(t *testing.T) {
	store, values := newStore(t, secrets.Values{"a": "1"})
	values["a"] = "2"
	newHome(t)
	for range 2 {
		loaded, err := store.Load()
		check(t, err)
		equal(t, "1", loaded["a"])
		loaded["a"] = "3"
	}
}

func TestUpdateTouchesOnlyWhatChanged(t *testing.T) {
	store, _ := newStore(t, secrets.Values{"same": "1", "changed": "2", "removed": "3", "empty": ""})
	before, old := readText(t, store.dir, FileName), open(t, store.dir)
	set(t, store, secrets.Values{"same": "1"})
	equal(t, before, readText(t, store.dir, FileName))

	want, err := store.Update(func(values secrets.Values) error {
		values["changed"], values["added"] = "4", "5"
		delete(values, "removed")
		return nil
	})
	check(t, err)
	equal(t, want, load(t, store.dir))
	after := readText(t, store.dir, FileName)
	for line := range strings.Lines(before) {
		if !regexp.MustCompile(`^(changed|removed|  mac|  lastmodified):`).MatchString(line) {
			contains(t, after, line)
		}
	}

	newHome(t)
	for _, s := range []*Store{store, open(t, store.dir)} {
		for name, same := range map[string]bool{"same": true, ClusterKey: true, "changed": false, "added": false} {
			if got := s.Revision(name); got == "" || (got == old.Revision(name)) != same {
				t.Errorf("%s went from revision %q to %q", name, old.Revision(name), got)
			}
		}
		for _, name := range []string{"removed", "empty", "unknown", formatEntry} {
			equal(t, "", s.Revision(name))
		}
	}
}

func TestUpdateKeepsComments(t *testing.T) {
	store, _ := newStore(t, secrets.Values{"d": "1", "e": "2", "f": "3"})
	entry := regexp.MustCompile(`(?m)^([de]): .*`)
	text := entry.ReplaceAllString(readText(t, store.dir, FileName), "# above $1\n$0 # beside $1")
	writeText(t, store.dir, FileName, text)
	_, err := store.Update(func(values secrets.Values) error { values["d"] = "4"; delete(values, "e"); return nil })
	check(t, err)
	want := regexp.MustCompile(`# above d\nd: \S+ # beside d\n# above e\nf: \S+\n`)
	if after := readText(t, store.dir, FileName); !want.MatchString(after) {
		t.Errorf("comments moved:\n%s", after)
	}
}

func TestUpdateStoresAllOrNothing(t *testing.T) {
	store, want := newStore(t, nil)
	before := readText(t, store.dir, FileName)
	_, err := store.Update(func(values secrets.Values) error { values["a"] = "1"; return errors.New("gave up") })
	refused(t, err, "gave up")
	_, err = store.Update(func(values secrets.Values) error { clear(values); return nil })
	refused(t, err, ClusterKey)
	for name, cause := range map[string]string{
		"sops":         "cannot be named",
		formatEntry:    "cannot be named",
		recipientEntry: "cannot be named",
		ClusterKey:     "one private age key",
	} {
		_, err := store.Update(func(values secrets.Values) error {
			values["a"], values[name] = "1", canary
			return nil
		})
		refused(t, err, name, cause)
	}
	equal(t, before, readText(t, store.dir, FileName))
	got, err := store.Load()
	check(t, err)
	equal(t, want, got)
}

func TestATryIsUndoneOnlyIfNothingHasChangedSince(t *testing.T) {
	store, _ := newStore(t, nil)
	set := func(name string) func(secrets.Values) error {
		return func(values secrets.Values) error { values[name] = "1"; return nil }
	}
	before := readText(t, store.dir, FileName)
	_, undo, err := store.Try(set("tried"))
	check(t, err)
	check(t, undo())
	equal(t, before, readText(t, store.dir, FileName))

	_, undo, err = store.Try(set("tried"))
	check(t, err)
	_, err = store.Update(set("meanwhile"))
	check(t, err)
	both := readText(t, store.dir, FileName)
	check(t, undo())
	equal(t, both, readText(t, store.dir, FileName))
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	store, _ := newStore(t, nil)
	const writers = 12
	var group errgroup.Group
	for range writers {
		own := open(t, store.dir)
		group.Go(func() error {
			_, err := own.Update(func(values secrets.Values) error { values["tally"] += "|"; return nil })
			return err
		})
	}
	check(t, group.Wait())
	equal(t, writers, len(load(t, store.dir)["tally"]))
}

func TestANewClusterKeyBecomesTheRecipient(t *testing.T) {
	store, _ := newStore(t, nil)
	key, recipient := newKey(t)
	set(t, store, secrets.Values{ClusterKey: key})
	recipients := []string{findKeys().recipients[0], recipient}
	equal(t, slices.Sorted(slices.Values(recipients)), open(t, store.dir).Recipients())
}

func TestTheClustersKeyDoesNotOpenTheFile(t *testing.T) {
	store, values := newStore(t, nil)
	become(t, values[ClusterKey])
	_, err := open(t, store.dir).Load()
	refused(t, err, "needs the age key of "+store.file.operators[0], "$SOPS_AGE_KEY: the key of "+store.file.cluster)
}

func TestWithoutAKeyTheErrorSaysWhereItLooked(t *testing.T) {
	store, _ := newStore(t, nil)
	path := newHome(t)
	_, err := open(t, store.dir).Load()
	refused(t, err, "$SOPS_AGE_KEY: not set", "$SOPS_AGE_KEY_FILE: not set", path+": no such file", "operators key")
}

func TestAKeyFileThatIsNotAllUTF8(t *testing.T) {
	store, want := newStore(t, nil)
	path := keyFiles()[0]
	writeText(t, filepath.Dir(path), filepath.Base(path), "# caf\xe9\n"+readText(t, path))
	equal(t, want, load(t, store.dir))
	check(t, os.Truncate(path, 1<<40))
	_, err := open(t, store.dir).Load()
	refused(t, err, "keys.txt:1:1: the file is larger than the limit of 1 MiB")
}

func TestDamageIsRefused(t *testing.T) {
	store, _ := newStore(t, secrets.Values{"a": canary, "b": canary})
	good := readText(t, store.dir, FileName)
	set(t, store, secrets.Values{"a": "newer"})
	newer := regexp.MustCompile(`(?m)^a: .*`).FindString(readText(t, store.dir, FileName))
	_, stranger := newKey(t)
	for _, test := range []struct{ name, pattern, replacement, want string }{
		{"entry removed", `^b: .*\n`, "", "integrity"},
		{"entry renamed", `^b:`, "c:", "integrity"},
		{"entry from another commit", `^a: .*`, newer, "integrity"},
		{"ciphertext altered", `^(a: .*data:)`, "${1}AAAA", "integrity"},
		{"time altered", `lastmodified: "2`, `lastmodified: "3`, "integrity"},
		{"data key altered", `(BEGIN AGE.*\n *)`, "${1}A", "integrity"},
		{"cluster replaced", store.file.cluster, stranger, "integrity"},
		{"cluster removed", `^` + recipientEntry + `.*\n`, "", "lacks a valid"},
		{"cluster is an operator", store.file.operators[0], store.file.cluster, "must not open it"},
		{"plugin operator", store.file.operators[0], "age1yubikey1qqq", "need no plugin"},
		{"value in the clear", `^a: .*`, "a: " + canary, "a is not encrypted"},
		{"number", `^(a: .*type:)str`, "${1}int", "a is not text"},
		{"bytes", `^(a: .*type:)str`, "${1}bytes", "a is not text"},
		{"nested", `^a: .*`, "a: {b: " + canary + "}", "a is not text"},
		{"number as a name", `^a:`, "12:", "the name 12 is not text"},
		{"newer format", formatEntry + `: 1`, formatEntry + ": 2", "use a newer croft"},
		{"default selection", `unencrypted_regex: .*`, "unencrypted_suffix: _unencrypted", "must be encrypted with"},
		{"cut short", `(?s)^sops:.*`, "", "is damaged"},
		{"decrypted in place", `(?s).*`, "a: " + canary, "sops encrypt"},
		{"conflict", `^a:`, "<<<<<<< HEAD\na:", "has a merge conflict"},
		{"alias", `^a: (.*)\nb: .*`, "a: &a $1\nb: *a", "an alias is not allowed"},
		{"second document", `\z`, "---\nc: " + canary + "\n", "a second document"},
		{"nesting", `^a: .*`, "a: " + strings.Repeat("[", 70) + strings.Repeat("]", 70), "nested more than 64 deep"},
		{"size", `\z`, strings.Repeat("#", maxFileSize), "larger than the limit of 16 MiB"},
		{"only a value", `(?s).*`, canary, "not a valid SOPS file"},
	} {
		t.Run(test.name, func(t *testing.T) {
			damaged := regexp.MustCompile("(?m)"+test.pattern).ReplaceAllString(good, test.replacement)
			writeText(t, store.dir, FileName, damaged)
			opened, err := Open(store.dir)
			if err == nil {
				_, err = opened.Load()
			}
			refused(t, err, FileName, test.want)
			_, updateErr := store.Update(func(values secrets.Values) error { values["c"] = "1"; return nil })
			equal(t, err.Error(), fmt.Sprint(updateErr))
			equal(t, damaged, readText(t, store.dir, FileName))
		})
	}
}
