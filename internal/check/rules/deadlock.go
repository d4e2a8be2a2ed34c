package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/rules/programs"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

var bootstrapDeadlock = &check.Rule{
	Name:    "bootstrap-deadlock",
	Summary: "Things wait for each other in a loop.",
	Doc: `The loop may be in dependsOn alone, or pass through wait, a health check or a parent. It may also run through
something that is needed without being declared: a namespace, a CRD, a source, a ConfigMap or a Secret that only a
dependant makes. A cluster that grew step by step hides such a loop until it is built afresh.

It is one error for each loop, which names its members. It is a warning if one of them is suspended, or if what is
needed may come in another way, such as from another repository or an installer whose sources the checkout does not
show. A Kustomization's Namespaces and CRDs count as applied even if the rest of it is refused, and a chart's CRDs even
if its pods do not start. A dependency with a readyExpr is not counted, since it may be met early. Nor are a
Kustomization's variables, if it makes them itself or through its children, or what a script or a configuration in the
checkout may put there without Flux.`,
	Run:      runBootstrapDeadlock,
	InCharts: check.WholeChart,
}

func runBootstrapDeadlock(p *check.Pass) {
	waits := allWaits(p)
	// What is seeded or in doubt is dear to find out, and matters only in a loop.
	for _, suspects := range loopsIn(waits) {
		unseeded := waits.among(suspects, func(w wait) bool { return !w.isSeeded(p) })
		for _, members := range loopsIn(unseeded) {
			sure := unseeded.among(members, func(w wait) bool { return !w.doubt(p).Exists() })
			sureLoops := loopsIn(sure)
			for _, sureMembers := range sureLoops {
				reportLoop(p, shortestLoop(sure, sureMembers))
			}
			if len(sureLoops) == 0 {
				reportLoop(p, shortestLoop(unseeded, members))
			}
		}
	}
}

// A wait is one that is declared, or else the one for a need.
type wait struct {
	model.Wait
	need *need
}

func (w wait) isSeeded(p *check.Pass) bool {
	switch {
	case w.need == nil:
		return false
	case w.need.group != "":
		return p.Preinstalled(w.need.kind, w.need.group, w.need.makers)
	}
	return p.Seeded(w.need.object)
}

// doubt says why a wait may hold nothing up.
func (w wait) doubt(p *check.Pass) fluxbuild.Doubt {
	var idle fluxbuild.Doubt
	if awaited := p.Find(w.After.Of); awaited != nil {
		idle = model.Unreconciled(awaited)
	}
	switch n := w.need; {
	case n == nil || idle.Exists():
		return idle
	case n.group != "":
		return p.DoubtOverCRD(n.applies(), n.kind, n.group, n.makers)
	default:
		return p.DoubtOverObject(n.applies(), n.object, n.makers)
	}
}

// A waitMap holds what each moment waits for.
type waitMap map[model.Moment][]wait

// among returns the waits between some moments that pass a test.
func (waits waitMap) among(members []model.Moment, keep func(wait) bool) waitMap {
	kept := waitMap{}
	for _, m := range members {
		kept[m] = nil
	}
	for _, m := range members {
		for _, w := range waits[m] {
			if _, isMember := kept[w.After]; isMember && keep(w) {
				kept[m] = append(kept[m], w)
			}
		}
	}
	return kept
}

// A need is something that a moment cannot do without, with whatever makes that.
type need struct {
	of     model.Moment
	makers []model.Provider
	at     fluxbuild.Value
	// what names it in a message. It is an object, or else the CRD of a kind in a group.
	what        string
	object      fluxbuild.ID
	kind, group string
}

// applies returns the moment of a need as the declared order has it, which knows no first stage.
func (n need) applies() model.Moment {
	if n.of == model.FirstStage(n.of.Of) {
		return model.Start(n.of.Of)
	}
	return n.of
}

