package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/fluxbuild"
)

var duplicateOwner = &check.Rule{
	Name:    "duplicate-owner",
	Summary: "Two Kustomizations apply the same object.",
	Doc: `Each takes the object over in turn. If their copies differ it flaps between them, and when one of them drops
it, it may be pruned from under the other.

It is an error if the copies differ, and a warning if they are equal but for labels and annotations. Only
Kustomizations that apply to the same cluster are compared. A copy that is marked with
kustomize.toolkit.fluxcd.io/ssa: IfNotPresent or Ignore, or with reconcile: disabled, is left out. A Kustomization whose
path takes in its own file, which its parent applies too, is a warning. So are two copies in one build that kustomize
tells apart, and copies whose difference a spec.ignore may cover.`,
	Run:      runDuplicateOwner,
	Spreads:  true,
	InCharts: check.NoChart,
}

func runDuplicateOwner(p *check.Pass) {
	first := map[fluxbuild.ID]*fluxbuild.Object{}
	for _, o := range p.Objects {
		id := o.ID
		if p.Schemas().ClusterScoped(o) {
			id.Namespace = ""
		}
		leftAlone := o.Excluded() || o.Marked("ssa", "IfNotPresent") || o.Owner.Get("spec", "suspend").True()
		lacksNamespace := id.Namespace == "" && p.Schemas().Namespaced(o.ID)
		if !fluxbuild.Known(id.Name+id.Namespace+id.Target) || leftAlone || lacksNamespace {
			continue
		}
		other := first[id]
		switch at := o.Get("metadata", "name"); {
		case other == nil:
			first[id] = o
		case other.Owner == o.Owner && (other.ID != o.ID || other.Version != o.Version):
			p.ReportOnce(id, check.Warning, at, "Remove one of them.",
				"%s applies %s twice, in copies that kustomize takes for two objects", o.Owner.ID, id)
		case other.Owner == o.Owner:
			p.Report(check.Error, at, "Rename one of them.",
				"%s applies %s twice, once its variables are substituted", o.Owner.ID, id)
		case o.Owner.ID == o.ID && o.Owner.Parent == other.Owner:
			p.ReportOnce(id, check.Warning, o.Get("spec", "path"), "Name a folder that does not hold this file.",
				"%s has its own file in its path, so it is applied by both itself and %s", id, other.Owner.ID)
		case differ(o.Get(), other.Get()):
			cause := causeOfDuplicate(id, other, o)
			p.ReportUnless(doubtOfConflict(other.Owner, o.Owner), cause, at, "Leave it to one of them.",
				"%s is applied by %s, and differently by %s from %s",
				id, o.Owner.ID, other.Owner.ID, other.Get("metadata", "name").Position())
		case isSameText(other, o) && repeatsParent(o.Owner, other.Owner):
			// That is reported at its path.
		default:
			p.ReportOnce(causeOfDuplicate(id, other, o), check.Warning, at, "Leave it to one of them.",
				"%s is applied by both %s and %s", id, other.Owner.ID, o.Owner.ID)
		}
	}
}

// causeOfDuplicate makes one mistake of paths that overlap, however many objects lie in both.
func causeOfDuplicate(id fluxbuild.ID, first, second *fluxbuild.Object) any {
	if isSameText(first, second) {
		return [2]fluxbuild.ID{first.Owner.ID, second.Owner.ID}
	}
	return id
}

// isSameText reports whether two objects were built from one place in one file.
func isSameText(a, b *fluxbuild.Object) bool {
	return a.Get("metadata", "name").Position() == b.Get("metadata", "name").Position()
}

// repeatsParent reports whether a Kustomization applies itself, as another, its parent, does too.
func repeatsParent(k, other *fluxbuild.Kustomization) bool {
	return k.Parent == other && slices.ContainsFunc(k.Objects, func(o *fluxbuild.Object) bool { return o.ID == k.ID })
}

// doubtOfConflict says why two Kustomizations may not undo each other's work.
func doubtOfConflict(owners ...*fluxbuild.Kustomization) fluxbuild.Doubt {
	for _, k := range owners {
		if k.Doubt.Exists() {
			return k.Doubt
		}
		if len(k.Get("spec", "ignore").Items()) > 0 {
			return fluxbuild.Unless("the spec.ignore of %s covers the difference", k.ID)
		}
	}
	return fluxbuild.Doubt{}
}

// durationField fits the fields that Flux reads as durations. In a chart's values or a ConfigMap, the spelling counts.
var durationField = regexp.MustCompile(
	`^spec\.(?:(?:chart\.spec|install|upgrade|test|rollback|uninstall)\.)?(?:interval|retryInterval|timeout)$`)

// isSameDuration reports whether two values spell one duration, such as 1h and the 1h0m0s that flux create writes.
func isSameDuration(a, b fluxbuild.Value) bool {
	first, firstErr := time.ParseDuration(a.Text())
	second, secondErr := time.ParseDuration(b.Text())
	bothAreDurations := firstErr == nil && secondErr == nil
	return bothAreDurations && first == second && durationField.MatchString(a.Path())
}

// differ reports whether two values are known to differ, other than in labels, annotations and status.
func differ(a, b fluxbuild.Value) bool {
	isLabelling := strings.HasSuffix(a.Path(), "metadata.labels") || strings.HasSuffix(a.Path(), "metadata.annotations")
	isNotApplied := a.Path() == "metadata.namespace" || a.Path() == "status"
	switch {
	case a.Equal(b), isLabelling, isNotApplied, !fluxbuild.Known(a.Text() + b.Text()), isSameDuration(a, b):
		return false
	case a.Type() == fluxbuild.List && b.Type() == fluxbuild.List:
		items := a.Items()
		for i, item := range items {
			if differ(item, b.Index(i)) {
				return true
			}
		}
		return len(items) != len(b.Items())
	case a.Type() == fluxbuild.Map || b.Type() == fluxbuild.Map:
		return slices.ContainsFunc(append(a.Keys(), b.Keys()...), func(key string) bool {
			return differ(a.Get(key), b.Get(key))
		})
	}
	return true
}
