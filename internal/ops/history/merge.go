package history

import (
	"os"
	"path/filepath"
	"slices"
)

// sides names the commits of a merge. Only base may be empty, unless all are.
type sides struct {
	base, ours, theirs string
	// pending is the commit that is being merged or applied, if the merge is not committed yet.
	pending string
}

// A Merge is one file on the three sides of a merge. As in git, ours is the upstream during a rebase.
type Merge struct {
	Base, Ours, Theirs Version
}

// Merge returns a file's sides in the merge, rebase, cherry-pick, revert or stash that is under way. If none is, it
// returns those of HEAD, provided that it is a merge. It reports false if either side lacks the file.
func (h History) Merge(name string) (Merge, bool) {
	var stages [3]Version
	for i, found := range h.objects([]string{":1:./" + name, ":2:./" + name, ":3:./" + name}) {
		stages[i].Text = found.text
	}
	if staged := (Merge{stages[0], stages[1], stages[2]}); staged.hasBothSides() {
		if h.sides.pending != "" {
			staged.Ours.Commit, staged.Theirs.Commit = h.sides.ours, h.sides.theirs
		}
		return staged, true
	}
	return h.mergeAt(h.sides, name)
}

// LastMerge returns a file's sides in the last commit that changed it, if that is a merge.
func (h History) LastMerge(name string) (Merge, bool) {
	commit := h.LastChange(name)
	if commit == "" {
		return Merge{}, false
	}
	return h.mergeAt(h.parentsOf(commit), name)
}

func (m Merge) hasBothSides() bool { return m.Ours.Text != "" && m.Theirs.Text != "" }

func (h History) mergeAt(s sides, name string) (Merge, bool) {
	if s.theirs == "" {
		return Merge{}, false
	}
	merge := Merge{Ours: h.At(s.ours, name), Theirs: h.At(s.theirs, name)}
	if s.base != "" {
		merge.Base = h.At(s.base, name)
	}
	return merge, merge.hasBothSides()
}

func (h History) findSides() sides {
	if h.head == "" {
		return sides{}
	}
	if merged := h.Commit("MERGE_HEAD"); merged != "" {
		return sides{base: h.mergeBase(h.head, merged), ours: h.head, theirs: merged, pending: merged}
	}
	if reverted := h.Commit("REVERT_HEAD"); reverted != "" {
		return sides{base: reverted, ours: h.head, theirs: h.Commit(reverted + "^"), pending: reverted}
	}
	picked := h.Commit("CHERRY_PICK_HEAD")
	// REBASE_HEAD can outlast its rebase.
	if rebased := h.Commit("REBASE_HEAD"); rebased != "" && h.isRebasing() {
		picked = rebased
	}
	if picked != "" {
		return sides{base: h.Commit(picked + "^"), ours: h.head, theirs: picked, pending: picked}
	}
	return h.parentsOf(h.head)
}

func (h History) parentsOf(commit string) sides {
	theirs := h.Commit(commit + "^2")
	if theirs == "" {
		return sides{}
	}
	ours := h.Commit(commit + "^1")
	return sides{base: h.mergeBase(ours, theirs), ours: ours, theirs: theirs}
}

func (h History) mergeBase(ours, theirs string) string {
	base, _ := h.git("merge-base", ours, theirs) // unrelated histories have none
	return base
}

func (h History) isRebasing() bool {
	gitDir, err := h.git("rev-parse", "--absolute-git-dir")
	return err == nil && slices.ContainsFunc([]string{"rebase-merge", "rebase-apply"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(gitDir, name))
		return err == nil
	})
}
