package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// These doubts over a missing object are shared by several rules.
var (
	FromScript    = fluxbuild.Unless("a script makes it without Flux")
	FromUnchecked = fluxbuild.Unless("it comes from what could not be checked")
)

// Unchecked doubts that an object is missing, if not all of the cluster has been seen.
func (c *Cluster) Unchecked() fluxbuild.Doubt { return FromUnchecked.Strongly().If(!c.Whole()) }

// UnseenMaker doubts that an object which is not among the cluster's is missing.
func (c *Cluster) UnseenMaker(id fluxbuild.ID) fluxbuild.Doubt {
	if named := c.NamedMaker(id); named.Exists() {
		return named
	}
	switch {
	case c.Seeded(id):
		return FromScript.Strongly()
	case c.MayBeUnbuilt(id.Name) || c.MayBeUnseen(kindOf(id), id.Namespace):
		return cmp.Or(c.Unchecked(), FromUnchecked)
	case c.makers().deploys:
		return fluxbuild.Unless("a deployer other than Flux makes it")
	}
	for _, r := range c.Releases() {
		_, wellKnown := charts.Known[r.Chart]
		mayMakeIt := !wellKnown && ChartPods[r.Chart] == nil || sharesWord(id.Name, r.HelmName)
		if r.Chart == "app-template" {
			mayMakeIt = oddsOfAppTemplate(r, id.Name, kindOf(id)) != NoMaker
		}
		beside := r.InstallTarget == id.Target && fluxbuild.MayEqual(r.InstallNamespace, id.Namespace)
		if beside && (!r.Rendered() && mayMakeIt || r.Rendering.MayCreate(resourceOf(id))) {
			return fluxbuild.Unless("the chart of %s makes it", r.ID)
		}
	}
	return fluxbuild.Doubt{}
}

// NamedMaker is the part of [Cluster.UnseenMaker] that rests on something in git which points at the object.
func (c *Cluster) NamedMaker(id fluxbuild.ID) fluxbuild.Doubt {
	kind := kindOf(id)
	defines := func(manifest fluxbuild.Value) bool { return mayDefine(manifest, kind, id.Name) }
	// MayBeMade knows more of the charts that make Flux's objects.
	if !isOfFlux(id) && slices.ContainsFunc(c.makers().manifests, defines) {
		return fluxbuild.Unless("a manifest in the values of a release makes it").Strongly()
	}
	if by := cmp.Or(c.scriptFor(id), c.generatorOf(id), c.resourceNaming(id, true)); by != nil {
		return fluxbuild.Unless("%s makes it", by.ID).Strongly()
	}
	if by := cmp.Or(c.permittedWriter(id, "create"), c.copierOf(id)); by != nil {
		return fluxbuild.Unless("%s makes it", by.ID)
	}
	return fluxbuild.Doubt{}
}

// UnseenEditor doubts that an object will be as it is written. It takes the ID of a store too.
func (c *Cluster) UnseenEditor(id fluxbuild.ID) fluxbuild.Doubt {
	o, store := c.Find(id), c.Store(id)
	if o == nil && store != nil {
		o = store.Maker
	}
	if o == nil {
		return fluxbuild.Doubt{}
	}
	changes := func(by any) fluxbuild.Doubt { return fluxbuild.Unless("%s changes %s", by, id) }
	if c.isShared(o) {
		return changes("something else")
	}
	by := cmp.Or(c.scriptFor(id), c.permittedWriter(id, "update", "patch"), c.policyFor(id))
	if by == nil && store != nil {
		by = cmp.Or(c.resourceNaming(id, false), c.rivalMaker(id, store))
	}
	if by != nil {
		return changes(by.ID)
	}
	if store != nil && o.Release != nil && c.RenderingOf(o).MayCreate(resourceOf(id)) {
		return changes("a program of its chart")
	}
	if key := foreignAnnotation(o); store != nil && o.ID == id && key != "" {
		return changes("whatever reads the annotation " + key)
	}
	return fluxbuild.Doubt{}
}

// isShared reports whether Flux leaves some of an object to others, or applies another version of it too.
func (c *Cluster) isShared(o *fluxbuild.Object) bool {
	// The keys of stores are merged, and two copies of a Namespace are compared where that matters.
	hasRival := o.Type != "Namespace" && c.Store(o.ID) == nil &&
		slices.ContainsFunc(c.OfType(o.Type), func(other *fluxbuild.Object) bool {
			return other.ID == o.ID && !other.Spec().Equal(o.Spec())
		})
	policy := applyOption(o, "ssa")
	return hasRival || NeverApplied(o) || policy != "" && policy != "override"
}

// passiveDomains end the prefixes of the annotations that have no controller write to a ConfigMap or a Secret.
var passiveDomains = []string{
	"kubernetes.io", "fluxcd.io", "helm.sh", "stakater.com", "cnpg.io", "emberstack.com", "argoproj.io",
	"replicator.v1.mittwald.de",
}

func foreignAnnotation(o *fluxbuild.Object) string {
	for _, key := range o.Get("metadata", "annotations").Keys() {
		domain, _, hasDomain := strings.Cut(key, "/")
		isPassive := func(passive string) bool { return strings.HasSuffix(domain, passive) }
		if hasDomain && strings.Contains(domain, ".") && !slices.ContainsFunc(passiveDomains, isPassive) {
			return key
		}
	}
	return ""
}

