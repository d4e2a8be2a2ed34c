package rules

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sigsyaml "sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

var schemaInvalid = &check.Rule{
	Name:    "schema-invalid",
	Summary: "The API server would refuse an object.",
	Doc: `Flux tries all of a Kustomization's objects before it applies any, so one unknown field, wrong type or
invented value holds up the rest. Objects are validated after substitution, and an unknown value fits any field. The
schemas are the CRDs in the cluster, then those from --schemas, then the built-in ones of Kubernetes, Flux, Gateway
API, cert-manager, External Secrets, the Prometheus Operator and CloudNativePG. A CRD's CEL rules are not run. One of
Flux's kinds is also refused if the Flux that the repository installs lacks its API version or its controller.

The common kinds of Kubernetes are also held to what the API server's own code demands: required fields, names, labels,
selectors, mounts, ports, probes, resources, security contexts, schedules and keys. An object that only changes one that
exists needs no more than it changes; the annotation kustomize.toolkit.fluxcd.io/ssa: merge says so.

It is an error, as are values for a release that are not YAML. An unknown field in one of Kubernetes' own kinds is a
warning, because Flux drops it without a word, unless the object is refused without it. So is a field that an operator
may have gained since its built-in schema was made, and a missing one in what looks like a change to an unseen object.
A label that is no string is a warning too: Flux applies the object without any of its labels. So is a field that an
admission policy may add. An object that Flux is told to skip is not validated.`,
	Run:      runSchemaInvalid,
	InCharts: check.WholeChart,
}

var (
	schemaFixes = map[schema.ViolationKind]string{
		schema.WrongType:    "Correct the value.",
		schema.WrongValue:   "Correct the value.",
		schema.UnknownField: "Correct the field's name or its indentation, or remove it.",
		schema.MissingField: "Add it.",
		schema.Unserved:     "Use a version that is served, or change the CRD.",
		schema.MaybeNewer:   "Correct it. If your release has it, give the CRD with --schemas.",
	}
	variableName = regexp.MustCompile(`^[_a-zA-Z]\w*$`)
)

// fixOf says what to do about a violation.
func fixOf(v model.Violation) string {
	wanted, _, _ := strings.Cut(v.Message, ", but is")
	wantsScalar := strings.Contains(wanted, "number") || strings.Contains(wanted, "boolean")
	switch {
	case v.Fix != "" || v.Kind != schema.WrongType:
	case strings.Contains(wanted, "string") && v.At.Text() != "":
		return "Put the value in quotes."
	case wantsScalar && v.At.Type() == fluxbuild.String:
		return "Write such a value, without quotes."
	}
	return cmp.Or(v.Fix, schemaFixes[v.Kind])
}

func runSchemaInvalid(p *check.Pass) {
	reportSyncURL(p)
	reportNullVariables(p)
	reportViolations(p)
	reportFluxAPIs(p)
	reportUnreadableValues(p)
	reportVariableNames(p)
}

func reportViolations(p *check.Pass) {
	violations, unvalidated := p.Validation()
	for _, o := range unvalidated.Changes {
		p.Skip(o.String(), "it lacks required fields, but is taken to change an object that exists")
	}
	for _, o := range unvalidated.Undescribed {
		p.Skip(o.Kind+" "+o.Get("apiVersion").Text(), "there is no schema for it; give its CRD with --schemas")
	}
	for _, v := range violations {
		o := v.Object
		isRole := o.Kind == "Role" || o.Kind == "ClusterRole"
		switch {
		case v.Retyped != nil || v.Leftover:
		case v.OfKey && o.FromEnvFile(v.At):
			// Without an equals sign the key is the whole line, which may hold a secret.
			p.ReportUnless(v.Doubt, v.At.Position().File, v.At,
				"Write each line as NAME=value. If this is no env file, list it under files and not under envs.",
				"%s: what starts this line of an env file %s", o.ID, v.Message)
		case v.Kind == schema.MaybeNewer:
			p.Report(check.Warning, v.At, schemaFixes[v.Kind], "%s: %s %s", o.ID, v.At.Path(), v.Message)
		case v.Kind == schema.Unserved:
			reportUnservedByCRD(p, v)
		case v.Dropped() != "":
			p.Report(check.Warning, v.At, fixOf(v),
				"%s: %s %s, so Flux drops all of the object's %s", o.ID, v.At.Path(), v.Message, v.Dropped())
		case v.Kind == schema.UnknownField && o.Release != nil && !v.Consequential:
			p.Report(check.Warning, v.At, schemaFixes[v.Kind],
				"%s: %s %s, and Helm refuses it with server-side apply, or else drops it", o.ID, v.At.Path(), v.Message)
		case v.Kind == schema.UnknownField && schema.BuiltIn(o) && !isRole && !v.Consequential:
			p.Report(check.Warning, v.At, schemaFixes[v.Kind],
				"%s: %s %s, and Flux drops it", o.ID, v.At.Path(), v.Message)
		default:
			p.ReportUnless(v.Doubt, nil, v.At, fixOf(v),
				"%s: %s %s", o.ID, v.At.Path(), v.Message)
		}
	}
}

