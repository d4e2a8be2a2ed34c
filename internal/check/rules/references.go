package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// add records a missing Flux object. kin are the types that it may have been confused with.
func (all *lacks) add(
	p *check.Pass, at fluxbuild.Value, by *fluxbuild.Object, verb string, id fluxbuild.ID, kin ...string,
) {
	others := p.NamesBeside(id)
	var namesake *fluxbuild.Object
	for _, o := range p.OfType(append([]string{id.Type}, kin...)...) {
		if o.Target == id.Target && o.Name == id.Name && namesake == nil {
			namesake = o
		}
	}
	message := fmt.Sprintf("%s %s, which nothing applies", verb, id)
	fix := "Correct the name, or add it. " + check.DeclareOutside
	if namesake != nil {
		message += fmt.Sprintf(" (there is a %s)", namesake.ID)
		fix = "Refer to an object of the right kind."
		if namesake.Type == id.Type {
			fix = "Set namespace: " + namesake.Namespace + " in the reference."
		}
	} else if near, ok := suggest.Closest(id.Name, others); ok {
		message += fmt.Sprintf(" (did you mean %q?)", near)
	}
	isSourceRef := slices.Contains(rootSources, id.Type) && strings.HasPrefix(at.Path(), "spec.sourceRef")
	mayBeRootsSource := p.Root().Assumed && isSourceRef && !usesOwnSource(p)
	// A namesake that lacks its namespace has the mistake.
	if p.MayBeUnbuilt(id.Name) || namesake != nil && namesake.Namespace == "" {
		return
	}
	isMisspelt := namesake == nil && p.IsMisspelt(id)
	unchecked := p.MayBeMade(id, stuckWithout(by, at)).If(!isMisspelt)
	var doubt fluxbuild.Doubt
	switch {
	case namesake == nil && mayBeRootsSource && !isMisspelt:
		doubt = fluxbuild.Unless("it is made with the root").Strongly()
	case (namesake == nil || namesake.Type != id.Type) && p.Seeded(id):
		doubt = model.FromScript.Strongly()
	case unchecked.Exists():
		doubt = unchecked
		doubt.Strong = namesake == nil
	default:
		doubt = p.NamedMaker(id)
		// What an installer may make is too weak a reason where git has what was meant.
		if _, isNear := suggest.Closest(id.Name, others); !doubt.Exists() && namesake == nil && !isNear {
			doubt = p.UnseenInstaller(id)
		}
	}
	// One of that name in another namespace makes a mistake likely, whatever else there is.
	doubt.Strong = doubt.Strong && (namesake == nil || namesake.Type != id.Type)
	*all = append(*all, lack{
		at: at, by: by, id: id, message: message, fix: fix,
		doubt: cmp.Or(doubt, model.Dormant(by)), hasNamesake: namesake != nil && namesake.Type == id.Type,
	})
}

// stuckWithout returns the moment that does not come while a reference leads nowhere. There is none for a root or for
// a Kustomization's source, which people apply by hand at first and then keep in what that brings.
func stuckWithout(by *fluxbuild.Object, reference fluxbuild.Value) model.Moment {
	switch {
	case by.Owner == nil || strings.HasPrefix(reference.Path(), "spec.sourceRef"):
		return model.Moment{}
	case strings.HasPrefix(reference.Path(), "spec.healthChecks"):
		return model.Ready(by.ID)
	}
	return model.Start(by.ID)
}

var rootSources = []string{
	fluxbuild.GitRepositoryType,
	"OCIRepository." + fluxbuild.SourceGroup,
	"Bucket." + fluxbuild.SourceGroup,
}

// usesOwnSource reports whether a Kustomization has a source by the name that Flux's installers give to the root's.
func usesOwnSource(p *check.Pass) bool {
	return slices.ContainsFunc(p.Kustomizations[1:], func(k *fluxbuild.Kustomization) bool {
		return k.Get("spec", "sourceRef", "name").Text() == "flux-system"
	})
}

// exists reports whether a Flux object may be there.
func exists(p *check.Pass, id fluxbuild.ID) bool {
	namedLikeRoot := id.Namespace == "flux-system" && id.Name == "flux-system"
	isRootsSource := id == p.Source || p.Root().Assumed && namedLikeRoot && slices.Contains(rootSources, id.Type)
	inAnotherCluster := id.Target != ""
	return isRootsSource || inAnotherCluster || p.MayExist(id) || p.Kustomization(id) != nil
}

var dependencyMissing = &check.Rule{
	Name:    "dependency-missing",
	Summary: "dependsOn names something that does not exist.",
	Doc: `A Kustomization can depend only on a Kustomization, and a HelmRelease only on a HelmRelease, by default in its
own namespace. Flux waits for a missing one for ever.

It is an error, which points out an object of that name with the other kind or in another namespace.` +
		check.DoubtDoc,
	Run: func(p *check.Pass) {
		var missing lacks
		types := []string{fluxbuild.KustomizationType, fluxbuild.HelmReleaseType}
		for _, o := range p.OfType(types...) {
			for _, dependency := range o.Select("spec.dependsOn.*") {
				if id := o.Refer(o.Type, dependency); id.Name != "" && id.Namespace != "" && !exists(p, id) {
					missing.add(p, dependency.Get("name"), o, "depends on", id, types...)
				}
			}
		}
		missing.report(p)
	},
}