// allWaits returns the waits that are declared and sure, and those for needs.
func allWaits(p *check.Pass) waitMap {
	waits := waitMap{}
	for m, declared := range p.WaitGraph().Waits {
		// What a Kustomization is told to wait for holds up its first stage too.
		if m == model.Start(m.Of) && m.Of.Type == fluxbuild.KustomizationType {
			m = model.FirstStage(m.Of)
		}
		for _, w := range declared {
			if !w.Unsure {
				waits[m] = append(waits[m], wait{Wait: w})
			}
		}
	}
	for _, k := range p.Kustomizations {
		waits[model.Start(k.ID)] = []wait{{Wait: model.Wait{After: model.FirstStage(k.ID)}}}
	}
	addNeeds(p, func(n need) {
		if len(n.makers) == 0 {
			return
		}
		maker := n.makers[0]
		made, needed := maker.Done, n.applies()
		// A chart's CRDs are there before its pods are ready.
		if n.group != "" {
			made = model.Start(made.Of)
		}
		madeInTime := made == needed || p.WaitGraph().Before(made, needed)
		// With a second maker, either will do.
		hasSecondMaker := slices.ContainsFunc(n.makers, func(by model.Provider) bool { return by.Done != maker.Done })
		if madeInTime || hasSecondMaker {
			return
		}
		if maker.Release == nil && (maker.Type == "Namespace" || maker.Type == schema.CRDType) {
			made = model.FirstStage(made.Of)
		}
		why := "needs " + n.what + " from"
		waits[n.of] = append(waits[n.of], wait{model.Wait{After: made, At: n.at, Why: why}, &n})
	})
	return waits
}

// addNeeds calls add for each need in the cluster.
func addNeeds(p *check.Pass, add func(need)) {
	copies := map[fluxbuild.ID][]model.Provider{}
	for _, o := range p.Objects {
		if !p.Outside(o.ID) {
			copies[o.ID] = append(copies[o.ID], model.Provider{Object: o, Done: model.Applied(o)})
		}
	}
	needObject := func(m model.Moment, id, maker fluxbuild.ID, at fluxbuild.Value) {
		add(need{of: m, makers: copies[maker], at: at, what: id.String(), object: id})
	}
	needNamespace := func(m model.Moment, target, name string, at fluxbuild.Value) {
		id := fluxbuild.ID{Target: target, Type: "Namespace", Name: name}
		add(need{of: m, makers: p.NamespaceMakers(target, name), at: at, what: "the namespace " + name, object: id})
	}
	for _, k := range p.Kustomizations[1:] {
		begins := model.Start(k.ID)
		for _, o := range firstInEachNamespace(p, withoutMisplaced(p, k)) {
			needNamespace(begins, o.Target, o.Namespace, o.Get("metadata", "namespace"))
		}
		for _, o := range firstOfEachType(k) {
			// One that comes later by the declared order is crd-not-ordered's to report.
			all := p.ProvidersOf(o.Target, o.Kind, o.Group)
			if len(all) > 0 && !p.WaitGraph().Before(begins, all[0].Done) {
				what := "the CRD of " + o.Kind
				add(need{of: begins, makers: all, at: o.Get("kind"), what: what, kind: o.Kind, group: o.Group})
			}
		}
		reference := k.Get("spec", "sourceRef")
		if id := k.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
			needObject(model.FirstStage(k.ID), id, id, reference)
		}
	}
	for _, r := range p.Releases() {
		installed := model.Ready(r.ID)
		for _, reference := range append(r.Select("spec.chartRef"), r.Select("spec.chart.spec.sourceRef")...) {
			if id := r.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
				needObject(model.Start(r.ID), id, id, reference)
			}
		}
		namespaces := map[string]fluxbuild.Value{}
		if r.Chart == "secrets-operator" && r.Value("scopedRBAC").True() {
			namespaces = programs.ScopedNamespaces(r)
		}
		namespaces[r.Get("spec", "targetNamespace").Text()] = r.Get("spec", "targetNamespace")
		for _, name := range slices.Sorted(maps.Keys(namespaces)) {
			needNamespace(installed, r.InstallTarget, name, namespaces[name])
		}
		for _, n := range r.Needs() {
			all, what := p.ProvidersOf(r.InstallTarget, "*", n.Group), "the CRDs of "+n.Group
			add(need{of: model.Start(r.ID), makers: all, at: n.At, what: what, kind: "*", group: n.Group})
		}
	}
	for _, r := range p.Releases() {
		// Helm applies nothing of a chart unless it knows every kind, except for the CRDs that it applies first.
		begins := model.Start(r.ID)
		if r.Rendered() && r.Rendering.CRDsFirst() {
			begins = model.Ready(r.ID)
		}
		for _, o := range r.Rendering.Objects {
			if o.Namespace != r.InstallNamespace {
				needNamespace(model.Ready(r.ID), o.Target, o.Namespace, o.Get("metadata", "namespace"))
			}
			if all := p.ProvidersOf(o.Target, o.Kind, o.Group); len(all) > 0 && !r.Rendering.AsksAbout(o.Group) {
				what := "the CRD of " + o.Kind
				add(need{of: begins, makers: all, at: o.Get("kind"), what: what, kind: o.Kind, group: o.Group})
			}
		}
	}
	for _, u := range p.Uses() {
		required := !u.Optional && !u.MayBeOptional
		if store := p.Store(u.Store); required && store != nil && store.Maker != nil {
			if m, blocked := blockedBy(p, u, store); blocked {
				needObject(m, u.Store, store.Maker.ID, u.Name)
			}
		}
	}
}

