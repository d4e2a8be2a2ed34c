package ops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// An Operator is someone whose key opens the cluster's secrets.
type Operator = sopsfile.Operator

// An OperatorChange says what was written to add or remove an operator.
type OperatorChange struct {
	// Repeated is set if the operators were as wanted already. What a kill had left undone is done all the same.
	Repeated bool
	// Files names what was written beside the tree.
	Files []string
	// HasTree is set if the cluster has been rendered, and TreeFiles counts the generated files that have changed.
	HasTree   bool
	TreeFiles int
}

// A KeySync says what [Project.SyncClusterKey] did.
type KeySync = cluster.KeySync

// HidePrivateKey replaces an error that quotes a private key.
func HidePrivateKey(err error) error {
	if sopsfile.LooksPrivate(err.Error()) {
		return sopsfile.ErrPrivateKey
	}
	return err
}

// OwnRecipient returns the public half of the user's key, and the key's path if it had to be made. It changes nothing
// in the project, and needs none.
func (p Project) OwnRecipient() (recipient, keyPath string, err error) {
	if p.hasSpecEntry() || p.hasFile(SecretsFile) || p.hasFile(".git") {
		return sopsfile.OwnRecipient(p.Dir)
	}
	return sopsfile.OwnRecipient("")
}

// keys returns the files that say who can open the secrets, or the remedy for a secrets file that is gone.
func (p Project) keys() (sopsfile.Folder, error) {
	dir, err := p.Path()
	if err != nil {
		return sopsfile.Folder{}, err
	}
	_, err = repo.OpenSecrets(dir, p.Croft)
	return repo.Keys(dir), err
}

// Operators needs no key.
func (p Project) Operators() ([]Operator, error) {
	keys, err := p.keys()
	if err != nil {
		return nil, err
	}
	operators, onlyInRules, err := keys.Operators()
	for _, recipient := range onlyInRules {
		p.Frontend.Warn(fmt.Sprintf("%s is in %s, but cannot open %s; put that right with %s operators add or remove",
			recipient, sopsfile.RulesName, SecretsFile, p.Croft))
	}
	return operators, err
}

// AddOperator lets the owner of a public key open the secrets. It calls checked if the new tree fails its check.
func (p Project) AddOperator(
	ctx context.Context, recipient string, checked func(*check.Report),
) (OperatorChange, error) {
	r, err := p.loadRepository(platform.CheckCluster)
	if err != nil {
		return OperatorChange{}, err
	}
	add := func(keys sopsfile.Folder) (sopsfile.Edit, error) { return keys.Add(recipient) }
	return r.changeOperators(ctx, add, checked)
}

// RemoveOperator replaces every key that an operator had, and says what they could read with those. It calls checked if
// the new tree fails its check.
func (p Project) RemoveOperator(
	ctx context.Context, recipient string, checked func(*check.Report),
) (OperatorChange, Exposure, error) {
	r, err := p.loadRepository(platform.CheckCluster)
	if err != nil {
		return OperatorChange{}, Exposure{}, err
	}
	exposure, err := r.exposureTo(recipient)
	if err != nil {
		return OperatorChange{}, Exposure{}, err
	}
	r.tree.RemovesOperator = true
	remove := func(keys sopsfile.Folder) (sopsfile.Edit, error) { return keys.Remove(recipient) }
	change, err := r.changeOperators(ctx, remove, checked)
	return change, exposure, err
}

// RepairOperators takes former keys off the rules and the user's own SOPS files, and names what it wrote. It leaves the
// tree to a render, which after a merge may need flags.
func (p Project) RepairOperators() ([]string, error) {
	keys, err := p.keys()
	if err != nil {
		return nil, err
	}
	edit, err := keys.Repair()
	return edit.Files(), err
}

// changeOperators makes an edit to the keys, and renders the tree if there is one. If that fails it undoes the edit.
func (r repository) changeOperators(
	ctx context.Context, editKeys func(sopsfile.Folder) (sopsfile.Edit, error), checked func(*check.Report),
) (OperatorChange, error) {
	keys, err := r.keys()
	if err != nil {
		return OperatorChange{}, err
	}
	hasTree := r.hasFile(tree.Entry) || r.hasFile(checkout.RecordName)
	// A stale tree does not hold up a removal, which may be urgent. An upgrade of croft is enough to make it stale.
	wasStale := hasTree && r.staleness() != ""
	edit, err := editKeys(keys)
	if err != nil {
		return OperatorChange{}, err
	}
	change := OperatorChange{Files: edit.Files(), HasTree: hasTree}
	change.Repeated = !slices.Contains(change.Files, SecretsFile)
	if !hasTree {
		return change, nil
	}

	recordBefore := r.readRecord()
	rendered, err := r.tree.Render(checkout.Options{Verify: func(folder fs.FS) error {
		return verifyTree(ctx, folder, func(report *check.Report) {
			if report.Fails(check.Error) {
				checked(report)
			}
		})
	}})
	if err != nil {
		treeIsTouched := errors.Is(err, checkout.ErrUnfinished) || !bytes.Equal(recordBefore, r.readRecord())
		if treeIsTouched || change.Repeated {
			return OperatorChange{}, fmt.Errorf("the operators are as you asked, but %s render has to finish: %w",
				r.Croft, r.locate(err))
		}
		if undoErr := edit.Undo(); undoErr != nil {
			return OperatorChange{}, errors.Join(r.locate(err), undoErr)
		}
		return OperatorChange{}, fmt.Errorf("%w\nthe operators are as they were; get %s render to succeed, "+
			"and then run this again", r.locate(err), r.Croft)
	}
	if wasStale {
		r.Frontend.Warn("the tree was stale, so it may now have other changes too; git diff shows them")
		if r.usesInfisical() {
			r.Frontend.Warn("before you push those changes, run: " + r.Croft + " secrets sync")
		}
	}
	change.TreeFiles = len(rendered.Changes)
	return change, nil
}

// readRecord returns the text of the file whose replacement commits a render, or nil.
func (r repository) readRecord() []byte {
	text, _ := os.ReadFile(filepath.Join(r.tree.Dir, checkout.RecordName))
	return text
}

// SyncClusterKey gives a running cluster its new key, and drops its former ones as soon as it can do without them.
func (p Project) SyncClusterKey(ctx context.Context, kube Kube) (KeySync, error) {
	r, err := p.loadRepository()
	if err != nil {
		return KeySync{}, err
	}
	d, err := r.connect(kube)
	if err != nil {
		return KeySync{}, err
	}
	if d.keyErr != nil {
		return KeySync{}, d.keyErr
	}
	return d.client.SyncKeys(ctx, d.platform, d.values[sopsfile.ClusterKey])
}
