package fluxbuild

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// settleRoots decides which of the roots that were found are clusters. A repository that is moving to the Flux operator
// has two roots in one cluster, and one that has tried it may keep an instance that nothing applies.
func (r *Repository) settleRoots() {
	for _, c := range slices.Clone(r.Clusters) {
		// An earlier turn may have rebuilt it with a further root.
		i := slices.IndexFunc(r.Clusters, func(other *Cluster) bool { return other.entry == c.entry })
		if i >= 0 && len(r.Clusters) > 1 && !c.entry.assumed {
			r.settle(r.Clusters[i])
		}
	}
}

func (r *Repository) settle(c *Cluster) {
	e := c.entry
	// other returns a cluster that may be the same as this one. Those side by side under clusters/ are a fleet.
	other := func(fits func(*Cluster) bool) *Cluster {
		for _, o := range r.Clusters {
			if o != c && !inOneFleet(o.Entry, c.Entry) && fits(o) {
				return o
			}
		}
		return nil
	}
	if !e.instance.Exists() {
		// Two roots of one name cannot be in one cluster.
		host := other(func(o *Cluster) bool { return o.isLive() && o.Root().ID != c.Root().ID && o.encloses(c) })
		if host != nil {
			r.join(host, c)
		}
		return
	}
	if host := other(func(o *Cluster) bool { _, ok := o.applies(e); return ok }); host != nil {
		r.join(host, c)
		return
	}
	if c.isLive() {
		return
	}
	host := other(func(o *Cluster) bool { return o.isLive() && o.encloses(c) })
	// holder is a cluster whose files the instance or its folder is among.
	holder, live := host, other((*Cluster).isLive)
	if holder == nil && !within(e.file, c.Entry) {
		holder = other(func(o *Cluster) bool { return (o.isLive() || o.entry.assumed) && o.leavesOut(e.file) })
	}
	hasOwnPlace := within(e.file, c.Entry) || slices.Contains(strings.Split(c.Entry, "/"), "clusters")
	switch {
	case holder == nil && (live == nil || hasOwnPlace):
	case r.isNamedOutsideBuilds(e.file, holder == nil):
		if host != nil {
			r.join(host, c)
		}
	case holder != nil:
		r.Clusters = slices.DeleteFunc(r.Clusters, func(o *Cluster) bool { return o == c })
		reason := fmt.Sprintf("nothing applies this instance, so it is not taken for a cluster beside %s; "+
			"to check it as one, give --entry %s", holder.Entry, e.file)
		r.Gaps = append(r.Gaps, Gap{e.root.Get("spec", "path"), reason})
	case !strings.Contains(e.file, "bootstrap"):
		c.Objection = fmt.Sprintf("nothing applies its instance in %s, while %s is in use", e.file, live.Entry)
	}
}

// inOneFleet reports whether two folders are different ones under the same clusters/, and neither holds the other.
func inOneFleet(a, b string) bool {
	top, _, inFleet := strings.Cut("/"+a, "/clusters/")
	return inFleet && strings.HasPrefix("/"+b, top+"/clusters/") && !within(a, b) && !within(b, a)
}

// isLive reports whether a cluster's root is more than a folder, or an instance that nothing applies.
func (c *Cluster) isLive() bool {
	if !c.entry.instance.Exists() {
		return !c.Root().Assumed
	}
	_, applied := c.applies(c.entry)
	return applied
}

// encloses reports whether a cluster applies what another's root does, from that one's own folder.
func (c *Cluster) encloses(inner *Cluster) bool {
	if !within(inner.Entry, c.Entry) {
		return slices.ContainsFunc(c.Kustomizations[1:], func(k *Kustomization) bool {
			sameFolder := k.build != nil && k.build.top != nil && k.build.top.folder == inner.entry.path
			return sameFolder && k.Destination() == "" && inner.entry.instance.Exists()
		})
	}
	own := slices.DeleteFunc(slices.Clone(inner.Root().Reads()), func(file string) bool {
		return !within(file, inner.Entry) || slices.Contains(inner.Root().KustomizationFiles(), file)
	})
	return len(own) > 0 && !slices.ContainsFunc(own, func(file string) bool { return !c.reads(file) })
}