// reportUnservedByCRD makes one finding of all objects of a version. For Flux's kinds it names the release to blame.
func reportUnservedByCRD(p *check.Pass, v model.Violation) {
	o := v.Object
	if kind, isFlux := schema.FluxKinds[o.Type]; isFlux && !v.Doubt.Exists() {
		flux := p.FluxIn(o.Target)
		if !flux.Unapplied && reportUnservedVersion(p, o, kind, flux) {
			return
		}
	}
	p.ReportUnless(v.Doubt, o.Type+"/"+o.Version, v.At, fixOf(v),
		"%s: %s %s", o.ID, v.At.Path(), v.Message)
}

func reportUnreadableValues(p *check.Pass) {
	for _, r := range p.Releases() {
		for _, reference := range r.Select("spec.valuesFrom.*") {
			// Helm's own parser decides, since it lets a repeated key pass.
			text := charts.ValuesText(p.Cluster.Cluster, r.Object, reference)
			if reference.Get("targetPath").Exists() || !text.Known() {
				continue
			}
			if _, err := sigsyaml.YAMLToJSON([]byte(text.Text())); err != nil {
				_, err = text.Documents()
				if syntax, ok := errors.AsType[*fluxbuild.SyntaxError](err); ok {
					doubt := model.Suspended(r.Object)
					p.ReportUnless(doubt, nil, text.Line(syntax.Line), "Correct the values.",
						"%s cannot read these values: %s", r.ID, syntax.Reason)
				}
			}
		}
	}
}

// reportVariableNames reports the names that fail a build as soon as it substitutes in an object.
func reportVariableNames(p *check.Pass) {
	const fix = "Rename the variable, or move it to a source that is not substituted from."
	isSubstituted := func(o *fluxbuild.Object) bool { return o.Substituted }
	for _, k := range p.Kustomizations {
		for name := range k.Variables.Values {
			if variableName.MatchString(name) || !fluxbuild.Known(name) {
				continue
			}
			if slices.ContainsFunc(k.Objects, isSubstituted) {
				at := k.Get("spec", "postBuild", "substitute", name)
				which := fmt.Sprintf("the variable %q", name)
				// A line of an env file that is not NAME=value leaves its value, which may be a secret, in the name.
				if !at.Exists() && strings.ContainsAny(name, ": \t") {
					which = "a variable with a colon or a space in its name"
				}
				p.ReportUnless(model.Suspended(k.Object), nil, at, fix,
					"%s has %s, and fails on any name that is not letters, digits and underscores", k.ID, which)
			}
		}
	}
}

var namespaceUnset = &check.Rule{
	Name:    "namespace-unset",
	Summary: "A namespaced object has no namespace.",
	Doc: `Unlike kubectl, Flux from 0.18 on does not fall back to the default namespace, and the whole Kustomization
fails.

It is an error for the kinds that are known to need one: those of Kubernetes and Flux, those with a CRD at hand, and a
few common ones. It is a warning under a root that is not in git, which may have a targetNamespace.`,
	Run:     runNamespaceUnset,
	Spreads: true,
}

func runNamespaceUnset(p *check.Pass) {
	const fix = "Set metadata.namespace, the kustomization's namespace, or spec.targetNamespace in %s."
	fluxes := map[string]model.Flux{}
	for _, o := range p.Objects {
		if o.Namespace != "" || !p.Schemas().Namespaced(o.ID) || model.NeverApplied(o) {
			continue
		}
		flux, isKnown := fluxes[o.Owner.Target]
		if !isKnown {
			flux = p.FluxIn(o.Owner.Target)
			fluxes[o.Owner.Target] = flux
		}
		doubt := fluxbuild.UnlessRoot("has a targetNamespace").If(o.Owner.Assumed)
		if flux.AppliesWithKubectl() {
			if !flux.Unapplied {
				continue
			}
			doubt = fluxbuild.Unless("Flux is still %s, as %s says", flux.Release(), flux.StatedAt.Position())
		}
		p.ReportUnless(doubt, nil, o.Get("metadata", "name"), fmt.Sprintf(fix, o.Owner.ID),
			"%s has no namespace", o.ID)
	}
}
