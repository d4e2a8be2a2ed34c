package model

import (
	"cmp"
	"strings"
	"sync"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Moment is a stage in the life of a Kustomization or a release.
type Moment struct {
	Of    fluxbuild.ID
	stage int
}

const (
	applying = iota
	ready
	defining
)

// FirstStage is when a Kustomization applies its Namespaces and CRDs, which stay even if the rest is refused.
func FirstStage(id fluxbuild.ID) Moment { return Moment{id, defining} }

// Start is when a Kustomization or a release starts to apply.
func Start(id fluxbuild.ID) Moment { return Moment{id, applying} }

// Ready is when a Kustomization or a release is ready.
func Ready(id fluxbuild.ID) Moment { return Moment{id, ready} }

// A Wait is one moment's need for an earlier one.
type Wait struct {
	After Moment
	// At is where it is written, and why completes "A ... B". Both are empty for the wait of a thing for its own start.
	At  fluxbuild.Value
	Why string
	// Unsure marks a dependency with a readyExpr, which may be met before the other is ready, and the wait for an owner
	// where a second one applies the same object.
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
	// Of an object that several Kustomizations apply, only the one above them all is sure to come first.
	above := map[fluxbuild.ID]*fluxbuild.Kustomization{}
	for _, o := range c.OfType(fluxbuild.KustomizationType, fluxbuild.HelmReleaseType) {
		if other, isCopy := above[o.ID]; isCopy {
			above[o.ID] = commonAncestor(other, o.Owner)
		} else {
			above[o.ID] = o.Owner
		}
	}
	reconciled := func(object *fluxbuild.Object, owner *fluxbuild.Kustomization) {
		add(Ready(object.ID), Wait{After: Start(object.ID)})
		if owner != nil {
			name, first := object.Get("metadata", "name"), above[object.ID]
			add(Start(object.ID), Wait{After: Start(owner.ID), At: name, Why: "is applied by", Unsure: first != owner})
			if first != owner && first != nil && first.ID != object.ID {
				add(Start(object.ID), Wait{After: Start(first.ID), At: name, Why: "is applied below"})
			}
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

// commonAncestor returns the nearest Kustomization that is or applies both of two, or nil.
func commonAncestor(a, b *fluxbuild.Kustomization) *fluxbuild.Kustomization {
	for ; a != nil; a = a.Parent {
		for k := b; k != nil; k = k.Parent {
			if k == a {
				return a
			}
		}
	}
	return nil
}

// WatchedBy yields the objects that must be healthy before a Kustomization is ready, each with the field that says so.
func WatchedBy(k *fluxbuild.Kustomization) func(yield func(fluxbuild.ID, fluxbuild.Value) bool) {
	return func(yield func(fluxbuild.ID, fluxbuild.Value) bool) {
		if wait := k.Get("spec", "wait"); wait.True() {
			for _, o := range k.Objects {
				if !NeverApplied(o) && !yield(o.ID, wait) {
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
		g.earlier[then] = g.awaitedBy(then, true)
	}
	return g.earlier[then][first]
}

// Blocks reports whether a moment cannot come without another, even if every unsure wait is met early.
func (g *WaitGraph) Blocks(first, then Moment) bool { return g.awaitedBy(then, false)[first] }

func (g *WaitGraph) awaitedBy(m Moment, withUnsure bool) map[Moment]bool {
	seen := map[Moment]bool{}
	for queue := []Moment{m}; len(queue) > 0; queue = queue[1:] {
		for _, w := range g.Waits[queue[0]] {
			if !seen[w.After] && (withUnsure || !w.Unsure) {
				seen[w.After], queue = true, append(queue, w.After)
			}
		}
	}
	return seen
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
