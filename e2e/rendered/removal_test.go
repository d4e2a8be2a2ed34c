package rendered

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/config"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"

	"github.com/croft/croft/internal/cli"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

const withNotes = bare + `apps:
  notes:
    image: example.org/notes:1.0
    port: 8080
    database: true
    env: {TOKEN: ((secret.TOKEN)), SALT: ((random.SALT))}
`

// A clone is one person's checkout, on which croft runs with that person's key alone.
type clone struct {
	t         *testing.T
	dir, home string
}

// newPlatform returns the clone of a platform's first operator, rendered and committed.
func newPlatform(t *testing.T, source string) clone {
	t.Helper()
	t.Setenv("CROFT_STATE", filepath.Join(t.TempDir(), "state"))
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	c := clone{t, t.TempDir(), t.TempDir()}
	c.git("init", "--initial-branch=main")
	c.write("croft.yaml", source)
	c.croft(0, "init")
	c.croft(0, "secrets set TOKEN --cluster")
	c.croft(0, "render --no-check")
	c.commit()
	return c
}

// croft runs a command that has to end with a code and to print some phrases. It returns the standard output.
func (c clone) croft(code int, line string, phrases ...string) string {
	c.t.Helper()
	c.t.Setenv("XDG_CONFIG_HOME", c.home)
	var stdout, stderr strings.Builder
	args := append([]string{"-C", c.dir}, strings.Fields(line)...)
	got := cli.Main(c.t.Context(), args, cli.Streams{In: strings.NewReader(hush), Out: &stdout, Err: &stderr})
	said := stdout.String() + stderr.String()
	if got != code || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(said, p) }) {
		c.t.Fatalf("croft %s: want exit code %d and %q, got %d and:\n%s", line, code, phrases, got, said)
	}
	return strings.TrimSpace(stdout.String())
}

func (c clone) tryGit(args ...string) (string, error) {
	settings := []string{"-C", c.dir, "-c", "user.name=Kim", "-c", "user.email=kim@example.com"}
	out, err := exec.CommandContext(c.t.Context(), "git", append(settings, args...)...).CombinedOutput()
	return strings.TrimSpace(string(out)), wrap(string(out), err)
}

func (c clone) git(args ...string) string {
	c.t.Helper()
	out, err := c.tryGit(args...)
	check(c.t, err)
	return out
}

func (c clone) commit() string {
	c.git("add", "--all")
	c.git("commit", "--message=Change the platform")
	return c.git("rev-parse", "HEAD")
}

func (c clone) write(name, text string) {
	check(c.t, os.MkdirAll(filepath.Dir(filepath.Join(c.dir, name)), 0o755))
	check(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o644))
}

func (c clone) read(name string) string {
	text, err := os.ReadFile(filepath.Join(c.dir, name))
	check(c.t, err)
	return string(text)
}

// files returns what is tracked.
func (c clone) files() repository {
	r := repository{}
	for name := range strings.SplitSeq(c.git("ls-files"), "\n") {
		r[name] = []byte(c.read(name))
	}
	return r
}

func (c clone) clusterKey() string { return c.croft(0, "secrets get cluster/age-key --cluster") }

// admit has a newcomer make a key in a fresh clone, adds them, and returns their clone and recipient.
func (c clone) admit() (clone, string) {
	c.t.Helper()
	other := clone{c.t, c.t.TempDir(), c.t.TempDir()}
	other.git("clone", c.dir, ".")
	recipient := other.croft(0, "operators key", "Your new key is")
	equal(c.t, "the recipient, asked for again", other.croft(0, "operators key"), recipient)
	equal(c.t, "what making a key changed", other.git("status", "--porcelain", "--ignored"), "")
	other.croft(2, "secrets get TOKEN --cluster", "croft operators key")
	c.croft(0, "operators add "+recipient, "is added")
	c.commit()
	other.git("pull")
	other.croft(0, "secrets get TOKEN --cluster", hush)
	return other, recipient
}

// sealOwn writes a Secret of the user's own, encrypted as the sops command would by the rules.
func (c clone) sealOwn(name string) {
	store, err := sopsfile.Open(c.dir)
	check(c.t, err)
	sealed, err := store.Seal([]byte("apiVersion: v1\nkind: Secret\nmetadata: {name: own}\nstringData: {a: b}\n"))
	check(c.t, err)
	c.write(name, string(sealed))
}

// loot is all that an operator can keep: their key, the cluster's, and the data key of every file.
type loot struct {
	identities sopsage.ParsedIdentities
	dataKeys   [][]byte
}

func sopsTree(content []byte) (sops.Tree, bool) {
	tree, err := sopsyaml.NewStore(&config.YAMLStoreConfig{}).LoadEncryptedFile(content)
	return tree, err == nil
}

