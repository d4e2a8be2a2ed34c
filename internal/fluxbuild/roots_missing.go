package fluxbuild

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/suggest"
)

// placeholderInPath fits a path that Flux, a template or a script is to fill in.
var placeholderInPath = regexp.MustCompile(`[<${]|__|[A-Z]{3}`)

// reportUnplaced deals with the declared roots whose folder the checkout lacks. Each is a problem if it is meant for
// this checkout, and otherwise a gap.
func (r *Repository) reportUnplaced(unplaced []*entry) {
	read := r.filesRead()
	for _, e := range unplaced {
		if c, problem := r.missingStart(e, read[e.file]); c != nil {
			c.StartProblems = append(c.StartProblems, problem)
		} else if !read[e.file] || e.instance.Exists() && len(r.Clusters) == 0 {
			reason := fmt.Sprintf("a cluster starts at %s, which is not a folder of this checkout", e.path)
			r.Gaps = append(r.Gaps, Gap{e.root.Get("spec", "path"), reason})
		}
	}
}

// missingStart returns the problem of a root whose folder does not exist, and the cluster that it belongs to. That is
// nil if the root is an example or a template, or may be meant for other files.
func (r *Repository) missingStart(e *entry, isRead bool) (*Cluster, Problem) {
	applier, instance := r.applierOf(e)
	source := e.source
	if applier != nil {
		source = r.asApplied(e, instance).source
	}
	// A root that is read and not applied as it stands has been patched, or is reported by the build that reads it.
	isSuperseded := isRead && applier == nil
	isTemplate := isAside(path.Dir(e.file)) || placeholderInPath.MatchString(e.path)
	if len(r.Clusters) == 0 || isSuperseded || isTemplate {
		return nil, Problem{}
	}
	meant := r.clusterMeantBy(e.path)
	problems := newRecipe(r.artifact(packingOf(".", source)), request{Path: e.path}).problems
	if len(problems) == 0 || meant == nil && !r.origin.isSurely(source) {
		return nil, Problem{}
	}
	c, problem := cmp.Or(applier, meant, r.Clusters[0]), problems[0]
	problem.At = e.root.Get("spec", "path")
	if meant != nil {
		problem.Message = fmt.Sprintf("%s does not exist (did you mean %q?)", e.path, meant.entry.path)
	}
	// A cluster whose root is declared nowhere else needs this one.
	isNeeded := c.Root().Assumed && (meant != nil || len(r.Clusters) == 1)
	if o := instance.Object(); o != nil && o.Owner != nil {
		problem.Doubt = o.Owner.Doubt
	} else if applier == nil && !isNeeded {
		problem.Doubt = Unless("this root is not in use (no Kustomization applies it)")
	}
	return c, problem
}

// applierOf returns the cluster that applies the instance which declares an entry, if one does, and its copy of that.
func (r *Repository) applierOf(e *entry) (*Cluster, Value) {
	for _, c := range r.Clusters {
		if instance, ok := c.applies(e); ok {
			return c, instance
		}
	}
	return nil, Value{}
}

// clusterMeantBy returns the cluster for whose path another is a typo, or nil.
func (r *Repository) clusterMeantBy(folder string) *Cluster {
	for _, c := range r.Clusters {
		if suggest.IsTypo(folder, c.entry.path) {
			return c
		}
	}
	return nil
}

// reviewNamed looks at what the user's entries leave out, and builds none of it.
func (r *Repository) reviewNamed() {
	declared, _ := r.candidates()
	var others []*entry
	read := r.filesRead()
	for _, e := range declared {
		if r.place(e) {
			others = append(others, e)
		} else if applier, _ := r.applierOf(e); applier != nil || r.clusterMeantBy(e.path) != nil {
			r.reportUnplaced([]*entry{e})
		}
	}
	for _, e := range slices.Concat(others, r.bootstrapFolders(), r.clusterFolders("toolkit.fluxcd.io/")) {
		isChecked := func(c *Cluster) bool { return c.Entry == e.folder() || c.HasRootIn(e.file) && e.file != "" }
		isExample := isAside(e.folder()) || isAside(path.Dir(e.file))
		if !isExample && !read[e.file] && !slices.ContainsFunc(r.Clusters, isChecked) {
			r.Unnamed = append(r.Unnamed, e.folder())
		}
	}
}

// rootsHeldBy returns the roots that are declared in a folder which is only there to start Flux, such as the one that
// flux bootstrap writes.
func (r *Repository) rootsHeldBy(folder string, declared []*entry) []*entry {
	held := slices.DeleteFunc(slices.Clone(declared), func(e *entry) bool {
		return path.Dir(e.file) != folder || !r.place(e)
	})
	hasChild := func(file string) bool { return len(r.entriesIn(file)) > len(onlyDeclared(r.entriesIn(file))) }
	if len(held) == 0 || path.Base(folder) == fluxSystem {
		return held
	}
	if folder == "." || slices.ContainsFunc(r.readsOf(r.assumedEntry(".", folder)), hasChild) {
		return nil
	}
	return held
}
