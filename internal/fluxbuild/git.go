package fluxbuild

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A gitOrigin is what .git tells of where a checkout comes from.
type gitOrigin struct {
	// remotes holds the addresses that it was cloned from.
	remotes []string
	// branches holds those that it is on, or that a change to it is likely to be merged into.
	branches []string
}

func (c *Checkout) readOrigin() gitOrigin {
	origin := gitOrigin{branches: []string{"main", "master"}}
	if info, err := fs.Lstat(c.fsys, ".git"); err != nil || !info.IsDir() {
		return origin
	}
	for _, url := range gitSettings(c.read(".git/config").content, "remote", "url") {
		origin.remotes = append(origin.remotes, addressOf(url))
	}
	for _, head := range [][2]string{
		{".git/HEAD", "ref: refs/heads/"},
		{".git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/"},
	} {
		if branch, ok := strings.CutPrefix(c.read(head[0]).content, head[1]); ok {
			origin.branches = append(origin.branches, strings.TrimSpace(branch))
		}
	}
	return origin
}

// isAnother reports whether a source is a git repository that is not this one, nor a fork or a mirror of the same name.
func (g gitOrigin) isAnother(source Value) bool {
	address := addressOf(source.Get("spec", "url").Text())
	if source.Get("kind").Text() != "GitRepository" || !isLiteral(address) || len(g.remotes) == 0 {
		return false
	}
	return !slices.ContainsFunc(g.remotes, func(ours string) bool { return path.Base(ours) == path.Base(address) })
}

// isSurely reports whether a source has the address of one of the checkout's remotes, and follows one of its branches.
func (g gitOrigin) isSurely(source Value) bool {
	isRemote := slices.Contains(g.remotes, addressOf(source.Get("spec", "url").Text()))
	return source.Get("kind").Text() == "GitRepository" && isRemote && slices.Contains(g.branches, revisionOf(source))
}

// isOfAnotherOwner reports whether a source is on the host of one of the checkout's remotes, and is none of them. With
// the checkout's name, it is what the checkout was forked from, or its address before it changed hands.
func (g gitOrigin) isOfAnotherOwner(source Value) bool {
	address := addressOf(source.Get("spec", "url").Text())
	host, _, _ := strings.Cut(address, "/")
	isOnHost := func(ours string) bool { return strings.HasPrefix(ours, host+"/") }
	isNamed := source.Get("kind").Text() == "GitRepository" && isLiteral(address)
	return isNamed && slices.ContainsFunc(g.remotes, isOnHost) && !slices.Contains(g.remotes, address)
}

// differs says how a GitRepository is seen to differ from the checkout, as the end of a sentence, or returns "".
func (g gitOrigin) differs(source Value) string {
	switch revision := revisionOf(source); {
	case g.isAnother(source):
		return "is the repository " + addressOf(source.Get("spec", "url").Text())
	case source.Get("kind").Text() == "GitRepository" && isLiteral(revision) && !slices.Contains(g.branches, revision):
		return "follows " + revision
	}
	return ""
}

// isLiteral reports whether a text is given, and has no part that Flux or a script fills in.
func isLiteral(text string) bool {
	return text != "" && !strings.ContainsAny(text, "${") && Known(text)
}

// gitSettings returns every value of a key in the sections of one type, in one of git's configuration files.
func gitSettings(text, section, key string) []string {
	var values []string
	inSection := false
	for line := range strings.Lines(text) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			inSection = strings.HasPrefix(header, section)
		} else if name, value, ok := strings.Cut(line, "="); ok && inSection && strings.TrimSpace(name) == key {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
