package model

import (
	"cmp"
	"strings"
	"sync"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Moment is when a Kustomization or a release starts to apply, or when it is ready.
type Moment struct {
	Of    fluxbuild.ID
	ready bool
}

// Start is when a Kustomization or a release starts to apply.
func Start(id fluxbuild.ID) Moment { return Moment{id, false} }

// Ready is when a Kustomization or a release is ready.
func Ready(id fluxbuild.ID) Moment { return Moment{id, true} }

// A Wait is one moment's need for an earlier one.
type Wait struct {
	After Moment
	// At is where it is written, and why completes "A ... B". Both are empty for the wait of a thing for its own start.
	At  fluxbuild.Value
	Why string
	// Unsure marks a dependency with a readyExpr, which may be met before the other is ready.
	Unsure bool
}

// A WaitGraph holds what Flux has been told to wait for in a cluster.
type WaitGraph struct {
	Waits map[Moment][]Wait

	// mu guards earlier, which is filled as rules ask.
	mu      sync.Mutex
	earlier map[Moment]map[Moment]bool
}

func waitGraphOf(c *fluxbuild.Cluster) *WaitGraph {
	g := &WaitGraph{Waits: map[Moment][]Wait{}, earlier: map[Moment]map[Moment]bool{}}
	add := func(m Moment, w Wait) { g.Waits[m] = append(g.Waits[m], w) }
	reconciled := func(object *fluxbuild.Object, owner *fluxbuild.Kustomization) {
		add(Ready(object.ID), Wait{After: Start(object.ID)})
		if owner != nil {
			add(Start(object.ID), Wait{
				After: Start(owner.ID),
				At:    object.Get("metadata", "name"),
				Why:   "is applied by",
			})
		}
		for _, dependency := range object.Get("spec", "dependsOn").Items() {
			// A root that depends on what it applies was first applied by hand, together with that.
			other := c.Kustomization(object.Refer(object.Type, dependency))
			if owner == nil && other != nil && other.Parent == c.Root() {
				continue
			}
			add(Start(object.ID), Wait{
				After:  Ready(object.Refer(object.Type, dependency)),
				At:     dependency,
				Why:    "depends on",
				Unsure: dependency.Get("readyExpr").Exists(),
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
		for id, at := range WatchedBy(k) {
			if id != k.ID && (id.Type == fluxbuild.KustomizationType || id.Type == fluxbuild.HelmReleaseType) {
				add(Ready(k.ID), Wait{After: Ready(id), At: at, Why: "waits for"})
			}
		}
	}
	return g
}

// WatchedBy yields the objects that must be healthy before a Kustomization is ready, each with the field that says so.
func WatchedBy(k *fluxbuild.Kustomization) func(yield func(fluxbuild.ID, fluxbuild.Value) bool) {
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
			if !yield(HealthCheckTarget(k, check), check) {
				return
			}
		}
	}
}

// Before reports whether one moment is sure to have passed at another.
func (g *WaitGraph) Before(first, then Moment) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.earlier[then] == nil {
		seen := map[Moment]bool{}
		for queue := []Moment{then}; len(queue) > 0; queue = queue[1:] {
			for _, w := range g.Waits[queue[0]] {
				if !seen[w.After] {
					seen[w.After], queue = true, append(queue, w.After)
				}
			}
		}
		g.earlier[then] = seen
	}
	return g.earlier[then][first]
}

// HealthCheckTarget returns the object that one of a Kustomization's health checks names.
func HealthCheckTarget(k *fluxbuild.Kustomization, check fluxbuild.Value) fluxbuild.ID {
	id := fluxbuild.ID{
		Target:    k.Destination(),
		Type:      check.Get("kind").Text(),
		Namespace: check.Get("namespace").Text(),
		Name:      check.Get("name").Text(),
	}
	// Flux takes a missing apiVersion for apps/v1.
	if group, _, ok := strings.Cut(cmp.Or(check.Get("apiVersion").Text(), "apps/v1"), "/"); ok {
		id.Type += "." + group
	}
	return id
}
