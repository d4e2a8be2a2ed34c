package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

// firstOfEachType lists a Kustomization's custom resources, one for each type.
func firstOfEachType(k *fluxbuild.Kustomization) []*fluxbuild.Object {
	var first []*fluxbuild.Object
	for _, o := range k.Objects {
		sameType := func(other *fluxbuild.Object) bool { return other.Type == o.Type }
		if strings.Contains(o.Group, ".") && !slices.ContainsFunc(first, sameType) && !model.NeverApplied(o) {
			first = append(first, o)
		}
	}
	return first
}

var crdNotOrdered = &check.Rule{
	Name:    "crd-not-ordered",
	Summary: "A custom resource may be applied before its CRD exists.",
	Doc: `Flux tries all of a Kustomization's objects before it applies any. A plain CRD may stand beside its resources,
but a release that brings the CRD may not: it is never applied. Only a fresh cluster shows this, which is to say a
recovery.

It is an error if the CRD comes from a release in the same Kustomization, or from something that waits for this one. It
is a warning if the two are unordered, which heals on a retry, and a note if the dependency does not wait for the
release. Nothing is said if the provider is unknown, if a script or a configuration in the checkout may install the
project without Flux, or if a remote source is named after it.

The error is only a warning, which gives the reason, where the CRD may come in another way: from an installer whose
sources the checkout does not show, the commands in a README, the distribution, another chart, or a part that could not
be built. So it is if the Kustomization or the provider is suspended.`,
	Run: runCRDNotOrdered,
}

func runCRDNotOrdered(p *check.Pass) {
	for _, k := range p.Kustomizations {
		begins := model.Start(k.ID)
		for _, o := range firstOfEachType(k) {
			all := p.ProvidersOf(o.Target, o.Kind, o.Group)
			inTime := func(by model.Provider) bool { return by.Done == begins || p.WaitGraph().Before(by.Done, begins) }
			if len(all) == 0 || slices.ContainsFunc(all, inTime) {
				continue
			}
			at, by := o.Get("kind"), all[0]
			isFree := func(by model.Provider) bool { return !p.WaitGraph().Before(begins, by.Done) }
			free := slices.IndexFunc(all, isFree)
			if p.Preinstalled(o.Kind, o.Group, all) {
				if free < 0 {
					p.Skip("the CRDs of "+o.Group, "Flux installs them too late, "+
						"but a script, a configuration or a remote source may install them first")
				}
				continue
			}
			if free >= 0 {
				by = all[free]
			}
			var doubt fluxbuild.Doubt
			if free < 0 {
				doubt = doubtOverLateCRD(p, o, all)
			}
			switch {
			case doubt.Exists():
				p.ReportUnless(doubt, lateProvider{by.ID}, at, moveOut(o),
					"%s needs the CRD from %s, which cannot be applied before it", o.ID, by.ID)
			case free < 0 && by.Owner == k:
				p.ReportOnce(by.ID, check.Error, at, moveOut(o),
					"%s is in the same Kustomization as %s, which installs its CRD, "+
						"so on a fresh cluster neither is applied",
					o.ID, by.ID)
			case free < 0:
				p.ReportOnce(by.ID, check.Error, at, moveOut(o),
					"%s needs the CRD from %s, but %s applies that only after %s", o.ID, by.ID, by.Owner.ID, k.ID)
			case p.WaitGraph().Before(model.Start(by.Owner.ID), begins):
				p.ReportOnce(by.ID, check.Note, at,
					fmt.Sprintf("Set wait: true in %s, or give it a health check for the release.", by.Owner.ID),
					"%s needs the CRD from %s, and %s is ready before that is installed", o.ID, by.ID, by.Owner.ID)
			default:
				p.ReportOnce(by.ID, check.Warning, at,
					fmt.Sprintf("Add %s to the dependsOn of %s.", by.Owner.Name, k.ID),
					"%s needs the CRD from %s, and nothing orders %s after it", o.ID, by.ID, k.ID)
			}
		}
	}
}

// A lateProvider is a cause of its own, so that its warning is not merged with those of a provider that is unordered.
type lateProvider struct{ id fluxbuild.ID }

// doubtOverLateCRD says why a custom resource may be applied although all the providers of its CRD wait for it.
func doubtOverLateCRD(p *check.Pass, o *fluxbuild.Object, providers []model.Provider) fluxbuild.Doubt {
	if doubt := model.Unreconciled(o); doubt.Exists() {
		return doubt
	}
	begins := model.Start(o.Owner.ID)
	if slices.ContainsFunc(providers, func(by model.Provider) bool { return !p.WaitGraph().Blocks(begins, by.Done) }) {
		return fluxbuild.Unless("a readyExpr or a second Kustomization lets that go ahead")
	}
	return p.DoubtOverCRD(begins, o.Kind, o.Group, providers)
}

func moveOut(o *fluxbuild.Object) string {
	return fmt.Sprintf("Move the %s to a Kustomization that depends on the one with the CRD. %s",
		o.Kind, check.DeclareCRDs(o.Group))
}

// firstInEachNamespace picks one of some objects for each namespace that they go into.
func firstInEachNamespace(p *check.Pass, objects []*fluxbuild.Object) []*fluxbuild.Object {
	var first []*fluxbuild.Object
	seen := map[string]bool{}
	for _, o := range objects {
		if !seen[o.Namespace] && p.Schemas().Namespaced(o.ID) && !model.NeverApplied(o) {
			first, seen[o.Namespace] = append(first, o), true
		}
	}
	return first
}