func (c clone) loot() loot {
	own, err := os.ReadFile(filepath.Join(c.home, sopsage.SopsAgeKeyUserConfigPath))
	check(c.t, err)
	var l loot
	check(c.t, l.identities.Import(string(own), c.clusterKey()))
	for _, content := range c.files() {
		if tree, isEncrypted := sopsTree(content); isEncrypted {
			l.dataKeys = append(l.dataKeys, l.unwrap(tree)...)
		}
	}
	return l
}

func (l loot) unwrap(tree sops.Tree) (dataKeys [][]byte) {
	for _, member := range tree.Metadata.KeyGroups[0] {
		key := sopsage.MasterKey{EncryptedKey: string(member.EncryptedDataKey())}
		l.identities.ApplyToMasterKey(&key)
		if dataKey, err := key.Decrypt(); err == nil {
			dataKeys = append(dataKeys, dataKey)
		}
	}
	return dataKeys
}

// opens names the files in which the loot reveals any value at all.
func (l loot) opens(r repository) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		tree, isEncrypted := sopsTree(r[name])
		if !isEncrypted {
			continue
		}
		reveals := func(dataKey []byte) bool { return revealsAValue(tree.Branches[0], "", dataKey) }
		if slices.ContainsFunc(append(l.unwrap(tree), l.dataKeys...), reveals) {
			names = append(names, name)
		}
	}
	return names
}

func revealsAValue(branch sops.TreeBranch, path string, dataKey []byte) bool {
	return slices.ContainsFunc(branch, func(item sops.TreeItem) bool {
		name, _ := item.Key.(string)
		if inner, isBranch := item.Value.(sops.TreeBranch); isBranch {
			return revealsAValue(inner, path+name+":", dataKey)
		}
		text, _ := item.Value.(string)
		_, err := aes.NewCipher().Decrypt(text, dataKey, path+name+":")
		return text != "" && err == nil
	})
}

func TestNothingThatAFormerOperatorHadOpensALaterCommit(t *testing.T) {
	first := newPlatform(t, withNotes+"backup: {endpoint: 'https://s3.test', bucket: home, "+
		"keyID: ((secret.TOKEN)), key: ((secret.TOKEN))}\n")
	first.sealOwn("own/secret.sops.yaml")
	second, _ := first.admit()
	founder := first.croft(0, "operators key")
	second.croft(0, "operators list", founder+"\n", "(you)")
	kept := first.loot()
	var encrypted []string
	for name, content := range first.files() {
		if bytes.Contains(content, []byte("mac: ENC[")) {
			encrypted = append(encrypted, name)
		}
	}
	equal(t, "what an operator opens", kept.opens(first.files()), slices.Sorted(slices.Values(encrypted)))

	first.croft(2, "operators remove "+founder, "have another operator remove you")
	said := second.croft(0, "operators remove "+founder, "git host", "kubeconfig", "operators sync")
	groups := map[string]string{
		"database/notes":       "Rotate each",
		"random/notes/SALT":    "Rotate each",
		"TOKEN":                "Replace each at its source",
		"own/secret.sops.yaml": "Replace the values",
		"backup/password":      "These cannot be rotated",
	}
	for name, heading := range groups {
		before, _, _ := strings.Cut(said, "\n  "+name)
		if group := before[strings.LastIndex(before, "\n\n")+2:]; !strings.HasPrefix(group, heading) {
			t.Errorf("%s is not listed under %q:\n%s", name, heading, said)
		}
	}
	for row := range strings.Lines(second.croft(0, "secrets list --cluster")) {
		if name := strings.Fields(row)[0]; strings.Contains(name, "/") && !strings.Contains(said, "\n  "+name) {
			t.Errorf("%s is not listed:\n%s", name, said)
		}
	}
	second.croft(0, "render --check")
	second.commit()
	equal(t, "what opens after the removal", kept.opens(second.files()), nil)
	second.croft(0, "secrets rotate database/notes --cluster")
	second.commit()
	equal(t, "what opens after a rotation", kept.opens(second.files()), nil)
	reconcile(t, second.files(), second.clusterKey())

	first.git("pull", second.dir)
	first.croft(2, "secrets get TOKEN --cluster", "needs the age key of")
}

