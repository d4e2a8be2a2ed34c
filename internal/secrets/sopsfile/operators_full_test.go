//go:build full

package sopsfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/secrets"
)

func TestFullSopsOpensNothingForAFormerOperator(t *testing.T) {
	store, values := newStore(t, secrets.Values{"TOKEN": canary})
	f, self := folderOf(store), store.file.operators[0]
	edit(t, f.Dir, func(text string) string { return "# a note\n" + text })

	// Two operators join through sops alone, one of them with an SSH key.
	formerKey, former := newKey(t)
	bySSH := newSSHRecipient(t)
	joined := self + "\n      - " + former + "\n      - " + bySSH + " kim@laptop"
	writeText(t, f.Dir, RulesName, strings.ReplaceAll(readText(t, f.Dir, RulesName), self, joined))
	runSops(t, f.Dir, "updatekeys", "--yes", FileName)

	own := map[string]string{
		"two.sops.yaml": "# first\nkind: Secret\nstringData: {a: " + canary + "}\n---\nstringData: {b: c}\n",
		"own.json":      `{"a": ["` + canary + `", 1, true]}`,
		"own.env":       "# a comment\nA=" + canary + "\n",
		"own.ini":       "[part]\na = " + canary + "\n",
		"own.bin":       "\xff\x00" + canary,
	}
	plain := map[string]string{}
	for name, text := range own {
		writeText(t, f.Dir, name, text)
		if strings.HasSuffix(name, ".sops.yaml") {
			runSops(t, f.Dir, "encrypt", "--in-place", name)
		} else {
			recipients := former + "," + store.file.cluster
			runSops(t, f.Dir, "--config", "/dev/null", "encrypt", "--in-place", "--age", recipients, name)
		}
	}
	stayingKey, _ := admit(t, f)
	become(t, stayingKey)
	for name := range own {
		// sops 3.13.0 and 3.13.1 cannot read an INI file from any other version.
		if name != "own.ini" {
			plain[name] = string(runSops(t, f.Dir, "decrypt", name))
		}
	}
	oldDataKeys := dataKeys(t, f, formerKey)
	equal(t, len(own)+1, len(oldDataKeys))

	dismiss(t, f, bySSH)
	between := load(t, f.Dir)[ClusterKey]
	dismiss(t, f, former)
	contains(t, string(runSops(t, f.Dir, "decrypt", FileName)), "# a note", "TOKEN: "+canary)
	for _, dataKey := range dataKeys(t, f, stayingKey) {
		if slices.Contains(oldDataKeys, dataKey) {
			t.Error("a file has kept its data key")
		}
	}

	// What sops does by the rules from now on lets neither of them back in.
	runSops(t, f.Dir, "updatekeys", "--yes", FileName)
	writeText(t, f.Dir, "later.sops.yaml", string(manifest(awkward)))
	runSops(t, f.Dir, "encrypt", "--in-place", "later.sops.yaml")
	newClusterKey := load(t, f.Dir)[ClusterKey]

	become(t, formerKey+"\n"+values[ClusterKey]+"\n"+between)
	for name, text := range texts(t, f.Dir) {
		if strings.Contains(text, bySSH) {
			t.Errorf("%s still names the SSH key", name)
		}
		if name != RulesName {
			_, err := trySops(t, f.Dir, "decrypt", name)
			refused(t, err, "Failed to get the data key")
		}
	}
	become(t, newClusterKey)
	runSops(t, f.Dir, "decrypt", "later.sops.yaml")
	for name, want := range plain {
		equal(t, want, string(runSops(t, f.Dir, "decrypt", name)))
	}
}

// dataKeys returns that of the secrets file and of each of the user's own, all of which the key has to open.
func dataKeys(t *testing.T, f Folder, key string) (all []string) {
	t.Helper()
	var ring keyring
	ring.add("the test", key)
	own, err := f.ownFiles()
	check(t, err)
	for _, file := range append(own, ownFile{content: []byte(readText(t, f.Dir, FileName))}) {
		opened, err := file.open(ring)
		check(t, err)
		all = append(all, string(opened.dataKey))
	}
	return all
}
