package repo

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// OpenSecrets is [sopsfile.Open], with the remedy for a file that is gone. croft is how that spells the command.
func OpenSecrets(dir, croft string) (*sopsfile.Store, error) {
	store, err := sopsfile.Open(dir)
	if errors.Is(err, sopsfile.ErrDamaged) {
		h := history.Open(dir)
		if last, found := lastWholeFile(h); found {
			return nil, fmt.Errorf("%w\n(it was last whole in %s)", err, h.Describe(last))
		}
	}
	if !errors.Is(err, sopsfile.ErrGone) {
		return store, err
	}
	if lost := CheckSecretsFile(dir, croft); lost != nil {
		return nil, lost
	}
	return nil, fmt.Errorf("%w; %s init makes it, and its keys", err, croft)
}

// CheckSecretsFile fails if the secrets file is gone, and a tree or git's history shows that there was one.
func CheckSecretsFile(dir, croft string) error {
	if _, err := sopsfile.Open(dir); !errors.Is(err, sopsfile.ErrGone) {
		return nil
	}
	h := history.Open(dir)
	last, inHistory := lastWholeFile(h)
	if !inHistory && !hasTree(dir) {
		return nil
	}
	names := slices.Concat(slices.Collect(maps.Keys(sopsfile.Ciphertexts(last.Text))), checkout.SecretsIn(dir))
	names = slices.DeleteFunc(names, secrets.IsNote)
	names = append(slices.DeleteFunc(names, sopsfile.IsBookkeeping), sopsfile.ClusterKey)
	slices.Sort(names)
	remedy := unknownToGit(h) + " Put back a copy of the file."
	if inHistory {
		remedy = fmt.Sprintf("It was last in %s. Bring it back with: %s secrets merge", h.Describe(last), croft)
	}
	return fmt.Errorf("%w, and with it go secrets that were in use:\n  %s\n%s\n"+
		"Only if it is lost for good, start a new one, which a running cluster takes for another platform's:\n"+
		"  %s init %s",
		sopsfile.ErrGone, strings.Join(slices.Compact(names), "\n  "), remedy,
		croft, secrets.RenewalFlags([]string{sopsfile.ClusterKey}))
}

// hasTree reports whether croft has rendered into dir.
func hasTree(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, checkout.RecordName)); err == nil {
		return true
	}
	return slices.ContainsFunc([]string{tree.Entry, clusterValuesFile}, func(path string) bool {
		content, _ := os.ReadFile(filepath.Join(dir, path)) // one that cannot be read shows nothing
		return isGenerated(path, content)
	})
}

// mayHaveBeenRendered reports whether dir, or git, has anything where a tree's Secrets or its record would be.
func mayHaveBeenRendered(dir string, h history.History) bool {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	return hasTree(dir) || exists("infra") || exists("nodes") || h.Tracked(clusterValuesFile) != ""
}

// clusterValuesFile is a Secret that every tree has.
const clusterValuesFile = "infra/substitutions/app/secret-cluster-values.sops.yaml"

// lastWholeFile returns the latest version of the secrets file that is not damaged.
func lastWholeFile(h history.History) (history.Version, bool) {
	for version := range h.Versions(sopsfile.FileName) {
		if sopsfile.IsWellFormed(version.Text) {
			return version, true
		}
	}
	return history.Version{}, false
}

// unknownToGit says why no commit can be named.
func unknownToGit(h history.History) string {
	switch {
	case !h.Readable:
		return "There is no git history that croft can read here."
	case h.Shallow:
		return "This clone is shallow, so an older commit may help: run git fetch --unshallow, and try again."
	}
	return "No commit in this clone has what is missing."
}

// A LostSecret is one that the tree needs, that was in use, and that the secrets file no longer has.
type LostSecret struct {
	plan.Secret
	// Last is the last version of the file that had it. Its text is empty if git knows of none.
	Last history.Version
}

// Lost lists the lost secrets. It needs no key.
func (r Repository) Lost() ([]LostSecret, error) {
	store, err := OpenSecrets(r.Dir, r.Croft)
	if err != nil {
		return nil, err
	}
	return r.lost(store, history.Open(r.Dir))
}

// lost asks git only about secrets that are missing, so a render that makes none does not walk the history.
func (r Repository) lost(store *sopsfile.Store, h history.History) ([]LostSecret, error) {
	missing := slices.DeleteFunc(r.neededSecrets(), func(secret plan.Secret) bool { return store.Has(secret.Name) })
	if len(missing) == 0 {
		return nil, nil
	}
	// A first render would otherwise make its tree twice.
	comparison := new(checkout.Comparison)
	if mayHaveBeenRendered(r.Dir, h) {
		var err error
		if comparison, err = r.compare(store, h); err != nil {
			return nil, err
		}
	}
	inHistory := lastVersions(h.Versions(sopsfile.FileName), missing)
	signs := traces{r, store, comparison, h}
	var lost []LostSecret
	// Another branch may have made a secret of the same name for itself, so a new edit is not held to it. But a
	// committed croft.yaml whose secret is only there has come through a rebase or a squash.
	specIsCommitted := h.IsCommitted(spec.FileName)
	var unplaced []plan.Secret
	for _, secret := range missing {
		if last, found := inHistory[secret.Name]; found {
			lost = append(lost, LostSecret{secret, last})
		} else if specIsCommitted || signs.showUseOf(secret) {
			unplaced = append(unplaced, secret)
		}
	}
	elsewhere := lastVersions(h.AllVersions(sopsfile.FileName), unplaced)
	for _, secret := range unplaced {
		if last, found := elsewhere[secret.Name]; found || signs.showUseOf(secret) {
			lost = append(lost, LostSecret{secret, last})
		}
	}
	lost = slices.DeleteFunc(lost, func(l LostSecret) bool { return wentWithItsUser(l.Secret, l.Last, store, h) })
	slices.SortFunc(lost, func(a, b LostSecret) int { return strings.Compare(a.Name, b.Name) })
	return lost, nil
}

