package repo

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/textfile"
	"github.com/croft/croft/internal/tree/checkout"
)

// A MergeStep is one thing that was done to the secrets file.
type MergeStep struct {
	sopsfile.Merged
	// From names the version that the secrets were taken from. It is empty for a join of both sides.
	From string
	// WholeFile is set if the file was gone, and has been put back as it was.
	WholeFile bool
}

// PutBackSecretsFile restores a secrets file that is gone. It returns no step if the file is there.
func PutBackSecretsFile(dir, croft string) ([]MergeStep, error) {
	_, err := OpenSecrets(dir, croft)
	if !errors.Is(err, sopsfile.ErrGone) {
		return nil, nil
	}
	h := history.Open(dir)
	last, found := lastWholeFile(h)
	if !found {
		return nil, err
	}
	if err := Keys(dir).PutBack(last.Text); err != nil {
		return nil, err
	}
	return []MergeStep{{From: h.Describe(last), WholeFile: true}}, nil
}

// JoinSecrets joins both sides of the secrets file if there is a merge, and mends the file if it is damaged.
func JoinSecrets(dir, croft string, choices sopsfile.Choices) ([]MergeStep, error) {
	h := history.Open(dir)
	merge, merged := h.Merge(sopsfile.FileName)
	store, err := sopsfile.Open(dir)
	if err == nil {
		_, err = store.Load()
	}
	isDamaged := errors.Is(err, sopsfile.ErrDamaged) || errors.Is(err, sopsfile.ErrConflicted)
	if !merged && isDamaged {
		merge, merged = h.LastMerge(sopsfile.FileName)
	}
	var sides sopsfile.Sides
	if merged {
		sides = sidesOf(merge)
	}
	hasChoices := len(choices.Ours)+len(choices.Theirs) > 0
	hasWork := merged || isDamaged || hasChoices || CheckConflicts(dir, croft, sopsfile.RulesName) != nil
	if !hasWork {
		return nil, nil
	}
	earlier := func(yield func(string) bool) {
		for version := range h.Versions(sopsfile.FileName) {
			if !yield(version.Text) {
				return
			}
		}
	}
	joined, err := Keys(dir).Merge(sides, earlier, choices)
	if conflicts, ok := errors.AsType[sopsfile.ConflictError](err); ok {
		return nil, describeConflicts(conflicts, merge, h, croft)
	}
	if err != nil || len(joined.Files) == 0 {
		return nil, err
	}
	// The other side may have brought files of the user's that a removed operator can open.
	repaired, err := Keys(dir).Repair()
	joined.Files = append(joined.Files, repaired.Files()...)
	return []MergeStep{{Merged: joined}}, err
}

func describeConflicts(conflicts sopsfile.ConflictError, merge history.Merge, h history.History, croft string) error {
	ours, theirs := "the first side", "the second side"
	if merge.Ours.Commit != "" {
		ours, theirs = h.Describe(merge.Ours), h.Describe(merge.Theirs)
	}
	return fmt.Errorf("nothing was changed, because %w\n"+
		"Keep the value that the cluster runs with. For each name, give one of these to %s secrets merge:\n"+
		"  --ours NAME    for the value in %s\n"+
		"  --theirs NAME  for the value in %s", conflicts, croft, ours, theirs)
}

// BringBackFrom copies from a commit every secret that the file lacks, and those that choices names as theirs.
func BringBackFrom(dir, commit string, choices sopsfile.Choices) ([]MergeStep, error) {
	h := history.Open(dir)
	id := h.Commit(commit)
	if id == "" {
		return nil, errors.New("git knows no such commit here; git log -- " + sopsfile.FileName + " lists some")
	}
	version := h.At(id, sopsfile.FileName)
	if version.Text == "" {
		return nil, fmt.Errorf("%s has no %s; name an earlier commit", h.Describe(version), sopsfile.FileName)
	}
	return bringBack(dir, h, version, func(string) bool { return true }, choices)
}

// BringBackLost copies each lost secret from the last version that had it. It then fails if some are still lost.
func (r Repository) BringBackLost() (steps []MergeStep, err error) {
	store, err := OpenSecrets(r.Dir, r.Croft)
	if err != nil {
		return nil, err
	}
	h := history.Open(r.Dir)
	lost, err := r.lost(store, h)
	if err != nil {
		return nil, err
	}
	done := map[history.Version]bool{{}: true}
	for _, secret := range lost {
		if done[secret.Last] {
			continue
		}
		done[secret.Last] = true
		wasLastHere := func(name string) bool {
			return slices.ContainsFunc(lost, func(l LostSecret) bool { return l.Name == name && l.Last == secret.Last })
		}
		step, err := bringBack(r.Dir, h, secret.Last, wasLastHere, sopsfile.Choices{})
		if steps = append(steps, step...); err != nil {
			return steps, err
		}
	}
	return steps, r.CheckSecrets()
}

func bringBack(
	dir string, h history.History, version history.Version, wanted func(string) bool, choices sopsfile.Choices,
) ([]MergeStep, error) {
	from := h.Describe(version)
	merged, err := Keys(dir).BringBack(version.Text, wanted, choices)
	if err != nil {
		return nil, fmt.Errorf("take secrets from %s: %w", from, err)
	}
	if len(merged.Files) == 0 {
		return nil, nil
	}
	return []MergeStep{{Merged: merged, From: from}}, nil
}

// CheckConflicts fails if one of the named files in dir has git's conflict markers.
func CheckConflicts(dir, croft string, names ...string) error {
	for _, name := range names {
		text, _ := textfile.Load(filepath.Join(dir, name), textfile.MiB) // its reader says why it cannot be read
		line := textfile.ConflictLine(text)
		switch {
		case line == 0:
		case name == sopsfile.RulesName:
			return fmt.Errorf("%s has a merge conflict; join both sides with: %s secrets merge", name, croft)
		default:
			return fmt.Errorf("%s:%d: has a merge conflict; resolve it by hand, "+
				"and then run %s secrets merge and %[3]s render, which mend the files that croft writes",
				name, line, croft)
		}
	}
	return nil
}

// recordMerge returns what a render has to know of a merge, and of a revert.
func recordMerge(h history.History) checkout.Merge {
	merge, merged := h.Merge(checkout.RecordName)
	if !merged {
		return checkout.Merge{Earlier: earlierRecords(h)}
	}
	return checkout.Merge{
		Base: merge.Base.Text, Ours: merge.Ours.Text, Theirs: merge.Theirs.Text, Modified: h.Modified(),
		Earlier: earlierRecords(h),
	}
}
