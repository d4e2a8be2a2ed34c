package charts

import (
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts/helm"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// kubeVersion is what charts are told. It is the version of the built-in schemas.
const kubeVersion = "1.37.0"

// ownGroups are the API groups that every cluster serves. The core group is spelled by its version.
var ownGroups = strings.Fields(`v1 apps autoscaling batch policy admissionregistration.k8s.io apiextensions.k8s.io
	apiregistration.k8s.io certificates.k8s.io coordination.k8s.io discovery.k8s.io events.k8s.io
	flowcontrol.apiserver.k8s.io networking.k8s.io node.k8s.io rbac.authorization.k8s.io resource.k8s.io
	scheduling.k8s.io storage.k8s.io`)

// capabilities holds, by target, each GROUP/VERSION and GROUP/VERSION/KIND that a cluster is known to serve.
type capabilities map[string]map[string]bool

// add takes in the CRDs among some objects. What is in git must be served too, whatever brings its CRD.
func (c capabilities) add(objects []*fluxbuild.Object) {
	serve := func(target, group, version, kind string) {
		if c[target] == nil {
			c[target] = map[string]bool{}
		}
		if strings.Contains(group, ".") && !slices.Contains(ownGroups, group) && fluxbuild.Known(group+version+kind) {
			c[target][group+"/"+version], c[target][group+"/"+version+"/"+kind] = true, true
		}
	}
	for _, o := range objects {
		if o.Release == nil {
			serve(o.Target, o.Group, o.Version, o.Kind)
		}
		if o.Type != schema.CRDType {
			continue
		}
		for _, version := range o.Select("spec.versions.*") {
			if version.Get("served").True() {
				group, kind := o.Get("spec", "group"), o.Get("spec", "names", "kind")
				serve(o.Target, group.Text(), version.Get("name").Text(), kind.Text())
			}
		}
	}
}

// answer returns those that a chart asks about. Leaving out the rest lets clusters share a render.
func (c capabilities) answer(target string, survey *helm.Survey) []string {
	var served []string
	if survey.AsksAny {
		served = slices.Collect(maps.Keys(c[target]))
	}
	for _, asked := range survey.Asks {
		if prefix, anyKind := strings.CutSuffix(asked, "%s"); anyKind {
			for version := range c[target] {
				if strings.HasPrefix(version, prefix) {
					served = append(served, version)
				}
			}
		}
		// Without a cluster, helm knows Kubernetes' own groups but none of their kinds.
		group, _, _ := strings.Cut(asked, "/")
		isStable := !strings.Contains(asked, "alpha") && !strings.Contains(asked, "beta")
		if c[target][asked] || isStable && slices.Contains(ownGroups, group) {
			served = append(served, asked)
		}
	}
	slices.Sort(served)
	return slices.Compact(served)
}
