package fluxbuild

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// An artifact is what a source hands to a build. Its paths start at its own top.
type artifact struct {
	checkout *Checkout
	files    map[string]string   // gives the file in the checkout for each file here
	folders  map[string][]string // gives the names in each folder
	// hidden says why something in the checkout is not here. A link hides all that is reached through it.
	hidden map[string]func() string
	// opaque says why the contents of a folder cannot be known.
	opaque map[string]string

	// mu guards layers, which builds share.
	mu     sync.Mutex
	layers map[string]*layer
}

func newArtifact(c *Checkout) *artifact {
	return &artifact{
		checkout: c,
		files:    map[string]string{},
		folders:  map[string][]string{".": nil},
		hidden:   map[string]func() string{},
		opaque:   map[string]string{},
		layers:   map[string]*layer{},
	}
}

func (a *artifact) isFile(name string) bool { return a.files[name] != "" }

func (a *artifact) isFolder(name string) bool {
	_, ok := a.folders[name]
	return ok
}

func (a *artifact) addFile(name, from string) {
	if !a.isFile(name) {
		a.enter(name)
	}
	a.files[name] = from
}

func (a *artifact) addFolder(name string) {
	if !a.isFolder(name) {
		a.folders[name] = nil
		a.enter(name)
	}
}

func (a *artifact) enter(name string) {
	parent := path.Dir(name)
	a.addFolder(parent)
	a.folders[parent] = append(a.folders[parent], path.Base(name))
}

// list returns the paths in a folder, sorted.
func (a *artifact) list(folder string) []string {
	names := slices.Sorted(slices.Values(a.folders[folder]))
	for i, name := range names {
		names[i] = path.Join(folder, name)
	}
	return names
}

// nearest returns the entry of a map for a path, or else for the nearest folder above it.
func nearest[T any](entries map[string]T, name string) (T, bool) {
	for {
		entry, ok := entries[name]
		if ok || name == "." || name == "/" {
			return entry, ok
		}
		name = path.Dir(name)
	}
}

// A packing is what decides the contents of a source's artifact.
type packing struct {
	base     string // the folder of the checkout that is the top of the source
	ignore   string
	sparse   string // the folders of a sparse checkout, one on a line
	included string // the folders that other sources fill, one on a line
}

func packingOf(base string, source Value) packing {
	lines := func(path string) string {
		var texts []string
		for _, v := range source.Select(path) {
			texts = append(texts, v.Text())
		}
		return strings.Join(texts, "\n")
	}
	p := packing{base: base, ignore: source.Get("spec", "ignore").Text(), sparse: lines("spec.sparseCheckout.*")}
	for _, include := range source.Get("spec", "include").Items() {
		to := include.Get("toPath")
		if !to.Exists() {
			to = include.Get("repository", "name")
		}
		p.included += to.Text() + "\n"
	}
	return p
}

// An ignoreRule is a pattern, and how to name it to the user.
type ignoreRule struct {
	gitignore.Pattern
	text, origin string
}

func ignoreRules(text string, domain []string, origin func(line int) string) []ignoreRule {
	var rules []ignoreRule
	for i, line := range strings.Split(text, "\n") {
		for _, pattern := range sourceignore.ReadPatterns(strings.NewReader(line), domain) {
			rules = append(rules, ignoreRule{pattern, strings.TrimSpace(line), origin(i + 1)})
		}
	}
	return rules
}

const defaultExcludes = "Flux's default excludes"

func builtInRules(lists ...string) []ignoreRule {
	patterns := strings.ReplaceAll(strings.Join(lists, ","), ",", "\n")
	return ignoreRules(patterns, nil, func(int) string { return defaultExcludes })
}

func (c *Checkout) rulesFor(p packing) []ignoreRule {
	var files []string
	for _, file := range c.files {
		if path.Base(file) == sourceignore.IgnoreFile && within(file, p.base) {
			files = append(files, file)
		}
	}
	// A deeper file overrules those above it.
	slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	var rules []ignoreRule
	for _, file := range files {
		domain := strings.Split(relative(file, p.base), "/")
		origin := func(line int) string { return Position{file, line}.String() }
		rules = append(rules, ignoreRules(c.read(file).raw, domain[:len(domain)-1], origin)...)
	}
	rules = append(rules, ignoreRules(p.ignore, nil, func(int) string { return "the source's spec.ignore" })...)
	// One pattern of the user's switches the defaults off.
	if len(rules) == 0 {
		return builtInRules(
			sourceignore.ExcludeVCS, sourceignore.ExcludeExt, sourceignore.ExcludeCI, sourceignore.ExcludeExtra,
		)
	}
	return append(builtInRules(sourceignore.ExcludeVCS), rules...)
}

