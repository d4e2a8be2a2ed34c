package fluxbuild

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"
)

const (
	alreadyRegistered = "may not add resource with an already registered id"
	namespaceConflict = "namespace transformation produces ID conflict"
)

// An inclusion is an entry of a layer that a build follows.
type inclusion struct {
	layer        *layer
	field, entry string
	// name is the file or the folder, in the artifact.
	name string
}

// chain lists the inclusions that lead from the top to this one.
func (in *inclusion) chain() []*inclusion {
	var chain []*inclusion
	for ; in != nil; in = in.layer.via {
		chain = append(chain, in)
	}
	slices.Reverse(chain)
	return chain
}

// listing returns the last place where the layer's file has the entry. It is absent if Flux lists the entry itself.
func (in *inclusion) listing() Value {
	for _, v := range slices.Backward(in.layer.document().Strings(in.entry)) {
		if v.Text() == in.entry {
			return v
		}
	}
	return Value{}
}

// An occurrence is a document, and one way by which a build reaches it.
type occurrence struct {
	Value
	file  string
	index int
	chain []*inclusion
}

func (o occurrence) name() Value { return o.Get("metadata", "name") }

// identityIn returns what tells the object from others, once the layers from some depth down have renamed it.
func (o occurrence) identityIn(depth int) ID {
	group, version := resid.ParseGroupVersion(o.Get("apiVersion").Text())
	kind := o.Get("kind").Text()
	id := ID{Type: kind + "." + group + "/" + version, Name: o.name().Text()}
	id.Namespace = cmp.Or(o.Get("metadata", "namespace").Text(), "default")
	for _, in := range slices.Backward(o.chain[depth:]) {
		if spec := &in.layer.spec; kind == "Namespace" {
			id.Name = cmp.Or(spec.Namespace, id.Name)
		} else {
			id.Namespace, id.Name = cmp.Or(spec.Namespace, id.Namespace), spec.NamePrefix+id.Name+spec.NameSuffix
		}
	}
	kustomizeLock.RLock()
	defer kustomizeLock.RUnlock()
	if resid.NewGvk(group, version, kind).IsClusterScoped() {
		id.Namespace = ""
	}
	return id
}

// A collision is two objects that kustomize cannot tell apart.
type collision struct {
	first, second occurrence
	// renamer is the layer whose namespace makes them the same. It is nil if they were so when they met.
	renamer *layer
}

// findCollision returns the pair that an error of kustomize's is about.
func (b *build) findCollision(message string) (collision, bool) {
	isConflict := strings.Contains(message, namespaceConflict)
	if !isConflict && !strings.Contains(message, alreadyRegistered) {
		return collision{}, false
	}
	// What the layers above make of two objects is the same from the moment that they collide.
	seen := map[ID][]occurrence{}
	for _, in := range b.included {
		for i, document := range b.documentsLeftIn(in.name) {
			o := occurrence{document, in.name, i, in.chain()}
			kind := o.Get("kind").Text()
			isNamed := strings.Contains(message, o.name().Text()) || kind == "Namespace"
			if kind == "" || !strings.Contains(message, kind) || !isNamed {
				continue
			}
			id := o.identityIn(0)
			for _, earlier := range seen[id] {
				if c := collide(earlier, o); (c.renamer != nil) == isConflict {
					return c, true
				}
			}
			seen[id] = append(seen[id], o)
		}
	}
	return collision{}, false
}

// collide finds where two objects that end up the same become so.
func collide(first, second occurrence) collision {
	met := 0
	for met < len(first.chain)-1 && first.chain[met] == second.chain[met] {
		met++
	}
	c := collision{first: first, second: second}
	for depth := met + 1; depth > 0 && first.identityIn(depth) != second.identityIn(depth); depth-- {
		c.renamer = first.chain[depth-1].layer
	}
	return c
}

// repeatedEntry returns the entry that includes a file or a folder again, and the one that did so before. They are nil
// if the objects are two documents.
func (c collision) repeatedEntry() (again, before *inclusion) {
	if c.first.file != c.second.file || c.first.index != c.second.index {
		return nil, nil
	}
	for _, again := range c.second.chain {
		for _, before := range c.first.chain {
			if again != before && again.name == before.name {
				return again, before
			}
		}
	}
	return nil, nil
}

func (b *build) explainCollision(c collision) Problem {
	kind := c.second.Get("kind").Text()
	object := kind + " " + c.second.name().Text()
	problem := Problem{
		Kind:     BuildFailed,
		At:       c.second.name(),
		Message:  fmt.Sprintf("%s is in the build twice; the other is at %s", object, c.first.name().Position()),
		Fix:      "Remove or rename one of them.",
		IsRepeat: true,
	}
	again, before := c.repeatedEntry()
	switch {
	case c.renamer != nil:
		problem.At = c.renamer.document().Get("namespace")
		if c.renamer == b.top && b.targetNamespace != "" {
			problem.At = inSpec.Get("targetNamespace")
		}
		field, namespace := problem.At.Key(), c.renamer.spec.Namespace
		problem.Message = fmt.Sprintf("%s moves two objects named %s into the namespace %s, where only one fits; "+
			"they are at %s and %s", field, object, namespace, c.first.name().Position(), c.second.name().Position())
		problem.Fix = "Remove this line, so that each keeps its own namespace, or rename one of them."
		if kind == "Namespace" {
			depth := len(c.renamer.via.chain()) + 1
			problem.Message = fmt.Sprintf("%s renames every Namespace in the build, "+
				"and so gives two of them (%s, %s) the same name, %s",
				field, c.first.identityIn(depth).Name, c.second.identityIn(depth).Name, namespace)
			problem.Fix = "Remove this line and set the namespace further down, or apply the Namespaces from elsewhere."
		}
	case again != nil:
		if !again.listing().Exists() {
			again, before = before, again
		}
		other := "Flux finds it too, since spec.path has no kustomization.yaml"
		if before.layer == again.layer {
			other = "it is listed above too"
		} else if before.listing().Exists() {
			other = "the other entry is at " + before.listing().Position().String()
		}
		if again.listing().Exists() {
			problem.At = again.listing()
		}
		problem.Message = fmt.Sprintf("%s is included twice, so %s is in the build twice; %s",
			again.name, object, other)
		problem.Fix = "Include it only once."
	case c.first.file != c.second.file:
		problem.Copies = [2]string{c.first.name().Position().File, c.second.name().Position().File}
	}
	return problem
}

// leaveOutSecond takes the second of two objects out of the build.
func (b *build) leaveOutSecond(c collision) {
	if again, _ := c.repeatedEntry(); again != nil {
		b.leaveOut(again)
	} else {
		b.leaveOutDocument(c.second)
	}
}

func (b *build) leaveOutDocument(o occurrence) {
	if b.thinned == nil {
		b.thinned = map[string][]Value{}
	}
	b.thinned[o.file] = slices.Delete(slices.Clone(b.documentsLeftIn(o.file)), o.index, o.index+1)
}

// documentsLeftIn returns those of a file's objects that are still in the build.
func (b *build) documentsLeftIn(file string) []Value {
	if left, ok := b.thinned[file]; ok || slices.Contains(b.broken, file) {
		return left
	}
	return b.documentsIn(file)
}
