package fluxbuild

import (
	"slices"
	"strings"
)

// RenamedNamespace returns the name that a Namespace was written with, and the setting that gave it its present one:
// kustomize's namespace, and so Flux's targetNamespace, renames a Namespace as it moves the other objects. ok is false
// if that did not happen.
func (o *Object) RenamedNamespace() (written, by Value, ok bool) {
	if o.Type != "Namespace" || o.result == nil || o.Release != nil {
		return Value{}, Value{}, false
	}
	b, name := o.Owner.build, o.AsBuilt().Get("metadata", "name").Text()
	setsName := func(l *layer) bool { return l.spec.Namespace == name }
	if by = o.Owner.Get("spec", "targetNamespace"); by.Text() != name && !slices.ContainsFunc(b.layers, setsName) {
		return Value{}, Value{}, false
	}
	if b.spellsNamespace(name) {
		return Value{}, Value{}, false
	}
	written = o.origin().Get("metadata", "name")
	if written.Text() == "" || written.Text() == name {
		return Value{}, Value{}, false
	}
	if by.Text() == name {
		return written, by, true
	}
	// Of several files that set it, one in a folder above the Namespace is likeliest to have included it.
	for _, l := range b.layers {
		above := strings.HasPrefix(written.Position().File, l.folder+"/")
		if setsName(l) && (above || !ok) {
			by, ok = l.document().Get("namespace"), true
		}
	}
	return written, by, ok
}

// spellsNamespace reports whether a manifest plainly has a Namespace of some name. It saves parsing Flux's own
// manifests, which are long.
func (b *build) spellsNamespace(name string) bool {
	return slices.ContainsFunc(b.manifests, func(file string) bool {
		for document := range strings.SplitSeq(b.text(file).content, "\n---") {
			isNamespace := strings.Contains(document, "\nkind: Namespace\n")
			if isNamespace && strings.Contains(document+"\n", "\n  name: "+name+"\n") {
				return true
			}
		}
		return false
	})
}
