package fluxbuild

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A resolvedSource is an artifact, or a problem with making it, or why it cannot be had.
type resolvedSource struct {
	artifact *artifact
	problem  *Problem
	gap      string
}

// sourceOf returns the source that a Kustomization names.
func sourceOf(k *Object) ID {
	reference := k.Get("spec", "sourceRef")
	return k.Refer(reference.Get("kind").Text()+"."+SourceGroup, reference)
}

func (r round) resolve(k *Kustomization) resolvedSource {
	id := sourceOf(k.Object)
	if strings.HasPrefix(id.Type, "ExternalArtifact.") && k.Parent != nil {
		return r.generated(id)
	}
	a, sure := r.artifactOf(id)
	if a != nil && (sure || r.fitsPaths(id, a)) {
		return resolvedSource{artifact: a}
	}
	if source := r.find(id); source != nil && source.Get("spec", "url").Exists() {
		verdict := "is not known to be"
		if a == nil {
			verdict = "is not"
		}
		address := withoutPassword(source.Get("spec", "url").Text()) + " " + revisionOf(source.Get())
		return resolvedSource{gap: fmt.Sprintf("its source %s this checkout: %s", verdict, strings.TrimSpace(address))}
	}
	if id.Name == "" {
		return resolvedSource{gap: "it names no source"}
	}
	return resolvedSource{gap: fmt.Sprintf("its source, %s, is not known to be this checkout", id)}
}

// fitsPaths is the guess for a source whose address does not tell: it is this checkout if that has a path which is
// asked of it. One that is declared in git is not, where the root's own source is in use beside it.
func (r round) fitsPaths(id ID, a *artifact) bool {
	if r.guessed[id] {
		return true
	}
	fits, rootSourceUsed := false, false
	for _, k := range append(r.OfType(KustomizationType), r.earlier.OfType(KustomizationType)...) {
		folder := cleanPath(k.Get("spec", "path").Text())
		pathExists := folder != "." && a.isFolder(folder)
		fits = fits || sourceOf(k) == id && pathExists
		rootSourceUsed = rootSourceUsed || sourceOf(k) == r.Source
	}
	declared := r.find(id) != nil && r.find(id).Get("spec", "url").Known()
	isAnother := declared && rootSourceUsed
	r.guessed[id] = fits && !isAnother
	return r.guessed[id]
}

// artifactOf returns a source's artifact if it may be made from this checkout, and whether it surely is.
func (r round) artifactOf(id ID) (a *artifact, sure bool) {
	var source Value
	if o := r.find(id); o != nil {
		source = o.Get()
	}
	own := r.entry.source
	if o := r.find(r.Source); o != nil {
		own = o.Get()
	}
	// A root that is not in git may have any kind of source.
	isAssumedSource := r.Root().Assumed && id.Namespace == fluxSystem && id.Name == fluxSystem
	if id == r.Source || isAssumedSource {
		return r.repository.artifact(packingOf(r.entry.base, own)), true
	}
	for _, further := range r.entry.further {
		if id == sourceOf(further.root) {
			return r.repository.artifact(packingOf(further.base, further.source)), true
		}
	}
	if id.Type != GitRepositoryType {
		differs := func(field string) bool { return !source.Get("spec", field).Equal(own.Get("spec", field)) }
		sameKind := source.Exists() && source.Get("kind").Equal(own.Get("kind"))
		sameAddress := !slices.ContainsFunc([]string{"url", "endpoint", "bucketName", "prefix"}, differs)
		if sameKind && sameAddress && revisionOf(source) == revisionOf(own) {
			return r.repository.artifact(packingOf(r.entry.base, source)), true
		}
		return nil, false
	}
	address, ours := addressOf(source.Get("spec", "url").Text()), r.repository.origin.remotes
	if own.Get("kind").Text() == "GitRepository" {
		ours = []string{addressOf(own.Get("spec", "url").Text())}
	}
	base := r.entry.base
	if isPacked(r.Source) && len(r.repository.origin.remotes) > 0 {
		base = "." // whichever folder the root's source is packed from
	}
	a = r.repository.artifact(packingOf(base, source))
	switch revisions := []string{revisionOf(source), revisionOf(own)}; {
	case address == "" || !Known(address+strings.Join(ours, "")+strings.Join(revisions, "")):
		return a, false
	case own.Get("kind").Text() != "GitRepository":
		// The root's address is not known, and the checkout may be of a fork.
		return a, slices.Contains(ours, address) && slices.Contains(r.repository.origin.branches, revisions[0])
	case slices.Contains(ours, address) && revisions[0] == revisions[1]:
		return a, true
	}
	return nil, false
}

