package fluxbuild

import (
	"cmp"
	"fmt"
	"slices"
)

// joinSuppliers gives each cluster, as further roots, the Kustomizations that are applied beside its root without Flux.
// TrueCharts' clustertool, for one, applies a second Kustomization that holds all the sources.
func (r *Repository) joinSuppliers(unreached []*entry) {
	for i := range r.Clusters {
		if len(r.Clusters[i].lacks()) == 0 {
			continue
		}
		for _, e := range unreached {
			if c := r.Clusters[i]; sourceOf(e.root) == c.Source && r.supplies(e, c) {
				c.entry.further = append(c.entry.further, e)
				r.Clusters[i] = r.buildCluster(c.entry)
				r.Clusters[i].Objection = c.Objection
			}
		}
	}
}

// supplies reports whether a Kustomization that nothing applies has what a cluster lacks, and is part of its start.
// That it has what is lacking is not enough, since so does an app that was turned off. It must also keep the very
// source that the root needs, or be named by a script.
func (r *Repository) supplies(e *entry, c *Cluster) bool {
	if c.Kustomization(e.root.ID) != nil || inOneFleet(e.folder(), c.Entry) || r.reached(e) {
		return false
	}
	mayKeepSource := c.Find(c.Source) == nil && within(e.file, e.folder())
	isScripted := r.isNamedOutsideBuilds(e.file, false)
	if !mayKeepSource && !isScripted {
		return false
	}
	supplier := r.buildCluster(e)
	isOfStart := isScripted || supplier.Find(c.Source) != nil
	return isOfStart && c.leansOn(supplier) && !c.resembles(supplier)
}

// startSwallowed starts a cluster at each root that another only picks up because it scans a folder above it. The two
// would fight over the same objects, so the outer one may be left from an earlier attempt to bootstrap.
func (r *Repository) startSwallowed() {
	for _, c := range slices.Clone(r.Clusters) {
		for _, k := range c.Kustomizations[1:] {
			if !c.swallows(k) {
				continue
			}
			for _, e := range r.entriesIn(k.Get().Position().File) {
				if e.root.ID == k.ID && r.place(e) && e.folder() != c.Entry {
					r.start(e)
					c.Objection = cmp.Or(c.Objection,
						fmt.Sprintf("it scans what another root, in %s, applies too", e.file))
				}
			}
		}
	}
}

// swallows reports whether a Kustomization keeps itself and a source of its own, and so needs no root, while the root
// scans the very files that others apply from that source.
func (c *Cluster) swallows(k *Kustomization) bool {
	root, source := c.Root(), sourceOf(k.Object)
	if !root.isScanned() || source == c.Source || k.Owner != root || k.Destination() != "" {
		return false
	}
	keeps := func(id ID) bool { return slices.ContainsFunc(k.Objects, func(o *Object) bool { return o.ID == id }) }
	return keeps(k.ID) && keeps(source) && slices.ContainsFunc(c.Kustomizations[1:], func(other *Kustomization) bool {
		return other != k && sourceOf(other.Object) == source && other.sharesObjectWith(root)
	})
}

// startNested starts a cluster at each bootstrapped folder that a root of the same name scans. One cluster cannot have
// both roots, so the inner one is no part of the outer.
func (r *Repository) startNested(declared []*entry) {
	for _, e := range declared {
		scansIt := func(c *Cluster) bool { return c.Root().ID == e.root.ID && c.scans(e.folder()) }
		if e.file == syncFileIn(e.folder()) && slices.ContainsFunc(r.Clusters, scansIt) {
			r.start(e)
		}
	}
}

// scans reports whether a cluster's root has no kustomization.yaml, and so picks up files from a folder below it.
func (c *Cluster) scans(folder string) bool {
	root := c.Root()
	isInside := func(file string) bool { return within(file, folder) }
	isBelow := folder != c.Entry && within(folder, c.Entry)
	return isBelow && root.isScanned() && slices.ContainsFunc(root.Reads(), isInside)
}

// isScanned reports whether Flux has to generate the kustomization.yaml at a Kustomization's path.
func (k *Kustomization) isScanned() bool {
	return k.build != nil && k.build.top != nil && k.build.artifact.layer(k.build.top.folder) == nil
}

// supersedes reports whether a cluster was bootstrapped inside the folder that another scans, and applies that one's
// files from outside its own folder too. Bootstrapping again at a new path leaves the old sync file behind.
func (c *Cluster) supersedes(outer *Cluster) bool {
	isNamesake := c.Root().ID == outer.Root().ID && c.entry.file == syncFileIn(c.Entry)
	if !isNamesake || !outer.scans(c.Entry) {
		return false
	}
	return slices.ContainsFunc(c.Kustomizations[1:], func(k *Kustomization) bool {
		return k.sharesObjectWith(outer.Root()) && !within(k.build.top.folder, c.entry.path)
	})
}
