package fluxbuild

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A generatedArtifact is one ExternalArtifact of an ArtifactGenerator.
type generatedArtifact struct {
	name     string
	copies   []Value
	captures *strings.Replacer // fills in the generator's pathPattern
}

var capture = regexp.MustCompile(`\{\w+\}`)

// generatedArtifacts lists what a generator makes. source returns the artifact behind an alias, or nil.
func generatedArtifacts(generator Value, source func(alias string) *artifact) []generatedArtifact {
	matches := [][]string{nil}
	if alias, pattern, ok := splitAlias(generator.Get("spec", "pathPattern").Text()); ok {
		matches = capturesIn(source(alias), path.Clean(pattern))
	}
	var made []generatedArtifact
	for _, pairs := range matches {
		captures := strings.NewReplacer(pairs...)
		for _, template := range generator.Get("spec", "artifacts").Items() {
			name := strings.ToLower(captures.Replace(template.Get("name").Text()))
			made = append(made, generatedArtifact{name, template.Get("copy").Items(), captures})
		}
	}
	return made
}

// capturesIn returns, for each folder that fits a pattern, its placeholders and their values by turns.
func capturesIn(a *artifact, pattern string) [][]string {
	names := capture.FindAllString(pattern, -1)
	if a == nil {
		var pairs []string
		for _, name := range names {
			pairs = append(pairs, name, unknown(strings.Trim(name, "{}")))
		}
		return [][]string{pairs}
	}
	literals := capture.Split(pattern, -1)
	for i, literal := range literals {
		literals[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(literal, "")), `\*`, "[^/]*")
	}
	expression := regexp.MustCompile("^" + strings.Join(literals, "([^/]+)") + "$")
	var matches [][]string
	for _, folder := range slices.Sorted(maps.Keys(a.folders)) {
		if values := expression.FindStringSubmatch(folder); values != nil && folder != "." {
			var pairs []string
			for i, name := range names {
				pairs = append(pairs, name, values[i+1])
			}
			matches = append(matches, pairs)
		}
	}
	return matches
}

func splitAlias(text string) (alias, rest string, ok bool) {
	alias, rest, ok = strings.Cut(text, "/")
	return strings.TrimPrefix(alias, "@"), rest, ok && strings.HasPrefix(alias, "@")
}

// replay carries out the copies as source-watcher does. It gives the artifact, or a problem, or why it cannot tell.
func (g generatedArtifact) replay(
	c *Checkout, source func(alias string) *artifact,
) (made *artifact, problem *Problem, unknowable string) {
	made = newArtifact(c)
	for _, operation := range g.copies {
		from, to := g.captures.Replace(operation.Get("from").Text()), g.captures.Replace(operation.Get("to").Text())
		alias, pattern, _ := splitAlias(from)
		destination := path.Join(".", path.Clean("/"+strings.TrimPrefix(to, "@artifact/")))
		copier := copier{from: source(alias), to: made, merge: operation.Get("strategy").Text() == "Merge"}
		for _, exclude := range operation.Get("exclude").Items() {
			copier.excludes = append(copier.excludes, g.captures.Replace(exclude.Text()))
		}
		switch {
		case copier.from == nil:
			return nil, nil, fmt.Sprintf("its artifact copies from @%s, which is not this checkout", alias)
		case !operation.Known():
			return nil, nil, "its artifact's copy rules depend on an unknown variable"
		case operation.Get("strategy").Text() == "Extract":
			return nil, nil, "its artifact is unpacked from an archive"
		}
		matched := copier.copy(pattern, destination, strings.HasSuffix(to, "/"))
		if !matched {
			return nil, &Problem{
				Kind: BuildFailed,
				At:   operation.Get("from"),
				Message: fmt.Sprintf("%s matches nothing in the source, so the artifact %s is never made",
					from, g.name),
				Fix: "Correct the path, or stop the source from ignoring it.",
			}, ""
		}
		if copier.merged {
			return nil, nil, "its artifact merges YAML files"
		}
	}
	return made, nil, ""
}

// A copier carries out one copy rule.
type copier struct {
	from, to      *artifact
	excludes      []string
	merge, merged bool
}

// copy reports whether the pattern matched anything.
func (c *copier) copy(pattern, destination string, intoFolder bool) bool {
	if !strings.ContainsAny(pattern, "*?[]") {
		name := path.Clean(pattern)
		if intoFolder || c.from.isFolder(name) || c.to.isFolder(destination) {
			destination = path.Join(destination, path.Base(name))
		}
		c.tree(name, destination, name)
		return c.from.isFile(name) || c.from.isFolder(name)
	}
	// The controller matches with path.Match, where ** is one level, and then copies whole folders.
	base, _ := doublestar.SplitPattern(pattern)
	matches := []string{"."}
	for part := range strings.SplitSeq(path.Clean(pattern), "/") {
		var next []string
		for _, folder := range matches {
			next = append(next, slices.DeleteFunc(c.from.list(folder), func(name string) bool {
				matched, _ := path.Match(part, path.Base(name))
				return !matched
			})...)
		}
		matches = next
	}
	for _, match := range matches {
		name := match
		if prefix, ok := strings.CutSuffix(pattern, "/**"); ok {
			name = strings.TrimPrefix(match, prefix+"/")
		}
		c.tree(match, path.Join(destination, name), path.Clean(base))
	}
	return len(matches) > 0
}

func (c *copier) tree(name, destination, base string) {
	excluded := slices.ContainsFunc(c.excludes, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) ||
			within(name, base) && doublestar.MatchUnvalidated(pattern, relative(name, base)) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
	switch {
	case excluded:
	case c.from.isFile(name):
		c.merged = c.merged || c.merge && c.to.isFile(destination)
		c.to.addFile(destination, c.from.files[name])
	case c.from.isFolder(name):
		c.to.addFolder(destination)
		for _, inside := range c.from.list(name) {
			c.tree(inside, path.Join(destination, path.Base(inside)), base)
		}
	}
}
