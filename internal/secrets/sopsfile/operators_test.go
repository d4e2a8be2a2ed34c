package sopsfile

import (
	"crypto/ed25519"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
)

func folderOf(store *Store) Folder {
	return Folder{Dir: store.dir, IsGenerated: func(string, []byte) bool { return false }}
}

// admit adds a new operator, and returns their keys.
func admit(t *testing.T, f Folder) (key, recipient string) {
	t.Helper()
	key, recipient = newKey(t)
	_, err := f.Add(recipient)
	check(t, err)
	return key, recipient
}

func dismiss(t *testing.T, f Folder, recipient string) Edit {
	t.Helper()
	edit, err := f.Remove(recipient)
	check(t, err)
	return edit
}

func texts(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, name := range list(t, dir) {
		all[name] = readText(t, dir, name)
	}
	return all
}

func newSSHRecipient(t *testing.T) string {
	t.Helper()
	public, _, err := ed25519.GenerateKey(nil)
	check(t, err)
	key, err := ssh.NewPublicKey(public)
	check(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func TestAnAddedOperatorOpensTheSameValues(t *testing.T) {
	store, values := newStore(t, awkward)
	key, recipient := admit(t, folderOf(store))
	again, err := folderOf(store).Add(" " + recipient + "\n")
	check(t, err)
	equal(t, nil, again.Files())

	become(t, key)
	equal(t, values, load(t, store.dir))
	equal(t, store.Revision("users/admin"), open(t, store.dir).Revision("users/admin"))
}

func TestRemovalsReplaceTheKeysAndKeepTheValuesAndTheID(t *testing.T) {
	store, values := newStore(t, awkward)
	f := folderOf(store)
	hybrid, err := age.GenerateHybridIdentity()
	check(t, err)
	_, err = f.Add(hybrid.Recipient().String())
	check(t, err)
	_, classic := admit(t, f)

	var former []string
	for _, recipient := range []string{classic, hybrid.Recipient().String()} {
		before := open(t, f.Dir).file
		_, oldDataKey, err := before.unlock()
		check(t, err)
		equal(t, []string{FileName, RulesName}, dismiss(t, f, recipient).Files())

		after := open(t, f.Dir)
		if _, _, err := decrypt(after.file.tree, oldDataKey); err == nil {
			t.Error("the old data key still opens the file")
		}
		former = append(former, before.cluster)
		equal(t, slices.Sorted(slices.Values(former)), after.FormerClusterRecipients())
		equal(t, store.ClusterRecipient(), after.PlatformID())
	}
	equal(t, store.file.operators, open(t, f.Dir).file.operators)
	kept := load(t, f.Dir)
	for name, value := range awkward {
		equal(t, value, kept[name])
	}
	if kept[ClusterKey] == values[ClusterKey] {
		t.Error("the cluster has the same key")
	}
}

func TestAFormerOperatorCanComeBackAndLeaveAgain(t *testing.T) {
	store, _ := newStore(t, nil)
	f := folderOf(store)
	_, recipient := admit(t, f)
	dismiss(t, f, recipient)
	equal(t, nil, dismiss(t, f, recipient).Files())
	_, err := f.Add(recipient)
	check(t, err)
	check(t, f.CheckFormerKeys(open(t, f.Dir), "croft"))
	dismiss(t, f, recipient)
	equal(t, 2, len(open(t, f.Dir).FormerClusterRecipients()))
}

func TestABadRecipientChangesNothingAndIsNotRepeated(t *testing.T) {
	store, _ := newStore(t, nil)
	f, self := folderOf(store), store.file.operators[0]
	_, err := f.Remove(self)
	refused(t, err, "the last operator")
	_, gone := admit(t, f)
	dismiss(t, f, gone)
	admit(t, f)
	privateKey, stranger := newKey(t)
	before := texts(t, f.Dir)

	for _, test := range []struct{ recipient, add, remove string }{
		{privateKey, "a private key", "a private key"},
		{strings.ToLower(privateKey), "a private key", "a private key"},
		{"# public key: " + stranger + "\n" + privateKey, "a private key", "a private key"},
		{privateKey[len("AGE-SECRET-KEY-"):], "not an age recipient", "not an age recipient"},
		{canary, "not an age recipient", "not an age recipient"},
		{"", "not an age recipient", "not an age recipient"},
		{stranger[:len(stranger)-1], "typing mistake", "typing mistake"},
		{stranger + "," + gone, "not an age recipient", "not an age recipient"},
		{open(t, f.Dir).ClusterRecipient(), "the cluster's", "the cluster's"},
		{store.ClusterRecipient(), "the cluster's", "the cluster's"},
		{newSSHRecipient(t), "an SSH key", "is not an operator"},
	} {
		_, addErr := f.Add(test.recipient)
		refused(t, addErr, test.add)
		_, removeErr := f.Remove(test.recipient)
		refused(t, removeErr, test.remove)
		said := strings.ToUpper(addErr.Error() + removeErr.Error())
		if strings.Contains(said, privateKey[len(privateKey)-20:]) {
			t.Errorf("the private key is repeated: %s", said)
		}
	}
	_, err = f.Remove(self)
	refused(t, err, "your own key", "another operator")
	_, err = f.Remove(stranger)
	refused(t, err, "is not an operator", self)
	equal(t, before, texts(t, f.Dir))
}

func TestOneCanReplaceOnesOwnKey(t *testing.T) {
	store, _ := newStore(t, nil)
	key, recipient := admit(t, folderOf(store))
	t.Setenv("SOPS_AGE_KEY", key)
	dismiss(t, folderOf(store), store.file.operators[0])
	equal(t, []string{recipient}, open(t, store.dir).file.operators)
}

func TestTheRulesKeepTheirLayout(t *testing.T) {
	const head = "# mine\n\ncreation_rules:\n-   path_regex: ^secrets # é\n    age:"
	const ownRule = "\n-   path_regex: private/\n    age: ME\n"
	for name, test := range map[string]struct{ before, added, removed string }{
		"a list": {
			head + "\n    - ME # me\n    - 'BOB' # Bob\n" + ownRule,
			head + "\n    - ME # me\n    - 'BOB' # Bob\n    - NEW\n" + ownRule,
			head + "\n    - ME # me\n    - NEW\n" + ownRule,
		},
		"no last line end": {
			head + "\n    - ME\n    - BOB",
			head + "\n    - ME\n    - BOB\n    - NEW\n",
			head + "\n    - ME\n    - NEW\n",
		},
		"brackets": {head + ` [ME, "BOB"] # us`, head + ` [ME, "BOB", NEW] # us`, head + ` [ME, NEW] # us`},
		"commas":   {head + ` "BOB,ME"`, head + ` "BOB,ME, NEW"`, head + ` "ME, NEW"`},
		"folded": {
			head + " >-\n      ME,\n      BOB\n",
			head + " >-\n      ME,\n      BOB, NEW\n",
			head + " >-\n      ME,\n      NEW\n",
		},
		"a shared list": {
			head + " &all [ME, BOB]\n-   age: *all\n",
			head + " &all [ME, BOB, NEW]\n-   age: *all\n",
			head + " &all [ME, NEW]\n-   age: *all\n",
		},
		"anchors in a rule": {
			head + "\n    - &me ME\n    - &bob BOB\n-   age: [*bob, *me, CLUSTER]\n",
			head + "\n    - &me ME\n    - &bob BOB\n    - NEW\n-   age: [*bob, *me, NEW, CLUSTER]\n",
			head + "\n    - &me ME\n    - NEW\n-   age: [*me, NEW, CLUSTER]\n",
		},
		"named keys in groups": {
			"keys: [&me ME, &bob BOB]\ncreation_rules:\n- key_groups:\n  - age:\n    - *me\n    - *bob\n",
			"keys: [&me ME, &bob BOB]\ncreation_rules:\n- key_groups:\n  - age:\n    - *me\n    - *bob\n    - NEW\n",
			"keys: [&me ME, &bob BOB]\ncreation_rules:\n- key_groups:\n  - age:\n    - *me\n    - NEW\n",
		},
		"a rule of the former operator's": {
			head + " ME\n-   age: BOB # his\n-   age: ME,BOB\n",
			head + " ME, NEW\n-   age: BOB # his\n-   age: ME,BOB\n",
			head + " ME, NEW\n-   age:  # his\n-   age: ME\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			store, _ := newStore(t, nil)
			f := folderOf(store)
			_, bob := admit(t, f)
			_, newcomer := newKey(t)
			spell := func(text string) string {
				return strings.NewReplacer("ME", store.file.operators[0], "BOB", bob, "NEW", newcomer,
					"CLUSTER", open(t, f.Dir).ClusterRecipient()).Replace(text)
			}
			writeText(t, f.Dir, RulesName, spell(test.before))
			_, err := f.Add(newcomer)
			check(t, err)
			equal(t, spell(test.added), readText(t, f.Dir, RulesName))
			dismiss(t, f, bob)
			equal(t, spell(test.removed), readText(t, f.Dir, RulesName))
		})
	}
}

func TestBrokenRulesStopAChangeAndMissingOnesAreWritten(t *testing.T) {
	store, _ := newStore(t, nil)
	f := folderOf(store)
	_, recipient := admit(t, f)
	writeText(t, f.Dir, RulesName, "creation_rules: [\n")
	before := texts(t, f.Dir)
	_, err := f.Remove(recipient)
	refused(t, err, RulesName, "correct it")
	equal(t, before, texts(t, f.Dir))

	check(t, os.Remove(filepath.Join(f.Dir, RulesName)))
	dismiss(t, f, recipient)
	contains(t, readText(t, f.Dir, RulesName), open(t, f.Dir).ClusterRecipient())
}

func TestARemovalThatWasKilledIsNoticedAndFinished(t *testing.T) {
	store, _ := newStore(t, nil)
	f := folderOf(store)
	key, recipient := admit(t, f)
	sealed, err := open(t, f.Dir).Seal(manifest(awkward))
	check(t, err)
	writeText(t, f.Dir, "own.yaml", string(sealed))
	before := texts(t, f.Dir)
	edit := dismiss(t, f, recipient)
	order := edit.Files()
	equal(t, []string{FileName, RulesName, "own.yaml"}, order)
	after := texts(t, f.Dir)
	check(t, edit.Undo())
	equal(t, before, texts(t, f.Dir))

	for written := 1; written < len(order); written++ {
		state := maps.Clone(before)
		for _, name := range order[:written] {
			state[name] = after[name]
		}
		for name, text := range state {
			writeText(t, f.Dir, name, text)
		}
		refused(t, f.CheckFormerKeys(open(t, f.Dir), "croft"), "own.yaml", "croft operators repair")
		equal(t, order[written:], dismiss(t, f, recipient).Files())
		check(t, f.CheckFormerKeys(open(t, f.Dir), "croft"))

		var ring keyring
		ring.add("theirs", key)
		_, err := ownFile{content: []byte(readText(t, f.Dir, "own.yaml"))}.open(ring)
		refused(t, err, "opens it")
	}
}

func TestAFileThatCannotBeEncryptedAgainStopsARemoval(t *testing.T) {
	store, _ := newStore(t, nil)
	f := folderOf(store)
	_, recipient := admit(t, f)
	sealed, err := open(t, f.Dir).Seal(manifest(awkward))
	check(t, err)
	writeText(t, f.Dir, "own.yaml", "<<<<<<< HEAD\n"+string(sealed))
	before := texts(t, f.Dir)
	_, err = f.Remove(recipient)
	refused(t, err, "own.yaml", "not a valid SOPS file", "move it out")
	equal(t, before, texts(t, f.Dir))
}
