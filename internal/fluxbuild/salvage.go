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
	// Once something is lacking, a failure may be only the result of that.
	lacking, unpatched := b.failed() || len(b.gaps) > 0, false
	for n := 0; err != nil && n < maxSalvages; n++ {
		if c, ok := b.findCollision(err.Error()); ok {
			// A patch that was dropped may have deleted one of the two.
			if !unpatched {
				b.problems = append(b.problems, b.explainCollision(c))
			}
			b.leaveOutSecond(c)
			lacking = lacking || c.renamer != nil
		} else {
			problem, takeOut := b.diagnose(err)
			switch {
			case !lacking && problem != nil:
				b.problems = append(b.problems, *problem)
			case takeOut == nil && len(b.gaps) > 0 && !b.failed() && problem != nil:
				reason := "it cannot be built without the entries that are left out: " + lastCause(err)
				b.gaps = append(b.gaps, Gap{b.gaps[0].At, reason})
			}
			if takeOut == nil {
				return err
			}
			takeOut()
			lacking, unpatched = true, true
		}
		err = b.attempt()
	}
	// What a dropped patch or generator was meant to change is not as it will be, so it is not judged.
	b.results = slices.DeleteFunc(b.results, func(r *result) bool {
		return slices.ContainsFunc(b.spoiled, func(fits func(Value) bool) bool { return fits(Value{data: r.data}) })
	})
	return err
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
