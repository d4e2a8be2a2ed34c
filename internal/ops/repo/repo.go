// Package repo renders a cluster's tree into a folder, together with the secrets file that the tree is sealed from.
package repo

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/secrets"
	infisicalstore "github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
	"github.com/croft/croft/internal/tree/hosts"
	"github.com/croft/croft/internal/tree/infisical"
)

// Describe returns what the tree of a cluster's plan is made from. Its Secrets come from Infisical if the plan has the
// operators for that, and are sealed in the tree otherwise.
func Describe(p *plan.Plan) tree.Cluster {
	c := tree.Cluster{Plan: p, Delivery: tree.Sealed{}, Normalize: spec.Normalize}
	if slices.ContainsFunc(p.Units, func(unit plan.Unit) bool { return unit.Tier != nil }) {
		c.Delivery = infisical.New(p)
	}
	return c
}

// A Repository is the folder that a cluster is rendered into.
type Repository struct {
	tree.Cluster
	Dir string
	// Croft is how messages spell the croft command, so that it works on this folder.
	Croft string
	// Users names those in croft.yaml, whichever provider they sign in to. A render deletes all other passwords.
	Users []string
	// People says who signs in. A render ends every session if one of them has changed.
	People secrets.People
	// Progress gets lines while many passwords are hashed.
	Progress io.Writer
	// NewLocales names the apps whose databases may be given another locale than they were made with.
	NewLocales []string
	// RenewSecrets names the lost secrets that may be made again.
	RenewSecrets []string
	// RemovesOperator lets a render pass removals that were undone, since they are made again one at a time.
	RemovesOperator bool
}

// StoredSecrets lists where in Infisical the tree expects each secret, by folder and key.
func (r Repository) StoredSecrets() ([]infisicalstore.StoredSecret, error) {
	return infisical.StoredSecrets(r.Cluster)
}

// Compare says how the folder differs from a render. It writes nothing and needs no key.
func (r Repository) Compare() (*checkout.Comparison, error) {
	h := history.Open(r.Dir)
	store, _, err := r.open(h)
	if err != nil {
		return nil, err
	}
	return r.compare(store, h)
}

// open fails if a secret is lost or a supplied one is not set, and reports whether the generated ones are all there.
func (r Repository) open(h history.History) (store *sopsfile.Store, complete bool, err error) {
	if store, err = OpenSecrets(r.Dir, r.Croft); err != nil {
		return nil, false, err
	}
	if err := CheckConflicts(r.Dir, r.Croft, sopsfile.RulesName, imagelock.FileName); err != nil {
		return nil, false, err
	}
	if err := r.checkSecrets(store, h); err != nil {
		return nil, false, err
	}
	if err := Keys(r.Dir).CheckFormerKeys(store, r.Croft); err != nil {
		return nil, false, err
	}
	var commands []string
	complete = true
	for _, secret := range r.Secrets() {
		switch {
		case store.Revision(secret.Name) != "":
		case secret.From != "" && store.Revision(secret.From) == "": // its source decides
		case secret.Recipe != plan.Supplied:
			complete = false
		case r.NeedsValue(secret):
			commands = append(commands, fmt.Sprintf("  %s secrets set %s --cluster", r.Croft, secret.Name))
		}
	}
	if len(commands) > 0 {
		return nil, false, errors.New("croft.yaml uses secrets that are not set; give each its value with:\n" +
			strings.Join(commands, "\n"))
	}
	return store, complete, nil
}

func (r Repository) compare(store *sopsfile.Store, h history.History) (*checkout.Comparison, error) {
	lock, err := imagelock.Load(r.Dir)
	if err != nil {
		return nil, err
	}
	var vault tree.Vault = store
	if r.sessionKeyIsDue(store, h) {
		vault = dueVault{store}
	}
	files, err := r.Files(vault, lock)
	if err != nil {
		return nil, err
	}
	hostFiles, err := r.HostFiles(store)
	if err != nil {
		return nil, err
	}
	comparison, err := recordMerge(h).Compare(r.Dir, append(files, hostFiles...), r.DataLocations())
	if err != nil {
		return nil, err
	}
	comparison.RecordSecrets(r.namesToRecord(store, comparison))
	return comparison, nil
}