// rivalMaker returns what makes a store whose name or namespace is not known, and which may be the same as another.
func (c *Cluster) rivalMaker(id fluxbuild.ID, store *fluxbuild.Store) *fluxbuild.Object {
	rivals := map[string]*fluxbuild.Object{}
	for _, other := range c.Stores() {
		mayBeSame := other.Target == id.Target && other.Type == id.Type &&
			fluxbuild.MayEqual(other.Name, id.Name) && fluxbuild.MayEqual(other.Namespace, id.Namespace)
		// Where not a letter of a name is known, nothing suggests it.
		isHinted := fluxbuild.Known(other.Name) || !fluxbuild.MayEqual(other.Name, "?")
		if mayBeSame && isHinted && other.ID != store.ID && other.Maker != store.Maker {
			rivals[other.Maker.String()] = other.Maker
		}
	}
	if len(rivals) == 0 {
		return nil
	}
	return rivals[slices.Min(slices.Collect(maps.Keys(rivals)))]
}

// policyFor returns an admission policy or a webhook that changes objects of a kind which it names.
func (c *Cluster) policyFor(id fluxbuild.ID) *fluxbuild.Object {
	namesKind := func(text fluxbuild.Value) bool {
		name := strings.ToLower(text.Text()[strings.LastIndex(text.Text(), "/")+1:])
		return name == strings.ToLower(kindOf(id)) || name == resourceOf(id)
	}
	for _, policyType := range slices.Sorted(maps.Keys(mutations)) {
		m := mutations[policyType]
		for _, policy := range c.OfType(policyType) {
			for _, rule := range policy.Select(m.rules) {
				changes := rule.Get(m.changes)
				// Kyverno changes an object other than the one that it matched if that is among its targets.
				chosen := slices.Concat(rule.Get(m.matches).Strings(""), changes.Select("targets.*.kind"))
				isMutation := changes.Exists() && changes.Text() != "false"
				if policy.Target == id.Target && isMutation && slices.ContainsFunc(chosen, namesKind) {
					return policy
				}
			}
		}
	}
	return nil
}

// UnseenPods doubts that all the pods of a namespace are known.
func (c *Cluster) UnseenPods(space SpaceID) fluxbuild.Doubt {
	for _, o := range c.makers().resources[space] {
		if o.Group != "postgresql.cnpg.io" && o.Group != volsyncGroup {
			return fluxbuild.Unless("it is meant for the pods of %s", o.ID)
		}
	}
	mayHaveMore := c.MayBeUnseen("Deployment", space.Name) || c.makers().deploys
	return fluxbuild.Unless("it is meant for pods that could not be checked").If(mayHaveMore)
}

// UnseenPlacement doubts that pods run wherever their own spec allows.
func (c *Cluster) UnseenPlacement(s *PodSet) fluxbuild.Doubt {
	if namespace := c.Find(fluxbuild.ID{Target: s.Target, Type: "Namespace", Name: s.Namespace}); namespace != nil {
		for _, key := range namespace.Get("metadata", "annotations").Keys() {
			if strings.HasSuffix(key, "/node-selector") || strings.HasSuffix(key, "/defaultTolerations") {
				return fluxbuild.Unless("the annotation %s of a namespace keeps them apart", key)
			}
		}
	}
	w := Workload{s.By, s.By.Get(templatePaths[s.By.Type]...)}
	if w.pod().Get("runtimeClassName").Exists() {
		return fluxbuild.Unless("a RuntimeClass keeps them apart")
	}
	if policy := c.policyFor(fluxbuild.ID{Target: s.Target, Type: s.Kind}); policy != nil {
		return fluxbuild.Unless("%s keeps them apart", policy.ID)
	}
	return fluxbuild.Doubt{}
}

// Exemption doubts that Pod Security applies to a workload. The API server's configuration may exempt a namespace or a
// RuntimeClass, whatever the namespace's labels.
func (c *Cluster) Exemption(w Workload) fluxbuild.Doubt {
	if w.pod().Get("runtimeClassName").Exists() {
		return fluxbuild.Unless("the API server exempts its RuntimeClass")
	}
	listsIt := func(file string) bool {
		text, _ := c.Repository.Text(file)
		_, exemptions, _ := strings.Cut(text.Text(), "exemptions:")
		return strings.Contains(text.Text(), "PodSecurity") && hasName(exemptions, w.Namespace)
	}
	isSettings := func(file string) bool { return strings.Contains(file, ".yaml") || strings.Contains(file, ".yml") }
	// Distributions exempt kube-system.
	mayBeExempt := w.Namespace == "kube-system" ||
		slices.ContainsFunc(c.Repository.Files(), func(file string) bool { return isSettings(file) && listsIt(file) })
	return fluxbuild.Unless("the API server exempts that namespace").If(mayBeExempt)
}

func kindOf(id fluxbuild.ID) string {
	kind, _, _ := strings.Cut(id.Type, ".")
	return kind
}

func isOfFlux(id fluxbuild.ID) bool { return strings.HasSuffix(id.Type, ".toolkit.fluxcd.io") }
