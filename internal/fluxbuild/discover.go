package fluxbuild

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	mentionsSync = regexp.MustCompile(`(?m)(?:^\s+|[{,]\s*)sync:`)
	namesRoot    = regexp.MustCompile(`(?m)^\s{1,4}name: *["']?flux-system["']? *(#.*)?\r?$`)
)

// candidates reads the files that may declare a root, and returns those that say they are one, and the other
// Kustomizations. The second list is made only when asked for, since it means parsing much of the repository.
func (r *Repository) candidates() (declared []*entry, others func() []*entry) {
	var files []string
	for _, file := range r.files {
		if !IsYAML(file) || strings.HasPrefix(file, ".") {
			continue
		}
		text := r.read(file).content
		hasKustomization := strings.Contains(text, "kustomize.toolkit.fluxcd.io/v") &&
			!strings.Contains(text, "kind: CustomResourceDefinition")
		if hasKustomization {
			files = append(files, file)
		}
		mayBeBootstrap := hasKustomization && (namesRoot.MatchString(text) || path.Base(file) == "gotk-sync.yaml")
		mentionsInstance := strings.Contains(text, "kind: FluxInstance") || strings.Contains(text, "instance:")
		mayBeInstance := mentionsInstance && strings.Contains(text, "sync:") && mentionsSync.MatchString(text)
		if mayBeBootstrap || mayBeInstance {
			declared = append(declared, onlyDeclared(r.entriesIn(file))...)
		}
	}
	return declared, func() []*entry {
		read := r.filesRead()
		// The real root may be among the files at which an unused instance would start.
		for _, c := range r.Clusters {
			if c.entry.instance.Exists() && !c.isLive() {
				for _, file := range c.Root().Reads() {
					read[file] = false
				}
			}
		}
		var entries []*entry
		for _, file := range files {
			if !read[file] {
				entries = append(entries, slices.DeleteFunc(r.entriesIn(file), (*entry).declared)...)
			}
		}
		return entries
	}
}

// declared reports whether an entry is what flux bootstrap or the Flux operator makes, and not a patch for that.
func (e *entry) declared() bool {
	namedLikeRoot := e.root.Name == fluxSystem || path.Base(e.file) == "gotk-sync.yaml"
	return e.instance.Exists() || e.root.Get("spec", "sourceRef").Exists() && namedLikeRoot
}

func onlyDeclared(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.declared() })
}

// filesRead returns what the clusters so far have read.
func (r *Repository) filesRead() map[string]bool {
	read := map[string]bool{}
	for _, c := range r.Clusters {
		for _, k := range c.Kustomizations {
			for _, file := range k.Reads() {
				read[file] = true
			}
		}
	}
	return read
}

// start builds an entry's cluster, unless one starts at its folder. An instance that nothing applies does not stand in
// the way of a root of another name.
func (r *Repository) start(e *entry) {
	e = r.bootstrapped(e)
	if !slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return c.Entry == e.folder() && !c.yieldsTo(e) }) {
		r.Clusters = append(r.Clusters, r.buildCluster(e))
	}
}

// yieldsTo reports whether a cluster's root is an instance that nothing applies, inside what a declared root does.
func (c *Cluster) yieldsTo(e *entry) bool {
	isAnother := c.Entry != e.folder() || c.Root().ID != e.root.ID
	isDeclared := !e.assumed && !e.instance.Exists()
	return isDeclared && isAnother && c.entry.instance.Exists() && within(c.Entry, e.folder()) && !c.isLive()
}

// reached reports whether an entry is part of a cluster that has been found.
func (r *Repository) reached(e *entry) bool {
	return slices.ContainsFunc(r.Clusters, func(c *Cluster) bool {
		reads := func(k *Kustomization) bool { return slices.Contains(k.Reads(), e.file) }
		return slices.ContainsFunc(c.Kustomizations, reads) && !c.yieldsTo(e)
	})
}

// rank orders the declarations of roots, since only the first counts for a folder. An example comes last. An instance
// knows more of its root than a sync file that is left over from before it, and a folder's own sync file more than a
// copy elsewhere.
func (e *entry) rank() int {
	switch {
	case isAside(path.Dir(e.file)):
		return 2
	case e.instance.Exists():
		return -len(e.instance.Keys())
	case !within(e.file, e.folder()):
		return 1
	}
	return 0
}

