package fluxbuild

import (
	"fmt"
	"path"
	"slices"
)

// dropTestInputs takes out the Kustomizations that would pass for roots although they are only given to flux build or
// the like, and lists them as not checked.
func (r *Repository) dropTestInputs(entries []*entry) []*entry {
	return slices.DeleteFunc(entries, func(e *entry) bool {
		if !r.isTestInput(e) {
			return false
		}
		reason := fmt.Sprintf("nothing applies this Kustomization, and its path only happens to take in its file, "+
			"so it is not taken for a root; to check it as one, give --entry %s", e.file)
		r.Gaps = append(r.Gaps, Gap{e.root.Get("spec", "path"), reason})
		return true
	})
}

// isTestInput reports whether a Kustomization applies its own file only because it scans the whole checkout, or a
// folder above a declared root. That is no sign of a root if the file is kept aside, or if the scan cannot be built.
func (r *Repository) isTestInput(e *entry) bool {
	folder := path.Dir(e.file)
	isAbove := func(c *Cluster) bool { return c.isLive() && c.Entry != e.folder() && within(c.Entry, e.folder()) }
	isWide := e.path == "." || slices.ContainsFunc(r.Clusters, isAbove)
	isPlacedAsRoot := e.source.Exists() || folder == e.folder() || path.Base(folder) == fluxSystem
	if !isWide || isPlacedAsRoot || !within(e.file, e.folder()) {
		return false
	}
	a := r.artifact(packingOf(e.base, e.source))
	if a.layer(e.path) != nil || !r.appliesItself(e) {
		return false
	}
	return isAside(relative(folder, e.folder())) || len(r.builder.start(a, request{Path: e.path})().broken) > 0
}