// A Result says what a render did.
type Result struct {
	Changes []checkout.Change
	// NewCA is set if the private CA was replaced, because the domain has changed.
	NewCA bool
	// WiderCA is set if the private CA has a new certificate, which covers another domain too.
	WiderCA bool
	// People says how those who sign in have changed.
	People secrets.PeopleChange
	// SessionsWentBack is set if every session was ended because git had undone the end of some.
	SessionsWentBack bool
	// Values holds the secrets. It is nil if there was no key, and so the nodes' private values were left as they are.
	Values secrets.Values
}

// Render makes the missing generated secrets and writes the tree, or changes nothing. It needs the key only if a
// Secret has to be encrypted again. With the key it then writes the nodes' private values.
func (r Repository) Render(options checkout.Options) (Result, error) {
	return r.RenderWith(nil, options)
}

// RenderWith is [Repository.Render] after a change to the secrets, which is undone if the render fails.
func (r Repository) RenderWith(change func(secrets.Values) error, options checkout.Options) (Result, error) {
	var result Result
	h := history.Open(r.Dir)
	store, complete, err := r.open(h)
	if err != nil {
		return result, err
	}
	var values secrets.Values
	undo := func() error { return nil }
	_, keyErr := store.Load()
	if errors.Is(keyErr, sopsfile.ErrDamaged) {
		return result, keyErr
	}
	if err := r.checkToken(store, h); err != nil {
		return result, err
	}
	result.SessionsWentBack = sessionsWentBack(store, h)
	if keyErr != nil && complete && r.sessionKeyIsDue(store, h) {
		return result, fmt.Errorf("end the sessions of those who were changed or removed: %w", keyErr)
	}
	needsKey := !complete || change != nil || r.hasPasswordsToDelete(store)
	if keyErr == nil || needsKey {
		hadCA := store.Revision(plan.AuthorityKey.Name) != ""
		values, undo, err = store.Try(func(values secrets.Values) error {
			if change != nil {
				if err := change(values); err != nil {
					return err
				}
			}
			values.KeepOnlyUsers(r.Users)
			formerCA := values[plan.AuthorityCertificate.Name]
			made, err := r.Fill(values, r.Progress)
			if err != nil {
				return err
			}
			result.NewCA = made && hadCA
			result.WiderCA = !made && values[plan.AuthorityCertificate.Name] != formerCA
			result.People = values.FollowPeople(r.People)
			if result.SessionsWentBack {
				values.EndSessions()
			}
			return nil
		})
		if err != nil {
			return result, err
		}
	}
	result.Values = values

	private := checkout.Private{Parent: hosts.Folder}
	private.Contents, err = r.HostValues(store, values)
	if err == nil {
		result.Changes, err = r.write(store, h, private, options)
	}
	// Files that have been written may hold the new values.
	if err != nil && !errors.Is(err, checkout.ErrUnfinished) {
		err = errors.Join(err, undo())
	}
	if err != nil {
		return result, err
	}
	if err := private.Write(r.Dir); err != nil {
		return result, fmt.Errorf("the tree is written, but not the nodes' private values: %w; %w",
			err, checkout.ErrUnfinished)
	}
	return result, nil
}

// write writes the tree, unless it or the private files that follow would be refused.
func (r Repository) write(
	store *sopsfile.Store, h history.History, private checkout.Private, options checkout.Options,
) ([]checkout.Change, error) {
	comparison, err := r.compare(store, h)
	if err != nil {
		return nil, err
	}
	if err := r.checkLocales(r.NewLocales); err != nil {
		return nil, err
	}
	if err := private.Check(r.Dir); err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	return comparison.Changes, comparison.Write(options)
}
