package sopsfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"filippo.io/age"
	"github.com/getsops/sops/v3/config"
)

func TestInitMakesEverythingOnce(t *testing.T) {
	keyPath, dir := newHome(t), t.TempDir()
	created, err := Init(dir)
	check(t, err)
	equal(t, Created{Wrote: []string{FileName, RulesName}, KeyPath: keyPath}, created)
	info, err := os.Stat(keyPath)
	check(t, err)
	equal(t, fs.FileMode(0o600), info.Mode())
	equal(t, 1, len(load(t, dir)))

	// A clone on a machine without the key needs nothing more.
	file, rules, otherKeyPath := readText(t, dir, FileName), readText(t, dir, RulesName), newHome(t)
	created, err = Init(dir)
	check(t, err)
	equal(t, Created{Existing: []string{FileName, RulesName}}, created)
	check(t, os.Remove(filepath.Join(dir, RulesName)))
	created, err = Init(dir)
	check(t, err)
	equal(t, Created{Wrote: []string{RulesName}, Existing: []string{FileName}}, created)
	equal(t, file, readText(t, dir, FileName))
	equal(t, rules, readText(t, dir, RulesName))
	if _, err := os.Stat(otherKeyPath); err == nil {
		t.Error("a key was made that opens nothing")
	}
}

func TestRulesKeepTheClusterFromTheSecretsFile(t *testing.T) {
	store, _ := newStore(t, nil)
	for path, want := range map[string]struct {
		recipients []string
		fields     string
	}{
		FileName:                {store.file.operators, ""},
		"infra/dex/" + FileName: {store.Recipients(), secretFields},
		"mine/tunnel.sops.yaml": {store.Recipients(), secretFields},
	} {
		rules := filepath.Join(store.dir, RulesName)
		rule, err := config.LoadCreationRuleForFile(rules, filepath.Join(store.dir, path), nil)
		check(t, err)
		recipients, err := recipientsOf(rule.KeyGroups)
		check(t, err)
		equal(t, want.recipients, recipients)
		equal(t, want.fields, rule.EncryptedRegex)
	}
}

func TestInitUsesAnExistingKey(t *testing.T) {
	key, err := age.GenerateHybridIdentity()
	check(t, err)
	other, _ := newKey(t)
	text := "# retired: " + other + "\nAGE-PLUGIN-YUBIKEY-1QQQ\n" + key.String() + "\r\n"
	for _, place := range []string{"variable", "named file", "default file"} {
		t.Run(place, func(t *testing.T) {
			path, dir := newHome(t), t.TempDir()
			switch place {
			case "variable":
				t.Setenv("SOPS_AGE_KEY", text)
			case "named file":
				path = filepath.Join(t.TempDir(), "key")
				t.Setenv("SOPS_AGE_KEY_FILE", path)
				fallthrough
			default:
				writeText(t, filepath.Dir(path), filepath.Base(path), text)
			}
			created, err := Init(dir)
			check(t, err)
			equal(t, "", created.KeyPath)
			equal(t, []string{key.Recipient().String()}, open(t, dir).file.operators)
			equal(t, 1, len(load(t, dir)))
		})
	}
}

func TestInitMakesTheNamedKeyFile(t *testing.T) {
	newHome(t)
	path := filepath.Join(t.TempDir(), "new", "key")
	t.Setenv("SOPS_AGE_KEY_FILE", path)
	created, err := Init(t.TempDir())
	check(t, err)
	equal(t, path, created.KeyPath)
}

func TestInitNeverOverwritesAKeyFile(t *testing.T) {
	path, dir := newHome(t), t.TempDir()
	const locked = "-----BEGIN AGE ENCRYPTED FILE-----\n" + canary
	writeText(t, filepath.Dir(path), filepath.Base(path), locked)
	_, err := Init(dir)
	refused(t, err, path+" exists")
	equal(t, locked, readText(t, path))

	become(t, canary)
	_, err = Init(dir)
	refused(t, err, "$SOPS_AGE_KEY holds no age key")
	equal(t, nil, list(t, dir))
}

func TestInitKeepsTheKeyOutOfTheRepository(t *testing.T) {
	newHome(t)
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	check(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	check(t, os.Symlink(filepath.Join(dir, "sub"), link))
	t.Chdir(dir)
	for _, path := range []string{"key", filepath.Join(dir, "a", "b", "key"), filepath.Join(link, "a", "key")} {
		t.Setenv("SOPS_AGE_KEY_FILE", path)
		_, err := Init(".")
		refused(t, err, "outside the repository")
	}
	equal(t, []string{"sub"}, list(t, dir))
}

func TestInitRespectsExistingRules(t *testing.T) {
	ann, annPublic := newKey(t)
	bob, bobPublic := newKey(t)
	become(t, ann)
	dir, rules := t.TempDir(), "creation_rules: [{encrypted_regex: ^data$, age: '"+annPublic+","+bobPublic+"'}]\n"
	writeText(t, dir, RulesName, rules)
	created, err := Init(dir)
	check(t, err)
	equal(t, Created{Wrote: []string{FileName}, Existing: []string{RulesName}}, created)
	equal(t, rules, readText(t, dir, RulesName))
	discreet(t, readText(t, dir, FileName))
	become(t, bob)
	cluster, err := clusterRecipient(load(t, dir))
	check(t, err)
	equal(t, slices.Sorted(slices.Values([]string{annPublic, bobPublic, cluster})), open(t, dir).Recipients())
}

func TestInitRefusesRulesThatItCannotFollow(t *testing.T) {
	key, own := newKey(t)
	_, other := newKey(t)
	become(t, key)
	twoGroups := "[{age: [" + own + "]}, {age: [" + other + "]}]"
	for rules, want := range map[string]string{
		"": "no creation_rules",
		"creation_rules: [{path_regex: other, age: " + own + "}]": "give it a rule",
		"creation_rules: [{age: " + other + "}]":                  "needs the age key of " + other,
		"creation_rules: [{age: " + own + ", pgp: ABCD}]":         "the pgp key ABCD",
		"creation_rules: [{key_groups: " + twoGroups + "}]":       "one group",
	} {
		dir := t.TempDir()
		writeText(t, dir, RulesName, rules)
		_, err := Init(dir)
		refused(t, err, RulesName, want)
		equal(t, []string{RulesName}, list(t, dir))
	}
}
