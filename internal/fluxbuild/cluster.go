package fluxbuild

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
)

const (
	// maxRounds is the most times that a cluster is built until its variables and sources stop changing.
	maxRounds = 10
	// maxDepth and maxKustomizations stop a Kustomization that applies renamed copies of itself.
	maxDepth          = 40
	maxKustomizations = 20000
)

// A Cluster is all that one entry point reaches.
type Cluster struct {
	*Index
	// Entry is the folder of the checkout that the root applies.
	Entry string
	// DeclaredIn is the file that says so, if one does.
	DeclaredIn string
	// Kustomizations starts with the root, and has parents before their children.
	Kustomizations []*Kustomization
	// Strict reports whether an undefined variable fails a build. Otherwise it is blanked.
	Strict bool
	// Source is the root's source, which is taken to exist even if it is not in git.
	Source ID
	// Objection says why this may be no cluster, or not all of one. It is empty if the root is sure enough.
	Objection string
	// StartProblems are those of the roots that are declared for it, and that name a folder which does not exist.
	StartProblems []Problem

	entry *entry
	byID  map[ID]*Kustomization
}

// A Kustomization is one of Flux's, as its parent applies it, and what came of building it.
type Kustomization struct {
	*Object
	// Parent is nil for the root, and for a further root that takes its name.
	Parent *Kustomization
	// Assumed is set for a root that is declared nowhere, of which only the path is known.
	Assumed   bool
	Variables Variables
	// Objects holds what it applies, which is all of that if Complete is set.
	Objects  []*Object
	Complete bool
	Problems []Problem
	Gaps     []Gap
	// Doubt says why Flux may not apply it as it was built, or one above it.
	Doubt Doubt
	// MayBePatched is set if its parent is a root that is not in git, and so may have patches for it.
	MayBePatched bool

	entry  *entry // set for a root
	depth  int
	source resolvedSource
	build  *build
}

// Root returns the Kustomization at the entry point.
func (c *Cluster) Root() *Kustomization { return c.Kustomizations[0] }

// Kustomization returns the one with an ID, or nil.
func (c *Cluster) Kustomization(id ID) *Kustomization { return c.byID[id] }

// Reads lists the files of the checkout that the build reads.
func (k *Kustomization) Reads() []string {
	if k.build == nil {
		return nil
	}
	return k.build.reads
}

// KustomizationFiles lists those of them that are kustomization files.
func (k *Kustomization) KustomizationFiles() []string {
	if k.build == nil {
		return nil
	}
	var files []string
	for _, l := range k.build.layers {
		if file := k.build.artifact.files[l.file]; file != "" {
			files = append(files, file)
		}
	}
	return files
}

// Hides reports whether a file of the checkout is left out of the Kustomization's artifact.
func (k *Kustomization) Hides(file string) bool {
	return k.build != nil && k.build.artifact.leftOut(file)
}

// adopt turns a place in [inSpec] into the same place in this Kustomization's spec.
func (k *Kustomization) adopt(v Value) Value {
	if v.home != inSpec.home {
		return v
	}
	own := k.Spec()
	for _, s := range v.steps() {
		if s.index >= 0 {
			own = own.Index(s.index)
		} else {
			own = own.Get(s.key)
		}
	}
	if i := slices.IndexFunc(own.Items(), v.Equal); i >= 0 {
		return own.Index(i)
	}
	return own
}

// A round is one pass over a cluster. What it has not applied yet, it looks up in the round before.
type round struct {
	*Cluster
	repository *Repository
	earlier    *Index
	guessed    map[ID]bool // the sources that are taken for this checkout by their paths
}

