package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// RendersCharts reports whether charts were asked for. Even then, not every release need be rendered.
func (c *Cluster) RendersCharts() bool { return c.renderings != nil }

// RenderingOf returns what came of the chart that makes an object, or nil if Flux applies the object itself.
func (c *Cluster) RenderingOf(o *fluxbuild.Object) *charts.Rendering { return c.renderings[o.Release] }

// IsRendered reports whether an object is a HelmRelease whose chart's objects are among the cluster's.
func (c *Cluster) IsRendered(o *fluxbuild.Object) bool {
	return c.renderings[o] != nil && len(c.renderings[o].Objects) > 0
}

// Applied returns the moment at which an object is applied, which for a chart's is when its release starts.
func Applied(o *fluxbuild.Object) Moment {
	if o.Release != nil {
		return Start(o.Release.ID)
	}
	return Start(o.Owner.ID)
}

// resourceOf returns the name that a Role has for a type. It does for the kinds that references lead to.
func resourceOf(id fluxbuild.ID) string { return strings.ToLower(kindOf(id)) + "s" }

// oddsOfRendered says whether the programs of a rendered chart may make an object once they run.
func (c *Cluster) oddsOfRendered(id fluxbuild.ID) Odds {
	odds := NoMaker
	for _, r := range c.Releases() {
		beside := id.Namespace == "" || fluxbuild.MayEqual(r.InstallNamespace, id.Namespace)
		if r.Rendered() && r.InstallTarget == id.Target && beside && r.Rendering.MayCreate(resourceOf(id)) {
			odds = max(odds, likelyIf(sharesWord(id.Name, r.HelmName, r.Chart)))
		}
	}
	return odds
}

// MadeAtRunTime reports whether a missing ConfigMap or Secret seems to be left to a chart's hook or operator.
func (c *Cluster) MadeAtRunTime(u Use) bool {
	if r := c.RenderingOf(u.By); r != nil && u.Name.ChartsOwn() {
		if u.Optional || r.RunsHook() || r.MayCreate(resourceOf(u.Store)) || c.OddsOfMaking(u.Store) == Likely {
			return true
		}
	}
	return c.RendersCharts() && slices.ContainsFunc(c.Processes(), func(p *Process) bool {
		r := c.RenderingOf(p.By)
		told := func(v fluxbuild.Value) bool { return strings.Contains(v.Text(), u.Store.Name) }
		toldInVariable := func(e EnvEntry) bool { return told(e.Value) }
		if r == nil || p.Target != u.Store.Target {
			return false
		}
		isTold := slices.ContainsFunc(slices.Concat(p.Command, p.Args), told) ||
			slices.ContainsFunc(p.Env, toldInVariable)
		return isTold && r.MayCreate(resourceOf(u.Store))
	})
}

// NeverMakesWorkload reports whether a workload that is not among the cluster's objects is sure not to be made. That
// takes a rendered release in its namespace or in the Kustomization that expects it, and nothing else that could.
func (c *Cluster) NeverMakesWorkload(k *fluxbuild.Kustomization, id fluxbuild.ID) bool {
	isWorkload := slices.Contains([]string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"}, id.Type)
	// A distribution and Flux's installer put their own there.
	isShared := id.Namespace == "kube-system" || id.Namespace == c.Root().Namespace
	hasResources := len(c.makers().resources[SpaceID{id.Target, id.Namespace}]) > 0
	if !isWorkload || isShared || hasResources || !c.Whole() || c.OddsOfMaking(id) > Unlikely {
		return false
	}
	expected := false
	for _, r := range c.Releases() {
		beside := r.InstallTarget == id.Target && fluxbuild.MayEqual(r.InstallNamespace, id.Namespace)
		if !beside && r.Owner != k {
			continue
		}
		if !r.Rendered() || r.Rendering.MayCreate(resourceOf(id)) {
			return false
		}
		expected = true
	}
	return expected
}

// podsLeftToOperator returns the pods that a rendered chart's operator makes to carry traffic, if it does that.
func podsLeftToOperator(r *charts.Release) []*PodSet {
	if chartRoles[r.Chart] != envoyRole {
		return nil
	}
	return []*PodSet{opaquePods(ValueScope{Release: r})}
}

// chartDefinitions returns the CRDs of the releases whose objects are only tentative.
func (c *Cluster) chartDefinitions() []fluxbuild.Value {
	var definitions []fluxbuild.Value
	for _, r := range c.Releases() {
		if !r.Rendered() {
			definitions = append(definitions, r.Rendering.Definitions()...)
		}
	}
	// Any other copy may be the one that the cluster gets.
	copies := map[string]int{}
	for _, definition := range definitions {
		copies[schema.TypeOf(definition)]++
	}
	for _, o := range c.OfType(schema.CRDType) {
		copies[schema.TypeOf(o.Get())]++
	}
	return slices.DeleteFunc(definitions, func(definition fluxbuild.Value) bool {
		return copies[schema.TypeOf(definition)] > 1 || schema.IsBundled(definition)
	})
}

// withTentative returns the cluster's objects, and those that charts have made of values that are not all known.
func (c *Cluster) withTentative() []*fluxbuild.Object {
	objects := slices.Clip(c.Objects)
	for _, r := range c.Releases() {
		objects = append(objects, r.Rendering.Tentative...)
	}
	return objects
}

// inDoubt reports whether a violation in a chart's object may not be one in the cluster. A chart chooses its fields and
// API versions by the cluster's age, and what it makes of unknown values is only a guess.
func (c *Cluster) inDoubt(v Violation) bool {
	if v.Object.Release == nil {
		return false
	}
	if !c.IsRendered(v.Object.Release) {
		// Only a schema judges a field by itself.
		mayDependOnOthers := v.Fix != "" || v.At.Text() == "" && v.Kind != schema.UnknownField
		return mayDependOnOthers || v.At.ChartsOwn()
	}
	isExtra := v.Kind == schema.UnknownField && !v.Consequential || v.Kind == schema.MaybeNewer
	isOfType := v.At.Path() == "apiVersion" || v.At.Path() == "kind"
	return (isExtra || isOfType) && v.At.ChartsOwn()
}