// discover finds the entry points, from the surest kind to the least sure. What one has reached cannot start another.
func (r *Repository) discover() {
	declared, others := r.candidates()
	var placed, unplaced []*entry
	for _, e := range declared {
		if r.place(e) {
			placed = append(placed, e)
		} else {
			unplaced = append(unplaced, e)
		}
	}
	slices.SortStableFunc(placed, func(a, b *entry) int { return a.rank() - b.rank() })
	for _, e := range placed {
		if e.instance.Exists() || !r.reached(e) {
			r.start(e)
		}
	}
	for _, e := range r.bootstrapFolders() {
		r.start(e)
	}
	unreached := slices.DeleteFunc(others(), func(e *entry) bool {
		kind := e.root.Get("spec", "sourceRef", "kind").Text()
		cannotBeRoot := e.path == "" || kind == "" || kind == "ExternalArtifact"
		// Every checkout has a top, so that another repository's fits says nothing.
		return cannotBeRoot || !r.place(e) || e.path == "." && r.origin.isAnother(e.source)
	})
	unreached = r.dropTestInputs(r.withoutImports(unreached))
	for _, e := range unreached {
		if r.appliesItself(e) && !r.reached(e) {
			r.start(e)
		}
	}
	for _, e := range r.clusterFolders("toolkit.fluxcd.io/") {
		r.start(e)
	}
	r.dropParts()
	r.settleRoots()
	if len(r.Clusters) == 0 {
		r.guess(unreached)
	}
	if len(r.Clusters) == 0 {
		for _, e := range r.clusterFolders("apiVersion") {
			r.start(e)
		}
	}
	r.startSwallowed()
	r.startNested(placed)
	r.joinSuppliers(unreached)
	r.weighRoots(placed, unreached)
	r.reportUnplaced(unplaced)
}

// withoutImports leaves out each Kustomization that asks for the top of an OCIRepository or a Bucket, and that another
// applies from a folder of this checkout, or that lies beside a declared root. It brings in what was packed elsewhere,
// such as Flux's own manifests.
func (r *Repository) withoutImports(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		applies := func(other *entry) bool {
			return other.path != "." && within(e.file, other.folder()) && slices.Contains(r.readsOf(other), e.file)
		}
		asksForTop := e.path == "." && isPacked(sourceOf(e.root))
		return asksForTop && (len(r.Clusters) > 0 || slices.ContainsFunc(entries, applies))
	})
}

// dropParts takes back the folders that were taken for clusters, and that a Kustomization in another turns out to
// apply.
func (r *Repository) dropParts() {
	applied := map[string]bool{}
	for _, c := range r.Clusters {
		for _, k := range c.Kustomizations[1:] {
			if folder := cleanPath(k.Get("spec", "path").Text()); folder != c.Entry {
				applied[folder] = true
			}
		}
	}
	isPart := func(c *Cluster) bool { return c.Root().Assumed && applied[c.Entry] }
	if slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return !isPart(c) }) {
		r.Clusters = slices.DeleteFunc(r.Clusters, isPart)
	}
}

func (r *Repository) readsOf(e *entry) []string {
	return newRecipe(r.artifact(packingOf(e.base, e.source)), request{Path: e.path}).reads
}

func (r *Repository) appliesItself(e *entry) bool {
	return within(e.file, e.folder()) && slices.Contains(r.readsOf(e), e.file)
}

// bootstrapFolders returns the folders with a flux-system/gotk-sync.yaml that declares no root here: it is still to be
// filled in by flux bootstrap, or its path is wrong.
func (r *Repository) bootstrapFolders() []*entry {
	var entries []*entry
	read := r.filesRead()
	for _, file := range r.files {
		folder, ok := strings.CutSuffix("./"+file, "/flux-system/gotk-sync.yaml")
		if !ok || read[file] || slices.Contains(sharedNames, path.Base(folder)) {
			continue
		}
		if !slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return c.DeclaredIn == file }) {
			entries = append(entries, r.assumedEntry(".", path.Clean(folder)))
		}
	}
	return entries
}

// sharedNames are folders under clusters/ that by custom hold what clusters share.
var sharedNames = []string{"base", "bases", "common", "shared", "components", "template", "templates"}

