package fluxbuild

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Doubt doubts that a root is a cluster, if there is an objection to it.
func (c *Cluster) Doubt() Doubt {
	if c.Objection == "" {
		return Doubt{}
	}
	folder := c.Entry
	if folder == "." {
		folder = "the top folder"
	}
	return Doubt{
		Unless: fmt.Sprintf("%s is not in use as a cluster (%s)", folder, c.Objection),
		Fix:    fmt.Sprintf("If %s is in use, give --entry for it and for each other cluster.", folder),
	}
}

// UnlessRoot returns the doubt that a root which is not in git does something.
func UnlessRoot(does string) Doubt {
	return Doubt{
		Unless: "the root, which is not in git, " + does,
		Fix:    "To be sure, commit the root: flux-system/gotk-sync.yaml, or the FluxInstance.",
	}
}

// weighRoots gives an objection to each root that was searched for and is not sure to be a cluster. A root is sure if
// nothing in it speaks against it, and no other root has a better claim to this checkout. declared holds the roots
// that files declare, and others the Kustomizations that those did not reach.
func (r *Repository) weighRoots(declared, others []*entry) {
	var unopposed []*Cluster
	for _, c := range r.Clusters {
		c.Objection = cmp.Or(c.Objection,
			r.objectionToFolder(c), r.objectionToPath(c, declared), r.objectionToReach(c, others))
		if c.Objection == "" {
			unopposed = append(unopposed, c)
		}
	}
	for _, c := range unopposed {
		rivals := slices.DeleteFunc(slices.Clone(unopposed), func(o *Cluster) bool { return o == c })
		for _, rival := range rivals {
			c.Objection = cmp.Or(c.Objection, r.objectionBeside(c, rival))
		}
		c.Objection = cmp.Or(c.Objection, r.objectionToUnstarted(c, rivals), r.objectionToUndeclared(c, rivals))
	}
}

var placeholderInURL = regexp.MustCompile(`(?i)<[^>]+>|[/:]your[-_]|(?:change|replace)[-_]?me\b`)

// objectionToFolder says why a cluster's folder may not be what its source hands to Flux.
func (r *Repository) objectionToFolder(c *Cluster) string {
	source, root := c.rootSource(), c.Root()
	top, _, isDeep := strings.Cut(c.Entry, "/")
	isTopAside := isAside(top) || isDeep && slices.Contains(auxiliaryFolders, top)
	isGit := source.Get("kind").Text() == "GitRepository"
	switch {
	case isTopAside && len(c.entry.further) == 0:
		return fmt.Sprintf("it is in %s/", top)
	case placeholderInURL.MatchString(source.Get("spec", "url").Text()):
		return "the address of its source is still to be filled in"
	case isGit && c.entry.base != "." && len(r.origin.remotes) > 0:
		return fmt.Sprintf("its root asks for %s, which is only in %s/, and a GitRepository starts at the top",
			c.entry.path, c.entry.base)
	case root.build == nil:
		return ""
	}
	// Where the folder is only inferred, what does not fit there speaks against the inference. The top of an
	// artifact, or of another repository, may be any folder of this one.
	isInferred := r.isGuess(c) || c.entry.path == "." && (isPacked(c.Source) || r.origin.isAnother(source))
	// Placeholders for the files of flux bootstrap show that it never ran here, so Flux may start elsewhere.
	hasPlaceholders := root.Assumed && root.build.awaitsBootstrap()
	if !isInferred && !hasPlaceholders || !root.isScanned() {
		return ""
	}
	if isInferred && len(root.build.broken) > 0 {
		return fmt.Sprintf("croft only guessed this folder, and it holds %s, which is no manifest",
			root.build.artifact.files[root.build.broken[0]])
	}
	for _, k := range c.Kustomizations[1:] {
		if k.Destination() == "" && k.sharesObjectWith(root) {
			return fmt.Sprintf("croft only guessed this folder, and %s applies a part of it", k.ID)
		}
	}
	return ""
}

// sharesObjectWith reports whether two Kustomizations apply some object from the same file.
func (k *Kustomization) sharesObjectWith(other *Kustomization) bool {
	if k.build == nil || k.build.top == nil || !within(k.build.top.folder, other.build.top.folder) {
		return false
	}
	isShared := func(file string) bool { return slices.Contains(other.build.manifests, file) }
	return k.build.artifact == other.build.artifact && slices.ContainsFunc(k.build.manifests, isShared)
}