// withoutMisplaced lists a Kustomization's objects, except those that get both their CRD and their namespace from a
// release beside them. crd-not-ordered has an error for those, and moving them out mends both.
func withoutMisplaced(p *check.Pass, k *fluxbuild.Kustomization) []*fluxbuild.Object {
	return slices.DeleteFunc(slices.Clone(k.Objects), func(o *fluxbuild.Object) bool {
		if !strings.Contains(o.Group, ".") {
			return false
		}
		makers := p.NamespaceMakers(o.Target, o.Namespace)
		if len(makers) != 1 || makers[0].Type != fluxbuild.HelmReleaseType || makers[0].Owner != k {
			return false
		}
		all := p.ProvidersOf(o.Target, o.Kind, o.Group)
		bringsBoth := len(all) == 1 && all[0].ID == makers[0].ID && p.WaitGraph().Before(model.Start(k.ID), all[0].Done)
		return bringsBoth && !p.Preinstalled(o.Kind, o.Group, all) && !doubtOverLateCRD(p, o, all).Exists()
	})
}

// blockedBy returns the moment that does not come while a store is missing.
func blockedBy(p *check.Pass, u model.Use, store *fluxbuild.Store) (model.Moment, bool) {
	switch u.By.Type {
	case fluxbuild.HelmReleaseType:
		if strings.HasPrefix(u.Name.Path(), "spec.valuesFrom") {
			return model.Start(u.By.ID), true
		}
		return model.Ready(u.By.ID), waitsForPods(u.By)
	case fluxbuild.KustomizationType:
		for k := store.Maker.Owner; k != nil; k = k.Parent {
			if k.ID == u.By.ID {
				p.Skip(u.By.String(), "it makes its own variables, so a fresh cluster needs them applied by hand first")
				return model.Moment{}, false
			}
		}
		return model.FirstStage(u.By.ID), true
	}
	replicas := u.By.Get("spec", "replicas")
	runsAtOnce := u.By.Kind != "CronJob" && replicas.Text() != "0" && replicas.Known()
	if release := u.By.Release; release != nil {
		// Whether Helm waits for a Job depends on its hooks and on further settings.
		return model.Ready(release.ID), runsAtOnce && u.By.Group == "apps" && waitsForPods(release)
	}
	for id := range model.WatchedBy(u.By.Owner) {
		if id == u.By.ID {
			return model.Ready(u.By.Owner.ID), runsAtOnce
		}
	}
	return model.Moment{}, false
}