// clusterFolders returns the folders under clusters/ that have some text in a file, and that nothing else builds.
func (r *Repository) clusterFolders(mark string) []*entry {
	whole, read := r.artifact(packing{base: "."}), r.filesRead()
	var entries []*entry
	var search func(base, folder string, levels int)
	search = func(base, folder string, levels int) {
		for _, name := range whole.list(folder) {
			sharedOrHidden := slices.Contains(sharedNames, path.Base(name)) || strings.HasPrefix(path.Base(name), ".")
			overlaps := func(c *Cluster) bool { return within(name, c.Entry) || within(c.Entry, name) }
			switch {
			case !whole.isFolder(name) || sharedOrHidden:
			case slices.ContainsFunc(r.Clusters, overlaps):
			case slices.ContainsFunc(whole.folders[name], IsYAML) || whole.isFolder(path.Join(name, fluxSystem)):
				entries = append(entries, r.narrowed(r.assumedEntry(base, name)))
			case levels > 1:
				search(base, name, levels-1)
			}
		}
	}
	for _, folder := range r.folders {
		if path.Base(folder) == "clusters" && strings.Count(folder, "/") < 3 && !strings.HasPrefix(folder, ".") {
			search(".", folder, 3)
		}
	}
	included := map[string]bool{}
	entries = slices.DeleteFunc(entries, func(e *entry) bool {
		reads := r.readsOf(e)
		for _, file := range reads {
			included[file] = included[file] || !within(file, e.folder())
		}
		return slices.ContainsFunc(reads, func(file string) bool { return read[file] && within(file, e.folder()) }) ||
			!slices.ContainsFunc(reads, func(file string) bool { return strings.Contains(r.read(file).content, mark) })
	})
	return slices.DeleteFunc(entries, func(e *entry) bool {
		return included[path.Join(e.folder(), "kustomization.yaml")]
	})
}

// narrowed moves an assumed root into its flux-system folder, if flux bootstrap did not make that and a Kustomization
// in it applies a folder beside it. A root further up would apply that folder a second time.
func (r *Repository) narrowed(e *entry) *entry {
	inner, appliesSibling := path.Join(e.folder(), fluxSystem), false
	for _, file := range r.files {
		switch folder := path.Dir(file); {
		case !IsYAML(file):
		case folder == e.folder(), folder == inner && strings.HasPrefix(path.Base(file), "gotk-"):
			return e
		case folder == inner:
			for _, child := range r.entriesIn(file) {
				target := path.Join(e.base, cleanPath(child.path))
				appliesSibling = appliesSibling || path.Dir(target) == e.folder() && target != inner
			}
		}
	}
	if appliesSibling {
		return r.assumedEntry(e.base, inner)
	}
	return e
}

// guess is the last resort: the cluster starts at the folder of the Kustomizations that no other one applies.
func (r *Repository) guess(entries []*entry) {
	applied := map[string]bool{}
	for _, e := range entries {
		for _, file := range r.readsOf(e) {
			applied[file] = true
		}
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return applied[e.file] })
	if len(entries) == 0 {
		return
	}
	first := slices.MinFunc(entries, func(a, b *entry) int {
		return strings.Count(a.file, "/") - strings.Count(b.file, "/")
	})
	if e := r.assumedEntry(first.base, path.Dir(first.file)); !within(first.folder(), e.folder()) {
		r.start(e)
		if i := slices.IndexFunc(entries, func(rival *entry) bool { return !r.reached(rival) }); i >= 0 {
			r.Clusters[0].Objection = notReached(entries[i])
		}
	}
}

// entriesAt returns the entry points at a path that the user gave.
func (r *Repository) entriesAt(name string) ([]*entry, error) {
	name = path.Clean(name)
	if slices.Contains(r.files, name) {
		entries := r.entriesIn(name)
		if declared := onlyDeclared(entries); len(declared) > 0 {
			entries = declared
		}
		switch {
		case len(entries) == 0:
			return nil, errors.New("the file has no Flux Kustomization and no FluxInstance; " +
				"name the folder that Flux applies")
		case len(entries) > 1 && !entries[0].declared():
			return nil, errors.New("the file has several Kustomizations; name the folder that holds it")
		}
		for _, e := range entries {
			if !r.place(e) {
				return nil, fmt.Errorf("it applies %s, which is not a folder of this checkout", e.path)
			}
		}
		return entries, nil
	}
	if !slices.Contains(r.folders, name) {
		return nil, errors.New("there is no such file or folder in the checkout")
	}
	declared, _ := r.candidates()
	for _, e := range declared {
		if r.place(e) && e.folder() == name {
			return []*entry{e}, nil
		}
	}
	if held := r.rootsHeldBy(name, declared); len(held) > 0 {
		return held, nil
	}
	if parent := path.Dir(name); path.Base(name) == fluxSystem && slices.Contains(r.files, syncFileIn(parent)) {
		return r.entriesAt(parent)
	}
	return []*entry{r.assumedEntry(".", name)}, nil
}