// exclusions gives the rule that hides each path under base that one does, by the path from there. Flux's default
// excludes are many, so the paths are shared among the cores.
func exclusions(rules []ignoreRule, base string, folders, files []string) map[string]*ignoreRule {
	paths, cores := slices.Concat(folders, files), runtime.GOMAXPROCS(0)
	verdicts := make([]*ignoreRule, len(paths))
	var workers sync.WaitGroup
	for core := range cores {
		workers.Go(func() {
			for i := core; i < len(paths); i += cores {
				if within(paths[i], base) {
					verdicts[i] = excludingRule(rules, relative(paths[i], base), i < len(folders))
				}
			}
		})
	}
	workers.Wait()
	excluded := map[string]*ignoreRule{}
	for i, rule := range verdicts {
		if rule != nil {
			excluded[relative(paths[i], base)] = rule
		}
	}
	return excluded
}

func excludingRule(rules []ignoreRule, name string, isFolder bool) *ignoreRule {
	parts := strings.Split(name, "/")
	for i := range slices.Backward(rules) {
		switch rules[i].Match(parts, isFolder) {
		case gitignore.Exclude:
			return &rules[i]
		case gitignore.Include:
			return nil
		case gitignore.NoMatch:
		}
	}
	return nil
}

// pack makes the artifact that source-controller would.
func (c *Checkout) pack(p packing) *artifact {
	a, rules := newArtifact(c), c.rulesFor(p)
	excluded := exclusions(rules, p.base, c.folders, c.files)
	var sparse []string
	for folder := range strings.Lines(p.sparse) {
		sparse = append(sparse, path.Clean(strings.TrimSpace(folder)))
	}
	admits := func(name string) bool {
		if sparse != nil && !slices.ContainsFunc(sparse, func(folder string) bool { return within(name, folder) }) {
			a.hidden[name] = func() string { return "the source's spec.sparseCheckout leaves it out" }
			return false
		}
		rule := excluded[name]
		if rule != nil {
			a.hidden[name] = func() string {
				return fmt.Sprintf("the pattern %q in %s hides it", rule.text, rule.origin)
			}
		}
		return rule == nil
	}
	for _, folder := range c.folders {
		if within(folder, p.base) && folder != p.base && admits(relative(folder, p.base)) {
			a.addFolder(relative(folder, p.base))
		}
	}
	for _, file := range c.files {
		if within(file, p.base) && admits(relative(file, p.base)) {
			a.addFile(relative(file, p.base), file)
		}
	}
	for _, link := range c.links {
		if within(link, p.base) {
			a.hidden[relative(link, p.base)] = func() string {
				return link + " is a symbolic link, and Flux leaves those out"
			}
		}
	}
	for folder, err := range c.unlisted {
		if within(folder, p.base) && a.isFolder(relative(folder, p.base)) {
			a.opaque[relative(folder, p.base)] = err.Error()
		}
	}
	for folder := range strings.Lines(p.included) {
		a.addOpaque(cleanPath(strings.TrimSpace(folder)), "another source is included there")
	}
	if modules := path.Join(p.base, ".gitmodules"); slices.Contains(c.files, modules) {
		for _, folder := range gitSettings(c.read(modules).content, "submodule", "path") {
			if folder = cleanPath(folder); len(a.folders[folder]) == 0 && a.hidden[folder] == nil {
				a.addOpaque(folder, "it is a submodule that is not checked out")
			}
		}
	}
	return a
}

// addOpaque adds a folder that Flux has and the checkout may lack, so that a scan of one above it meets the gap.
func (a *artifact) addOpaque(folder, why string) {
	if !a.isFile(folder) {
		a.addFolder(folder)
	}
	a.opaque[folder] = why
}

// whyHidden says why a path that is in the checkout is not in the artifact.
func (a *artifact) whyHidden(name string) (string, bool) {
	if why, ok := a.hidden[name]; ok {
		return why(), true
	}
	for _, link := range a.checkout.links {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if why, ok := a.hidden[folder]; ok && strings.HasSuffix("/"+link, "/"+folder) {
				return why(), true
			}
		}
	}
	return "", false
}

// leftOut reports whether no file of the artifact is a copy of one in the checkout.
func (a *artifact) leftOut(file string) bool {
	for _, source := range a.files {
		if source == file {
			return false
		}
	}
	return true
}