func waitsForPods(release *fluxbuild.Object) bool {
	disabled := release.Get("spec", "install", "disableWait")
	return disabled.Known() && !disabled.True()
}

func compareMoments(a, b model.Moment) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }

// loopsIn returns the sets of moments that all wait for each other, by Tarjan's algorithm.
func loopsIn(waits waitMap) [][]model.Moment {
	var loops [][]model.Moment
	var stack []model.Moment
	index, low, open := map[model.Moment]int{}, map[model.Moment]int{}, map[model.Moment]bool{}
	var visit func(model.Moment)
	visit = func(m model.Moment) {
		index[m] = len(index) + 1
		low[m], open[m] = index[m], true
		bottom := len(stack)
		stack = append(stack, m)
		for _, w := range waits[m] {
			if index[w.After] == 0 {
				visit(w.After)
			}
			if open[w.After] {
				low[m] = min(low[m], low[w.After])
			}
		}
		if low[m] == index[m] {
			members := slices.Clone(stack[bottom:])
			for _, member := range members {
				open[member] = false
			}
			stack = stack[:bottom]
			if len(members) > 1 {
				loops = append(loops, members)
			}
		}
	}
	for m := range waits {
		if index[m] == 0 {
			visit(m)
		}
	}
	return loops
}

// A link is a wait, with the moment that has it.
type link struct {
	from model.Moment
	wait
}

// shortestLoop returns a way from the first of some moments, which all wait for each other, back to it.
func shortestLoop(waits waitMap, members []model.Moment) []link {
	// Starting at something that the user wrote keeps what merely hangs on the loop out of it.
	first := slices.MinFunc(members, compareMoments)
	for _, m := range slices.SortedFunc(slices.Values(members), compareMoments) {
		if slices.ContainsFunc(waits[m], func(w wait) bool {
			written := strings.HasPrefix(w.Why, "needs") || strings.HasPrefix(w.Why, "depends")
			return written && slices.Contains(members, w.After)
		}) {
			first = m
			break
		}
	}
	reached := map[model.Moment]link{}
	for queue := []model.Moment{first}; len(queue) > 0; queue = queue[1:] {
		for _, w := range waits[queue[0]] {
			if _, seen := reached[w.After]; !seen {
				reached[w.After], queue = link{queue[0], w}, append(queue, w.After)
			}
		}
	}
	loop := []link{reached[first]}
	for loop[0].from != first {
		loop = slices.Insert(loop, 0, reached[loop[0].from])
	}
	return slices.DeleteFunc(loop, func(l link) bool { return l.Why == "" })
}

func reportLoop(p *check.Pass, loop []link) {
	// It starts where it is easiest to cut: at an undeclared need, or else at a dependsOn.
	for _, prefix := range []string{"depends", "needs"} {
		if i := slices.IndexFunc(loop, func(l link) bool { return strings.HasPrefix(l.Why, prefix) }); i > 0 {
			loop = slices.Concat(loop[i:], loop[:i])
		}
	}
	var steps []string
	var doubt fluxbuild.Doubt
	for _, l := range loop {
		steps, doubt = append(steps, l.Why+" "+l.After.Of.String()), cmp.Or(doubt, l.doubt(p))
	}
	fix := "Remove one of these waits."
	if slices.ContainsFunc(loop, func(l link) bool { return l.need != nil }) {
		fix = "Remove one of these waits, or move what is needed to a Kustomization that comes first. " +
			check.DeclareOutside
	}
	p.ReportUnless(doubt, nil, loop[0].At, fix,
		"a loop never starts on a fresh cluster: %s %s", loop[0].from.Of, strings.Join(steps, ", which "))
}
