//go:build full

package sopsfile

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/secrets"
)

// trySops runs the real sops in dir. An error holds what it wrote to standard error.
func trySops(t *testing.T, dir string, args ...string) ([]byte, error) {
	t.Helper()
	path, err := exec.LookPath("sops")
	check(t, err)
	t.Setenv("SOPS_DISABLE_VERSION_CHECK", "1")
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("sops %s: %w\n%s", args[0], err, &complaints)
	}
	return out, nil
}

func runSops(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	out, err := trySops(t, dir, args...)
	check(t, err)
	return out
}

// edit rewrites the secrets file's plaintext through sops edit.
func edit(t *testing.T, dir string, change func(string) string) {
	t.Helper()
	scratch := t.TempDir()
	writeText(t, scratch, "edited", change(string(runSops(t, dir, "decrypt", FileName))))
	t.Setenv("SOPS_EDITOR", fmt.Sprintf("cp %q", scratch+"/edited"))
	runSops(t, dir, "edit", FileName)
}

func TestFullSopsDecryptsTheFile(t *testing.T) {
	store, values := newStore(t, awkward)
	var entries map[string]json.RawMessage
	check(t, json.Unmarshal(runSops(t, store.dir, "decrypt", "--output-type", "json", FileName), &entries))
	equal(t, len(values)+2, len(entries))
	for name, want := range values {
		var got string
		check(t, json.Unmarshal(entries[name], &got))
		equal(t, want, got)
	}
}

func TestFullTheClustersKeyOpensOnlySecrets(t *testing.T) {
	store, values := newStore(t, nil)
	sealed, err := store.Seal(manifest(awkward))
	check(t, err)
	writeText(t, store.dir, "sealed.sops.yaml", string(sealed))
	writeText(t, store.dir, "own.sops.yaml", string(manifest(awkward)))
	runSops(t, store.dir, "encrypt", "--in-place", "own.sops.yaml")
	contains(t, readText(t, store.dir, "own.sops.yaml"), manifestHead)

	become(t, values[ClusterKey])
	for _, name := range []string{"sealed.sops.yaml", "own.sops.yaml"} {
		var secret struct{ Data, StringData secrets.Values }
		check(t, json.Unmarshal(runSops(t, store.dir, "decrypt", "--output-type", "json", name), &secret))
		equal(t, awkward, secret.StringData)
		equal(t, secrets.Values{"raw": canary}, secret.Data)
	}
	_, err = trySops(t, store.dir, "decrypt", FileName)
	refused(t, err, "Failed to get the data key")
}

func TestFullSopsSet(t *testing.T) {
	store, values := newStore(t, awkward)
	runSops(t, store.dir, "set", FileName, `["NEW_unencrypted"]`, `"`+canary+`\n"`)
	values["NEW_unencrypted"] = canary + "\n"
	equal(t, values, load(t, store.dir))
	discreet(t, readText(t, store.dir, FileName))
	for name := range awkward {
		equal(t, store.Revision(name), open(t, store.dir).Revision(name))
	}
}

func TestFullSopsEdit(t *testing.T) {
	store, values := newStore(t, nil)
	edit(t, store.dir, func(text string) string {
		return "# twice\n" + text + "# twice\nTOKEN: abc # beside\nBLANK:\n"
	})
	values["TOKEN"], values["BLANK"] = "abc", ""
	equal(t, values, load(t, store.dir))

	comments := regexp.MustCompile(`#ENC\[.*\]`)
	before := comments.FindAllString(readText(t, store.dir, FileName), -1)
	equal(t, 3, len(before))
	set(t, store, secrets.Values{"TOKEN": "def", "MORE": "ghi"})
	equal(t, before, comments.FindAllString(readText(t, store.dir, FileName), -1))
	contains(t, string(runSops(t, store.dir, "decrypt", FileName)), "# twice\n", "# beside", "TOKEN: def", "MORE: ghi")

	edit(t, store.dir, func(text string) string { return text + "PIN: 0123\n" })
	_, err := Open(store.dir)
	refused(t, err, "PIN is not text", editHint)
	edit(t, store.dir, func(text string) string { return strings.Replace(text, "PIN: 83", `PIN: "0123"`, 1) })
	equal(t, "0123", load(t, store.dir)["PIN"])

	_, stranger := newKey(t)
	edit(t, store.dir, func(text string) string { return strings.Replace(text, store.file.cluster, stranger, 1) })
	_, err = open(t, store.dir).Load()
	refused(t, err, "is not the private key of")
}

func TestFullSopsAddsAnOperator(t *testing.T) {
	store, values := newStore(t, awkward)
	key, recipient := newKey(t)
	first := store.file.operators[0]
	rules := readText(t, store.dir, RulesName)
	writeText(t, store.dir, RulesName, strings.ReplaceAll(rules, first, first+"\n      - "+recipient))
	runSops(t, store.dir, "updatekeys", "--yes", FileName)

	become(t, key)
	equal(t, values, load(t, store.dir))
	updated := open(t, store.dir)
	equal(t, slices.Sorted(slices.Values(append(store.Recipients(), recipient))), updated.Recipients())
	equal(t, store.Revision("users/admin"), updated.Revision("users/admin"))
}

func TestFullTheAdvisedRepairsWork(t *testing.T) {
	store, values := newStore(t, secrets.Values{"a": canary})
	runSops(t, store.dir, "decrypt", "--in-place", FileName)
	follow := func() {
		_, err := Open(store.dir)
		refused(t, err, "run: sops ")
		_, advice, _ := strings.Cut(err.Error(), "run: sops ")
		runSops(t, store.dir, strings.Fields(advice)...)
		equal(t, values, load(t, store.dir))
	}
	follow()
	runSops(t, store.dir, "rotate", "--in-place", "--add-age", store.file.cluster, FileName)
	follow()
}