var sourceMissing = &check.Rule{
	Name:    "source-missing",
	Summary: "A Kustomization or a release names a source that does not exist.",
	Doc: `A reference without a namespace means the namespace of the object that has it, not flux-system.

It is an error, which points out a source of that name in another namespace or of another kind.` + check.DoubtDoc,
	Run: runSourceMissing,
}

func runSourceMissing(p *check.Pass) {
	var missing lacks
	var kin []string
	for _, kind := range []string{"GitRepository", "OCIRepository", "HelmRepository", "Bucket"} {
		kin = append(kin, kind+"."+fluxbuild.SourceGroup)
	}
	users := p.OfType(fluxbuild.KustomizationType, fluxbuild.HelmReleaseType, fluxbuild.ArtifactGeneratorType,
		"HelmChart."+fluxbuild.SourceGroup)
	paths := []string{"spec.sourceRef", "spec.chartRef", "spec.chart.spec.sourceRef", "spec.sources.*"}
	for _, o := range users {
		for _, path := range paths {
			for _, reference := range o.Select(path) {
				id := o.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference)
				complete := reference.Get("kind").Exists() && id.Name != "" && id.Namespace != ""
				if complete && !exists(p, id) && !isGenerated(p, id) {
					missing.add(p, reference.Get("name"), o, "uses", id, kin...)
				}
			}
		}
	}
	missing.report(p)
}

// isGenerated reports whether a controller may make a source, as each release has a HelmChart made. Any controller can
// make an ExternalArtifact, so those are looked for only in a cluster that has ArtifactGenerators.
func isGenerated(p *check.Pass, id fluxbuild.ID) bool {
	if strings.HasPrefix(id.Type, "HelmChart.") {
		return slices.ContainsFunc(p.OfType(fluxbuild.HelmReleaseType), func(r *fluxbuild.Object) bool {
			return r.Get("spec", "chart").Exists() && fluxbuild.MayEqual(r.Namespace+"-"+r.Name, id.Name)
		})
	}
	if !strings.HasPrefix(id.Type, "ExternalArtifact.") {
		return false
	}
	generators := p.OfType(fluxbuild.ArtifactGeneratorType)
	return len(generators) == 0 || slices.ContainsFunc(generators, func(g *fluxbuild.Object) bool {
		return fluxbuild.MayEqual(g.Namespace, id.Namespace) && fluxbuild.MakesArtifact(g, id.Name)
	})
}

var healthcheckTargetMissing = &check.Rule{
	Name:    "healthcheck-target-missing",
	Summary: "A health check names an object that is never made.",
	Doc: `The Kustomization then times out on every run, and whatever depends on it never starts.

It is an error for Flux's own kinds, and wherever a namespace is needed and left out. With --charts it is one for a
workload too, if the releases around it are rendered and no operator could make it. Any other object is only listed as
not checked. With wait: true, Flux ignores healthChecks, and so does this rule.` + check.DoubtDoc,
	Run: runHealthcheckTargetMissing,
}

func runHealthcheckTargetMissing(p *check.Pass) {
	var missing lacks
	for _, k := range p.Kustomizations {
		for _, entry := range k.Select("spec.healthChecks.*") {
			switch id := model.HealthCheckTarget(k, entry); {
			case k.Get("spec", "wait").True() || !k.Get("spec", "wait").Known():
			case id.Namespace == "" && p.Schemas().Namespaced(id):
				p.ReportUnless(model.Dormant(k.Object), nil, entry.Get("name"), "Add the namespace.",
					"%s checks the health of %s without a namespace, so Flux never finds it", k.ID, id)
			case p.MayExist(id) || p.MayExist(fluxbuild.ID{Target: id.Target, Type: id.Type, Name: id.Name}):
			case p.RendersCharts() && p.NeverMakesWorkload(k, id):
				missing.add(p, entry.Get("name"), k.Object, "checks the health of", id,
					"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")
			case !strings.HasSuffix(id.Type, ".toolkit.fluxcd.io") || strings.HasPrefix(id.Type, "HelmChart."):
				reason := "a health check names it, and only a rendered chart could tell whether it is made"
				if p.RendersCharts() {
					reason = "a health check names it, and an operator or a chart that is not rendered may make it"
				}
				p.Skip(id.String(), reason)
			case !exists(p, id) && !isGenerated(p, id):
				missing.add(p, entry.Get("name"), k.Object, "checks the health of", id,
					fluxbuild.KustomizationType, fluxbuild.HelmReleaseType)
			}
		}
	}
	missing.report(p)
}