func (r *Repository) buildCluster(e *entry) *Cluster {
	outside := slices.Concat(r.outside, e.madeBeforehand())
	for _, further := range e.further {
		source := sourceOf(further.root)
		outside = append(outside, Outside{Kind: source.Type, Namespace: source.Namespace, Name: source.Name})
	}
	root, earlier, strict := e.root, newIndex(outside), true
	assumed, patches := e.assumed, e.instance.Get("kustomize")
	for n := 1; ; n++ {
		cluster := &Cluster{
			Index:      newIndex(outside),
			Entry:      e.folder(),
			DeclaredIn: e.file,
			Strict:     strict,
			entry:      e,
			byID:       map[ID]*Kustomization{},
		}
		current := round{Cluster: cluster, repository: r, earlier: earlier, guessed: map[ID]bool{}}
		current.Source = sourceOf(root)
		first := &Kustomization{Object: root, Assumed: assumed, entry: e}
		current.byID[root.ID] = first
		current.run(first)
		for _, further := range e.further {
			current.runFurther(further)
		}
		current.identifyEncrypted()

		// From its second run on, a root that applies itself is what it applied.
		sameRoot := true
		if own := current.ownCopy(); own != nil {
			sameRoot = !assumed && own.Spec().Equal(root.Spec())
			root, assumed = own, false
		} else if instance, ok := current.applies(e); ok && !instance.Get("kustomize").Equal(patches) {
			// So is a root whose instance is applied with other patches than its file has.
			root, patches, sameRoot = r.asApplied(e, instance).root, instance.Get("kustomize"), false
		}
		strict = e.isStrictUnder(current.Index)
		converged := sameRoot && current.converged(strict)
		if converged || n == maxRounds {
			current.finish(root)
			current.weighBuilds()
			return current.Cluster
		}
		earlier = current.Index
	}
}

// ownCopy returns the root as it applies itself, if it does.
func (r round) ownCopy() *Object {
	root := r.Root()
	for _, o := range r.OfType(KustomizationType) {
		appliesEntry := cleanPath(o.Get("spec", "path").Text()) == r.entry.path && o.Destination() == ""
		replacesAssumed := root.Assumed && o.Owner == root && appliesEntry
		if o.ID == root.ID || replacesAssumed {
			return o
		}
	}
	return nil
}

func cleanPath(name string) string { return path.Join(".", path.Clean("/"+name)) }

// converged reports whether each Kustomization was built with what the finished round provides.
func (r round) converged(strict bool) bool {
	r.earlier, r.guessed = r.Index, map[ID]bool{}
	return !slices.ContainsFunc(r.Kustomizations, func(k *Kustomization) bool {
		hasIssues := func(o *Object) bool { return len(o.SubstitutionIssues) > 0 }
		if strict != r.Strict && slices.ContainsFunc(k.Objects, hasIssues) {
			return true
		}
		variables, _ := variablesOf(k.Object, r.store)
		source := r.resolve(k)
		sameVariables := variables.Open == k.Variables.Open && maps.Equal(variables.Values, k.Variables.Values)
		sameSource := source.artifact == k.source.artifact && source.gap == k.source.gap
		return !k.Assumed && !sameVariables || !sameSource
	})
}

func (r round) finish(root *Object) {
	r.Strict = r.entry.isStrictUnder(r.Index)
	k := r.Root()
	if root.ID == k.ID {
		k.Object = root
	}
	// The root is built at the entry point whatever it says of itself, so that a wrong path hides nothing else.
	own := root.Get("spec", "path")
	checkable := root.Owner != nil && own.Known() && k.source.artifact != nil
	if checkable && !k.source.artifact.isFolder(cleanPath(own.Text())) {
		for _, problem := range newRecipe(k.source.artifact, request{Path: own.Text()}).problems {
			problem.At = own
			k.Problems = append(k.Problems, problem)
		}
	}
}

func (r round) find(id ID) *Object {
	if o := r.Find(id); o != nil {
		return o
	}
	return r.earlier.Find(id)
}

func (r round) store(id ID) *Store {
	if store := r.earlier.Store(id); store != nil {
		return store
	}
	return r.Store(id)
}