var (
	credentials = regexp.MustCompile(`^(\w+://)[^/]*@|^[^/@]*@`)
	hostEnd     = regexp.MustCompile(`^(?:\w+://)?([^/:]*)(?::\d+/|[:/])`)
)

// withoutPassword leaves out a URL's login, and its query, which may hold a token.
func withoutPassword(url string) string {
	address, _, _ := strings.Cut(credentials.ReplaceAllString(url, "$1"), "?")
	return address
}

// addressOf makes the ways to spell a repository's URL equal.
func addressOf(url string) string {
	address := hostEnd.ReplaceAllString(withoutPassword(strings.ToLower(url)), "$1/")
	return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git")
}

func revisionOf(source Value) string {
	ref := source.Get("spec", "ref")
	return cmp.Or(
		ref.Get("commit").Text(),
		ref.Get("digest").Text(),
		strings.TrimPrefix(ref.Get("name").Text(), "refs/heads/"),
		ref.Get("semver").Text(),
		ref.Get("tag").Text(),
		ref.Get("branch").Text(),
	)
}

// generated replays the ArtifactGenerator that makes an ExternalArtifact.
func (r round) generated(id ID) resolvedSource {
	for _, generator := range append(r.OfType(ArtifactGeneratorType), r.earlier.OfType(ArtifactGeneratorType)...) {
		if generator.Target != id.Target || generator.Namespace != id.Namespace {
			continue
		}
		sources := map[string]*artifact{}
		for _, reference := range generator.Select("spec.sources.*") {
			if a, sure := r.artifactOf(generator.Refer(reference.Get("kind").Text()+"."+SourceGroup, reference)); sure {
				sources[reference.Get("alias").Text()] = a
			}
		}
		key := fmt.Sprint(string(toJSON(generator.Spec().data)), sources)
		made, ok := r.repository.generated[key]
		if !ok {
			made = map[string]resolvedSource{}
			source := func(alias string) *artifact { return sources[alias] }
			for _, g := range generatedArtifacts(generator.Get(), source) {
				var s resolvedSource
				s.artifact, s.problem, s.gap = g.replay(r.repository.Checkout, source)
				made[g.name] = s
			}
			r.repository.generated[key] = made
		}
		if source, ok := made[id.Name]; ok {
			return source
		}
	}
	return resolvedSource{gap: fmt.Sprintf("no ArtifactGenerator here is known to make its source, %s", id)}
}

// MakesArtifact reports whether an ArtifactGenerator may make an ExternalArtifact of some name.
func MakesArtifact(generator *Object, name string) bool {
	return slices.ContainsFunc(ArtifactsOf(generator), func(made string) bool { return MayEqual(made, name) })
}

// ArtifactsOf returns the names of the ExternalArtifacts that an ArtifactGenerator makes.
func ArtifactsOf(generator *Object) []string {
	var names []string
	for _, g := range generatedArtifacts(generator.Get(), func(string) *artifact { return nil }) {
		names = append(names, g.name)
	}
	return names
}

// RootAddress returns the host and the path of the root's source, or "" if git does not give them.
func (c *Cluster) RootAddress() string { return addressOf(c.rootSource().Get("spec", "url").Text()) }
