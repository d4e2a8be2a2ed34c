package sopsfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/secrets"
)

// A Folder is a repository, as far as its keys go: the secrets file, the rules for the sops command, and the files that
// the user has encrypted with that command.
//
// The secrets file says who the operators are and which keys are former ones, and the other files follow from it. So a
// change writes the secrets file first, and one that was killed is finished by making it again.
type Folder struct {
	Dir string
	// IsGenerated reports whether a file is one that a render encrypts.
	IsGenerated func(path string, content []byte) bool
}

// An Operator is someone who can open the secrets file.
type Operator struct {
	Recipient string
	// IsUser is set if the private key is on this machine.
	IsUser bool
}

// Operators lists the operators, and whom the rules name for the secrets file though it is not encrypted to them. It
// needs no key.
func (f Folder) Operators() (operators []Operator, onlyInRules []string, err error) {
	store, err := Open(f.Dir)
	if err != nil {
		return nil, nil, err
	}
	ring := findKeys()
	for _, recipient := range store.file.operators {
		operators = append(operators, Operator{Recipient: recipient, IsUser: ring.holds(recipient)})
	}
	ruled, _ := f.ruledForSecrets() // rules that cannot be read name nobody
	return operators, slices.DeleteFunc(ruled, store.file.isOperator), nil
}

// Add makes the owner of a public key an operator. The data key stays, and so does every value's revision.
func (f Folder) Add(recipient string) (Edit, error) {
	recipient, err := parseRecipient(recipient)
	if err != nil {
		return Edit{}, err
	}
	return f.edit(recipient, func(file unlocked) (*draft, error) {
		switch {
		case file.isOperator(recipient):
			return nil, nil
		case recipient == file.cluster || file.isFormerCluster(recipient):
			return nil, fmt.Errorf("that recipient is or was the cluster's, whose key must never open %s; "+
				"give the one that croft operators key prints on the newcomer's machine", FileName)
		case isSSH(recipient):
			return nil, errors.New("that is an SSH key, and croft decrypts only with age keys; " +
				"give the recipient that croft operators key prints on the newcomer's machine")
		}
		return file.with(recipient)
	})
}

// Remove takes an operator away, and replaces the data key and the cluster's key, which they have seen.
func (f Folder) Remove(recipient string) (Edit, error) {
	recipient, err := parseRecipient(recipient)
	if err != nil {
		return Edit{}, err
	}
	return f.edit("", func(file unlocked) (*draft, error) {
		if file.isFormerOperator(recipient) {
			return nil, nil
		}
		isLeaving := func(operator string) bool { return bareKey(operator) == recipient }
		remaining := slices.DeleteFunc(slices.Clone(file.operators), isLeaving)
		if err := f.checkRemoval(file.document, recipient, remaining); err != nil {
			return nil, err
		}
		return file.without(recipient, remaining)
	})
}

// Repair takes the former keys off the rules and the user's files, where a kill or a merge has left them.
func (f Folder) Repair() (Edit, error) {
	return f.edit("", func(unlocked) (*draft, error) { return nil, nil })
}

func (f Folder) checkRemoval(file *document, recipient string, remaining []string) error {
	ruled, err := f.ruledForSecrets()
	ring := findKeys()
	switch {
	case err != nil:
		return err
	case recipient == file.cluster || file.isFormerCluster(recipient):
		return errors.New("that recipient is or was the cluster's, and not an operator's; " +
			"the cluster gets a new key whenever an operator is removed")
	case !file.isOperator(recipient) && !hasKey(ruled, recipient):
		return fmt.Errorf("%s is not an operator; the operators are:\n  %s\n"+
			"if it was taken out with sops, its owner can still read new secrets; add it, and then remove it",
			recipient, strings.Join(file.operators, "\n  "))
	case !slices.ContainsFunc(remaining, func(operator string) bool { return !isSSH(operator) }):
		return errors.New("that is the last operator with an age key, and croft could not open the secrets " +
			"without one; add another first")
	case !slices.ContainsFunc(remaining, ring.holds):
		return errors.New("that is your own key, and whoever removes an operator sees the new keys; " +
			"have another operator remove you")
	}
	return nil
}

// CheckFormerKeys fails if a key that a former operator has would open a file, or one that the sops command makes. It
// needs no key. croft is how the message spells the command.
func (f Folder) CheckFormerKeys(store *Store, croft string) error {
	file := store.file
	if len(file.formerClusters()) == 0 {
		return nil
	}
	var exposed []string
	rules, err := f.readRules()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(rules.allRecipients(), file.isFormer) {
		exposed = append(exposed, RulesName)
	}
	own, err := f.ownFiles()
	if err != nil {
		return err
	}
	for _, candidate := range own {
		if slices.ContainsFunc(candidate.recipients, file.isFormer) {
			exposed = append(exposed, candidate.path)
		}
	}
	if len(exposed) == 0 {
		return nil
	}
	return fmt.Errorf("a key that a removed operator has is still a recipient in %s; take it off with: "+
		"%s operators repair", prose.List(exposed), croft)
}

// An unlocked file is the secrets file with what its key reveals.
type unlocked struct {
	*document
	values  secrets.Values
	dataKey []byte
}

// A draft is a secrets file that is not written yet.
type draft struct {
	*document
	content []byte
}

func (u unlocked) with(operator string) (*draft, error) {
	tree := u.tree
	if err := shareDataKey(&tree.Metadata, u.dataKey, operator); err != nil {
		return nil, err
	}
	values := maps.Clone(u.values)
	delete(values, formerOperatorEntry(operator))
	tree, err := revise(tree, u.dataKey, u.values, values)
	if err != nil {
		return nil, err
	}
	return newDraft(tree)
}

func (u unlocked) without(operator string, remaining []string) (*draft, error) {
	values := maps.Clone(u.values)
	values[formerOperatorEntry(operator)] = operator
	if err := u.replaceClusterKey(values); err != nil {
		return nil, err
	}
	tree := u.tree
	tree.Branches = append(tree.Branches[:0:0], slices.Clone(tree.Branches[0]))
	dataKey, err := replaceDataKey(&tree, u.dataKey, remaining)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	if tree, err = revise(tree, dataKey, u.values, values); err != nil {
		return nil, err
	}
	return newDraft(tree)
}