// objectionToPath says which other folder a cluster's own root sends Flux to.
func (r *Repository) objectionToPath(c *Cluster, declared []*entry) string {
	isElsewhere := func(folder string) bool {
		return !within(c.Entry, folder) && !within(folder, c.Entry) && slices.Contains(r.folders, folder)
	}
	for _, e := range declared {
		if c.entry.assumed && e.file == syncFileIn(c.Entry) && isElsewhere(e.folder()) {
			return fmt.Sprintf("the root in %s applies %s instead", e.file, e.folder())
		}
	}
	root := c.Root()
	folder := path.Join(c.entry.base, cleanPath(root.Get("spec", "path").Text()))
	if root.Owner != nil && len(c.entry.further) == 0 && isElsewhere(folder) {
		return fmt.Sprintf("once it has applied itself, its root applies %s instead", folder)
	}
	return ""
}

// objectionToReach names a Kustomization that a root should lead to, if that root looks like just one app.
func (r *Repository) objectionToReach(c *Cluster, others []*entry) string {
	looksLikeApp := !c.entry.assumed && !c.entry.declared() && len(c.Kustomizations) == 1
	if !looksLikeApp {
		return ""
	}
	if i := slices.IndexFunc(others, func(e *entry) bool { return !r.reached(e) }); i >= 0 {
		return notReached(others[i])
	}
	return ""
}

func notReached(e *entry) string {
	return "croft only guessed this folder, and it does not lead to the Kustomization in " + e.file
}

// objectionBeside says why another root has the better claim to the checkout.
func (r *Repository) objectionBeside(c, rival *Cluster) string {
	source, theirs := c.rootSource(), rival.rootSource()
	isRivalOurs := theirs.Get("kind").Text() == "GitRepository" && r.origin.differs(theirs) == ""
	isSharedBase := slices.Contains(sharedNames, path.Base(c.Entry)) && c.entry.file != "" && rival.reads(c.entry.file)
	isNested := c.entry.base != "." && rival.entry.base == "." && source.Get("kind").Text() == "GitRepository"
	switch {
	case isAside(c.Entry) && !isAside(rival.Entry), isNested && !rival.entry.assumed, r.wasMovedAside(c, rival):
		return "it seems to have been put aside in favour of " + rival.Entry
	case rival.supersedes(c):
		return "it seems to be left from an earlier bootstrap, before that of " + rival.Entry
	case isSharedBase:
		return "it is a base of " + rival.Entry
	case isRivalOurs && r.origin.differs(source) != "":
		return fmt.Sprintf("its source %s, while %s follows this checkout", r.origin.differs(source), rival.Entry)
	case r.origin.isSurely(theirs) && r.origin.isOfAnotherOwner(source):
		return fmt.Sprintf("its source is the repository %s, while %s follows this checkout",
			addressOf(source.Get("spec", "url").Text()), rival.Entry)
	}
	return ""
}

// wasMovedAside reports whether a folder's sync file did not lead to it, and it lies apart from all live clusters.
func (r *Repository) wasMovedAside(c, rival *Cluster) bool {
	isDeclared := func(o *Cluster) bool { return !o.entry.assumed && o.isLive() }
	isNear := func(o *Cluster) bool {
		isSibling := o.Entry != "." && path.Dir(o.Entry) == path.Dir(c.Entry)
		return isDeclared(o) && (inOneFleet(o.Entry, c.Entry) || isSibling)
	}
	if !c.entry.assumed || !isDeclared(rival) || slices.ContainsFunc(r.Clusters, isNear) {
		return false
	}
	isHidden := strings.HasPrefix(c.Entry, ".") && c.Entry != "."
	return isHidden || len(r.entriesIn(syncFileIn(c.Entry))) > 0
}

// objectionToUnstarted weighs a folder that has no root in git, or only an empty sync file. Where another cluster has
// its root in git, this one has not been started yet, or is left over from a template.
func (r *Repository) objectionToUnstarted(c *Cluster, rivals []*Cluster) string {
	i := slices.IndexFunc(rivals, func(o *Cluster) bool { return !o.entry.assumed && !r.isUndeclared(o) })
	if !c.Root().Assumed || i < 0 || r.isStartedByScript(c.Entry) {
		return ""
	}
	return lacksRootOf(rivals[i])
}