func (r round) run(root *Kustomization) {
	r.Kustomizations = append(r.Kustomizations, root)
	for i := len(r.Kustomizations) - 1; i < len(r.Kustomizations); i++ {
		k := r.Kustomizations[i]
		r.apply(k)
		// Two roots of one cluster overlap, until the move from one to the other is done.
		if k == root && i > 0 {
			k.Objects = slices.DeleteFunc(k.Objects, func(o *Object) bool { return r.Find(o.ID) != nil })
		}
		for _, o := range k.Objects {
			r.add(o)
			if o.Type == KustomizationType && r.byID[o.ID] == nil {
				child := &Kustomization{Object: o, Parent: k, depth: k.depth + 1}
				r.Kustomizations, r.byID[o.ID] = append(r.Kustomizations, child), child
				r.startEarly(child)
			}
		}
	}
}

func (r round) isEndless(k *Kustomization) bool {
	return k.depth > maxDepth || len(r.Kustomizations) > maxKustomizations
}

// apply builds one Kustomization, and substitutes in the results.
func (r round) apply(k *Kustomization) {
	k.Variables, k.Gaps = variablesOf(k.Object, r.store)
	if k.Assumed {
		k.Variables = Variables{Open: true, Runs: true}
	}
	k.source = r.resolve(k)
	wanted, err := requestOf(k.Spec())
	if k.entry != nil {
		wanted.Path = k.entry.path
	}
	switch {
	case r.isEndless(k):
		k.Problems = []Problem{{
			Kind:    BuildFailed,
			At:      k.Get("metadata", "name"),
			Message: "Kustomizations keep applying further ones, without end",
			Fix:     "Stop this one from applying a renamed copy of itself.",
		}}
		return
	case k.source.problem != nil:
		k.Problems = []Problem{*k.source.problem}
		return
	case k.source.artifact == nil:
		k.Gaps = []Gap{{k.Get("spec", "sourceRef"), k.source.gap}}
		return
	case err != nil:
		k.Gaps = []Gap{{k.Spec(), "its spec cannot be read: " + err.Error()}}
		return
	case !Known(wanted.Path):
		k.Gaps = append(k.Gaps, Gap{k.Get("spec", "path"), "its path depends on an unknown variable"})
		return
	}
	if source := sourceOf(k.Object); r.guessed[source] {
		reason := fmt.Sprintf("%s is taken to be this checkout, because the paths fit", source)
		k.Gaps = append(k.Gaps, Gap{k.Get("spec", "sourceRef"), reason})
	}
	k.build = r.repository.builder.start(k.source.artifact, wanted)()
	if problem := r.forgottenPath(k); problem != nil {
		// It is not meant to read all that, and what is wrong there would hide the cause.
		k.Problems, k.build = []Problem{*problem}, nil
		return
	}
	k.Complete = k.build.complete
	for _, gap := range k.build.gaps {
		k.Gaps = append(k.Gaps, Gap{k.adopt(gap.At), gap.Reason})
	}
	for _, problem := range k.build.problems {
		problem.At = k.adopt(problem.At)
		if k.Get("spec", "suspend").True() {
			k.Gaps = append(k.Gaps, Gap{problem.At, "it is suspended, and does not build: " + problem.Message})
		} else {
			k.Problems = append(k.Problems, problem)
		}
	}
	for _, built := range k.build.results {
		k.Objects = append(k.Objects, k.object(built, r.Strict))
	}
}

func (k *Kustomization) object(built *result, strict bool) *Object {
	// Positions in the issues need the object before its data is final.
	o := new(Object)
	var data any = built.data
	top := Value{data: data, home: o}
	s := substitution{Variables: k.Variables, strict: strict}
	exempt := top.Get("metadata", "labels", SubstituteMarker).Text() == "disabled" ||
		top.Get("metadata", "annotations", SubstituteMarker).Text() == "disabled"
	substituted := k.Variables.Runs && !exempt
	if substituted && built.hasDollar {
		data = s.apply(top)
	}
	*o = *newObject(withMetadata(data, k.Get("spec", "commonMetadata")), k.Destination())
	o.Owner, o.result, o.Substituted = k, built, substituted
	if !k.Assumed {
		o.SubstitutionIssues = s.issues
	}
	return o
}

func requestOf(spec Value) (request, error) {
	var r request
	if err := json.Unmarshal(toJSON(spec.data), &r); err != nil {
		return r, fmt.Errorf("a field has the wrong type: %w", err)
	}
	return r, nil
}
