package sopsfile

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"text/template"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/textfile"
)

//go:embed rules.yaml.tmpl
var rulesTemplate string

// Created says what Init did, even if it then failed.
type Created struct {
	// Wrote and Existing are names of files in the folder.
	Wrote, Existing []string
	// KeyPath is where the operator's key was saved, if one was made. Nothing can be decrypted without it.
	KeyPath string
}

// Init gives the folder dir a secrets file, holding a new key for the cluster, and rules for the sops command. It
// keeps whichever exists, and takes the operators from that. With neither, the operator is the first age key that
// SOPS would find, or a new one.
func Init(dir string) (Created, error) {
	var created Created
	lock, err := lockFolder(dir)
	if err != nil {
		return created, err
	}
	defer lock.Close()
	_, err = os.Lstat(filepath.Join(dir, RulesName))
	hasRules := err == nil

	file, err := read(dir)
	switch {
	case err == nil:
		created.Existing = append(created.Existing, FileName)
	case errors.Is(err, fs.ErrNotExist):
		var operators []string
		if hasRules {
			operators, err = ruledOperators(dir)
		} else {
			operators, created.KeyPath, err = soleOperator(dir)
		}
		if err != nil {
			return created, err
		}
		if file, err = create(dir, operators); err != nil {
			return created, err
		}
		created.Wrote = append(created.Wrote, FileName)
	default:
		return created, err
	}

	if hasRules {
		created.Existing = append(created.Existing, RulesName)
		return created, nil
	}
	if err := writeRules(dir, file); err != nil {
		return created, err
	}
	created.Wrote = append(created.Wrote, RulesName)
	return created, nil
}

// soleOperator returns the user's own public key, and the path of its private key if that had to be made.
func soleOperator(dir string) (operators []string, keyPath string, err error) {
	if ring := findKeys(); len(ring.recipients) > 0 {
		return ring.recipients[:1], "", nil
	}
	keyPath, recipient, err := generateKey(dir)
	return []string{recipient}, keyPath, err
}

// ruledOperators returns whom the existing rules would encrypt the secrets file to. The user must be among them.
func ruledOperators(dir string) ([]string, error) {
	// SOPS would read a file of any size.
	if text, err := textfile.Load(filepath.Join(dir, RulesName), textfile.MiB); err != nil && text == "" {
		return nil, err
	}
	rule, err := config.LoadCreationRuleForFile(filepath.Join(dir, RulesName), FileName, nil)
	if err == nil && rule == nil {
		err = errors.New("there are no creation_rules")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give it a rule with age recipients for %s, or remove it",
			RulesName, err, FileName)
	}
	operators, err := recipientsOf(rule.KeyGroups)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", RulesName, err)
	}
	if ring := findKeys(); !slices.ContainsFunc(operators, ring.holds) {
		return nil, ring.lacks(RulesName, operators)
	}
	return operators, nil
}

func create(dir string, operators []string) (*document, error) {
	cluster, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	metadata, dataKey, err := newMetadata(operators)
	if err != nil {
		return nil, err
	}
	metadata.UnencryptedRegex = clearEntries
	empty := sops.Tree{Metadata: metadata, Branches: sops.TreeBranches{{{Key: formatEntry, Value: format}}}}
	tree, err := revise(empty, dataKey, nil, secrets.Values{ClusterKey: cluster.String()})
	if err != nil {
		return nil, err
	}
	return write(dir, tree)
}

func writeRules(dir string, file *document) error {
	content, err := starterRules(file)
	if err != nil {
		return err
	}
	return replaceFile(dir, RulesName, content)
}

func starterRules(file *document) ([]byte, error) {
	var rules bytes.Buffer
	err := template.Must(template.New(RulesName).Parse(rulesTemplate)).Execute(&rules, struct {
		FilePattern, ClearEntries, SecretFields, Cluster string
		Operators                                        []string
	}{regexp.QuoteMeta(FileName), clearEntries, secretFields, file.cluster, file.operators})
	return rules.Bytes(), err
}
