package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

var bootstrapDeadlock = &Rule{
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

func runBootstrapDeadlock(p *Pass) {
	waits := map[moment][]wait{}
	for m, declared := range p.waitGraph().waits {
		waits[m] = slices.DeleteFunc(slices.Clone(declared), func(w wait) bool { return w.unsure })
	}
	p.addNeeds(func(m moment, makers []provider, at fluxbuild.Value, what string) {
		if len(makers) == 0 || p.seeded(makers[0].ID) {
			return
		}
		made := makers[0].done
		madeInTime := made == m || p.waitGraph().before(made, m)
		// With a second maker, either will do.
		hasSecondMaker := slices.ContainsFunc(makers, func(by provider) bool { return by.done != made })
		if !madeInTime && !hasSecondMaker {
			waits[m] = append(waits[m], wait{after: made, at: at, why: "needs " + what + " from"})
		}
	})
	for _, members := range loopsIn(waits) {
		p.reportLoop(shortestLoop(waits, members))
	}
}

// addNeeds calls need for each thing that a moment cannot do without, with whatever makes that.
func (p *Pass) addNeeds(need func(m moment, makers []provider, at fluxbuild.Value, what string)) {
	copies := map[fluxbuild.ID][]provider{}
	for _, o := range p.Objects {
		if !p.Outside(o.ID) {
			copies[o.ID] = append(copies[o.ID], provider{o, start(o.Owner.ID)})
		}
	}
	for _, k := range p.Kustomizations[1:] {
		begins := start(k.ID)
		for _, o := range p.firstInEachNamespace(k) {
			makers := p.namespaceMakers(o.Target, o.Namespace)
			need(begins, makers, o.Get("metadata", "namespace"), "the namespace "+o.Namespace)
		}
		for _, o := range firstOfEachType(k) {
			// One that comes later by the declared order is crd-not-ordered's to report.
			all := p.providersOf(o.Target, o.Kind, o.Group)
			if len(all) > 0 && !p.waitGraph().before(begins, all[0].done) {
				need(begins, all, o.Get("kind"), "the CRD of "+o.Kind)
			}
		}
		reference := k.Get("spec", "sourceRef")
		if id := k.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
			need(begins, copies[id], reference, id.String())
		}
	}
	for _, r := range p.releases() {
		installed := ready(r.ID)
		for _, reference := range append(r.Select("spec.chartRef"), r.Select("spec.chart.spec.sourceRef")...) {
			if id := r.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference); id != p.Source {
				need(installed, copies[id], reference, id.String())
			}
		}
		namespaces := map[string]fluxbuild.Value{}
		if r.chart == "secrets-operator" && r.value("scopedRBAC").True() {
			namespaces = scopedNamespaces(r)
		}
		namespaces[r.Get("spec", "targetNamespace").Text()] = r.Get("spec", "targetNamespace")
		for _, name := range slices.Sorted(maps.Keys(namespaces)) {
			need(installed, p.namespaceMakers(r.target, name), namespaces[name], "the namespace "+name)
		}
		for _, path := range slices.Sorted(maps.Keys(charts[r.chart].needs)) {
			group, at := charts[r.chart].needs[path], r.Get("metadata", "name")
			if path != "" {
				at = r.value(path)
			}
			if path == "" || at.True() {
				need(installed, p.providersOf(r.target, "*", group), at, "the CRDs of "+group)
			}
		}
	}
	for _, u := range p.uses() {
		required := !u.optional && !u.mayBeOptional
		if store := p.Store(u.store); required && store != nil && store.Maker != nil {
			if m, blocked := p.blockedBy(u, store); blocked {
				need(m, copies[store.Maker.ID], u.name, u.store.String())
			}
		}
	}
}

// blockedBy returns the moment that does not come while a store is missing.
func (p *Pass) blockedBy(u use, store *fluxbuild.Store) (moment, bool) {
	switch u.by.Type {
	case fluxbuild.HelmReleaseType:
		waitsForPods := !u.by.Get("spec", "install", "disableWait").True()
		return ready(u.by.ID), waitsForPods || strings.HasPrefix(u.name.Path(), "spec.valuesFrom")
	case fluxbuild.KustomizationType:
		for k := store.Maker.Owner; k != nil; k = k.Parent {
			if k.ID == u.by.ID {
				p.Skip(u.by.String(), "it makes its own variables, so a fresh cluster needs them applied by hand first")
				return moment{}, false
			}
		}
		return start(u.by.ID), true
	}
	for id := range watchedBy(u.by.Owner) {
		if id == u.by.ID {
			return ready(u.by.Owner.ID), u.by.Kind != "CronJob" && u.by.Get("spec", "replicas").Text() != "0"
		}
	}
	return moment{}, false
}

func compareMoments(a, b moment) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }

// loopsIn returns the sets of moments that all wait for each other, by Tarjan's algorithm.
func loopsIn(waits map[moment][]wait) [][]moment {
	var loops [][]moment
	var stack []moment
	index, low, open := map[moment]int{}, map[moment]int{}, map[moment]bool{}
	var visit func(moment)
	visit = func(m moment) {
		index[m] = len(index) + 1
		low[m], open[m] = index[m], true
		bottom := len(stack)
		stack = append(stack, m)
		for _, w := range waits[m] {
			if index[w.after] == 0 {
				visit(w.after)
			}
			if open[w.after] {
				low[m] = min(low[m], low[w.after])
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
	from moment
	wait
}

// shortestLoop returns a way from the first of some moments, which all wait for each other, back to it.
func shortestLoop(waits map[moment][]wait, members []moment) []link {
	// Starting at something that the user wrote keeps what merely hangs on the loop out of it.
	first := slices.MinFunc(members, compareMoments)
	for _, m := range slices.SortedFunc(slices.Values(members), compareMoments) {
		if slices.ContainsFunc(waits[m], func(w wait) bool {
			written := strings.HasPrefix(w.why, "needs") || strings.HasPrefix(w.why, "depends")
			return written && slices.Contains(members, w.after)
		}) {
			first = m
			break
		}
	}
	reached := map[moment]link{}
	for queue := []moment{first}; len(queue) > 0; queue = queue[1:] {
		for _, w := range waits[queue[0]] {
			if _, seen := reached[w.after]; !seen {
				reached[w.after], queue = link{queue[0], w}, append(queue, w.after)
			}
		}
	}
	loop := []link{reached[first]}
	for loop[0].from != first {
		loop = slices.Insert(loop, 0, reached[loop[0].from])
	}
	return slices.DeleteFunc(loop, func(l link) bool { return l.why == "" })
}

func (p *Pass) reportLoop(loop []link) {
	// It starts where it is easiest to cut: at an undeclared need, or else at a dependsOn.
	for _, prefix := range []string{"depends", "needs"} {
		if i := slices.IndexFunc(loop, func(l link) bool { return strings.HasPrefix(l.why, prefix) }); i > 0 {
			loop = slices.Concat(loop[i:], loop[:i])
		}
	}
	var steps []string
	for _, l := range loop {
		steps = append(steps, l.why+" "+l.after.of.String())
	}
	doubt := ""
	if strings.HasPrefix(loop[0].why, "needs") && (p.unseen().anything || p.unseen().programs) {
		doubt = ", unless what could not be checked makes that too"
	}
	p.Report(errorUnless(doubt != ""), loop[0].at,
		"Remove one of these waits, or move what is needed to a Kustomization that comes first. "+declareOutside,
		"a loop never starts on a fresh cluster: %s %s%s", loop[0].from.of, strings.Join(steps, ", which "), doubt)
}
