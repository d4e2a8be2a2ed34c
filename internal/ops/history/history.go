// Package history reads earlier versions of a project's files from git. It changes nothing and uses no network.
//
// A folder that is in no repository, or that git cannot read, has no history. That is no error, since croft works
// without git.
package history

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/textfile"
)

// A History is what git knows of one folder, which may lie anywhere in its repository.
type History struct {
	dir string
	// Readable is false if there is no repository, or no git.
	Readable bool
	// Shallow is set if the clone lacks older commits.
	Shallow bool
	head    string // empty before the first commit
	sides   sides
}

// A Version is a file as a commit or the index has it. Its Text is empty if the file is not there.
type Version struct {
	// Commit is empty for the index.
	Commit string
	Text   string
}

// Open looks at the repository that dir is in.
func Open(dir string) History {
	h := History{dir: dir}
	shallow, err := h.git("rev-parse", "--is-shallow-repository")
	if err != nil {
		return h
	}
	h.Readable, h.Shallow = true, shallow == "true"
	h.head = h.Commit("HEAD")
	h.sides = h.findSides()
	return h
}

// Commit returns the id of the commit that a name stands for, or "" if there is none.
func (h History) Commit(name string) string {
	id, err := h.git("rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return ""
	}
	return id
}

// Describe names where a version is, as in `commit 1a2b3c4d ("Add a wiki")`.
func (h History) Describe(v Version) string {
	if v.Commit == "" {
		return "git's index"
	}
	described, _ := h.git("rev-list", "--max-count=1", "--format=%s", v.Commit) // the id will do without a subject
	_, subject, _ := strings.Cut(described, "\n")
	return fmt.Sprintf(`commit %.12s ("%.60s")`, v.Commit, prose.OneLine(subject))
}

// At returns a file as a commit has it.
func (h History) At(commit, name string) Version {
	return Version{commit, h.text(commit + ":./" + name)}
}

// Versions yields each version of a file that this checkout stems from, the latest first, with the last commit that
// had it. After the index come the commits that lead to HEAD or to what is being merged, and then those that only
// the branch's upstream has, since a cluster may be running them.
func (h History) Versions(name string) iter.Seq[Version] {
	return func(yield func(Version) bool) {
		if !h.Readable {
			return
		}
		tips := slices.DeleteFunc([]string{h.head, h.sides.pending}, func(id string) bool { return id == "" })
		commits := append([]string{""}, tips...)
		if len(tips) > 0 {
			commits = append(commits, h.commitsAround(name, tips...)...)
		}
		if upstream := h.Commit("@{upstream}"); upstream != "" {
			commits = slices.Concat(commits, []string{upstream}, h.commitsAround(name, upstream, "^HEAD"))
		}
		h.distinctVersions(name, commits, yield)
	}
}

// VersionsUpTo yields each version of a file in a commit and its ancestors, the latest first.
func (h History) VersionsUpTo(commit, name string) iter.Seq[Version] {
	return func(yield func(Version) bool) { h.distinctVersions(name, h.commitsAround(name, commit), yield) }
}

// recentChanges is how far back [History.Recent] looks.
const recentChanges = 10

// Recent returns the versions of a file in the last few commits that changed it, the latest first. Those lead to HEAD,
// or will once the merge that is under way is committed.
func (h History) Recent(name string) (versions []Version) {
	if h.head == "" {
		return nil
	}
	limit := fmt.Sprint("--max-count=", recentChanges)
	arguments := []string{"rev-list", "--full-history", "--date-order", limit, h.head}
	if h.sides.pending != "" && h.sides.pending == h.Commit("MERGE_HEAD") {
		arguments = append(arguments, h.sides.pending)
	}
	listed, _ := h.git(append(arguments, "--", name)...) // what git cannot list is not known
	h.distinctVersions(name, strings.Fields(listed), func(version Version) bool {
		versions = append(versions, version)
		return true
	})
	return versions
}

// LastChange returns the commit that last changed a file, or "".
func (h History) LastChange(name string) string {
	if h.head == "" {
		return ""
	}
	commit, _ := h.git("rev-list", "--max-count=1", h.head, "--", name) // what git cannot list is not known
	return commit
}

// AllVersions is [History.Versions] for every branch, stash and commit that git remembers. A rebase, a cherry-pick or
// a squash leaves the commits that it copied only there.
func (h History) AllVersions(name string) iter.Seq[Version] {
	return func(yield func(Version) bool) {
		if h.Readable {
			h.distinctVersions(name, h.commitsAround(name, "--all", "--reflog"), yield)
		}
	}
}

// commitsAround lists the commits that changed a file, the latest first, and their parents. It follows every parent
// of a merge, where git would leave out a side whose version was discarded.
func (h History) commitsAround(name string, revisions ...string) []string {
	arguments := slices.Concat(
		[]string{"rev-list", "--full-history", "--date-order", "--format=%P"}, revisions, []string{"--", name})
	listed, _ := h.git(arguments...) // what git cannot list is not known
	return slices.DeleteFunc(strings.Fields(listed), func(word string) bool { return word == "commit" })
}

// distinctVersions yields each content once. A version that is both staged and committed counts as the commit's.
func (h History) distinctVersions(name string, commits []string, yield func(Version) bool) {
	seen := map[string]bool{}
	var unique, objects []string
	for _, commit := range commits {
		isCommitted := commit == "" && h.text(":./"+name) == h.text("HEAD:./"+name)
		if !seen[commit] && !isCommitted {
			seen[commit] = true
			unique, objects = append(unique, commit), append(objects, commit+":./"+name)
		}
	}
	for i, found := range h.objects(objects) {
		if found.text == "" || seen[found.id] {
			continue
		}
		seen[found.id] = true
		if !yield(Version{unique[i], found.text}) {
			return
		}
	}
}

// Modified lists the tracked files that differ from the index.
func (h History) Modified() []string {
	listed, _ := h.git("ls-files", "--modified", "-z") // only a merge asks, and git has just told of that
	return strings.Split(listed, "\x00")
}

// Tracked returns a file as the index has it, or else as HEAD does.
func (h History) Tracked(name string) string {
	for _, found := range h.objects([]string{":./" + name, "HEAD:./" + name}) {
		if found.text != "" {
			return found.text
		}
	}
	return ""
}

// IsCommitted reports whether a file is as HEAD has it.
func (h History) IsCommitted(name string) bool {
	text, err := textfile.Load(filepath.Join(h.dir, name), maxObjectSize)
	return err == nil && h.head != "" && textfile.WithLF(text) == h.At(h.head, name).Text
}