// neededSecrets lists those that a render needs, and cannot derive from others.
func (r Repository) neededSecrets() []plan.Secret {
	return slices.DeleteFunc(r.Secrets(), func(secret plan.Secret) bool {
		return secrets.IsDerived(secret) || secret.Recipe == plan.Supplied && !r.NeedsValue(secret)
	})
}

// namesToRecord lists the secrets that a render uses. A record that lists none yet also gets those of the apps that
// were removed before.
func (r Repository) namesToRecord(store *sopsfile.Store, comparison *checkout.Comparison) (names []string) {
	if len(comparison.RecordedSecrets()) == 0 {
		names = slices.DeleteFunc(store.Names(), func(name string) bool {
			return sopsfile.IsBookkeeping(name) || secrets.SourceOf(name) != name || !strings.Contains(name, "/")
		})
	}
	for _, secret := range r.neededSecrets() {
		names = append(names, secret.Name)
	}
	return names
}

// lastVersions returns, for each secret, the first of the versions that has it and is not damaged.
func lastVersions(versions iter.Seq[history.Version], wanted []plan.Secret) map[string]history.Version {
	found := map[string]history.Version{}
	if len(wanted) == 0 {
		return found
	}
	for version := range versions {
		isWellFormed := sync.OnceValue(func() bool { return sopsfile.IsWellFormed(version.Text) })
		for _, secret := range wanted {
			_, isFound := found[secret.Name]
			if !isFound && sopsfile.Holds(version.Text, secret.Name) && isWellFormed() {
				found[secret.Name] = version
			}
		}
		if len(found) == len(wanted) {
			break
		}
	}
	return found
}

// checkSecrets fails if a secret that was in use is gone, unless RenewSecrets names it, or if a merge or a revert
// has discarded a new value or the removal of an operator. It needs no key.
func (r Repository) checkSecrets(store *sopsfile.Store, h history.History) error {
	wentBack := cmp.Or(r.checkMerge(store, h), r.checkRevert(store, h), r.checkRemovals(store, h))
	return errors.Join(r.checkLost(store, h), wentBack)
}

func (r Repository) checkLost(store *sopsfile.Store, h history.History) error {
	lost, err := r.lost(store, h)
	if err != nil {
		return err
	}
	var renewable []string
	for _, secret := range lost {
		if secrets.IsGenerated(secret.Secret) {
			renewable = append(renewable, secret.Name)
		}
	}
	if err := secrets.CheckRenewal(renewable, r.lostToRenew(store)); err != nil {
		return err
	}
	lost = slices.DeleteFunc(lost, func(secret LostSecret) bool { return slices.Contains(r.RenewSecrets, secret.Name) })
	if len(lost) > 0 {
		return r.describeLoss(lost, renewable, h)
	}
	return nil
}

// CheckSecrets fails if a render would stop over secrets that are gone. It needs no key.
func (r Repository) CheckSecrets() error {
	store, err := OpenSecrets(r.Dir, r.Croft)
	if err != nil {
		return err
	}
	return r.checkSecrets(store, history.Open(r.Dir))
}

func (r Repository) describeLoss(lost []LostSecret, renewable []string, h history.History) error {
	lines := []string{"secrets that were in use are gone from " + sopsfile.FileName + ":"}
	places := map[string]string{} // by commit
	var someUnknown, someSupplied bool
	for _, secret := range lost {
		someSupplied = someSupplied || secret.Recipe == plan.Supplied
		if secret.Last.Text == "" {
			lines, someUnknown = append(lines, "  "+secret.Name), true
			continue
		}
		if places[secret.Last.Commit] == "" {
			places[secret.Last.Commit] = h.Describe(secret.Last)
		}
		lines = append(lines, fmt.Sprintf("  %s, last in %s", secret.Name, places[secret.Last.Commit]))
	}
	if len(places) > 0 {
		lines = append(lines, fmt.Sprintf("Bring them back from git with: %s secrets merge", r.Croft))
	}
	if someUnknown {
		lines = append(lines, unknownToGit(h))
	}
	if someUnknown || someSupplied {
		lines = append(lines, fmt.Sprintf("If you have a value, set it with: %s secrets set NAME --cluster", r.Croft))
	}
	if len(renewable) > 0 {
		lines = append(lines, "With a new value, what was encrypted with the old one no longer opens. To accept that:",
			fmt.Sprintf("  %s render %s", r.Croft, secrets.RenewalFlags(renewable)))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// LastValue returns the value that a secret had when it was last in git, and where that was. The value is empty if
// this checkout stems from no version that had one.
func LastValue(dir, name string) (value, place string, err error) {
	h := history.Open(dir)
	last, found := lastVersions(h.Versions(sopsfile.FileName), []plan.Secret{{Name: name}})[name]
	if !found {
		return "", "", nil
	}
	place = h.Describe(last)
	if value, err = Keys(dir).ValueIn(last.Text, name); err != nil {
		return "", "", fmt.Errorf("%s is gone, and cannot be read from %s: %w", name, place, err)
	}
	return value, place, nil
}