func (c *Cluster) reads(file string) bool {
	return slices.ContainsFunc(c.Kustomizations, func(k *Kustomization) bool {
		return k.Destination() == "" && slices.Contains(k.Reads(), file)
	})
}

// leavesOut reports whether a file lies among what a cluster applies, under a kustomization that does not lead to it.
func (c *Cluster) leavesOut(file string) bool {
	isRead := func(k *Kustomization) bool { return slices.Contains(k.Reads(), file) }
	isAbove := func(list string) bool { return path.Dir(list) != "." && within(file, path.Dir(list)) }
	return !slices.ContainsFunc(c.Kustomizations, isRead) && slices.ContainsFunc(c.Kustomizations,
		func(k *Kustomization) bool { return slices.ContainsFunc(k.KustomizationFiles(), isAbove) })
}

// join makes one cluster of two.
func (r *Repository) join(host, guest *Cluster) {
	r.Clusters = slices.DeleteFunc(r.Clusters, func(c *Cluster) bool { return c == guest })
	further := guest.entry
	if applied, ok := host.applies(further); ok {
		further = r.asApplied(further, applied)
	}
	host.entry.further = slices.Concat(host.entry.further, []*entry{further}, guest.entry.further)
	r.Clusters[slices.Index(r.Clusters, host)] = r.buildCluster(host.entry)
}

// asApplied returns an instance's entry with what overlays and variables have made of the instance.
func (r *Repository) asApplied(e *entry, instance Value) *entry {
	applied := r.instanceEntry(instance, e.root.Namespace, e.file)
	applied.base, applied.path = e.base, e.path
	return applied
}

// runFurther follows a further root of the cluster, unless the first has applied it already.
func (r round) runFurther(e *entry) {
	k := &Kustomization{Object: e.root, entry: e}
	if known := r.byID[k.ID]; known == nil {
		r.byID[k.ID] = k
		// What the first root applies was there before, and the second relies on it.
		k.Parent = r.Root()
	} else if cleanPath(known.Get("spec", "path").Text()) == e.path {
		return
	}
	r.run(k)
}

// FurtherRoots lists the roots that the cluster has beside its first.
func (c *Cluster) FurtherRoots() []*Kustomization {
	return slices.DeleteFunc(slices.Clone(c.Kustomizations[1:]), func(k *Kustomization) bool { return k.entry == nil })
}

// HasRootIn reports whether a file declares one of the cluster's roots.
func (c *Cluster) HasRootIn(file string) bool {
	return c.DeclaredIn == file || slices.ContainsFunc(c.entry.further, func(e *entry) bool { return e.file == file })
}

// forgottenPath returns the one problem of a Kustomization that has no path, and so builds what applies it too.
func (r round) forgottenPath(k *Kustomization) *Problem {
	if k.Get("spec", "path").Text() != "" || k.build.top == nil || k.Get("spec", "suspend").True() {
		return nil
	}
	problem := &Problem{
		Kind:    BuildFailed,
		At:      k.Get("spec"),
		Message: fmt.Sprintf("%s has no spec.path, so it builds the whole repository", k.ID),
		Fix:     "Set spec.path to the folder that it is meant to apply.",
	}
	if k.entry != nil {
		// A root may well start at the top, unless it was bootstrapped into a folder further down.
		folder := path.Dir(relative(k.entry.file, k.entry.base))
		if k.Assumed || path.Base(folder) != fluxSystem || folder == fluxSystem || !k.build.failed() {
			return nil
		}
	} else if !slices.Contains(k.Reads(), k.Get().Position().File) || r.Kustomizations[0].entry.path == "." {
		return nil
	}
	if k.build.failed() {
		problem.Message += ", which fails"
	} else {
		problem.Kind = Dropped
		problem.Message += ", and takes over what the others apply"
	}
	return problem
}
