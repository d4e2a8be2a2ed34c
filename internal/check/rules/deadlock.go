package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/rules/programs"
	"github.com/croft/croft/internal/fluxbuild"
)

var bootstrapDeadlock = &check.Rule{
	Name:    "bootstrap-deadlock",
	Summary: "Things wait for each other in a loop.",
	Doc: `The loop may be in dependsOn alone, or pass through wait, a health check or a parent. It may also run through
something that is needed without being declared: a namespace, a CRD, a source, a ConfigMap or a Secret that only a
dependant makes. A cluster that grew step by step hides such a loop until it is built afresh.

It is one error for each loop, which names its members, or a warning if what is needed may come from another repository.
A dependency with a readyExpr is not counted, since it may be met early. Nor are a Kustomization's variables, if it
makes them itself or through its children, or what a script or a configuration in the checkout may put there without
Flux.`,
	Run:      runBootstrapDeadlock,
	InCharts: check.WholeChart,
}

func runBootstrapDeadlock(p *check.Pass) {
	// What is seeded is dear to find out, and matters only in a loop.
	if len(loopsIn(allWaits(p, func(need) bool { return false }))) == 0 {
		return
	}
	waits := allWaits(p, func(n need) bool {
		if n.group != "" {
			return p.Preinstalled(n.kind, n.group, n.makers)
		}
		return p.Seeded(n.object)
	})
	for _, members := range loopsIn(waits) {
		reportLoop(p, shortestLoop(waits, members))
	}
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

// allWaits returns the waits that are declared, and those for the needs that are not seeded.
func allWaits(p *check.Pass, seeded func(need) bool) map[model.Moment][]model.Wait {
	waits := map[model.Moment][]model.Wait{}
	for m, declared := range p.WaitGraph().Waits {
		waits[m] = slices.DeleteFunc(slices.Clone(declared), func(w model.Wait) bool { return w.Unsure })
	}
	addNeeds(p, func(n need) {
		if len(n.makers) == 0 {
			return
		}
		done := n.makers[0].Done
		made := done
		// A chart's CRDs are there before its pods are ready.
		if p.IsRendered(n.makers[0].Object) && n.group != "" {
			made = model.Start(done.Of)
		}
		madeInTime := made == n.of || p.WaitGraph().Before(made, n.of)
		// With a second maker, either will do.
		hasSecondMaker := slices.ContainsFunc(n.makers, func(by model.Provider) bool { return by.Done != done })
		if !madeInTime && !hasSecondMaker && !seeded(n) {
			waits[n.of] = append(waits[n.of], model.Wait{After: made, At: n.at, Why: "needs " + n.what + " from"})
		}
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
		for _, o := range firstInEachNamespace(p, k) {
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
			needObject(begins, id, id, reference)
		}
	}
	for _, r := range p.Releases() {
		installed := model.Ready(r.ID)
		for _, reference := range append(r.Select("spec.chartRef"), r.Select("spec.chart.spec.sourceRef")...) {
			if id := r.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
				needObject(installed, id, id, reference)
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
		for _, path := range slices.Sorted(maps.Keys(r.Assumed().Needs)) {
			group, at := r.Assumed().Needs[path], r.Get("metadata", "name")
			if path != "" {
				at = r.Value(path)
			}
			if path == "" || at.True() {
				all := p.ProvidersOf(r.InstallTarget, "*", group)
				add(need{of: installed, makers: all, at: at, what: "the CRDs of " + group, kind: "*", group: group})
			}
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

// blockedBy returns the moment that does not come while a store is missing.
func blockedBy(p *check.Pass, u model.Use, store *fluxbuild.Store) (model.Moment, bool) {
	switch u.By.Type {
	case fluxbuild.HelmReleaseType:
		waitsForPods := !u.By.Get("spec", "install", "disableWait").True()
		return model.Ready(u.By.ID), waitsForPods || strings.HasPrefix(u.Name.Path(), "spec.valuesFrom")
	case fluxbuild.KustomizationType:
		for k := store.Maker.Owner; k != nil; k = k.Parent {
			if k.ID == u.By.ID {
				p.Skip(u.By.String(), "it makes its own variables, so a fresh cluster needs them applied by hand first")
				return model.Moment{}, false
			}
		}
		return model.Start(u.By.ID), true
	}
	runsAtOnce := u.By.Kind != "CronJob" && u.By.Get("spec", "replicas").Text() != "0"
	if release := u.By.Release; release != nil {
		// Whether Helm waits for a Job depends on its hooks and on further settings.
		waitsForPods := u.By.Group == "apps" && !release.Get("spec", "install", "disableWait").True()
		return model.Ready(release.ID), runsAtOnce && waitsForPods
	}
	for id := range model.WatchedBy(u.By.Owner) {
		if id == u.By.ID {
			return model.Ready(u.By.Owner.ID), runsAtOnce
		}
	}
	return model.Moment{}, false
}

func compareMoments(a, b model.Moment) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }

// loopsIn returns the sets of moments that all wait for each other, by Tarjan's algorithm.
func loopsIn(waits map[model.Moment][]model.Wait) [][]model.Moment {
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
	model.Wait
}

// shortestLoop returns a way from the first of some moments, which all wait for each other, back to it.
func shortestLoop(waits map[model.Moment][]model.Wait, members []model.Moment) []link {
	// Starting at something that the user wrote keeps what merely hangs on the loop out of it.
	first := slices.MinFunc(members, compareMoments)
	for _, m := range slices.SortedFunc(slices.Values(members), compareMoments) {
		if slices.ContainsFunc(waits[m], func(w model.Wait) bool {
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
	for _, l := range loop {
		steps = append(steps, l.Why+" "+l.After.Of.String())
	}
	doubt := ""
	if strings.HasPrefix(loop[0].Why, "needs") && (p.Unseen().Anything || p.Unseen().Programs) {
		doubt = ", unless what could not be checked makes that too"
	}
	p.Report(check.ErrorUnless(doubt != ""), loop[0].At,
		"Remove one of these waits, or move what is needed to a Kustomization that comes first. "+check.DeclareOutside,
		"a loop never starts on a fresh cluster: %s %s%s", loop[0].from.Of, strings.Join(steps, ", which "), doubt)
}