func TestAChangeOfOperatorsIsAllOrNothing(t *testing.T) {
	c := newPlatform(t, withNotes)
	_, recipient := c.admit()
	c.croft(0, "operators add "+recipient, "an operator already")
	c.croft(2, "operators add -----BEGIN_OPENSSH_AGE-SECRET-KEY", "that is a private key")
	equal(t, "what a second add changed", c.git("status", "--porcelain"), "")

	const edited = "flux/sync.yaml"
	c.write(edited, c.read(edited)+"# mine\n")
	c.croft(2, "operators remove "+recipient, "was edited by hand", "the operators are as they were")
	equal(t, "what a refused removal changed", c.git("status", "--porcelain"), "M "+edited)
	c.git("restore", ".")

	// A kill can come after the secrets file, and before all else.
	c.croft(0, "operators remove "+recipient)
	key := c.clusterKey()
	c.git("restore", "--", ".", ":!"+sopsfile.FileName)
	c.croft(2, "render", ".sops.yaml", "operators repair")
	c.croft(0, "operators remove "+recipient, "removed already", "database/notes")
	c.croft(0, "render --check")
	equal(t, "the key of a removal that was finished", c.clusterKey() == key, true)
}

func TestAStaleTreeDoesNotHoldUpARemovalAndInfisicalIsNamed(t *testing.T) {
	c := newPlatform(t, withNotes)
	_, recipient := c.admit()
	c.write("croft.yaml", edit(t, withNotes, "SALT: ((random.SALT))", "ONLY: ((secret.ONLY_THERE))")+withInfisical)
	c.croft(0, "operators remove "+recipient, "the tree was stale", "secrets sync", "their account there",
		"\n  ONLY_THERE", "\n  INFISICAL_",
		"Nothing reads these now; revoke any that still work elsewhere:\n  random/notes/SALT")
	c.croft(0, "render --check")
}

func TestOperatorsChangeBeforeTheFirstRender(t *testing.T) {
	c := clone{t, t.TempDir(), t.TempDir()}
	c.croft(0, "init")
	recipient := clone{t, t.TempDir(), t.TempDir()}.croft(0, "operators key")
	c.croft(0, "operators add "+recipient, "Wrote secrets.sops.yaml and .sops.yaml.")
	c.croft(0, "operators remove "+recipient, "Wrote secrets.sops.yaml and .sops.yaml.")
}

// merge joins a branch that conflicts, as the manual says.
func (c clone) merge(branch string) {
	c.t.Helper()
	if _, err := c.tryGit("merge", branch); err == nil {
		c.t.Fatal("the branches do not conflict")
	}
	c.croft(0, "secrets merge")
}

func TestARemovalMergesWithABranchThatAddedAnApp(t *testing.T) {
	c := newPlatform(t, withNotes)
	former, recipient := c.admit()
	c.git("switch", "--create", "app")
	c.write("croft.yaml", withNotes+"  wiki: {image: example.org/wiki:1.0, port: 80, env: {KEY: ((random.KEY))}}\n")
	c.croft(0, "render --no-check")
	c.sealOwn("own.sops.yaml")
	app, wikiKey := c.commit(), c.croft(0, "secrets get random/wiki/KEY --cluster")
	former.git("pull", c.dir, "app")
	kept := former.loot()
	c.git("switch", "main")
	c.croft(0, "operators remove "+recipient)
	removal, clusterKey := c.commit(), c.clusterKey()

	for _, sides := range [][2]string{{removal, app}, {app, removal}} {
		c.git("switch", "--detach", sides[0])
		c.merge(sides[1])
		c.croft(0, "render")
		c.commit()
		equal(t, "what the former operator opens", kept.opens(c.files()), nil)
		equal(t, "the app's key", c.croft(0, "secrets get random/wiki/KEY --cluster"), wikiKey)
		reconcile(t, c.files(), clusterKey)
	}

	// A file can also come back by itself.
	c.git("restore", "--source", app, "own.sops.yaml")
	c.croft(2, "render --check", "own.sops.yaml", "operators repair")
	c.croft(0, "operators repair", "Wrote own.sops.yaml.")
	c.croft(0, "render --check")
	equal(t, "what the former operator opens after a repair", kept.opens(c.files()), nil)
}

func TestTwoRemovalsMergeToOnePlatformThatNeitherCanOpen(t *testing.T) {
	c := newPlatform(t, withNotes)
	one, first := c.admit()
	two, second := c.admit()
	before, err := sopsfile.Open(c.dir)
	check(t, err)
	c.git("branch", "other")
	c.croft(0, "operators remove "+first)
	c.commit()
	two.git("pull", c.dir, "main")
	c.git("switch", "other")
	c.croft(0, "operators remove "+second)
	c.commit()
	one.git("pull", c.dir, "other")

	c.merge("main")
	c.croft(0, "render")
	c.commit()
	for _, former := range []clone{one, two} {
		equal(t, "what a former operator opens", former.loot().opens(c.files()), nil)
	}
	after, err := sopsfile.Open(c.dir)
	check(t, err)
	equal(t, "the platform's id", after.PlatformID(), before.PlatformID())
	equal(t, "the former keys", len(after.FormerClusterRecipients()), 3)
	reconcile(t, c.files(), c.clusterKey())
}
