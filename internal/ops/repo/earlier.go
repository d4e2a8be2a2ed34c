package repo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/textfile"
	"github.com/croft/croft/internal/tree/checkout"
)

// checkMerge fails if a merge was resolved by taking one side's file, though the other had changed a secret.
func (r Repository) checkMerge(store *sopsfile.Store, h history.History) error {
	merge, merged := h.Merge(sopsfile.FileName)
	if !merged {
		return nil
	}
	overruled := r.inUse(store.Overruled(sidesOf(merge)))
	if len(overruled) == 0 {
		return nil
	}
	return fmt.Errorf("the merge of %s into %s has dropped one side's change to these secrets:\n  %s\n"+
		"Join both sides of %s with: %s secrets merge",
		h.Describe(merge.Theirs), h.Describe(merge.Ours), strings.Join(overruled, "\n  "), sopsfile.FileName, r.Croft)
}

// checkRevert fails if the secrets file has gone back to values from before the last committed render. Reverting a
// whole commit takes the record back too, and so passes.
func (r Repository) checkRevert(store *sopsfile.Store, h history.History) error {
	rendered := h.LastChange(checkout.RecordName)
	record, _ := textfile.Load(filepath.Join(r.Dir, checkout.RecordName), 32*textfile.MiB) // a comparison reports it
	if rendered == "" || h.At(rendered, checkout.RecordName).Text != textfile.WithLF(record) {
		return nil
	}
	used := h.At(rendered, sopsfile.FileName)
	changed := r.inUse(store.ChangedSince(used.Text))
	if len(changed) == 0 {
		return nil
	}
	var reverted []string
	for version := range h.VersionsUpTo(rendered, sopsfile.FileName) {
		for _, name := range changed {
			if store.IsAsIn(version.Text, name) && !slices.Contains(reverted, name) {
				reverted = append(reverted, name)
			}
		}
	}
	if len(reverted) == 0 {
		return nil
	}
	slices.Sort(reverted)
	remedy := fmt.Sprintf("To choose for each name, give --theirs NAME for that value, or --ours NAME for the "+
		"earlier one, to:\n  %s secrets merge %.12s", r.Croft, rendered)
	if slices.Contains(reverted, sopsfile.ClusterKey) {
		remedy = "The earlier file has keys that a removed operator may know, so croft does not render from it."
	}
	return fmt.Errorf("%s has gone back to earlier values of these secrets:\n  %s\n"+
		"The values in use were last in %s. Bring that file back with:\n  git checkout %.12s -- %[1]s\n%[5]s",
		sopsfile.FileName, strings.Join(reverted, "\n  "), h.Describe(used), rendered, remedy)
}

// checkRemovals fails if the secrets file has gone back to before an operator's removal, as it does in a revert.
func (r Repository) checkRemovals(store *sopsfile.Store, h history.History) error {
	if r.RemovesOperator {
		return nil
	}
	versions := h.Recent(sopsfile.FileName)
	undone, found := store.UndoneRemoval(textsOf(versions))
	if !found {
		return nil
	}
	last := versions[undone.Version]
	remedy := "Revert the commit that undid it, or bring the keys back with:\n" +
		fmt.Sprintf("  git checkout %.12s -- %s %s", last.Commit, sopsfile.FileName, sopsfile.RulesName)
	if len(undone.Operators) > 0 {
		remedy = "Revert the commit that undid it, or remove them again and commit:"
		for _, operator := range undone.Operators {
			remedy += fmt.Sprintf("\n  %s operators remove %s", r.Croft, operator)
		}
	}
	return fmt.Errorf("the removal of an operator has been undone, so %s has keys again that they know.\n"+
		"The removal last held in %s. %s", sopsfile.FileName, h.Describe(last), remedy)
}

func textsOf(versions []history.Version) (texts []string) {
	for _, version := range versions {
		texts = append(texts, version.Text)
	}
	return texts
}

// inUse keeps the names of the secrets that a render needs, and that of the cluster's key.
func (r Repository) inUse(names []string) []string {
	needed := r.neededSecrets()
	return slices.DeleteFunc(names, func(name string) bool {
		isNeeded := slices.ContainsFunc(needed, func(secret plan.Secret) bool { return secret.Name == name })
		return !isNeeded && name != sopsfile.ClusterKey
	})
}

func sidesOf(merge history.Merge) sopsfile.Sides {
	return sopsfile.Sides{Base: merge.Base.Text, Ours: merge.Ours.Text, Theirs: merge.Theirs.Text}
}
