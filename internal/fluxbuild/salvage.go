package fluxbuild

import (
	"slices"
	"strings"
)

// maxSalvages is the most things that are taken out of one failing build, since each costs a few runs of kustomize.
const maxSalvages = 50

// salvage builds again and again, each time without what made it fail, and returns the error that remains. Flux applies
// nothing of such a build, but the rest of it can still be checked.
func (b *build) salvage(err error) error {
	b.reduced = b.failed() || len(b.gaps) > 0
	diagnosed := false
	for n := 0; err != nil && n < maxSalvages; n++ {
		if c, ok := b.findCollision(err.Error()); ok {
			// A patch that was dropped may have deleted one of the two.
			if !diagnosed {
				b.problems = append(b.problems, b.explainCollision(c))
			}
			b.leaveOutSecond(c)
			b.reduced = b.reduced || c.renamer != nil
		} else {
			d := b.diagnose(err)
			if d.problem != nil {
				b.problems = append(b.problems, *d.problem)
			}
			if d.takeOut == nil {
				return err
			}
			d.takeOut()
			b.reduced, diagnosed = true, true
		}
		err = b.attempt()
	}
	// What a dropped patch or generator was meant to change is not as it will be, so it is not judged.
	b.results = slices.DeleteFunc(b.results, func(r *result) bool {
		return slices.ContainsFunc(b.spoiled, func(fits func(Value) bool) bool { return fits(Value{data: r.data}) })
	})
	return err
}

// isIntact reports whether nothing is lacking of what a layer works on, so that a failure there is its own mistake.
func (b *build) isIntact(l *layer) bool {
	scope := separableEntry(l)
	if !b.reduced || scope == nil {
		return !b.reduced
	}
	isChanged := func(other *layer) bool { return b.changed[other] && slices.Contains(other.via.chain(), scope) }
	lacksObjects := func(file *inclusion) bool {
		_, thinned := b.thinned[file.name]
		return (thinned || slices.Contains(b.broken, file.name)) && slices.Contains(file.chain(), scope)
	}
	return !slices.ContainsFunc(b.layers, isChanged) && !slices.ContainsFunc(b.included, lacksObjects)
}

// leaveOut takes an entry out of its layer, with all that it leads to.
func (b *build) leaveOut(in *inclusion) {
	list := &in.layer.spec.Resources
	if in.field == "components" {
		list = &in.layer.spec.Components
	}
	for i, entry := range slices.Backward(*list) {
		if entry == in.entry {
			*list, b.changed[in.layer] = slices.Delete(slices.Clone(*list), i, i+1), true
			break
		}
	}
	b.included = slices.DeleteFunc(b.included, func(file *inclusion) bool { return slices.Contains(file.chain(), in) })
	b.manifests = b.manifests[:0]
	for _, file := range b.included {
		b.manifests = append(b.manifests, file.name)
	}
}

// separableEntry returns the nearest entry above a layer without which the rest is built as it would have been, or nil.
// A component changes its neighbours, so it goes together with them.
func separableEntry(l *layer) *inclusion {
	for _, in := range slices.Backward(l.via.chain()) {
		if in.field == "resources" {
			return in
		}
	}
	return nil
}

// mayChange returns a test for the objects that a patch may be meant for.
func (b *build) mayChange(p patch) func(Value) bool {
	documents, _ := p.text(b.artifact).Documents()
	return func(object Value) bool {
		name := object.Get("metadata", "name").Text()
		if p.Target != nil {
			return p.selects(object, name) || b.renames() && p.selects(object, p.Target.Name)
		}
		// Without a target, it may be the patch's name that is wrong.
		kind := object.Get("kind")
		return len(documents) == 0 || slices.ContainsFunc(documents, func(d Value) bool {
			return !d.Get("kind").Exists() || strings.EqualFold(d.Get("kind").Text(), kind.Text())
		})
	}
}
