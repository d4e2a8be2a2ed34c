package fluxbuild

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// weighBuilds gives a doubt to each Kustomization that Flux may not build as croft did, and to each problem that lies
// only in which files the source has.
func (r round) weighBuilds() {
	copies := map[ID][]*Object{}
	for _, o := range r.OfType(KustomizationType) {
		copies[o.ID] = append(copies[o.ID], o)
	}
	for _, k := range r.Kustomizations {
		if k.entry == nil {
			k.Doubt = k.Parent.Doubt
		}
		k.Doubt = cmp.Or(k.Doubt, doubtOfSpec(k, copies[k.ID]), r.doubtOfSource(k))
		k.MayBePatched = k.entry == nil && r.repository.isGuess(r.Cluster) && k.Parent == r.Root()
		for i, problem := range k.Problems {
			k.Problems[i].Doubt = cmp.Or(k.Doubt, r.doubtOfFiles(k, problem))
		}
		k.Doubt = cmp.Or(k.Doubt, doubtOfGaps(k))
	}
}

// doubtOfGaps names what a build had to do without, if that may change its other objects and not only add to them.
func doubtOfGaps(k *Kustomization) Doubt {
	for _, gap := range k.Gaps {
		field, _, _ := strings.Cut(strings.TrimPrefix(gap.At.Path(), "spec."), "[")
		if slices.Contains([]string{"components", "patches", "patchesStrategicMerge", "transformers"}, field) {
			return Unless("what %s names, which was not built, changes that", gap.At.Position())
		}
	}
	return Doubt{}
}

// buildFields are those of a Kustomization's spec that decide what it applies, and where.
var buildFields = []string{
	"path", "sourceRef", "targetNamespace", "namePrefix", "nameSuffix", "patches", "images", "components", "postBuild",
	"decryption", "kubeConfig", "suspend",
}

// doubtOfSpec says why the cluster may not act on a Kustomization's spec.
func doubtOfSpec(k *Kustomization, copies []*Object) Doubt {
	switch {
	case k.Get("spec", "suspend").True():
		return Unless("%s stays suspended", k.ID)
	case k.entry == nil && k.Excluded():
		return Unless("Flux is meant to pass over %s", k.ID)
	case k.Owner == nil:
		return Doubt{}
	}
	for _, other := range copies {
		differs := func(field string) bool { return !other.Get("spec", field).Equal(k.Get("spec", field)) }
		if i := slices.IndexFunc(buildFields, differs); i >= 0 && !other.Excluded() {
			return Unless("Flux goes by the copy of %s that %s applies, with another spec.%s",
				k.ID, other.Owner.ID, buildFields[i])
		}
	}
	return Doubt{}
}

// doubtOfSource says why a source that is taken for this checkout by its paths may be something else. That is no
// concern if git gives it no address, and it can only be the root's own source.
func (r round) doubtOfSource(k *Kustomization) Doubt {
	id := sourceOf(k.Object)
	if !r.guessed[id] {
		return Doubt{}
	}
	hasAddress := r.Find(id) != nil && r.Find(id).Get("spec", "url").Known()
	usesRootsSource := func(other *Kustomization) bool { return sourceOf(other.Object) == r.Source }
	if !hasAddress && (id.Name == fluxSystem || !slices.ContainsFunc(r.Kustomizations[1:], usesRootsSource)) {
		return Doubt{}
	}
	return onlyGuessed(id)
}

func onlyGuessed(source ID) Doubt {
	return Unless("%s is not this checkout (only its paths suggest that it is)", source)
}

// gitCryptMark starts each file that git-crypt has encrypted.
const gitCryptMark = "\x00GITCRYPT\x00"

// doubtOfFiles says why Flux may be given other files than those on which a build fails here.
func (r round) doubtOfFiles(k *Kustomization, problem Problem) Doubt {
	isOfFiles := problem.ofFiles || problem.Kind == NotInArtifact
	if !isOfFiles && !strings.HasPrefix(r.repository.read(problem.At.Position().File).raw, gitCryptMark) {
		return Doubt{}
	}
	id, source := sourceOf(k.Object), r.rootSource()
	if o := r.Find(id); o != nil {
		source = o.Get()
	}
	switch difference := r.repository.origin.differs(source); {
	case k.Assumed && problem.missing == path.Join(r.entry.path, fluxSystem):
		return Unless("flux bootstrap is still to write that folder")
	case r.guessed[id]:
		return onlyGuessed(id)
	case isPacked(id):
		return Unless("%s, which is packed outside Flux, holds other files than this checkout", id)
	case difference != "" && !r.entry.named:
		if origin := r.repository.origin; origin.isAnother(source) {
			difference += ", and the checkout's remote is " + origin.remotes[0]
		}
		doubt := Unless("%s has other files than this checkout (it %s)", id, difference)
		doubt.Fix = "If that source is this checkout, give --entry for each cluster."
		return doubt
	case !source.Exists() && r.repository.isGuess(r.Cluster) && strings.Contains(problem.Message, defaultExcludes):
		return Unless("%s, which is not in git, has a spec.ignore", id)
	}
	return Doubt{}
}

// isPacked reports whether a source's contents are put together by something other than git.
func isPacked(source ID) bool {
	return source.Type == "OCIRepository."+SourceGroup || source.Type == "Bucket."+SourceGroup
}
