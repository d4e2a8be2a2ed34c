package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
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
makes them itself or through its children, or a Secret or a namespace that a bootstrap script names: those are put there
first.`,
	Run: runBootstrapDeadlock,
}

func runBootstrapDeadlock(p *check.Pass) {
	waits := map[model.Moment][]model.Wait{}
	for m, declared := range p.WaitGraph().Waits {
		waits[m] = slices.DeleteFunc(slices.Clone(declared), func(w model.Wait) bool { return w.Unsure })
	}
	addNeeds(p, func(m model.Moment, makers []model.Provider, at fluxbuild.Value, what string) {
		if len(makers) == 0 || p.Seeded(makers[0].ID) {
			return
		}
		made := makers[0].Done
		madeInTime := made == m || p.WaitGraph().Before(made, m)
		// With a second maker, either will do.
		hasSecondMaker := slices.ContainsFunc(makers, func(by model.Provider) bool { return by.Done != made })
		if !madeInTime && !hasSecondMaker {
			waits[m] = append(waits[m], model.Wait{After: made, At: at, Why: "needs " + what + " from"})
		}
	})
	for _, members := range loopsIn(waits) {
		reportLoop(p, shortestLoop(waits, members))
	}
}

// addNeeds calls need for each thing that a moment cannot do without, with whatever makes that.
func addNeeds(p *check.Pass, need func(m model.Moment, makers []model.Provider, at fluxbuild.Value, what string)) {
	copies := map[fluxbuild.ID][]model.Provider{}
	for _, o := range p.Objects {
		if !p.Outside(o.ID) {
			copies[o.ID] = append(copies[o.ID], model.Provider{Object: o, Done: model.Start(o.Owner.ID)})
		}
	}
	for _, k := range p.Kustomizations[1:] {
		begins := model.Start(k.ID)
		for _, o := range firstInEachNamespace(p, k) {
			makers := p.NamespaceMakers(o.Target, o.Namespace)
			need(begins, makers, o.Get("metadata", "namespace"), "the namespace "+o.Namespace)
		}
		for _, o := range firstOfEachType(k) {
			// One that comes later by the declared order is crd-not-ordered's to report.
			all := p.ProvidersOf(o.Target, o.Kind, o.Group)
			if len(all) > 0 && !p.WaitGraph().Before(begins, all[0].Done) {
				need(begins, all, o.Get("kind"), "the CRD of "+o.Kind)
			}
		}
		reference := k.Get("spec", "sourceRef")
		if id := k.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
			need(begins, copies[id], reference, id.String())
		}
	}
	for _, r := range p.Releases() {
		installed := model.Ready(r.ID)
		for _, reference := range append(r.Select("spec.chartRef"), r.Select("spec.chart.spec.sourceRef")...) {
			if id := r.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
				need(installed, copies[id], reference, id.String())
			}
		}
		namespaces := map[string]fluxbuild.Value{}
		if r.Chart == "secrets-operator" && r.Value("scopedRBAC").True() {
			namespaces = programs.ScopedNamespaces(r)
		}
		namespaces[r.Get("spec", "targetNamespace").Text()] = r.Get("spec", "targetNamespace")
		for _, name := range slices.Sorted(maps.Keys(namespaces)) {
			need(installed, p.NamespaceMakers(r.InstallTarget, name), namespaces[name], "the namespace "+name)
		}
		for _, path := range slices.Sorted(maps.Keys(charts.Known[r.Chart].Needs)) {
			group, at := charts.Known[r.Chart].Needs[path], r.Get("metadata", "name")
			if path != "" {
				at = r.Value(path)
			}
			if path == "" || at.True() {
				need(installed, p.ProvidersOf(r.InstallTarget, "*", group), at, "the CRDs of "+group)
			}
		}
	}
	for _, u := range p.Uses() {
		required := !u.Optional && !u.MayBeOptional
		if store := p.Store(u.Store); required && store != nil && store.Maker != nil {
			if m, blocked := blockedBy(p, u, store); blocked {
				need(m, copies[store.Maker.ID], u.Name, u.Store.String())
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
	for id := range model.WatchedBy(u.By.Owner) {
		if id == u.By.ID {
			return model.Ready(u.By.Owner.ID), u.By.Kind != "CronJob" && u.By.Get("spec", "replicas").Text() != "0"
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
