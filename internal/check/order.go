package check

import (
	"sync"

	"github.com/croft/croft/internal/fluxbuild"
)

// A moment is when a Kustomization or a release starts to apply, or when it is ready.
type moment struct {
	of    fluxbuild.ID
	ready bool
}

func start(id fluxbuild.ID) moment { return moment{id, false} }
func ready(id fluxbuild.ID) moment { return moment{id, true} }

// A wait is one moment's need for an earlier one.
type wait struct {
	after moment
	// at is where it is written, and why completes "A ... B". Both are empty for the wait of a thing for its own start.
	at  fluxbuild.Value
	why string
	// unsure marks a dependency with a readyExpr, which may be met before the other is ready.
	unsure bool
}

// A waitGraph holds what Flux has been told to wait for in a cluster.
type waitGraph struct {
	waits map[moment][]wait

	// mu guards earlier, which is filled as rules ask.
	mu      sync.Mutex
	earlier map[moment]map[moment]bool
}

func waitGraphOf(c *fluxbuild.Cluster) *waitGraph {
	g := &waitGraph{waits: map[moment][]wait{}, earlier: map[moment]map[moment]bool{}}
	add := func(m moment, w wait) { g.waits[m] = append(g.waits[m], w) }
	reconciled := func(object *fluxbuild.Object, owner *fluxbuild.Kustomization) {
		add(ready(object.ID), wait{after: start(object.ID)})
		if owner != nil {
			add(start(object.ID), wait{
				after: start(owner.ID),
				at:    object.Get("metadata", "name"),
				why:   "is applied by",
			})
		}
		for _, dependency := range object.Get("spec", "dependsOn").Items() {
			// A root that depends on what it applies was first applied by hand, together with that.
			other := c.Kustomization(object.Refer(object.Type, dependency))
			if owner == nil && other != nil && other.Parent == c.Root() {
				continue
			}
			add(start(object.ID), wait{
				after:  ready(object.Refer(object.Type, dependency)),
				at:     dependency,
				why:    "depends on",
				unsure: dependency.Get("readyExpr").Exists(),
			})
		}
	}
	for _, release := range c.OfType(fluxbuild.HelmReleaseType) {
		if c.Find(release.ID) == release {
			reconciled(release, release.Owner)
		}
	}
	for _, k := range c.Kustomizations {
		reconciled(k.Object, k.Parent)
		for id, at := range watchedBy(k) {
			if id != k.ID && (id.Type == fluxbuild.KustomizationType || id.Type == fluxbuild.HelmReleaseType) {
				add(ready(k.ID), wait{after: ready(id), at: at, why: "waits for"})
			}
		}
	}
	return g
}

// watchedBy yields the objects that must be healthy before a Kustomization is ready, each with the field that says so.
func watchedBy(k *fluxbuild.Kustomization) func(yield func(fluxbuild.ID, fluxbuild.Value) bool) {
	return func(yield func(fluxbuild.ID, fluxbuild.Value) bool) {
		if wait := k.Get("spec", "wait"); wait.True() {
			for _, o := range k.Objects {
				if !yield(o.ID, wait) {
					return
				}
			}
			return
		}
		for _, check := range k.Get("spec", "healthChecks").Items() {
			if !yield(healthCheckTarget(k, check), check) {
				return
			}
		}
	}
}

// before reports whether one moment is sure to have passed at another.
func (g *waitGraph) before(first, then moment) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.earlier[then] == nil {
		seen := map[moment]bool{}
		for queue := []moment{then}; len(queue) > 0; queue = queue[1:] {
			for _, w := range g.waits[queue[0]] {
				if !seen[w.after] {
					seen[w.after], queue = true, append(queue, w.after)
				}
			}
		}
		g.earlier[then] = seen
	}
	return g.earlier[then][first]
}
