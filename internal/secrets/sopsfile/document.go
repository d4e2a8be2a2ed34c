package sopsfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"

	"github.com/croft/croft/internal/textfile"
)

const (
	format      = 1
	maxFileSize = 16 * textfile.MiB

	formatEntry    = "croft/format"
	recipientEntry = "croft/cluster-recipient"
	// clearEntries replaces SOPS's default, which leaves every name that ends in _unencrypted in the clear.
	clearEntries = "^croft/(format|cluster-recipient)$"

	editHint = "sops edit " + FileName
)

var (
	yamlStore = sopsyaml.NewStore(&config.YAMLStoreConfig{Indent: 2})
	// encrypted matches a SOPS ciphertext, and captures the type of its plaintext.
	encrypted = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^,]+,iv:[^,]+,tag:[^,]+,type:(\w+)\]$`)
)

// A document is the secrets file, still encrypted, and all that can be known of it without a key.
type document struct {
	tree        sops.Tree
	ciphertexts map[string]string // by name; SOPS stores an empty value as it is
	operators   []string
	cluster     string
}

func read(dir string) (*document, error) {
	text, err := textfile.Load(filepath.Join(dir, FileName), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrGone
	}
	if err != nil {
		return nil, err
	}
	return parse(text)
}

// write saves tree, unless it would not be read back.
func write(dir string, tree sops.Tree) (*document, error) {
	file, err := newDraft(tree)
	if err != nil {
		return nil, err
	}
	return file.document, replaceFile(dir, FileName, file.content)
}

// parse never passes on a library's error, since those quote the input.
func parse(text string) (*document, error) {
	if err := checkPresence(text); err != nil {
		return nil, err
	}
	// SOPS expands aliases without a limit, and writes none.
	_, err := textfile.PlainYAML(text)
	if refusal, ok := errors.AsType[*textfile.Error](err); ok {
		return nil, fmt.Errorf("%s: %w; %w", FileName, refusal, ErrDamaged)
	}
	var tree sops.Tree
	if err == nil {
		tree, err = yamlStore.LoadEncryptedFile([]byte(text))
	}
	switch {
	case errors.Is(err, sops.MetadataNotFound) && looksCutShort(text):
		return nil, fmt.Errorf("%s is damaged: it lacks the sops section with which it ends; %w", FileName, ErrDamaged)
	case errors.Is(err, sops.MetadataNotFound):
		return nil, fmt.Errorf("%s is not encrypted; before you commit it, run: "+
			"sops encrypt --in-place %[1]s", FileName)
	case err != nil || len(tree.Branches) != 1 || plaintextType(tree.Metadata.MessageAuthenticationCode) != "str":
		return nil, fmt.Errorf("%s is not a valid SOPS file, perhaps after a merge; %w", FileName, ErrDamaged)
	}
	entries := tree.Branches[0]
	version, _ := lookup(entries, formatEntry).(int)
	cluster, _ := lookup(entries, recipientEntry).(string)
	_, err = age.ParseX25519Recipient(cluster)
	switch {
	case version > format:
		return nil, fmt.Errorf("%s has format %d, and this croft knows up to %d; use a newer croft",
			FileName, version, format)
	case tree.Metadata.UnencryptedRegex != clearEntries:
		return nil, fmt.Errorf("%s must be encrypted with unencrypted_regex: %s; "+
			"set that in %s and encrypt it again", FileName, clearEntries, RulesName)
	case version != format || err != nil:
		return nil, fmt.Errorf("%s lacks a valid %s or %s; %w", FileName, formatEntry, recipientEntry, ErrDamaged)
	}
	operators, err := recipientsOf(tree.Metadata.KeyGroups)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	if slices.Contains(operators, cluster) {
		return nil, fmt.Errorf("%s is encrypted to the cluster's key, which must not open it; "+
			"run: sops rotate --in-place --rm-age %s %[1]s", FileName, cluster)
	}
	ciphertexts, err := ciphertextsOf(entries)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	if ciphertexts[ClusterKey] == "" {
		return nil, fmt.Errorf("%s is gone from %s; %w", ClusterKey, FileName, ErrDamaged)
	}
	return &document{tree, ciphertexts, operators, cluster}, nil
}

// looksCutShort reports whether a text without SOPS's metadata is the start of an encrypted file, and no decrypted one.
func looksCutShort(text string) bool {
	endsBeforeItsValues := strings.Contains(text, formatEntry) && !strings.Contains(text, "AGE-SECRET-KEY-")
	return endsBeforeItsValues || strings.Contains(text, "ENC[AES256_GCM,")
}

func ciphertextsOf(entries sops.TreeBranch) (map[string]string, error) {
	ciphertexts := map[string]string{}
	for _, entry := range entries {
		if isComment(entry) || entry.Key == formatEntry || entry.Key == recipientEntry {
			continue
		}
		name, named := entry.Key.(string)
		ciphertext, isText := entry.Value.(string)
		switch kind := plaintextType(ciphertext); {
		case !named:
			return nil, fmt.Errorf("the name %v is not text; put it in quotes with: %s", entry.Key, editHint)
		case entry.Value == nil || entry.Value == "" || kind == "str":
			ciphertexts[name] = ciphertext
		case isText && kind == "":
			return nil, fmt.Errorf("%s is not encrypted; restore the file from git, "+
				"and then run: croft secrets set %[1]s", name)
		default:
			// What was typed is lost by now: SOPS keeps 0123 as 83, and 1.10 as 1.1.
			return nil, fmt.Errorf("%s is not text, and SOPS may have respelled it as a number, a date or the like; "+
				"type it again in quotes with: %s", name, editHint)
		}
	}
	return ciphertexts, nil
}

// plaintextType returns the type that a ciphertext claims to hold, or "" if it is no ciphertext.
func plaintextType(ciphertext string) string {
	if match := encrypted.FindStringSubmatch(ciphertext); match != nil {
		return match[1]
	}
	return ""
}

func lookup(entries sops.TreeBranch, key string) any {
	for _, entry := range entries {
		if entry.Key == key {
			return entry.Value
		}
	}
	return nil
}

func isComment(entry sops.TreeItem) bool {
	_, is := entry.Key.(sops.Comment)
	return is
}