func lacksRootOf(rival *Cluster) string {
	if rival.entry.instance.Exists() {
		return fmt.Sprintf("it has no FluxInstance, and %s has one", rival.Entry)
	}
	return fmt.Sprintf("it has no sync file of its own, and %s has one", rival.Entry)
}

// objectionToUndeclared weighs a root that neither flux bootstrap nor the Flux operator is seen to have made. Among
// others it needs evidence: a sibling that is laid out like it, or a script that starts it. Otherwise it may be a part
// of one of them, or an app that was turned off.
func (r *Repository) objectionToUndeclared(c *Cluster, rivals []*Cluster) string {
	if !r.isUndeclared(c) || slices.ContainsFunc(rivals, c.resembles) {
		return ""
	}
	i := slices.IndexFunc(rivals, func(o *Cluster) bool {
		isSurer := !r.isUndeclared(o) || len(c.Kustomizations) == 1 && len(o.Kustomizations) > 1
		return isSurer || c.leansOn(o)
	})
	switch {
	case i < 0 || r.isStartedByScript(c.Entry):
		return ""
	case r.isUndeclared(rivals[i]):
		return "it looks like a part of " + rivals[i].Entry
	}
	return lacksRootOf(rivals[i])
}

// isGuess reports whether a cluster is just a folder, which flux bootstrap has left no trace in.
func (r *Repository) isGuess(c *Cluster) bool {
	return c.Root().Assumed && !slices.Contains(r.folders, path.Join(c.Entry, fluxSystem))
}

func (r *Repository) isUndeclared(c *Cluster) bool {
	if e := c.entry; !e.assumed {
		isStray := !e.instance.Exists() && c.Root().Owner == nil && !within(e.file, c.Entry)
		return !e.declared() || isStray
	}
	return r.isGuess(c)
}

// resembles reports whether two clusters have a Kustomization or a release of one name, which two parts of one cluster
// cannot. A root that applies itself needs its namesake to be the other's root, since it may be an old copy of an app.
func (c *Cluster) resembles(other *Cluster) bool {
	if !c.entry.assumed && !c.entry.declared() && c.Root().ID == other.Root().ID {
		return true
	}
	types := []string{KustomizationType}
	if c.entry.assumed {
		types = append(types, HelmReleaseType)
	}
	return slices.ContainsFunc(c.OfType(types...), func(o *Object) bool {
		return o.ID != c.Root().ID && other.Find(o.ID) != nil
	})
}

// leansOn reports whether a cluster lacks a source or a dependency that another has.
func (c *Cluster) leansOn(other *Cluster) bool {
	return slices.ContainsFunc(c.lacks(), func(id ID) bool { return other.Find(id) != nil })
}

// lacks lists the sources and the dependencies that a cluster names and does not apply.
func (c *Cluster) lacks() []ID {
	var needs []ID
	for _, o := range c.OfType(KustomizationType, HelmReleaseType) {
		for _, dependency := range o.Select("spec.dependsOn.*") {
			needs = append(needs, o.Refer(o.Type, dependency))
		}
		for _, field := range []string{"spec.sourceRef", "spec.chartRef", "spec.chart.spec.sourceRef"} {
			for _, reference := range o.Select(field) {
				needs = append(needs, o.Refer(reference.Get("kind").Text()+"."+SourceGroup, reference))
			}
		}
	}
	return slices.DeleteFunc(needs, func(id ID) bool { return id == c.Source || c.Find(id) != nil })
}

func syncFileIn(folder string) string { return path.Join(folder, fluxSystem, "gotk-sync.yaml") }

var (
	// asideFolder fits the folders that by custom hold what is not deployed.
	asideFolder = regexp.MustCompile(
		`(?i)(?:^|/)[._]*(?:(?:example|sample|template|fixture)s?|tmpl|testdata|archived?|deprecated|old)(?:/|$)`)
	// auxiliaryFolders do so only at the top, since further down they may name a cluster.
	auxiliaryFolders = []string{"docs", "tests", "e2e", "hack", "legacy", "backup"}
)

func isAside(name string) bool { return asideFolder.MatchString(name) }

// rootSource returns the root's source as the cluster applies it, or else as it is declared, if it is.
func (c *Cluster) rootSource() Value {
	if o := c.Find(c.Source); o != nil {
		return o.Get()
	}
	return c.entry.source
}
