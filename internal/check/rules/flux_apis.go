package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// reportFluxAPIs reports what the API server refuses in Flux's kinds, beyond their schemas.
func reportFluxAPIs(p *check.Pass) {
	installed := map[string]model.Flux{}
	for _, o := range p.Objects {
		kind, isFlux := schema.FluxKinds[o.Type]
		if !isFlux || model.NeverApplied(o) {
			continue
		}
		reportConflictingFields(p, o)
		// A CRD says for itself what it serves.
		if p.Schemas().Defines(o.ID) || !fluxbuild.Known(o.Version) {
			continue
		}
		flux, ok := installed[o.Target]
		if !ok {
			flux = p.FluxIn(o.Target)
			installed[o.Target] = flux
		}
		if !reportUnservedVersion(p, o, kind, flux) {
			reportMissingController(p, o, kind, flux)
		}
	}
}

func reportUnservedVersion(p *check.Pass, o *fluxbuild.Object, kind schema.FluxKind, flux model.Flux) bool {
	var reason string
	var cause any = o.Type + "/" + o.Version
	i := slices.IndexFunc(kind.Versions, func(v schema.FluxVersion) bool { return v.Name == o.Version })
	// A stable version that never was is a violation of the schema, whichever Flux runs.
	isPreview := strings.Contains(o.Version, "alpha") || strings.Contains(o.Version, "beta")
	switch {
	case i >= 0 && flux.Predates(kind.Versions[i]):
		// One upgrade mends every kind that Flux is too old for.
		reason, cause = "it came with "+kind.Versions[i].Came, flux.StatedAt.Position()
	case i >= 0 && flux.Removed(kind.Versions[i]):
		reason = "it was removed in " + kind.Versions[i].Removed
	case i < 0 && isPreview && flux.Tabulated():
		reason = "no release does"
	default:
		return false
	}
	fix := "Upgrade Flux first."
	isServed := func(v schema.FluxVersion) bool { return !flux.Predates(v) && !flux.Removed(v) }
	if j := slices.IndexFunc(kind.Versions, isServed); j >= 0 {
		fix = fmt.Sprintf("Use %s/%s, or change the version of Flux.", o.Group, kind.Versions[j].Name)
	}
	doubt := fluxbuild.Unless("that file is out of date (Flux does not apply it)").If(flux.Unapplied)
	p.ReportUnless(doubt, cause, o.Get("apiVersion"), fix,
		"%s: Flux %s, which %s installs, does not serve %s %s: %s",
		o.ID, flux.Release(), flux.StatedAt.Position(), o.Kind, o.Version, reason)
	return true
}

func reportMissingController(p *check.Pass, o *fluxbuild.Object, kind schema.FluxKind, flux model.Flux) {
	components, leftOut := flux.LeavesOut(kind.Controller)
	if !leftOut || p.OutsideCRD(o.Kind, o.Group) {
		return
	}
	doubt := fluxbuild.Unless("what could not be checked of %s installs it", p.UncheckedPart()).
		If(!p.Whole() || p.Unseen().Programs)
	fix := "List it under components, with the other controllers. " + check.DeclareCRDs(o.Group)
	p.ReportUnless(doubt, kind.Controller, components, fix,
		"the FluxInstance does not install %s, without which there is no kind for %s", kind.Controller, o.ID)
}

// reportConflictingFields stands in for those CEL rules of Flux's CRDs that hold in every release with the fields.
func reportConflictingFields(p *check.Pass, o *fluxbuild.Object) {
	spec := o.Spec()
	forbid := func(field fluxbuild.Value, condition bool, when string) {
		if condition && field.Exists() {
			p.Report(check.Error, field, "Remove it, or change the other field.",
				"%s: %s cannot be set %s", o.ID, field.Path(), when)
		}
	}
	require := func(field fluxbuild.Value, condition bool, when string) {
		if condition && !field.Exists() {
			refuseLack(p, o, field, "Add it.", "%s: %s is required %s", o.ID, field.Path(), when)
		}
	}
	if chart, reference := spec.Get("chart"), spec.Get("chartRef"); o.Kind == "HelmRelease" {
		const exactlyOne = "%s must have exactly one of spec.chart and spec.chartRef"
		if chart.Exists() && reference.Exists() {
			p.Report(check.Error, reference, "Keep one of the two.", exactlyOne, o.ID)
		} else if !chart.Exists() && !reference.Exists() {
			refuseLack(p, o, reference, "Add one.", exactlyOne, o.ID)
		}
	}
	switch o.Kind {
	case "Kustomization", "HelmRelease":
		kubeConfig := spec.Get("kubeConfig")
		forbid(kubeConfig.Get("configMapRef"), kubeConfig.Get("secretRef").Exists(), "beside secretRef")
		for _, strategy := range spec.Select("*.strategy") {
			forbid(strategy.Get("retryInterval"), strategy.Get("name").Text() == "RemediateOnFailure",
				"for the strategy RemediateOnFailure")
		}
	case "GitRepository", "Bucket":
		provider := spec.Get("provider").Text()
		isGeneric := provider == "" || provider == "generic"
		forbid(spec.Get("serviceAccountName"), isGeneric, "without a cloud provider")
		forbid(spec.Get("serviceAccountName"), !isGeneric && o.Kind == "Bucket" && spec.Get("secretRef").Exists(),
			"beside secretRef")
	case "Receiver":
		receiverType := spec.Get("type")
		require(spec.Get("secretRef"), receiverType.Known() && receiverType.Text() != "generic-oidc", "for this type")
	case "ImagePolicy":
		policy := spec.Get("digestReflectionPolicy")
		require(spec.Get("interval"), policy.Text() == "Always", "when digestReflectionPolicy is Always")
		forbid(spec.Get("interval"), policy.Known() && policy.Text() != "Always" && o.Version == "v1",
			"unless digestReflectionPolicy is Always")
	}
}

// refuseLack reports a field that a custom resource lacks, unless it changes one that exists or its spec is unknown.
func refuseLack(p *check.Pass, o *fluxbuild.Object, at fluxbuild.Value, fix, format string, args ...any) {
	if intent := p.IntentWithout(o, at); intent != model.Changes && o.Spec().Type() != fluxbuild.String {
		p.ReportUnless(p.MayNotNeed(o, at, intent), nil, at, fix, format, args...)
	}
}