var namespaceNotOrdered = &check.Rule{
	Name:    "namespace-not-ordered",
	Summary: "An object may be applied before its namespace exists.",
	Doc: `The namespace is made by another Kustomization, which is neither a parent of this one nor among its
dependencies, however indirectly. On a fresh cluster this one may fail first, and wait for its retry.

It is a warning, since it heals. A namespace that nothing makes is a note, in a cluster that keeps its others in git.
Nothing is said if a script or a configuration in the checkout may make it.`,
	InCharts: check.WholeChart,
	Run: func(p *check.Pass) {
		for _, k := range p.Kustomizations {
			begins := model.Start(k.ID)
			for _, o := range firstInEachNamespace(p, k.Objects) {
				makers := p.NamespaceMakers(o.Target, o.Namespace)
				inTime := func(by model.Provider) bool {
					return by.Done == begins || p.WaitGraph().Before(model.Start(by.Owner.ID), begins)
				}
				if slices.ContainsFunc(makers, inTime) {
					continue
				}
				id := fluxbuild.ID{Target: o.Target, Type: "Namespace", Name: o.Namespace}
				at := o.Get("metadata", "namespace")
				if namespaceIsNeverMade(p, id) {
					p.ReportOnce(id, check.Note, at, "Add the Namespace. "+check.DeclareOutside,
						"%s goes into the namespace %s, which nothing in git is known to make", o.ID, o.Namespace)
				}
				// If every maker comes after, it is a deadlock.
				mayComeFirst := func(by model.Provider) bool { return !p.WaitGraph().Before(begins, by.Done) }
				if i := slices.IndexFunc(makers, mayComeFirst); i >= 0 && !p.Seeded(id) {
					p.ReportOnce(id, check.Warning, at,
						fmt.Sprintf("Add %s to the dependsOn of %s.", makers[i].Owner.Name, k.ID),
						"%s goes into a namespace that %s makes, and nothing orders %s after that",
						o.ID, makers[i].Owner.ID, k.ID)
				}
			}
		}
		for _, r := range p.Releases() {
			for _, o := range r.Rendering.Objects {
				id := fluxbuild.ID{Target: o.Target, Type: "Namespace", Name: o.Namespace}
				if o.Namespace != r.Namespace && namespaceIsNeverMade(p, id) {
					p.ReportOnce(id, check.Note, o.Get("metadata", "namespace"),
						"Add the Namespace. "+check.DeclareOutside,
						"%s goes into the namespace %s, which nothing in git is known to make", o.ID, o.Namespace)
				}
			}
		}
	},
}

// namespaceIsNeverMade reports whether nothing makes a namespace, in a cluster that keeps its others in git.
func namespaceIsNeverMade(p *check.Pass, id fluxbuild.ID) bool {
	if len(p.Namespaces()[id]) > 0 || len(p.Namespaces()) == 0 {
		return false
	}
	mayBeMadeUnseen := !p.Whole() || p.Unseen().Programs || p.MayExist(id)
	existsBeforehand := slices.Contains(model.StandingNamespaces, id.Name) || id.Name == p.Root().Namespace
	return !mayBeMadeUnseen && !existsBeforehand && !p.Seeded(id)
}

// withoutReady lists kinds whose controllers take time, and whose status Flux cannot read without an expression.
var withoutReady = strings.Fields(`
	Database.postgresql.cnpg.io DatabaseRole.postgresql.cnpg.io Publication.postgresql.cnpg.io
	Subscription.postgresql.cnpg.io Pooler.postgresql.cnpg.io InfisicalStaticSecret.secrets.infisical.com
	InfisicalSecret.secrets.infisical.com SealedSecret.bitnami.com CephCluster.ceph.rook.io
	ObjectBucketClaim.objectbucket.io Gateway.gateway.networking.k8s.io Elasticsearch.elasticsearch.k8s.elastic.co
	Prometheus.monitoring.coreos.com VMSingle.operator.victoriametrics.com VMCluster.operator.victoriametrics.com
	Provider.pkg.crossplane.io`)

var waitWithoutStatus = &check.Rule{
	Name:    "wait-without-status",
	Summary: "wait is on for a kind whose readiness Flux cannot read.",
	Doc: `Flux takes a custom resource without a Ready condition for healthy as soon as it exists, so what depends on
the Kustomization starts early.

It is a note, for a table of such kinds, when something depends on the Kustomization and healthCheckExprs has no
expression for the kind.`,
	Run: runWaitWithoutStatus,
}

func runWaitWithoutStatus(p *check.Pass) {
	awaited := map[fluxbuild.ID]bool{}
	for _, k := range p.Kustomizations {
		for _, dependency := range k.Select("spec.dependsOn.*") {
			awaited[k.Refer(k.Type, dependency)] = true
		}
	}
	for _, k := range p.Kustomizations {
		if !k.Get("spec", "wait").True() || !awaited[k.ID] {
			continue
		}
		for _, o := range firstOfEachType(k) {
			described := slices.ContainsFunc(k.Select("spec.healthCheckExprs.*"), func(e fluxbuild.Value) bool {
				coversKind := e.Get("kind").Text() == o.Kind || !e.Get("kind").Exists()
				return coversKind && strings.HasPrefix(e.Get("apiVersion").Text(), o.Group+"/")
			})
			if slices.Contains(withoutReady, o.Type) && !described {
				p.Report(check.Note, k.Get("spec", "wait"), "Add an entry for the kind to spec.healthCheckExprs.",
					"%s waits for %s, which has no Ready condition, so its dependants start early", k.ID, o.ID)
			}
		}
	}
}
